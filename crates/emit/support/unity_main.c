/* Runs a suite under Unity. The Makefile gives setUp and tearDown other names here and in unity.c,
 * since the code under test may have its own. */
#include <string.h>

#include <unity.h>

#include "runtime.h"

static const struct cw_test *current;

void setUp(void) {}
void tearDown(void) {}

static void run_current(void)
{
    const char *message;
    int status = cw_run(current, &message);

    if (status == CW_SKIPPED)
        UNITY_TEST_IGNORE(current->cw_line, message);
    if (status == CW_FAILED)
        UNITY_TEST_FAIL(current->cw_line, message);
}

/* Runs the test that is named, or else all. */
int main(int argc, char **argv)
{
    UnityBegin(cw_tests ? cw_tests->cw_file : argv[0]);
    for (current = cw_tests; current; current = current->cw_next) {
        if (argc < 2 || strcmp(argv[1], current->cw_name) == 0)
            UnityDefaultTestRun(run_current, current->cw_name, current->cw_line);
    }
    return UnityEnd() != 0 || (argc > 1 && Unity.NumberOfTests == 0);
}
