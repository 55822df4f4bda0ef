/* EITHER(old, new) plants a difference in every function. Those up to `rare_sequence` show on about
 * one input in 2^32, or fewer. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t mix(uint32_t x)
{
    x ^= x >> 16;
    x *= 0x45d9f3bu;
    return x ^ x >> 16;
}

uint32_t rare_branch(uint32_t x)
{
    EITHER(, if (x == 0xdeadbeefu) return 0;)
    return x * 3;
}

uint32_t rare_hashed(uint32_t x)
{
    EITHER(, if (mix(x) == 0x12345678u) return 1;)
    return x | 2;
}

int rare_boundary(uint32_t x)
{
    return EITHER(x * 2654435761u > 77777777u, x * 2654435761u >= 77777777u);
}

uint32_t rare_without_branch(uint32_t x)
{
    uint32_t y = x * 40503u + 12345u;
    return EITHER(x, x + (((y | -y) >> 31) ^ 1));
}

int64_t rare_pair(int32_t a, int32_t b)
{
    int64_t sum = (int64_t)a + b;
    EITHER(, if (sum == 1000003 && (uint32_t)(a ^ b) == 0xffeebdb3u) sum--;)
    return sum;
}

double rare_float(double x)
{
    return EITHER(x * 3.0 < 1234.5, x * 3.0 <= 1234.5) ? 1.0 : 2.0;
}

uint32_t rare_in_buffer(const uint8_t *data, size_t size)
{
    uint32_t word = 0, sum = 0;
    for (size_t i = 0; i < size; i++) {
        word = word << 8 | data[i];
        uint32_t y = word ^ 0xcafef00du;
        sum += EITHER(data[i], data[i] + (((y | -y) >> 31) ^ 1));
    }
    return sum;
}

int rare_in_text(const char *text)
{
    EITHER(, if (strncmp(text, "op=", 3) == 0 && atoi(text + 3) == 7654321) return -1;)
    return (int)strlen(text);
}

struct reading { int32_t value; uint16_t scale; };

void rare_output(const struct reading *in, int64_t *out)
{
    *out = (int64_t)in->value * in->scale;
    EITHER(, if (*out == -123456789) *out = 0;)
}

uint32_t last_code;

void rare_global(uint32_t code)
{
    last_code = EITHER(code, code + 17 == 0x80001234u ? 0 : code);
}

int read_sensor(int channel);
void set_output(uint32_t level);

void rare_stub_call(int channel)
{
    uint32_t level = (uint32_t)read_sensor(channel);
    set_output(EITHER(level, level * 5 == 0x0badf00du ? 0 : level));
}

uint32_t rare_fault(uint32_t x)
{
    uint32_t divisor = x * 7 + 0x01234567u;
    return EITHER(divisor ? 1000 / divisor : 0, 1000 / divisor);
}

static uint32_t key, turns;

void set_key(uint32_t value)
{
    key = value;
    turns++;
}

uint32_t rare_sequence(void)
{
    EITHER(, if (turns == 3 && key == 0x51f15eedu) return 0;)
    return key;
}

int null_check(const int *value)
{
    EITHER(if (value == NULL) return 0;, )
    return *value;
}

int printed(int x)
{
    printf(EITHER("%d\n", "%u\n"), x);
    return 0;
}

int leak(int x)
{
    int *cell = malloc(sizeof *cell);
    if (cell == NULL)
        return -1;
    EITHER(, if (x == 31337) return 1;)
    free(cell);
    return 1;
}

unsigned endless(uint8_t limit)
{
    unsigned sum = 0;
    for (EITHER(unsigned, uint8_t) i = 0; i <= limit; i++)
        sum += i;
    return sum;
}

int overrun(const int *items, size_t count)
{
    int any = 0;
    for (size_t i = 0; EITHER(i < count, i < count + (count == 9)); i++)
        any |= items[i];
    return any;
}
