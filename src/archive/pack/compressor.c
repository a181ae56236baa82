/* SPDX-License-Identifier: MIT
 * One loop over four streaming libraries, which can fail only for lack of memory. */
#include "archive/pack/compressor.h"

#include <bzlib.h>
#include <errno.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum {
    PART_SIZE = 1 << 17,
    GZIP_LEVEL = 2,             /* The usual 6 is much slower, and gains little on binaries. */
    GZIP_WINDOW_BITS = 15 + 16, /* The 16 asks zlib for gzip's header. */
    GZIP_MEMORY_LEVEL = 8,
    BZIP2_LEVEL = 9,
};

struct compressor {
    const struct codec *codec;
    struct output *out;
    uint64_t written;
    whet_bytes pending; /* What the codec has not taken yet. */
    size_t made;        /* How much of `packed` the last step filled. */
    bool is_ending, has_ended;
    z_stream gzip;
    ZSTD_CCtx *zstd;
    lzma_stream xz;
    bz_stream bzip2;
    uint8_t packed[PART_SIZE];
};

struct codec {
    const char *endings[2];
    bool (*start)(struct compressor *c);
    /* Takes from `pending`, and sets `made` and `has_ended`. */
    bool (*step)(struct compressor *c);
};

static void note_step(struct compressor *c, size_t input_left, size_t room_left, bool has_ended)
{
    c->pending = bytes_from(c->pending, c->pending.size - input_left);
    c->made = PART_SIZE - room_left;
    c->has_ended = has_ended;
}

static bool start_gzip(struct compressor *c)
{
    return deflateInit2(&c->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                        Z_DEFAULT_STRATEGY) == Z_OK;
}

static bool step_gzip(struct compressor *c)
{
    z_stream *s = &c->gzip;
    s->next_in = (uint8_t *)c->pending.data;
    s->avail_in = (unsigned)c->pending.size;
    s->next_out = c->packed;
    s->avail_out = PART_SIZE;
    int result = deflate(s, c->is_ending ? Z_FINISH : Z_NO_FLUSH);
    note_step(c, s->avail_in, s->avail_out, result == Z_STREAM_END);
    return result >= Z_OK;
}

static bool start_zstd(struct compressor *c)
{
    return (c->zstd = ZSTD_createCCtx()) &&
           !ZSTD_isError(ZSTD_CCtx_setParameter(c->zstd, ZSTD_c_checksumFlag, 1));
}

static bool step_zstd(struct compressor *c)
{
    ZSTD_inBuffer from = {.src = c->pending.data, .size = c->pending.size};
    ZSTD_outBuffer to = {.dst = c->packed, .size = PART_SIZE};
    size_t result =
        ZSTD_compressStream2(c->zstd, &to, &from, c->is_ending ? ZSTD_e_end : ZSTD_e_continue);
    note_step(c, from.size - from.pos, to.size - to.pos, c->is_ending && result == 0);
    return !ZSTD_isError(result);
}

static bool start_xz(struct compressor *c)
{
    return lzma_easy_encoder(&c->xz, LZMA_PRESET_DEFAULT, LZMA_CHECK_CRC64) == LZMA_OK;
}

static bool step_xz(struct compressor *c)
{
    lzma_stream *s = &c->xz;
    s->next_in = c->pending.data;
    s->avail_in = c->pending.size;
    s->next_out = c->packed;
    s->avail_out = PART_SIZE;
    lzma_ret result = lzma_code(s, c->is_ending ? LZMA_FINISH : LZMA_RUN);
    note_step(c, s->avail_in, s->avail_out, result == LZMA_STREAM_END);
    return result == LZMA_OK || result == LZMA_STREAM_END;
}

static bool start_bzip2(struct compressor *c)
{
    return BZ2_bzCompressInit(&c->bzip2, BZIP2_LEVEL, 0, 0) == BZ_OK;
}

static bool step_bzip2(struct compressor *c)
{
    bz_stream *s = &c->bzip2;
    s->next_in = (char *)c->pending.data;
    s->avail_in = (unsigned)c->pending.size;
    s->next_out = (char *)c->packed;
    s->avail_out = PART_SIZE;
    int result = BZ2_bzCompress(s, c->is_ending ? BZ_FINISH : BZ_RUN);
    note_step(c, s->avail_in, s->avail_out, result == BZ_STREAM_END);
    return result >= BZ_OK;
}

static bool step_plain(struct compressor *c)
{
    if (c->pending.size)
        memcpy(c->packed, c->pending.data, c->pending.size);
    note_step(c, 0, PART_SIZE - c->pending.size, c->is_ending);
    return true;
}

static const struct codec codecs[] = {
    [ARCHIVE_GZIP] = {.start = start_gzip, .step = step_gzip},
    [ARCHIVE_ZSTD] = {.endings = {".zst", ".tzst"}, .start = start_zstd, .step = step_zstd},
    [ARCHIVE_XZ] = {.endings = {".xz", ".txz"}, .start = start_xz, .step = step_xz},
    [ARCHIVE_BZIP2] = {.endings = {".bz2", ".tbz"}, .start = start_bzip2, .step = step_bzip2},
    [ARCHIVE_UNCOMPRESSED] = {.endings = {".tar"}, .step = step_plain},
};

enum archive_compression archive_compression_of(const char *path)
{
    for (enum archive_compression c = 0; c < COUNT_OF(codecs); c++)
        for (size_t i = 0; i < COUNT_OF(codecs[c].endings) && codecs[c].endings[i]; i++)
            if (bytes_ends_with(bytes_of(path), codecs[c].endings[i]))
                return c;
    return ARCHIVE_GZIP;
}

struct compressor *compressor_open(enum archive_compression compression, struct output *out,
                                   whet_error *err)
{
    struct compressor *c = heap_new(struct compressor, 1, err);
    if (!c)
        return NULL;
    c->codec = &codecs[compression];
    c->out = out;
    if (!c->codec->start || c->codec->start(c))
        return c;
    compressor_close(c);
    error_no_memory(err);
    return NULL;
}

void compressor_close(struct compressor *c)
{
    if (!c)
        return;
    deflateEnd(&c->gzip);
    ZSTD_freeCCtx(c->zstd);
    lzma_end(&c->xz);
    BZ2_bzCompressEnd(&c->bzip2);
    free(c);
}

static bool step(struct compressor *c, whet_error *err)
{
    if (!c->codec->step(c))
        return error_no_memory(err);
    output_bytes(c->out, (whet_bytes){.data = c->packed, .size = c->made});
    c->written += c->made;
    errno = c->out->failure;
    return !c->out->failure || error_system(err, "%s: cannot write", c->out->name);
}

bool compressor_write(struct compressor *c, whet_bytes data, whet_error *err)
{
    for (; data.size; data = bytes_from(data, PART_SIZE)) {
        c->pending = (whet_bytes){.data = data.data, .size = MIN(data.size, (size_t)PART_SIZE)};
        while (c->pending.size)
            if (!step(c, err))
                return false;
    }
    return true;
}

bool compressor_finish(struct compressor *c, whet_error *err)
{
    c->is_ending = true;
    while (!c->has_ended)
        if (!step(c, err))
            return false;
    return true;
}

uint64_t compressor_written(const struct compressor *c)
{
    return c->written;
}
