/* A bounded queue of readings, with an average and a parser for its settings. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct queue {
    int *values;
    unsigned capacity, head, used;
};

struct queue *queue_create(unsigned capacity)
{
    if (capacity == 0 || capacity > 1024)
        return NULL;
    struct queue *queue = calloc(1, sizeof *queue);
    if (queue == NULL)
        return NULL;
    queue->values = calloc(capacity, sizeof *queue->values);
    if (queue->values == NULL) {
        free(queue);
        return NULL;
    }
    queue->capacity = capacity;
    return queue;
}

void queue_destroy(struct queue *queue)
{
    free(queue->values);
    free(queue);
}

bool queue_push(struct queue *queue, int value)
{
    if (queue->used == queue->capacity)
        return false;
    queue->values[(queue->head + queue->used++) % queue->capacity] = value;
    return true;
}

bool queue_pop(struct queue *queue, int *value)
{
    if (queue->used == 0)
        return false;
    *value = queue->values[queue->head];
    queue->head = (queue->head + 1) % queue->capacity;
    queue->used--;
    return true;
}

/* Has a defect: nothing keeps an empty queue from dividing by zero. */
long queue_average(const struct queue *queue)
{
    long sum = 0;
    for (unsigned i = 0; i < queue->used; i++)
        sum += queue->values[(queue->head + i) % queue->capacity];
    return sum / (long)queue->used;
}

/* Has a branch that no caller can reach: one digit is never above 9. */
int queue_priority(const char *setting)
{
    if (strncmp(setting, "priority=", 9) != 0 || setting[9] < '0' || setting[9] > '9')
        return -1;
    int level = setting[9] - '0';
    if (level > 9)
        return 9;
    return level;
}
