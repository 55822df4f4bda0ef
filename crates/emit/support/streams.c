/* ---- Streams in memory ---- */

static struct cw_stream {
    void *file;
    const char *content;
    cw_size size, position;
    int fails, opened;
    char *written;
    cw_size written_size, written_room;
    struct cw_stream *next;
} *cw_streams, *cw_printed;

static long cw_stream_read(void *cookie, char *target, cw_size size)
{
    struct cw_stream *stream = cookie;
    cw_size left = stream->position < stream->size ? stream->size - stream->position : 0;

    if (left == 0 && stream->fails) {
        *cw_errno() = CW_EIO;
        return -1;
    }
    size = size < left ? size : left;
    if (size > 0)
        cw_copy(target, stream->content + stream->position, size);
    stream->position += size;
    return (long)size;
}

static long cw_stream_write(void *cookie, const char *bytes, cw_size size)
{
    struct cw_stream *stream = cookie;

    if (stream->fails) {
        *cw_errno() = CW_EIO;
        return 0;
    }
    if (stream->written_size + size >= stream->written_room) {
        stream->written_room = 2 * (stream->written_size + size) + 1;
        stream->written = cw_libc_realloc(stream->written, stream->written_room);
    }
    cw_copy(stream->written + stream->written_size, bytes, size);
    stream->written_size += size;
    return (long)size;
}

static int cw_stream_seek(void *cookie, long long *offset, int whence)
{
    struct cw_stream *stream = cookie;
    long long base = (long long)(whence == 0 ? 0 : whence == 1 ? stream->position : stream->size);

    if (__builtin_add_overflow(base, *offset, offset) || *offset < 0) {
        *cw_errno() = CW_EINVAL;
        return -1;
    }
    stream->position = (cw_size)*offset;
    return 0;
}

void *cw_stream(const char *content, cw_size size, int fails)
{
    struct cw_stream_functions functions = {cw_stream_read, cw_stream_write, cw_stream_seek, 0};
    struct cw_stream *stream = cw_libc_malloc(sizeof *stream);

    *stream = (struct cw_stream){.content = content, .size = size, .fails = fails, .next = cw_streams};
    cw_streams = stream;
    stream->file = cw_libc_fopencookie(stream, "r+", functions);
    cw_libc_setvbuf(stream->file, 0, 2 /* unbuffered */, 0);
    return stream->file;
}

static struct cw_stream *cw_find_stream(const volatile void *file)
{
    struct cw_stream *stream = cw_streams;
    while (stream && stream->file != file && stream != file)
        stream = stream->next;
    return stream;
}

void *cw_opened(int number)
{
    struct cw_stream *stream = cw_streams;
    while (stream && stream->opened != number)
        stream = stream->next;
    return stream;
}

void cw_set_stdin(void *stream)
{
    cw_libc_stdin = stream;
}

void cw_check_written(struct cw_site site, const void *file, const char *expected, cw_size size)
{
    struct cw_stream *stream = cw_find_stream(file);
    if (!cw_is_null(site, stream))
        cw_check_bytes(site, stream->written, stream->written_size, expected, size);
}

void cw_forget_printed(void)
{
    cw_libc_fflush(cw_printed->file);
    cw_printed->written_size = 0;
}

void cw_check_printed(struct cw_site site, const char *expected, cw_size size)
{
    cw_libc_fflush(cw_printed->file);
    cw_check_bytes(site, cw_printed->written, cw_printed->written_size, expected, size);
    cw_forget_printed();
}
