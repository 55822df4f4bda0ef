/* The vocabulary of the tests in this folder. It is included after the code under test, and
 * includes no system header, because old code often defines names that those declare. */
#ifndef CW_CASEWRIGHT_H
#define CW_CASEWRIGHT_H

#include "runtime.h"

/* Tests call what is deprecated, and give buffers their exact size. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wunused-result"
#if defined __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#endif
#if defined __clang__ || __GNUC__ >= 15
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#endif

/* ---- Tests. Each runs in a process of its own, so statics start afresh. ---- */

#define TEST(name) \
    static void cw_test_##name(void); \
    __attribute__((__constructor__)) static void cw_register_##name(void) \
    { \
        static struct cw_test cw_entry = {#name, cw_test_##name, __FILE__, __LINE__, 0, 0}; \
        cw_register(&cw_entry); \
    } \
    static void cw_test_##name(void)

#define SKIP_UNDER_UBSAN(reason) cw_skip_under_ubsan(reason)
#define ALLOW_LEAKS() cw_allow_leaks()

/* ---- Checks. One that fails is reported, and the test goes on. ---- */

#define CHECK(condition) cw_check(CW_SITE(#condition), !!(condition))
#define CHECK_EQ(actual, expected) cw_check_integer(CW_SITE(#actual), actual, expected)
#define CHECK_TEXT(actual, expected) cw_check_text(CW_SITE(#actual), actual, expected)
/* Exact: -0.0 differs from 0.0. Any NaN matches any other. */
#define CHECK_FLOAT(actual, expected) cw_check_real(CW_SITE(#actual), actual, expected, 0)
/* Within a relative tolerance, for results that depend on the maths library. */
#define CHECK_NEAR(actual, expected, tolerance) cw_check_real(CW_SITE(#actual), actual, expected, tolerance)
/* The first elements, given as an array type and its initialiser: CHECK_ARRAY(out, int[2], {7, 9}) */
#define CHECK_ARRAY(actual, type, ...) CW_CHECK_ARRAY(#actual, actual, 0, type, __VA_ARGS__)
#define CHECK_ARRAY_NEAR(actual, tolerance, type, ...) CW_CHECK_ARRAY(#actual, actual, tolerance, type, __VA_ARGS__)
/* The 32-bit FNV-1a hash of more bytes than anyone would read. */
#define CHECK_DIGEST(actual, size, digest) cw_check_digest(CW_SITE(#actual), actual, size, digest)
/* The call ends the program with this status. */
#define CHECK_EXIT(call, status) \
    do { \
        if (__builtin_setjmp(cw_exit_point) == 0) { \
            cw_await_exit(); \
            (void)(call); \
        } \
        cw_check_exit(CW_SITE(#call), status); \
    } while (0)
#define ERRNO (*cw_errno())

/* ---- Memory ---- */

/* A buffer of no bytes: the address sanitizer reports any access. */
#define EMPTY_BUFFER ((void *)(cw_no_bytes + sizeof cw_no_bytes))
#define ZEROED_BLOCK(size) cw_block(0, size, 0)
/* A copy of an array or string, from malloc. */
#define HEAP_COPY(...) cw_block(__VA_ARGS__, sizeof(__VA_ARGS__), 0)
/* A copy that starts this many bytes past a multiple of 16. */
#define COPY_AT_OFFSET(offset, ...) cw_block(__VA_ARGS__, sizeof(__VA_ARGS__), offset)
#define SET_ARRAY(target, ...) cw_copy(target, __VA_ARGS__, sizeof(__VA_ARGS__))
#define FREE(pointer) cw_free(pointer)
/* That allocation by the code under test fails, counting from 1. */
#define FAIL_ALLOCATION(number) cw_fail_allocation(number)

/* ---- Streams, which live in memory ---- */

#define STREAM(content) cw_stream(content, sizeof content - 1, 0)
/* Every write fails, and so does the read after the content. */
#define FAILING_STREAM(content) cw_stream(content, sizeof content - 1, 1)
#define SET_STDIN(stream) cw_set_stdin(stream)
/* For CHECK_WRITTEN: a stream that a stub such as fopen returned, counting from 1. It may be closed by now. */
#define OPENED(number) cw_opened(number)
#define CHECK_WRITTEN(stream, text) cw_check_written(CW_SITE(#stream), stream, text, sizeof text - 1)
/* The standard output since the last of these two. */
#define CHECK_PRINTED(text) cw_check_printed(CW_SITE("the standard output"), text, sizeof text - 1)
#define FORGET_PRINTED() cw_forget_printed()

/* ---- Stubs, as a test uses them ---- */

/* What the stub answers, call by call. The last answer repeats. */
#define ANSWERS(stub, ...) \
    stub##_answer cw_answers_##stub[] = {__VA_ARGS__}; \
    cw_script(#stub, cw_answers_##stub, CW_COUNT(cw_answers_##stub), sizeof(stub##_answer))
#define BYTES(text) {text, sizeof text - 1}
/* The stub, then its arguments: numbers, strings, NULL, NOT_NULL or ANY_VALUE. */
#define EXPECT_CALL(...) CW_WITH_VALUES(cw_expect_call, CW_SITE(CW_NAME(__VA_ARGS__, ~)), __VA_ARGS__)
#define NOT_NULL cw_not_null()
#define ANY_VALUE cw_any()
/* Each stub has received the expected calls, in order, and no others. */
#define CHECK_CALLS() cw_check_calls(CW_SITE("calls"), 0)
/* Likewise, but more calls may have followed. */
#define CHECK_FIRST_CALLS() cw_check_calls(CW_SITE("calls"), 1)

/* What reads of device registers give, in turn. The last value repeats. */
#define REGISTER_READS(...) \
    static const unsigned cw_register_reads[] = {__VA_ARGS__}; \
    cw_script_registers(cw_register_reads, CW_COUNT(cw_register_reads))
#define EXPECT_REGISTER_WRITE(address, value) EXPECT_CALL(register_write, address, value)

/* ---- Stubs, as they are written ---- */

#define CALLED(...) CW_WITH_VALUES(cw_called, CW_NAME(__VA_ARGS__, ~), __VA_ARGS__)
#define NEXT_ANSWER(stub, usual) (*(stub##_answer *)cw_next_answer(#stub, &usual))
#define STORE(pointer, value) cw_copy(pointer, &value, sizeof value)
#define FILL(pointer, bytes, limit) cw_fill(pointer, bytes, limit)
/* Like FILL, with zeros after the bytes, up to the count. */
#define DELIVER(pointer, bytes, limit, count) cw_deliver(pointer, bytes, limit, count)
/* A new copy of a stream or heap block, since the caller will close or free it. */
#define FRESH(pointer) cw_fresh(pointer)
#define EXIT(status) cw_exit(status)
/* Satisfies the linker for a symbol that nothing defines and no test reaches. */
#define NEVER_CALLED(symbol) \
    void cw_missing_##symbol(void) __asm__(#symbol); \
    void cw_missing_##symbol(void) { cw_missing(#symbol); }

/* ---- The standard names for values ---- */

@STANDARD_NAMES@
/* ---- Plumbing ---- */

#define CW_SITE(text) ((struct cw_site){__FILE__, __LINE__, text})
#define CW_COUNT(array) (sizeof(array) / sizeof *(array))
#define CW_CHECK_ARRAY(text, actual, tolerance, type, ...) \
    do { \
        static const __typeof__(type) cw_expected = __VA_ARGS__; \
        cw_check_array(CW_SITE(text), actual, cw_expected, CW_COUNT(cw_expected), sizeof *cw_expected, \
                       __extension__ _Generic(*cw_expected, float: 1, double: 1, long double: 1, default: 0), \
                       tolerance); \
    } while (0)

#define CW_VALUE(value) \
    __extension__ _Generic((value), \
        _Bool: cw_integer, char: cw_integer, signed char: cw_integer, unsigned char: cw_integer, \
        short: cw_integer, unsigned short: cw_integer, int: cw_integer, unsigned: cw_integer, \
        long: cw_integer, unsigned long: cw_integer, long long: cw_integer, unsigned long long: cw_integer, \
        float: cw_real, double: cw_real, long double: cw_real, char *: cw_string, const char *: cw_string, \
        struct cw_value: cw_same, default: cw_pointer)(value)
#define CW_NAME(stub, ...) #stub
#define CW_WITH_VALUES(function, first, ...) \
    do { \
        const struct cw_value cw_values[] = {cw_any(), CW_VALUES(__VA_ARGS__)}; \
        function(first, cw_values + 1, CW_COUNT(cw_values) - 1); \
    } while (0)
#define CW_VALUES(...) \
    CW_PICK(__VA_ARGS__, CW_12, CW_11, CW_10, CW_9, CW_8, CW_7, CW_6, CW_5, CW_4, CW_3, CW_2, CW_1, CW_0, ~)(__VA_ARGS__)
#define CW_PICK(stub, a, b, c, d, e, f, g, h, i, j, k, l, chosen, ...) chosen
#define CW_0(stub)
#define CW_1(stub, value) CW_VALUE(value)
#define CW_2(stub, value, ...) CW_VALUE(value), CW_1(stub, __VA_ARGS__)
#define CW_3(stub, value, ...) CW_VALUE(value), CW_2(stub, __VA_ARGS__)
#define CW_4(stub, value, ...) CW_VALUE(value), CW_3(stub, __VA_ARGS__)
#define CW_5(stub, value, ...) CW_VALUE(value), CW_4(stub, __VA_ARGS__)
#define CW_6(stub, value, ...) CW_VALUE(value), CW_5(stub, __VA_ARGS__)
#define CW_7(stub, value, ...) CW_VALUE(value), CW_6(stub, __VA_ARGS__)
#define CW_8(stub, value, ...) CW_VALUE(value), CW_7(stub, __VA_ARGS__)
#define CW_9(stub, value, ...) CW_VALUE(value), CW_8(stub, __VA_ARGS__)
#define CW_10(stub, value, ...) CW_VALUE(value), CW_9(stub, __VA_ARGS__)
#define CW_11(stub, value, ...) CW_VALUE(value), CW_10(stub, __VA_ARGS__)
#define CW_12(stub, value, ...) CW_VALUE(value), CW_11(stub, __VA_ARGS__)

#endif
