#include <stdlib.h>
#include <string.h>

struct queue { int *slots; size_t capacity, used; };
struct queue *queue_create(size_t capacity)
{
    struct queue *queue = calloc(1, sizeof *queue);
    if (queue)
        queue->capacity = capacity;
    return queue;
}
int queue_is_full(const struct queue *queue) { return queue->used == queue->capacity; }
void queue_drop(struct queue *queue) { free(queue); }

struct session { int id; };
int session_open(struct session **session)
{
    *session = malloc(sizeof **session);
    if (!*session)
        return -1;
    (*session)->id = 1;
    return 0;
}
int session_id(struct session *session) { return session->id; }
void session_close(struct session **session)
{
    free(*session);
    *session = NULL;
}

struct vector { int *items; size_t count; };
void vector_push(struct vector *vector, int item)
{
    vector->items = realloc(vector->items, ++vector->count * sizeof item);
    vector->items[vector->count - 1] = item;
}
void vector_free(struct vector *vector) { free(vector->items); }

struct link { struct link *next; int value; };
void list_push(struct link **list, int value)
{
    struct link *link = malloc(sizeof *link);
    *link = (struct link){*list, value};
    *list = link;
}
void list_clear(struct link **list)
{
    while (*list) {
        struct link *next = (*list)->next;
        free(*list);
        *list = next;
    }
}

struct hidden { int value; };
void *hidden_new(void)
{
    struct hidden *hidden = calloc(1, sizeof *hidden);
    return hidden;
}
int hidden_value(void *hidden) { return ((struct hidden *)hidden)->value; }
void hidden_free(void *hidden) { free(hidden); }
