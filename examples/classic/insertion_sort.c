/* Insertion sort: linear on values that are in order, and quadratic on those in reverse. */

#include <stddef.h>

void insertion_sort(int *values, size_t count)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        int value = values[sorted];
        size_t at = sorted;

        while (at > 0 && values[at - 1] > value) {
            values[at] = values[at - 1];
            at--;
        }
        values[at] = value;
    }
}
