/* SPDX-License-Identifier: MIT
 * Growth of arrays. */
#include "base/memory.h"

/* Not inline: clang's analyzer would see the calloc() but not the free() behind AUTO_FREE. */
void *heap_allocate(size_t count, size_t size, whet_error *err)
{
    void *block = calloc(count ? count : 1, size);
    if (!block)
        error_no_memory(err);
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
