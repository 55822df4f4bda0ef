/* The least that keeps the contract in abi.rs, whose constants come as macros.
 * Calls casewright_call_0 on each pair of arguments, prints what the hooks are told, then the sites.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static struct control {
    int64_t fuel;
    uint32_t place, reached_count, match_site;
    uint64_t match_distance, garbage;
} *const control = (struct control *)CONTROL;

static struct state {
    uint32_t hits[2];
    uint64_t distance, operands[2];
} *const states = (struct state *)STATES;

void casewright_poison_globals(void), casewright_construct(void);
void casewright_call_0(char *frame, void *result);
extern const struct { void *address; size_t size; } casewright_writable[];

static void finish(const char *ending, unsigned kind)
{
    printf("end %s %u %u %" PRId64 "\n", ending, kind, control->place, FUEL - control->fuel);
    for (uint32_t at = 0; at < control->reached_count; at++) {
        uint32_t site = ((uint32_t *)REACHED)[at];
        struct state *state = &states[site];
        printf("site %u %u %u %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", site, state->hits[0], state->hits[1],
               state->distance, state->operands[0], state->operands[1]);
    }
    for (size_t site = 0; site < 10000; site++)
        if ((states[site].hits[0] || states[site].hits[1]) && !states[site].distance)
            abort(); /* Counted but not listed, so no runner would clear it. */
    exit(0);
}

void casewright_out_of_fuel(void) { finish("fuel", 0); }
void casewright_fault(unsigned kind) { finish("fault", kind); }
void casewright_va_start(void *list, unsigned routine) { puts("va_start"); }
void casewright_va_arg(void *list, unsigned kind) { printf("va_arg %u\n", kind); }

uint64_t casewright_register_read(uint64_t address, unsigned size)
{
    printf("read %" PRIx64 " %u\n", address, size);
    return 0x1122334455667788;
}

void casewright_register_write(uint64_t address, unsigned size, uint64_t value)
{
    printf("write %" PRIx64 " %u %" PRIx64 "\n", address, size, value);
}

static char *shadow(uintptr_t address) { return (char *)((address >> 3) + SHADOW_OFFSET); }

void __asan_register_globals(uintptr_t (*globals)[8], size_t count)
{
    for (; count > 0; count--, globals++) {
        uintptr_t start = (*globals)[0], end = start + (*globals)[1];
        memset(shadow(end), 0xf9, shadow(start + (*globals)[2]) - shadow(end));
        if (end % 8 != 0)
            *shadow(end) = end % 8;
    }
}

#define REPORT(size) \
    void __asan_report_load##size(void) { finish("read", 0); } \
    void __asan_report_store##size(void) { finish("write", 0); }
REPORT(1) REPORT(2) REPORT(4) REPORT(8) REPORT(16) REPORT(_n)

#define SET(value) void __asan_set_shadow_##value(void *at, size_t count) { memset(at, 0x##value, count); }
SET(00) SET(f1) SET(f2) SET(f3) SET(f5) SET(f8)

void __asan_init(void) {}
void __asan_handle_no_return(void) {}
void __asan_alloca_poison(void) {}
void __asan_allocas_unpoison(void) {}
void *__asan_memcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }
void *__asan_memmove(void *to, const void *from, size_t size) { return memmove(to, from, size); }
void *__asan_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }

static void map(uintptr_t address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (mmap((void *)address, size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        abort();
}

int main(int count, char **words)
{
    map(CONTROL, TABLES_BYTES);
    map(SHADOW_OFFSET, (size_t)1 << 44);
    *control = (struct control){.fuel = FUEL, .garbage = 0x5a5a5a5a5a5a5a5a};
    casewright_poison_globals();
    casewright_construct();
    for (int at = 0; casewright_writable[at].address; at++)
        printf("writable %zu\n", casewright_writable[at].size);
    for (int at = 1; at + 1 < count; at += 2) {
        long frame[2] = {atol(words[at]), atol(words[at + 1])}, result;
        casewright_call_0((char *)frame, &result);
        printf("result %ld\n", result);
    }
    finish("passed", 0);
}
