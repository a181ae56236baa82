/* SPDX-License-Identifier: MIT
 * Growth of arrays, and advice to the kernel about large blocks. Advice may fail unnoticed. */
#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WORTH_POPULATING = 128 << 10,
    HUGE_PAGE = 2 << 20,
    /* A growing array leaves half of its last huge page unused, so only large ones get them. */
    WORTH_HUGE_PAGES = 4 * HUGE_PAGE,
};

/* Covers every page that the block touches. Advice on only a part of malloc()'s mapping would split
 * it, and realloc() could then no longer move it without copying. */
static void advise(void *block, int advice)
{
    uintptr_t page = (uintptr_t)getpagesize(), start = (uintptr_t)block & -page;
    madvise((void *)start, (uintptr_t)block + malloc_usable_size(block) - start, advice);
}

/* Not inline: clang's analyzer would see the calloc() but not the free() behind AUTO_FREE. */
void *heap_allocate(size_t count, size_t size, whet_error *err)
{
    void *block = calloc(count ? count : 1, size);
    if (!block)
        error_no_memory(err);
    return block;
}

void *heap_allocate_dense(size_t count, size_t size, whet_error *err)
{
    void *block = heap_allocate(count, size, err);
    if (block && count * size >= HUGE_PAGE)
        advise(block, MADV_HUGEPAGE);
    if (block && count * size >= WORTH_POPULATING)
        advise(block, MADV_POPULATE_WRITE);
    return block;
}

bool vec_grow(void *data_field, size_t *capacity, size_t count, size_t extra, size_t item_size,
              whet_error *err)
{
    size_t needed;
    if (__builtin_add_overflow(count, extra, &needed))
        return error_no_memory(err);
    size_t doubled = MAX(*capacity * 2, (size_t)8);
    size_t grown = MAX(needed, doubled);
    void *data;
    memcpy(&data, data_field, sizeof data);
    data = reallocarray(data, grown, item_size);
    if (!data)
        return error_no_memory(err);
    if (grown * item_size >= WORTH_HUGE_PAGES)
        advise(data, MADV_HUGEPAGE);
    memcpy(data_field, &data, sizeof data);
    *capacity = grown;
    return true;
}

bool buffer_append(byte_buffer *buffer, const void *data, size_t size, whet_error *err)
{
    if (size == 0)
        return true;
    if (!vec_reserve(buffer, size, err))
        return false;
    memcpy(buffer->data + buffer->count, data, size);
    buffer->count += size;
    return true;
}
