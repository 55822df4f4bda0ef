#include <assert.h>
#include <stdlib.h>

static int is_missing(const int *value) { return value == NULL; }
static void maybe_clear(int *value)
{
    if (value)
        *value = 0;
}

int never_tested(const int *value) { return *value; }
int tested(const int *value) { return value ? *value : 0; }
int tested_by_callee(const int *value) { return is_missing(value) ? 0 : *value; }
int used_after_a_tolerant_callee(int *value)
{
    maybe_clear(value);
    return *value;
}
int asserted(const int *value, int scale)
{
    assert(value != NULL);
    if (scale == 0)
        abort();
    int scaled = *value / scale;
    scaled++;
    assert(scaled != 5);
    return scaled;
}
int wrapper(const int *value) { return asserted(value, 2); }
void takes_over(char *block) { free(block); }
