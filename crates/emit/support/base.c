/* The support code of the tests in this folder, for Linux with glibc.
 *
 * A reproducer includes this file beside the code under test. So it includes no system header,
 * and declares what it needs of the C library under names of its own, which are never redirected. */
#include "runtime.h"

struct cw_stream_functions {
    long (*read)(void *, char *, cw_size);
    long (*write)(void *, const char *, cw_size);
    int (*seek)(void *, long long *, int);
    int (*close)(void *);
};

void *cw_libc_malloc(cw_size) __asm__("malloc");
void *cw_libc_calloc(cw_size, cw_size) __asm__("calloc");
void *cw_libc_realloc(void *, cw_size) __asm__("realloc");
int cw_libc_posix_memalign(void **, cw_size, cw_size) __asm__("posix_memalign");
void cw_libc_free(void *) __asm__("free");
void cw_libc_exit(int) __asm__("exit") __attribute__((__noreturn__));
int *cw_libc_errno(void) __asm__("__errno_location");
int cw_libc_vsnprintf(char *, cw_size, const char *, __builtin_va_list) __asm__("vsnprintf");
long cw_libc_write(int, const void *, cw_size) __asm__("__write");
void *cw_libc_mmap(void *, cw_size, int, int, int, long) __asm__("mmap");
void *cw_libc_fopencookie(void *, const char *, struct cw_stream_functions) __asm__("fopencookie");
int cw_libc_setvbuf(void *, char *, int, cw_size) __asm__("setvbuf");
int cw_libc_fflush(void *) __asm__("fflush");
extern void *cw_libc_stdin __asm__("stdin");
extern void *cw_libc_stdout __asm__("stdout");
extern void *cw_libc_stderr __asm__("stderr");

enum { CW_EIO = 5, CW_ENOMEM = 12, CW_EINVAL = 22, CW_READ_WRITE = 3, CW_MAP_ANONYMOUS = 0x20, CW_PAGE = 4096 };

/* What a test's process tells the runner, in memory that they share. */
struct cw_outcome {
    int status, finished;
    cw_size length;
    char message[1 << 16];
    char last_error[256];
};

static struct cw_outcome cw_own_outcome, *cw_outcome = &cw_own_outcome;
static int cw_leaks_allowed;

static cw_size cw_length(const char *text)
{
    const volatile char *end = text;
    while (*end)
        end++;
    return (cw_size)(end - text);
}

static int cw_equal(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

void cw_copy(const volatile void *target, const void *source, cw_size size)
{
    cw_size at;
    for (at = 0; target && at < size; at++)
        ((volatile char *)target)[at] = ((const char *)source)[at];
}

int *cw_errno(void)
{
    return cw_libc_errno();
}

__attribute__((__format__(__printf__, 1, 2))) static void cw_say(const char *format, ...)
{
    cw_size room = sizeof cw_outcome->message - cw_outcome->length;
    __builtin_va_list arguments;
    int length;

    __builtin_va_start(arguments, format);
    length = cw_libc_vsnprintf(cw_outcome->message + cw_outcome->length, room, format, arguments);
    __builtin_va_end(arguments);
    if (length > 0)
        cw_outcome->length += (cw_size)length < room ? (cw_size)length : room - 1;
}

/* Starts the line that explains a failure. */
static void cw_fail(struct cw_site site)
{
    cw_outcome->status = CW_FAILED;
    cw_say("%s:%d: %s ", site.cw_file, site.cw_line, site.cw_text);
}

/* Ends the test through exit(), which is what writes a coverage profile. */
__attribute__((__noreturn__)) static void cw_finish(void)
{
    cw_outcome->finished = 1;
    cw_libc_exit(0);
}

__attribute__((__noreturn__)) static void cw_skip(const char *reason)
{
    cw_outcome->status = CW_SKIPPED;
    cw_leaks_allowed = 1;
    cw_say("%s\n", reason);
    cw_finish();
}

#ifdef __clang__
#define CW_UNDER_UBSAN __has_feature(undefined_behavior_sanitizer)
#else
void cw_ubsan_handler(void) __asm__("__ubsan_handle_builtin_unreachable") __attribute__((__weak__));
#define CW_UNDER_UBSAN (cw_ubsan_handler != 0)
#endif

void cw_skip_under_ubsan(const char *reason)
{
    if (CW_UNDER_UBSAN)
        cw_skip(reason);
}

void cw_allow_leaks(void)
{
    cw_leaks_allowed = 1;
}

int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return cw_leaks_allowed;
}

/* ---- exit ---- */

void *cw_exit_point[5];
static int cw_exit_awaited, cw_exit_status;

void cw_await_exit(void)
{
    cw_exit_awaited = 1;
}

__attribute__((__noinline__)) void cw_exit(int status)
{
    cw_leaks_allowed = 1;
    if (!cw_exit_awaited)
        cw_libc_exit(status);
    cw_exit_awaited = 0;
    cw_exit_status = status;
    __builtin_longjmp(cw_exit_point, 1);
}

void cw_check_exit(struct cw_site site, int status)
{
    if (cw_exit_awaited) {
        cw_fail(site);
        cw_say("returned, but should exit with %d\n", status);
    } else if (cw_exit_status != status) {
        cw_fail(site);
        cw_say("exited with %d, not %d\n", cw_exit_status, status);
    }
    cw_exit_awaited = 0;
}

void cw_missing(const char *symbol)
{
    cw_say("%s was called, but is defined nowhere\n", symbol);
    cw_libc_exit(1);
}
