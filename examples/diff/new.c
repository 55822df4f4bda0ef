/* The same module after a tidy-up, in which one mistake was made. */
#include <stddef.h>
#include <stdint.h>

int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

unsigned count_flags(uint8_t flags)
{
    unsigned count = 0;

    for (; flags != 0; flags &= flags - 1)
        count++;
    return count;
}

unsigned shipping_cents(unsigned grams)
{
    return grams < 2000 ? 490 : 990;
}

size_t count_digits(const char *text)
{
    size_t count = 0;

    while (*text != '\0')
        count += (unsigned)(*text++ - '0') < 10;
    return count;
}
