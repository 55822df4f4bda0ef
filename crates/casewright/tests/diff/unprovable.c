/* Each function differs between its versions, in a way that a careless proof would overlook. */
#include <stdint.h>
#include <stdlib.h>

int overlapping(int *a, int *b)
{
    EITHER(*a = 1; *b = 2; return *a;, *a = 1; *b = 2; return 1;)
}

int reads_more(const int *items)
{
    return EITHER(items[0], items[0] + items[100000] * 0);
}

void first(void);
void second(void);

void call_order(void)
{
    EITHER(first(); second();, second(); first();)
}

int shared;

int across_a_call(void)
{
    EITHER(int kept = shared; first(); return kept;, first(); return shared;)
}

void fill(int *cell);

int through_a_local(void)
{
    int cell = 0;
    fill(&cell);
    return EITHER(cell, 0);
}

uint64_t late_in_a_loop(uint64_t turns)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < turns; i++)
        sum += EITHER(1, i != 5000000000u);
    return sum;
}

static uint64_t count = EITHER(0, 1ull << 60);

int starts_elsewhere(void)
{
    return ++count == 1ull << 59;
}

static uint64_t total;

void add(void)
{
    total += EITHER(2, 1);
}

int unchanged_reader(void)
{
    return total == 20000000000u;
}

static int helper(uint64_t x)
{
    return x == EITHER(1, 2);
}

int (*gives_changed_code(void))(uint64_t)
{
    return helper;
}

typedef int quad __attribute__((vector_size(16)));

int vectors(int x)
{
    quad a = {x, x, x, x};
    return (EITHER(a + a, a * a))[1];
}

int assembly(int x)
{
    __asm__(EITHER("incl %0", "decl %0") : "+r"(x));
    return x;
}

void exits(int x)
{
    if (x == 7)
        exit(EITHER(1, 2));
}

int new_overflow(int x)
{
    return EITHER((int)((unsigned)x + 1), x + 1);
}
