/* SPDX-License-Identifier: MIT
 * Gzip members (RFC 1952), made and read by libdeflate. */
#include "base/gzip.h"

#include <libdeflate.h>

#include "base/cursor.h"

bool gzip_append(byte_buffer *out, const byte_buffer *plain, enum gzip_level level, whet_error *err)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor((int)level);
    if (!compressor)
        return error_no_memory(err);
    size_t room = libdeflate_gzip_compress_bound(compressor, plain->count);
    bool ok = vec_reserve(out, room, err);
    if (ok)
        out->count += libdeflate_gzip_compress(compressor, plain->data, plain->count,
                                               out->data + out->count, room);
    libdeflate_free_compressor(compressor);
    return ok;
}

uint32_t gzip_claimed_size(whet_bytes stored)
{
    struct cursor c = cursor_open_at(stored, stored.size - sizeof(uint32_t), order_flip(false));
    return cursor_u32(&c);
}

bool gzip_inflate(whet_bytes stored, byte_buffer *out, bool *is_done, whet_error *err)
{
    size_t size = gzip_claimed_size(stored), used;
    if (!vec_reserve(out, size + 1, err))
        return false;
    struct libdeflate_decompressor *decoder = libdeflate_alloc_decompressor();
    if (!decoder)
        return error_no_memory(err);
    *is_done = libdeflate_gzip_decompress_ex(decoder, stored.data, stored.size, out->data, size,
                                             &used, NULL) == LIBDEFLATE_SUCCESS &&
               used == stored.size;
    out->count = *is_done ? size : 0;
    libdeflate_free_decompressor(decoder);
    return true;
}
