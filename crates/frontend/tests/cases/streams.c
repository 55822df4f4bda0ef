#include <stdlib.h>

struct stream {
    const unsigned char *next_in;
    unsigned avail_in;
    int level;
    unsigned total;
    void *state;
};

int pack_init(struct stream *stream)
{
    stream->level = 6;
    stream->total = 0;
    stream->state = malloc(8);
    return stream->state != NULL ? 0 : -1;
}
int pack(struct stream *stream)
{
    for (; stream->avail_in > 0; stream->avail_in--)
        stream->total += *stream->next_in++ > stream->level;
    return stream->total;
}
void pack_end(struct stream *stream) { free(stream->state); }

_Bool unpack_init(struct stream *stream) { return (stream->state = malloc(16)) != NULL; }
void unpack_end(struct stream *stream) { free(stream->state); }

struct options { int depth; };
void options_init(struct options *options) { options->depth = 3; }
int is_deep(const struct options *options) { return options->depth > 3; }
