// Runs a suite under GoogleTest. The tests themselves stay C, like the source that they include.
#include <gtest/gtest.h>

#include "runtime.h"

namespace {

class Generated : public testing::Test {
public:
    explicit Generated(const cw_test *test) : test_(test) {}

    void TestBody() override
    {
        const char *message;
        int status = cw_run(test_, &message);

        if (status == CW_SKIPPED)
            GTEST_SKIP() << message;
        if (status == CW_FAILED)
            ADD_FAILURE_AT(test_->cw_file, test_->cw_line) << message;
    }

private:
    const cw_test *test_;
};

} // namespace

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    for (const cw_test *test = cw_tests; test; test = test->cw_next) {
        testing::RegisterTest(CW_SUITE, test->cw_name, nullptr, nullptr, test->cw_file, test->cw_line,
                              [test]() -> Generated * { return new Generated(test); });
    }
    return RUN_ALL_TESTS();
}
