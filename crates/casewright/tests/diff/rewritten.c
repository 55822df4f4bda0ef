/* EITHER(old, new) rewrites every function without changing what it does. Those whose names start
 * with `proved` are within reach of a proof. */
#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ALL(...) __VA_ARGS__

int proved_max(int a, int b)
{
    EITHER(if (a > b) return a; return b;, return a <= b ? b : a;)
}

uint32_t proved_times_ten(uint32_t x)
{
    return EITHER(x * 10, (x << 3) + (x << 1));
}

bool proved_leap_year(unsigned year)
{
    EITHER(return (year % 4 == 0 && year % 100 != 0) || year % 400 == 0;,
           if (year & 3) return false; return year % 100 != 0 || year % 400 == 0;)
}

unsigned proved_bit_count(uint16_t x)
{
    unsigned count = 0;
    EITHER(for (int i = 0; i < 16; i++) if (x >> i & 1) count++;, while (x) { count += x & 1; x >>= 1; })
    return count;
}

int proved_table(unsigned month)
{
    static const int days[] = {31, 28, 31, 30};
    EITHER(switch (month) { case 0: case 2: return 31; case 1: return 28; case 3: return 30; default: return -1; },
           return month < 4 ? days[month] : -1;)
}

struct point { short x; long y; };

struct point proved_struct(struct point p)
{
    EITHER(struct point q; q.x = p.x ^ 1; q.y = ~p.y; return q;, p.y = ~p.y; p.x ^= 1; return p;)
}

void proved_swap(int *a, int *b)
{
    EITHER(int kept = *a; *a = *b; *b = kept;, int second = *b; int first = *a; *a = second; *b = first;)
}

int send(int channel, int value);

int proved_calls(int channel, int value)
{
    EITHER(if (value < 0) return send(channel, 0); else return send(channel, value);,
           return send(channel, value < 0 ? 0 : value);)
}

double proved_floats(double a, double b)
{
    return EITHER(a * b + 1.0, 1.0 + b * a);
}

int proved_precondition(int x)
{
    EITHER(assert(x > 0); return x >> 1;, assert(0 < x); return x / 2;)
}

static unsigned ticks;

unsigned proved_static(void)
{
    EITHER(ticks = ticks + 1; if (ticks == 5) ticks = 0; return ticks;, return ticks = ticks == 4 ? 0 : ticks + 1;)
}

static size_t length(const char *text)
{
    size_t count = 0;
    while (text[count])
        count++;
    return count;
}

bool proved_around_a_loop(const char *text)
{
    return EITHER(length(text) > 3, !(length(text) <= 3));
}

int mode;

void proved_global(void)
{
    EITHER(mode = 5;, if (mode != 5) mode = 5;)
}

uint32_t sum(const uint8_t *data, size_t size)
{
    uint32_t total = 0;
    EITHER(for (size_t i = 0; i < size; i++) total += data[i];, while (size--) total += *data++;)
    return total;
}

char *duplicate(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = malloc(EITHER(size, size + 16));
    if (copy != NULL)
        EITHER(strcpy(copy, text), memcpy(copy, text, size));
    return copy;
}

int reassociated(int a, int b, int c)
{
    return EITHER((a + b) + c, a + (b + c));
}

struct EITHER(ALL(range { int low; int high; }), ALL(range { int high; int low; }));

bool reordered(const struct range *range, int x)
{
    return range->low <= x && x <= range->high;
}

struct stack { EITHER(ALL(int count; int items[4];), ALL(int *items; int top;)) };

struct stack *stack_create(void)
{
    struct stack *stack = calloc(1, sizeof *stack);
    EITHER(, if (stack && !(stack->items = malloc(4 * sizeof(int)))) { free(stack); return NULL; })
    return stack;
}

bool stack_push(struct stack *stack, int item)
{
    if (stack->EITHER(count, top) == 4)
        return false;
    stack->items[stack->EITHER(count, top)++] = item;
    return true;
}

int stack_pop(struct stack *stack)
{
    return stack->EITHER(count, top) ? stack->items[--stack->EITHER(count, top)] : -1;
}

void stack_destroy(struct stack *stack)
{
    EITHER(, free(stack->items);)
    free(stack);
}
