/* Every kind of branch that clang counts in a way of its own. */
#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>

#define BOTH(a, b) ((a) && (b))
#define SAME(x) x
#define REQUIRE(condition) do { if (!(condition)) return -1; } while (0)
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define LIMIT 3

static int twice(int x) { return 2 * x; }

static int logic(int a, int b)
{
    int r = a > 1 && b < 4;
    bool flag = a == 2 || !(b & 1);
    r += !(a && b);
    if (flag && !(a > 3 || b))
        r++;
    if ((a < 0 || b < 0) && (a % 2 || b % 3))
        r++;
    if ((a > 2 && b > 2) || (a < -2 && b < -2) || a == b)
        r++;
    if (a && twice(b || r))
        r++;
    if ((r++, a > 0 && b > 0))
        r++;
    if ((a > 0) & (b > 0) | (a == -1))
        r++;
    while (a > 0 && b > 0)
        a--, b--;
    return r + ((a > 1 && b) ? 1 : 2) + (a ? 5 : 7) + (a ?: b) + (a > b ? twice(a) : b < 0 ? a : b);
}

static int constants(int a, int b)
{
    int r = 0;
    if (0) { if (a) r++; }
    if (1) r++; else if (b) r--;
    if (SAME(a) || 0) r++;
    if (1 && b) r++;
    if (a > 0 && 0) r++;
    if (a > 1 && b > 1 && sizeof r) r++;
    switch (LIMIT) { case 1: r++; case 3: r--; }
    if (a > 2) return r;
    do r++; while (0);
    while (1) { if (++r > b) break; }
    assert(a < 100 && b < 100);
    return r + (int)sizeof(a ? 1 : 2);
}

static int switches(int a, int b)
{
    int r = 0;
    switch (a) { case 1: case 2: r = 3; case 5 ... 7: break; case -1000 ... -3: r = 1; case 100 ... 999: r++; }
    switch (b) { case 1: return 1; default: r++; case 4: if (a) break; r++; }
    switch (a + b) { default: r++; }
    switch (a) { }
    for (int i = 0; i < b; i++)
        switch (i) { case 0: continue; case 1: switch (a) { case 1: r++; break; default: break; } break; }
    int turns = (abs(a) + 4) / 4;
    switch (abs(a) % 4) {
    case 0: do { r++;
    case 3:      r++;
    case 2:      r++;
    case 1:      r++; } while (--turns > 0);
    }
    return r;
}

static int macros(int a, int b)
{
    REQUIRE(a != 4);
    REQUIRE(BOTH(a + 5, b + 5));
    if (BOTH(a, b) || a < LIMIT)
        return 1;
    if (LIKELY(a > 5 || b))
        return 2;
    return ({ int c = a; if (c == 3) return 3; c > 4 ? c : 0; });
}

static void release(int *value) { *value = 0; }

static int jumps(int a, int b, int rows[b * b + 1][a * a + 1])
{
    static void *const targets[] = {&&even, &&odd};
    int r = 0;
    for (int i = 0; i < 6; i++) {
        int scratch[i + 1];
        __attribute__((cleanup(release))) int guard = scratch[0] = i;
        if (i == a) continue;
        if (i == b) break;
        if (i == a + b) goto again;
        if (i == a - b && i > 3) return r;
        r += guard;
    }
again:
    if (r++ < 3) goto again;
    goto *targets[a & 1];
even:
    if (b > 0) r++;
odd:
    return r > 5 ? r : 0;
}

static int never_returns(int a)
{
    if (a > 1000)
        for (;;)
            if (a-- % 7 == 0)
                abort();
    return a == 1;
}

long subject(long a, long b)
{
    return logic(a, b) + constants(a, b) + switches(a, b) + macros(a, b) + jumps(a, b, 0) + never_returns(a);
}
