/* SPDX-License-Identifier: MIT
 * One loop over three streaming libraries. A file may hold several streams in a row, as parallel
 * compressors write it. */
#include "archive/decompressor.h"

#include <bzlib.h>
#include <inttypes.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/scan.h"

#define MOST_BYTES (UINT64_C(64) << 30)

enum {
    /* Past the first FREE_BYTES, data may unpack to at most MOST_RATIO times its size. */
    FREE_BYTES = 256 << 20,
    MOST_RATIO = 200,
    MAGIC_SIZE = 10,
    PART_SIZE = 1 << 17,
    XZ_MAX_MEMORY = 256 << 20, /* `xz -9` needs 65 MiB. zstd stops at 128 MiB by itself. */
};

enum progress {
    PROGRESS_IN_STREAM,
    PROGRESS_STREAM_ENDED,
    PROGRESS_DAMAGED,
    PROGRESS_WINDOW_TOO_LARGE,
    PROGRESS_NO_MEMORY,
};

struct decompressor {
    struct input *in;
    const struct codec *codec; /* NULL if the data is not compressed. */
    bool is_in_stream, has_input_ended;
    uint64_t taken, given; /* Bytes from the input, and to the caller. */
    whet_bytes pending;    /* The part of `packed` that the codec has not taken yet. */
    size_t made;           /* How much of `unpacked` the last step filled. */
    bz_stream bzip2;
    lzma_stream xz;
    ZSTD_DStream *zstd;
    uint8_t packed[PART_SIZE], unpacked[PART_SIZE];
};

struct codec {
    const char *name;
    /* Takes from `pending` and sets `made`. It starts a stream unless `is_in_stream` is set. */
    enum progress (*step)(struct decompressor *d);
};

static enum progress step_bzip2(struct decompressor *d)
{
    bz_stream *s = &d->bzip2;
    if (!d->is_in_stream) {
        BZ2_bzDecompressEnd(s);
        if (BZ2_bzDecompressInit(s, 0, 0) != BZ_OK)
            return PROGRESS_NO_MEMORY;
    }
    s->next_in = (char *)d->pending.data;
    s->avail_in = (unsigned)d->pending.size;
    s->next_out = (char *)d->unpacked;
    s->avail_out = PART_SIZE;
    int result = BZ2_bzDecompress(s);
    scan_advance(&d->pending, d->pending.size - s->avail_in);
    d->made = PART_SIZE - s->avail_out;
    return result == BZ_OK           ? PROGRESS_IN_STREAM
           : result == BZ_STREAM_END ? PROGRESS_STREAM_ENDED
           : result == BZ_MEM_ERROR  ? PROGRESS_NO_MEMORY
                                     : PROGRESS_DAMAGED;
}

static enum progress step_xz(struct decompressor *d)
{
    lzma_stream *s = &d->xz;
    if (!d->is_in_stream && lzma_stream_decoder(s, XZ_MAX_MEMORY, 0) != LZMA_OK)
        return PROGRESS_NO_MEMORY;
    s->next_in = d->pending.data;
    s->avail_in = d->pending.size;
    s->next_out = d->unpacked;
    s->avail_out = PART_SIZE;
    lzma_ret result = lzma_code(s, LZMA_RUN);
    scan_advance(&d->pending, d->pending.size - s->avail_in);
    d->made = PART_SIZE - s->avail_out;
    return result == LZMA_OK               ? PROGRESS_IN_STREAM
           : result == LZMA_STREAM_END     ? PROGRESS_STREAM_ENDED
           : result == LZMA_MEM_ERROR      ? PROGRESS_NO_MEMORY
           : result == LZMA_MEMLIMIT_ERROR ? PROGRESS_WINDOW_TOO_LARGE
                                           : PROGRESS_DAMAGED;
}

static enum progress step_zstd(struct decompressor *d)
{
    if (!d->zstd && !(d->zstd = ZSTD_createDStream()))
        return PROGRESS_NO_MEMORY;
    ZSTD_inBuffer from = {.src = d->pending.data, .size = d->pending.size};
    ZSTD_outBuffer to = {.dst = d->unpacked, .size = PART_SIZE};
    size_t result = ZSTD_decompressStream(d->zstd, &to, &from);
    scan_advance(&d->pending, from.pos);
    d->made = to.pos;
    if (!ZSTD_isError(result))
        return result ? PROGRESS_IN_STREAM : PROGRESS_STREAM_ENDED;
    ZSTD_ErrorCode code = ZSTD_getErrorCode(result);
    return code == ZSTD_error_memory_allocation               ? PROGRESS_NO_MEMORY
           : code == ZSTD_error_frameParameter_windowTooLarge ? PROGRESS_WINDOW_TOO_LARGE
                                                              : PROGRESS_DAMAGED;
}

