/* Every form of plain data. */
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define CHECK 3

enum colour { RED, GREEN = 5 };

struct pixel {
    enum colour colour;
    signed int shade : 4;
    union {
        struct { int16_t x, y; };
        float depth;
    };
    char label[6];
};

struct node {
    struct node *next, *previous;
    long weight;
};

struct packet {
    uint8_t length;
    uint16_t body[];
};

int limit = 7;
extern const int thresholds[3];

struct pixel brighten(struct pixel pixel)
{
    if (pixel.colour == GREEN && pixel.shade < -2 && pixel.label[1] == '"')
        pixel.shade++;
    if (pixel.x == 77)
        pixel.label[0] = '?';
    return pixel;
}

int count_heavy(const struct node *node)
{
    int count = 0;
    for (; node != NULL; node = node->next)
        count += node->weight > limit && count < CHECK ? 1 : 0;
    return count;
}

void flip(struct packet *packet)
{
    for (int at = 0; at < packet->length; at++)
        if (packet->body[at] > thresholds[1])
            packet->body[at] ^= 0xffff;
}

const uint8_t *find_zero(const uint8_t *start, const uint8_t *end)
{
    for (; start < end; start++)
        if (*start == 0 && (uintptr_t)start % 4 == 1)
            return start;
    return NULL;
}

char *copy_word(const char *text)
{
    if (text[0] == '\\' || strlen(text) > 3)
        return NULL;
    return strdup(text);
}

bool scale(double *values, size_t count, long double factor)
{
    for (size_t at = 0; at < count; at++)
        values[at] = values[at] < -1e300 ? 0.1 : values[at] / 3;
    return factor > 1e-4L && factor < 0.1L;
}

int widest(unsigned __int128 wide, const uint8_t grid[2][3])
{
    return wide >> 100 != 0 ? grid[1][2] : grid[0][1] > 9 ? 1 : 2;
}

int pick(int kind, ...)
{
    va_list arguments;
    va_start(arguments, kind);
    bool is_large = kind == 1 ? va_arg(arguments, long) > 5 : va_arg(arguments, double) > 2.5;
    va_end(arguments);
    return is_large ? 1 : 0;
}
