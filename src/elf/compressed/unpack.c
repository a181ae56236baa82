/* SPDX-License-Identifier: MIT
 * Streams xz, zstd or gzip data of unknown size into a growing block. */
#include "elf/compressed/inflate.h"

#define ZLIB_CONST
#include <inttypes.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/memory.h"

#define XZ_MAGIC "\xfd\x37\x7a\x58\x5a"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define GZIP_MAGIC "\x1f\x8b"

enum {
    STEP = 256 << 10,
    XZ_MAX_MEMORY = 256 << 20, /* `xz -9` needs 65 MiB. */
};

struct unpacking {
    whet_bytes packed;
    uint64_t limit;
    byte_buffer image;
};

static bool check_so_far(const struct unpacking *job, whet_error *err)
{
    whet_bytes image = {job->image.data, job->image.count};
    if (image.size >= SELFMAG && !bytes_starts_with(image, ELFMAG))
        return error_set(err, WHET_MALFORMED, "not an ELF file");
    return image.size <= job->limit ||
           error_set(err, WHET_OVER_LIMIT, "unpacks to more than the limit of %" PRIu64 " MiB",
                     job->limit >> 20);
}

/* Room for STEP more bytes, or NULL. */
static uint8_t *make_room(struct unpacking *job, whet_error *err)
{
    return check_so_far(job, err) && vec_reserve(&job->image, STEP, err)
               ? job->image.data + job->image.count
               : NULL;
}

static bool unpack_xz(struct unpacking *job, whet_error *err)
{
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MAX_MEMORY, 0);
    stream.next_in = job->packed.data;
    stream.avail_in = job->packed.size;
    while (result == LZMA_OK) {
        if (!(stream.next_out = make_room(job, err)))
            return false;
        stream.avail_out = STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        job->image.count += STEP - stream.avail_out;
    }
    if (result == LZMA_MEM_ERROR)
        return error_no_memory(err);
    if (result == LZMA_MEMLIMIT_ERROR)
        return error_set(err, WHET_OVER_LIMIT, "the xz dictionary is over the limit of %d MiB",
                         XZ_MAX_MEMORY >> 20);
    return result == LZMA_STREAM_END || error_set(err, WHET_MALFORMED, "damaged or cut xz data");
}

DEFINE_CLEANUP(ZSTD_DStream, ZSTD_freeDStream)

static bool unpack_zstd(struct unpacking *job, whet_error *err)
{
    CLEANUP(ZSTD_freeDStream_scoped) ZSTD_DStream *stream = ZSTD_createDStream();
    if (!stream)
        return error_no_memory(err);
    ZSTD_inBuffer in = {job->packed.data, job->packed.size, 0};
    for (;;) {
        ZSTD_outBuffer out = {make_room(job, err), STEP, 0};
        if (!out.dst)
            return false;
        size_t wanted = ZSTD_decompressStream(stream, &out, &in);
        job->image.count += out.pos;
        if (wanted == 0)
            return true;
        if (ZSTD_isError(wanted) || (in.pos == in.size && out.pos < out.size))
            return error_set(err, WHET_MALFORMED, "damaged or cut zstd data");
    }
}

static bool unpack_gzip(struct unpacking *job, whet_error *err)
{
    CLEANUP(inflateEnd) z_stream stream = {.next_in = job->packed.data};
    int result = inflateInit2(&stream, 16 + MAX_WBITS);
    while (result == Z_OK) {
        if (!(stream.next_out = make_room(job, err)))
            return false;
        stream.avail_out = STEP;
        stream.avail_in = (uInt)MIN(job->packed.size - stream.total_in, (size_t)STEP);
        result = inflate(&stream, Z_NO_FLUSH);
        job->image.count += STEP - stream.avail_out;
    }
    if (result == Z_MEM_ERROR)
        return error_no_memory(err);
    return result == Z_STREAM_END || error_set(err, WHET_MALFORMED, "damaged or cut gzip data");
}

bool elf_is_packed(whet_bytes file)
{
    return bytes_starts_with(file, XZ_MAGIC) || bytes_starts_with(file, ZSTD_MAGIC) ||
           bytes_starts_with(file, GZIP_MAGIC);
}

bool elf_unpack(const char *name, whet_bytes packed, uint64_t limit, whet_bytes *out,
                whet_error *err)
{
    struct unpacking job = {.packed = packed, .limit = limit};
    bool ok;
    if (bytes_starts_with(packed, ZSTD_MAGIC))
        ok = unpack_zstd(&job, err);
    else if (bytes_starts_with(packed, GZIP_MAGIC))
        ok = unpack_gzip(&job, err);
    else
        ok = unpack_xz(&job, err);
    if (ok && check_so_far(&job, err)) {
        *out = (whet_bytes){job.image.data, job.image.count};
        return true;
    }
    vec_free(&job.image);
    return error_set(err, err->status, "%s: %s", name, err->message);
}
