/* ---- What stubs answer ---- */

static struct cw_script {
    const char *stub, *answers;
    cw_size count, size, given;
    struct cw_script *next;
} *cw_scripts;

void cw_script(const char *stub, const void *answers, cw_size count, cw_size size)
{
    struct cw_script *script = cw_libc_malloc(sizeof *script);
    *script = (struct cw_script){stub, answers, count, size, 0, cw_scripts};
    cw_scripts = script;
}

const void *cw_next_answer(const char *stub, const void *usual)
{
    struct cw_script *script = cw_scripts;

    while (script && !cw_equal(script->stub, stub))
        script = script->next;
    if (!script)
        return usual;
    if (script->given < script->count)
        script->given++;
    return script->answers + (script->given - 1) * script->size;
}

void *cw_fresh(const volatile void *pointer)
{
    static int opened;
    struct cw_stream *stream = cw_find_stream(pointer);
    struct cw_made_block *block = cw_made_blocks;

    if (stream) {
        cw_stream(stream->content, stream->size, stream->fails);
        cw_streams->opened = ++opened;
        return cw_streams->file;
    }
    while (block && block->start != pointer)
        block = block->next;
    return block ? cw_block(block->start, block->size, 0) : (void *)pointer;
}

void cw_fill(const volatile void *target, struct cw_bytes bytes, cw_size limit)
{
    cw_copy(target, bytes.cw_start, bytes.cw_count < limit ? bytes.cw_count : limit);
}

void cw_deliver(const volatile void *target, struct cw_bytes bytes, cw_size limit, long long count)
{
    long long at;
    for (at = 0; target && at < count && (cw_size)at < limit; at++)
        ((char *)target)[at] = 0;
    cw_fill(target, bytes, limit);
}

/* ---- The calls that stubs receive ---- */

enum { CW_ANY, CW_NOT_NULL, CW_INTEGER, CW_REAL, CW_STRING, CW_POINTER, CW_MOST_EXPECTED = 256 };

struct cw_value cw_any(void) { return (struct cw_value){.cw_kind = CW_ANY}; }
struct cw_value cw_not_null(void) { return (struct cw_value){.cw_kind = CW_NOT_NULL}; }
struct cw_value cw_integer(long long whole) { return (struct cw_value){.cw_kind = CW_INTEGER, .cw_whole = whole}; }
struct cw_value cw_real(double real) { return (struct cw_value){.cw_kind = CW_REAL, .cw_real = real}; }
struct cw_value cw_string(const char *text) { return (struct cw_value){.cw_kind = CW_STRING, .cw_address = text}; }
struct cw_value cw_pointer(const volatile void *to) { return (struct cw_value){.cw_kind = CW_POINTER, .cw_address = to}; }
struct cw_value cw_same(struct cw_value value) { return value; }

static struct cw_expected_call {
    struct cw_site site;
    struct cw_value arguments[12];
    cw_size count;
    int received;
} cw_expected_calls[CW_MOST_EXPECTED];
static cw_size cw_expected_count;
static const char *cw_unexpected_call;

void cw_expect_call(struct cw_site site, const struct cw_value *arguments, cw_size count)
{
    struct cw_expected_call *call = cw_expected_calls + cw_expected_count;

    if (cw_expected_count == CW_MOST_EXPECTED) {
        cw_fail(site);
        cw_say("is one expected call too many\n");
        return;
    }
    cw_expected_count++;
    *call = (struct cw_expected_call){.site = site, .count = count};
    cw_copy(call->arguments, arguments, count * sizeof *arguments);
}

static void cw_check_argument(struct cw_site site, struct cw_value actual, struct cw_value expected)
{
    if (expected.cw_kind == CW_INTEGER)
        cw_check_integer(site, actual.cw_whole, expected.cw_whole);
    else if (expected.cw_kind == CW_REAL)
        cw_check_real(site, actual.cw_real, expected.cw_real, 1e-6);
    else if (expected.cw_kind == CW_STRING)
        cw_check_text(site, actual.cw_address, (const char *)expected.cw_address);
    else if (expected.cw_kind == CW_NOT_NULL)
        cw_is_null(site, actual.cw_address);
    else if (expected.cw_kind == CW_POINTER && actual.cw_address != expected.cw_address) {
        cw_fail(site);
        cw_say("is another pointer\n");
    }
}

/* Each stub has a queue of its own: compilers differ in the order of calls within an expression. */
void cw_called(const char *stub, const struct cw_value *arguments, cw_size count)
{
    struct cw_expected_call *call = cw_expected_calls, *end = call + cw_expected_count;
    cw_size at;

    while (call < end && (call->received || !cw_equal(call->site.cw_text, stub)))
        call++;
    if (call == end) {
        if (cw_expected_count > 0 && !cw_unexpected_call)
            cw_unexpected_call = stub;
        return;
    }
    call->received = 1;
    for (at = 0; at < count && at < call->count; at++) {
        char label[] = "argument  1";
        label[9] = at >= 9 ? '1' : ' ';
        label[10] = (char)('0' + (at + 1) % 10);
        cw_check_argument((struct cw_site){call->site.cw_file, call->site.cw_line, label}, arguments[at],
                          call->arguments[at]);
    }
}

void cw_check_calls(struct cw_site site, int more_allowed)
{
    cw_size at;

    for (at = 0; at < cw_expected_count; at++) {
        if (!cw_expected_calls[at].received) {
            cw_fail(cw_expected_calls[at].site);
            cw_say("was not called\n");
        }
    }
    if (cw_unexpected_call && !more_allowed) {
        site.cw_text = cw_unexpected_call;
        cw_fail(site);
        cw_say("was called more often than expected\n");
    }
    cw_expected_count = 0;
    cw_unexpected_call = 0;
}
