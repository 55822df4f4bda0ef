#include <stdint.h>
#include <string.h>

struct node { struct node *left, *right; int key, unread; };
struct child { struct parent *parent; };
struct parent { struct child *child; };
struct message { uint8_t capacity, length; uint8_t body[]; };
struct slice { const char *data; size_t len; };
struct person { char name[16]; unsigned age : 7; };
struct tally { unsigned seen; };
struct point { int x, y; };
struct wrapped { uint64_t bits; };

int depth(const struct node *node) { return node && node->key ? 1 + depth(node->left) + depth(node->right) : 0; }
int is_consistent(const struct parent *parent) { return parent->child->parent == parent; }
void put(struct message *message)
{
    if (message->length < message->capacity)
        message->body[message->length++] = 1;
}
int is_blank(struct slice slice) { return slice.len > 0 && slice.data[slice.len - 1] == ' '; }
int is_ada(const struct person *person) { return strcmp(person->name, "Ada") == 0 && person->age > 30; }
void count(void *context) { ((struct tally *)context)->seen++; }
void origin(struct point *out) { out->x = out->y = 0; }
int checksum(const struct point *point) { return ((const uint8_t *)point)[5]; }
int is_negative(struct wrapped value)
{
    union { struct wrapped wrapped; int64_t number; } both;
    both.wrapped = value;
    return both.number < 0;
}
