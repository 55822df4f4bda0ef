/* ---- Blocks that tests make, and allocations that fail ---- */

char cw_no_bytes[16] __attribute__((__aligned__(16)));

/* Listing the blocks keeps the leak checker from blaming the code under test for them. */
static struct cw_made_block {
    void *start;
    cw_size size;
    struct cw_made_block *next;
} *cw_made_blocks;

void *cw_block(const void *content, cw_size size, cw_size offset)
{
    struct cw_made_block *block = cw_libc_malloc(sizeof *block);
    char *start = (char *)cw_libc_calloc(1, offset + size) + offset;

    if (content)
        cw_copy(start, content, size);
    *block = (struct cw_made_block){start, size, cw_made_blocks};
    cw_made_blocks = block;
    return start;
}

void cw_free(const volatile void *block)
{
    cw_libc_free((void *)block);
}

static unsigned long cw_allocations_to_failure;

void cw_fail_allocation(unsigned long number)
{
    cw_allocations_to_failure = number;
}

static int cw_allocation_fails(void)
{
    if (cw_allocations_to_failure == 0 || --cw_allocations_to_failure > 0)
        return 0;
    *cw_errno() = CW_ENOMEM;
    return 1;
}

void *cw_malloc(cw_size size)
{
    return cw_allocation_fails() ? 0 : cw_libc_malloc(size);
}

void *cw_calloc(cw_size count, cw_size size)
{
    return cw_allocation_fails() ? 0 : cw_libc_calloc(count, size);
}

void *cw_realloc(void *block, cw_size size)
{
    return cw_allocation_fails() ? 0 : cw_libc_realloc(block, size);
}

void *cw_reallocarray(void *block, cw_size count, cw_size size)
{
    cw_size total;
    return cw_realloc(block, __builtin_mul_overflow(count, size, &total) ? (cw_size)-1 : total);
}

int cw_posix_memalign(void **block, cw_size alignment, cw_size size)
{
    return cw_allocation_fails() ? CW_ENOMEM : cw_libc_posix_memalign(block, alignment, size);
}

void *cw_aligned_alloc(cw_size alignment, cw_size size)
{
    void *block;
    return cw_posix_memalign(&block, alignment < sizeof block ? sizeof block : alignment, size) ? 0 : block;
}

void *cw_memalign(cw_size alignment, cw_size size)
{
    return cw_aligned_alloc(alignment, size);
}

void *cw_valloc(cw_size size)
{
    return cw_aligned_alloc(CW_PAGE, size);
}

char *cw_strndup(const char *text, cw_size limit)
{
    cw_size length = 0;
    char *copy;

    while (length < limit && text[length])
        length++;
    copy = cw_calloc(length + 1, 1);
    cw_copy(copy, text, length);
    return copy;
}

char *cw_strdup(const char *text)
{
    return cw_strndup(text, (cw_size)-1);
}

/* A request that is too large gives null, as it does without the sanitizer. */
__attribute__((__weak__)) const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}
