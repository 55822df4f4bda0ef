/* ---- Checks ---- */

static void cw_say_bytes(const char *bytes, cw_size size)
{
    cw_size at;
    cw_say("\"");
    for (at = 0; at < size && at < 200; at++) {
        unsigned char byte = (unsigned char)bytes[at];
        if (byte == '\n')
            cw_say("\\n");
        else
            cw_say(byte < ' ' || byte > '~' ? "\\%03o" : "%c", byte);
    }
    cw_say(at < size ? "\"..." : "\"");
}

static void cw_check_bytes(struct cw_site site, const char *actual, cw_size size, const char *expected,
                           cw_size expected_size)
{
    cw_size at = 0;
    while (at < size && at < expected_size && actual[at] == expected[at])
        at++;
    if (at == size && at == expected_size)
        return;
    cw_fail(site);
    cw_say("holds ");
    cw_say_bytes(actual, size);
    cw_say(", not ");
    cw_say_bytes(expected, expected_size);
    cw_say("\n");
}

void cw_check(struct cw_site site, int holds)
{
    if (!holds) {
        cw_fail(site);
        cw_say("is false\n");
    }
}

void cw_check_integer(struct cw_site site, long long actual, long long expected)
{
    if (actual != expected) {
        cw_fail(site);
        cw_say("is %lld, not %lld\n", actual, expected);
    }
}

static int cw_reals_match(long double actual, long double expected, double tolerance)
{
    if (actual != actual || expected != expected)
        return actual != actual && expected != expected;
    if (actual == expected)
        return !__builtin_signbit(actual) == !__builtin_signbit(expected);
    return __builtin_fabsl((actual - expected) / expected) < tolerance;
}

void cw_check_real(struct cw_site site, long double actual, long double expected, double tolerance)
{
    if (!cw_reals_match(actual, expected, tolerance)) {
        cw_fail(site);
        cw_say("is %.21Lg, not %.21Lg\n", actual, expected);
    }
}

static int cw_is_null(struct cw_site site, const volatile void *pointer)
{
    if (!pointer) {
        cw_fail(site);
        cw_say("is NULL\n");
    }
    return !pointer;
}

void cw_check_text(struct cw_site site, const volatile void *actual, const char *expected)
{
    if (!cw_is_null(site, actual))
        cw_check_bytes(site, (const char *)actual, cw_length((const char *)actual), expected, cw_length(expected));
}

static long double cw_real_at(const char *bytes, cw_size size)
{
    union { float single; double twice; long double extended; } real = {0};
    cw_copy(&real, bytes, size);
    return size == sizeof(float) ? real.single : size == sizeof(double) ? real.twice : real.extended;
}

static void cw_say_element(const char *bytes, cw_size size, int is_real)
{
    if (is_real) {
        cw_say("%.21Lg", cw_real_at(bytes, size));
        return;
    }
    cw_say("0x");
    while (size-- > 0)
        cw_say("%02x", (unsigned char)bytes[size]);
}

void cw_check_array(struct cw_site site, const volatile void *actual, const void *expected, cw_size count,
                    cw_size size, int is_real, double tolerance)
{
    cw_size index, same;

    if (cw_is_null(site, actual))
        return;
    for (index = 0; index < count; index++) {
        const char *got = (const char *)actual + index * size, *wanted = (const char *)expected + index * size;
        for (same = 0; !is_real && same < size && got[same] == wanted[same];)
            same++;
        if (is_real ? cw_reals_match(cw_real_at(got, size), cw_real_at(wanted, size), tolerance) : same == size)
            continue;
        cw_fail(site);
        cw_say("has ");
        cw_say_element(got, size, is_real);
        cw_say(" at [%lu], not ", (unsigned long)index);
        cw_say_element(wanted, size, is_real);
        cw_say("\n");
        return;
    }
}

void cw_check_digest(struct cw_site site, const volatile void *actual, cw_size size, unsigned long expected)
{
    unsigned digest = 2166136261u;
    cw_size at;

    if (cw_is_null(site, actual))
        return;
    for (at = 0; at < size; at++)
        digest = (digest ^ ((const unsigned char *)actual)[at]) * 16777619u;
    if (digest != expected) {
        cw_fail(site);
        cw_say("has the digest 0x%08x, not 0x%08lx\n", digest, expected);
    }
}
