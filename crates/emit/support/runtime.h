/* The functions behind the macros of casewright.h. Tests do not call them by these names.
 * Every name starts with cw_, since the macros of the code under test are in force here. */
#ifndef CW_RUNTIME_H
#define CW_RUNTIME_H

#ifdef __cplusplus
extern "C" {
#endif

typedef __SIZE_TYPE__ cw_size;

/* Where a check stands, and the expression that it is about. */
struct cw_site {
    const char *cw_file;
    int cw_line;
    const char *cw_text;
};

/* An argument that a stub received, or is expected to. */
struct cw_value {
    int cw_kind;
    long long cw_whole;
    double cw_real;
    const volatile void *cw_address;
};

struct cw_bytes {
    const void *cw_start;
    cw_size cw_count;
};

struct cw_test {
    const char *cw_name;
    void (*cw_body)(void);
    const char *cw_file;
    int cw_line;
    int cw_rank;
    struct cw_test *cw_next;
};

enum { CW_PASSED, CW_FAILED, CW_SKIPPED };

extern struct cw_test *cw_tests;
void cw_register(struct cw_test *);
/* Runs a test in a process of its own. Unless it passed, the message says why, a line a cause. */
int cw_run(const struct cw_test *, const char **);

void cw_check(struct cw_site, int);
void cw_check_integer(struct cw_site, long long, long long);
void cw_check_real(struct cw_site, long double, long double, double);
void cw_check_text(struct cw_site, const volatile void *, const char *);
void cw_check_array(struct cw_site, const volatile void *, const void *, cw_size, cw_size, int, double);
void cw_check_digest(struct cw_site, const volatile void *, cw_size, unsigned long);
void cw_skip_under_ubsan(const char *);
void cw_allow_leaks(void);
int *cw_errno(void);

extern void *cw_exit_point[5];
void cw_await_exit(void);
void cw_check_exit(struct cw_site, int);
void cw_exit(int) __attribute__((__noreturn__));
void cw_missing(const char *) __attribute__((__noreturn__));

extern char cw_no_bytes[16];
void *cw_block(const void *, cw_size, cw_size);
void cw_copy(const volatile void *, const void *, cw_size);
void cw_free(const volatile void *);
void cw_fail_allocation(unsigned long);

void *cw_stream(const char *, cw_size, int);
void cw_set_stdin(void *);
void cw_check_written(struct cw_site, const void *, const char *, cw_size);
void cw_forget_printed(void);
void cw_check_printed(struct cw_site, const char *, cw_size);

void cw_script(const char *, const void *, cw_size, cw_size);
const void *cw_next_answer(const char *, const void *);
void *cw_fresh(const volatile void *);
void *cw_opened(int);
void cw_fill(const volatile void *, struct cw_bytes, cw_size);
void cw_deliver(const volatile void *, struct cw_bytes, cw_size, long long);
struct cw_value cw_integer(long long);
struct cw_value cw_real(double);
struct cw_value cw_string(const char *);
struct cw_value cw_pointer(const volatile void *);
struct cw_value cw_same(struct cw_value);
struct cw_value cw_any(void);
struct cw_value cw_not_null(void);
void cw_expect_call(struct cw_site, const struct cw_value *, cw_size);
void cw_called(const char *, const struct cw_value *, cw_size);
void cw_check_calls(struct cw_site, int);
void cw_script_registers(const unsigned *, cw_size);

#ifdef __cplusplus
}
#endif

#endif
