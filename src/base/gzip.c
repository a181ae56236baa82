/* SPDX-License-Identifier: MIT
 * Gzip members (RFC 1952), made by libdeflate. */
#include "base/gzip.h"

#include <libdeflate.h>

enum {
    LEVEL = 2,
};

bool gzip_append(byte_buffer *out, const byte_buffer *plain, whet_error *err)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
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
