/* Every part of the world that a test can script. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define STATUS (*(volatile uint32_t *)0x40001000)

int sensor_read(unsigned channel, int16_t *reading);
void log_line(const char *format, ...);

struct stack {
    int *items;
    int used;
};

struct stack *stack_create(void)
{
    struct stack *stack = calloc(1, sizeof *stack);
    if (stack == NULL)
        return NULL;
    stack->items = malloc(2 * sizeof(int));
    if (stack->items == NULL) {
        free(stack);
        return NULL;
    }
    return stack;
}

int stack_push(struct stack *stack, int item)
{
    if (stack->used == 2)
        return -1;
    stack->items[stack->used++] = item;
    return stack->used;
}

void stack_destroy(struct stack *stack)
{
    free(stack->items);
    free(stack);
}

int poll_sensor(int (*accept)(int reading))
{
    int16_t reading;
    if (sensor_read(2, &reading) != 0) {
        log_line("failed at %d", 2);
        return -1;
    }
    return reading > 100 && accept(reading) ? 1 : 0;
}

int first_setting(void)
{
    FILE *file = fopen("settings.txt", "r");
    if (file == NULL)
        return errno == ENOENT ? -1 : -2;
    int first = fgetc(file);
    fclose(file);
    if (first == '#' && remove("settings.txt") == 0)
        return 1;
    return time(NULL) > 1000 ? 2 : 3;
}

int has_magic(int descriptor)
{
    char header[4];
    return read(descriptor, header, sizeof header) == 4 && header[3] == 'Z';
}

int echo(FILE *copy)
{
    int c = getchar();
    if (c == 'q')
        exit(3);
    printf("got %d\n", c);
    return fputc(c, copy) == EOF ? -1 : 0;
}

int start_device(void)
{
    STATUS |= 1;
    if (STATUS & 0x100)
        return 1;
    return 0;
}
