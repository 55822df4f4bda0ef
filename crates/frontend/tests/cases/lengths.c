#include <stddef.h>
#include <stdint.h>
#include <string.h>

int after(const uint8_t *data, size_t size) { return size > 2 && data[2] == 7; }
int before(int count, const double *values) { return count > 0 && values[count - 1] > 0; }
long observed(const int *a, const int *b, int m)
{
    long sum = 0;
    for (int i = 0; i < m; i++)
        sum += a[i] * b[i];
    return sum;
}
int in_order(const char *from, char *to, int used, int room)
{
    const char *from_end = from + used;
    char *to_end = to + room;
    while (from < from_end && to < to_end)
        *to++ = *from++;
    return from == from_end;
}
int by_address(char *out, size_t *out_size, const char *text)
{
    if (*out_size <= strlen(text))
        return -1;
    strcpy(out, text);
    return 0;
}
int up_to(const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    return start == end;
}
void doubled(char *hex, const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hex[2 * i] = hex[2 * i + 1] = bytes[i];
}
float pairs(const float *xy, int count) { return count > 0 ? xy[2 * count - 1] : 0; }
int at(const int *items, int index) { return items[index]; }
int or_terminated(const char *text, int length) { return length < 0 ? (int)strlen(text) : length && text[0]; }
int append(int *items, size_t length, size_t capacity)
{
    if (length == capacity)
        return 0;
    items[length] = 1;
    return 1;
}
void wipe(void *base, size_t count, size_t size) { memset(base, 0, count * size); }
int declared(const short readings[24], size_t side, const int grid[side][side]) { return readings[23] + grid[0][0]; }
int not_a_length(const char *version, int struct_size) { return version[0] == '1' && struct_size == 64; }
void sort(int *items, int lo, int hi)
{
    if (lo < hi && items[lo] > items[hi])
        items[lo] = items[hi];
}
int width(const char *text, int max_width) { return (int)strlen(text) > max_width; }
int any_long(const char *const *names)
{
    for (; *names; names++)
        if (strlen(*names) > 8)
            return 1;
    return 0;
}
