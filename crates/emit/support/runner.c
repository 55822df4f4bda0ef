/* ---- Running tests ---- */
#ifndef CW_REPRODUCER

#ifndef CW_TIMEOUT_SECONDS
#define CW_TIMEOUT_SECONDS 60
#endif

int cw_libc_fork(void) __asm__("fork");
int cw_libc_waitpid(int, int *, int) __asm__("waitpid");
int cw_libc_setitimer(int, const long *, long *) __asm__("setitimer");

enum { CW_MAP_SHARED = 1, CW_SIGALRM = 14 };

struct cw_test *cw_tests;

static const char *const cw_order[] = {
#ifdef CW_ORDER
#include CW_ORDER
#endif
    0};

/* Tests run in the order that is listed, and then in that of their lines. */
void cw_register(struct cw_test *test)
{
    struct cw_test **place = &cw_tests;
    while (cw_order[test->cw_rank] && !cw_equal(cw_order[test->cw_rank], test->cw_name))
        test->cw_rank++;
    if (!cw_order[test->cw_rank])
        test->cw_rank += test->cw_line;
    while (*place && (*place)->cw_rank < test->cw_rank)
        place = &(*place)->cw_next;
    test->cw_next = *place;
    *place = test;
}

/* Keeps the last of the standard error, where a failed assert() explains itself. */
static long cw_keep_error(void *cookie, const char *bytes, cw_size size)
{
    cw_size kept = size < sizeof cw_outcome->last_error ? size : sizeof cw_outcome->last_error - 1;
    (void)cookie;
    cw_copy(cw_outcome->last_error, bytes, kept);
    cw_outcome->last_error[kept - (kept > 0 && bytes[kept - 1] == '\n')] = '\0';
    return (long)size;
}

static void cw_run_here(const struct cw_test *test)
{
    const long timer[4] = {0, 0, CW_TIMEOUT_SECONDS, 0};
    void *usual_stderr = cw_libc_stderr;

    cw_libc_setitimer(0, timer, 0);
    cw_libc_stdin = cw_stream("", 0, 0);
    cw_libc_stdout = cw_stream("", 0, 0);
    cw_printed = cw_streams;
    cw_libc_stderr = cw_libc_fopencookie(0, "w", (struct cw_stream_functions){.write = cw_keep_error});
    cw_libc_setvbuf(cw_libc_stderr, 0, 2 /* unbuffered */, 0);
    *cw_errno() = 0;
    test->cw_body();
    cw_libc_stderr = usual_stderr;
    cw_finish();
}

int cw_run(const struct cw_test *test, const char **message)
{
    int child, status = 0;

    if (cw_outcome == &cw_own_outcome)
        cw_outcome = cw_libc_mmap(0, sizeof *cw_outcome, CW_READ_WRITE, CW_MAP_SHARED | CW_MAP_ANONYMOUS, -1, 0);
    cw_outcome->status = CW_PASSED;
    cw_outcome->finished = 0;
    cw_outcome->length = 0;
    cw_outcome->message[0] = cw_outcome->last_error[0] = '\0';
    *message = cw_outcome->message;

    cw_libc_fflush(0);
    child = cw_libc_fork();
    if (child == 0)
        cw_run_here(test);
    if (child < 0 || cw_libc_waitpid(child, &status, 0) < 0)
        cw_say("the test could not be given a process\n");
    else if ((status & 0x7f) == CW_SIGALRM)
        cw_say("the test took more than %d seconds\n", CW_TIMEOUT_SECONDS);
    else if (status & 0x7f)
        cw_say("the test was ended by signal %d. %s\n", status & 0x7f, cw_outcome->last_error);
    else if (status != 0 || !cw_outcome->finished)
        cw_say("the test exited with status %d. %s\n", status >> 8, cw_outcome->last_error);
    else
        return cw_outcome->status;
    return CW_FAILED;
}

#ifndef CW_FRAMEWORK

__attribute__((__format__(__printf__, 1, 2))) static void cw_print(const char *format, ...)
{
    static char line[sizeof cw_outcome->message + 1024];
    __builtin_va_list arguments;

    __builtin_va_start(arguments, format);
    cw_libc_vsnprintf(line, sizeof line, format, arguments);
    __builtin_va_end(arguments);
    cw_libc_write(1, line, cw_length(line));
}

static void cw_run_and_count(const struct cw_test *test, int *counts)
{
    static const char *const labels[] = {"ok  ", "FAIL", "skip"};
    const char *message;
    int status = cw_run(test, &message);

    cw_print("%s %s\n%s", labels[status], test->cw_name, message);
    counts[status]++;
}

/* Runs the tests that are named, in that order, or else all. `--list` prints their names. */
int main(int argc, char **argv)
{
    const struct cw_test *test;
    int counts[3] = {0}, at;

    if (argc == 2 && cw_equal(argv[1], "--list")) {
        for (test = cw_tests; test; test = test->cw_next)
            cw_print("%s\n", test->cw_name);
        return 0;
    }
    for (test = cw_tests; test && argc == 1; test = test->cw_next)
        cw_run_and_count(test, counts);
    for (at = 1; at < argc; at++) {
        for (test = cw_tests; test && !cw_equal(test->cw_name, argv[at]);)
            test = test->cw_next;
        if (!test) {
            cw_print("%s has no test called %s; --list shows the names\n", argv[0], argv[at]);
            return 2;
        }
        cw_run_and_count(test, counts);
    }
    cw_print("%d passed, %d failed, %d skipped\n", counts[CW_PASSED], counts[CW_FAILED], counts[CW_SKIPPED]);
    return counts[CW_FAILED] > 0;
}

#endif
#endif
