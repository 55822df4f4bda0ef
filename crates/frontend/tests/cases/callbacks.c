#include <stdbool.h>
#include <stddef.h>

struct allocator {
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *block);
};

static int twice(int value) { return 2 * value; }

bool in_order(const void *a, const void *b, int (*compare)(const void *, const void *)) { return compare(a, b) < 0; }
size_t bucket(const void *key, size_t (*hash)(const void *)) { return hash(key) % 7; }
bool has_room(const struct allocator *allocator)
{
    void *block = allocator->allocate(NULL, 8);
    allocator->release(NULL, block);
    return block != NULL;
}
int apply(int step(int), int value)
{
    if (step == NULL)
        step = twice;
    return step(value);
}
