/* A billing module, before a tidy-up. Compare it with new.c. */
#include <stddef.h>
#include <stdint.h>

int clamp(int value, int low, int high)
{
    if (value < low)
        return low;
    if (value > high)
        return high;
    return value;
}

unsigned count_flags(uint8_t flags)
{
    unsigned count = 0;

    for (int bit = 0; bit < 8; bit++)
        if (flags & (1u << bit))
            count++;
    return count;
}

unsigned shipping_cents(unsigned grams)
{
    if (grams > 2000)
        return 990;
    return 490;
}

size_t count_digits(const char *text)
{
    size_t count = 0;

    for (size_t i = 0; text[i] != '\0'; i++)
        if (text[i] >= '0' && text[i] <= '9')
            count++;
    return count;
}