static const struct codec *codec_of(whet_bytes start)
{
    static const struct codec bzip2 = {.name = "bzip2", .step = step_bzip2},
                              xz = {.name = "xz", .step = step_xz},
                              zstd = {.name = "zstd", .step = step_zstd};
    if (bytes_starts_with(start, "BZh") && bytes_starts_with(bytes_from(start, 4), "1AY&SY"))
        return &bzip2;
    if (bytes_starts_with(start, "\3757zXZ"))
        return &xz;
    return bytes_starts_with(start, "\x28\xb5\x2f\xfd") ? &zstd : NULL;
}

bool decompressor_recognizes(whet_bytes start)
{
    return codec_of(start) != NULL;
}

struct decompressor *decompressor_open(struct input *in, whet_error *err)
{
    whet_bytes start;
    struct decompressor *d =
        input_peek(in, MAGIC_SIZE, &start, err) ? heap_new(struct decompressor, 1, err) : NULL;
    if (d) {
        d->in = in;
        d->codec = codec_of(start);
    }
    return d;
}

void decompressor_close(struct decompressor *d)
{
    if (!d)
        return;
    BZ2_bzDecompressEnd(&d->bzip2);
    lzma_end(&d->xz);
    ZSTD_freeDStream(d->zstd);
    free(d);
}

/* How many bytes of the file have been read so far. */
static uint64_t offset_in_file(const struct decompressor *d)
{
    return input_stored_offset(d->in) ?: d->taken;
}

static bool refuse(const struct decompressor *d, whet_status status, const char *cause,
                   whet_error *err)
{
    return error_set(err, status, "%s: byte %" PRIu64 ": the %s data %s", input_name(d->in),
                     offset_in_file(d), d->codec ? d->codec->name : "gzip", cause);
}

static bool refill(struct decompressor *d, whet_error *err)
{
    d->pending.data = d->packed;
    if (!input_read(d->in, d->packed, PART_SIZE, &d->pending.size, err))
        return false;
    d->taken += d->pending.size;
    d->has_input_ended = d->pending.size == 0;
    return !(d->has_input_ended && input_was_cut(d->in)) ||
           refuse(d, WHET_MALFORMED, "is cut short", err);
}

static bool next_part(struct decompressor *d, whet_bytes *part, whet_error *err)
{
    *part = (whet_bytes){.data = d->unpacked};
    if (!d->codec) {
        bool ok = refill(d, err);
        *part = d->pending;
        return ok;
    }
    while (!part->size) {
        if (!d->pending.size && !refill(d, err))
            return false;
        if (d->has_input_ended && !d->is_in_stream)
            return true;
        enum progress progress = d->codec->step(d);
        if (progress == PROGRESS_NO_MEMORY)
            return error_no_memory(err);
        if (progress == PROGRESS_DAMAGED)
            return refuse(d, WHET_MALFORMED, "is damaged", err);
        if (progress == PROGRESS_WINDOW_TOO_LARGE)
            return refuse(d, WHET_OVER_LIMIT, "has a window of over 128 MiB", err);
        d->is_in_stream = progress == PROGRESS_IN_STREAM;
        part->size = d->made;
        if (d->is_in_stream && d->has_input_ended && !d->made)
            return refuse(d, WHET_MALFORMED, "is cut short", err);
    }
    return true;
}

bool decompressor_next(struct decompressor *d, whet_bytes *part, whet_error *err)
{
    if (!next_part(d, part, err))
        return false;
    const char *name = input_name(d->in);
    d->given += part->size;
    if (d->given > MOST_BYTES)
        return error_set(err, WHET_OVER_LIMIT, "%s: it unpacks to over %" PRIu64 " GiB", name,
                         MOST_BYTES >> 30);
    return d->given <= FREE_BYTES || d->given / MOST_RATIO <= offset_in_file(d) ||
           error_set(err, WHET_OVER_LIMIT,
                     "%s: it unpacks to over %d MiB and over %d times its size; if you trust it, "
                     "decompress it first",
                     name, FREE_BYTES >> 20, MOST_RATIO);
}
