#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define frame 1
#define result 2

struct operations { int (*run)(int); };

static int in_a_table(int value) { return value > 0; }
const struct operations operations = {.run = in_a_table};

static int unused(int value) { return value; }
inline int square(int value) { return value * value; }
double floor(double value) { return value; }
long double widest(unsigned __int128 big, _Bool flag, enum { A, B } which) { return big + flag + which; }
double _Complex rotate(double _Complex z) { return -z; }

int old_style(name, gain)
char *name;
float gain;
{
    return strlen(name) > gain;
}
int sum(const char *layout, ...)
{
    va_list arguments;
    va_start(arguments, layout);
    int total = *layout == 'd' ? va_arg(arguments, double) : strlen(va_arg(arguments, const char *));
    va_end(arguments);
    return total;
}
void vsay(const char *format, va_list arguments) { vprintf(format, arguments); }
void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsay(format, arguments);
    va_end(arguments);
}
int main(int count, char **words) { return count > 1 && words[1][0] == '-'; }
#define floor(value) hidden_by_a_macro
