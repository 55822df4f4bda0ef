/* Runs a suite under cmocka. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "runtime.h"

static void run(void **state)
{
    const struct cw_test *test = *state;
    const char *message;
    int status = cw_run(test, &message);

    if (status == CW_SKIPPED) {
        print_message("%s", message);
        skip();
    }
    /* Unlike fail_msg, this puts the message into every one of cmocka's output formats. */
    _assert_true(status == CW_PASSED, message, test->cw_file, test->cw_line);
}

/* Runs the test that is named, or else all. */
int main(int argc, char **argv)
{
    struct cw_test *test;
    size_t count = 0;

    for (test = cw_tests; test; test = test->cw_next)
        count++;

    struct CMUnitTest tests[count + 1];
    for (count = 0, test = cw_tests; test; test = test->cw_next) {
        if (argc < 2 || strcmp(argv[1], test->cw_name) == 0)
            tests[count++] = (struct CMUnitTest){.name = test->cw_name, .test_func = run, .initial_state = test};
    }
    return _cmocka_run_group_tests(CW_SUITE, tests, count, NULL, NULL) != 0 || (argc > 1 && count == 0);
}
