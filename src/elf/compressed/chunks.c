/* SPDX-License-Identifier: MIT
 * Runs a decoder from chunk to chunk, and saves what it takes to resume DEFLATE at each. */
#include "elf/compressed/chunks.h"

#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "elf/compressed/scout.h"
#include "elf/trail.h"

enum {
    ZLIB_HEADER_SIZE = 2,
    ZLIB_HAS_DICTIONARY = 0x20,
};

/* The decoder's state at the end of the first token that reached a chunk. */
struct checkpoint {
    struct deflate_position at;
    size_t offset; /* In the output. */
    uint8_t window[DEFLATE_WINDOW];
};

struct zstd_pass {
    ZSTD_DStream *stream;
    ZSTD_inBuffer in;
    size_t next; /* The chunk that it will give. */
    bool is_in_frame;
};

struct chunks {
    const struct elf *elf;
    struct elf_compressed in;
    struct deflate_output out;
    size_t chunk_size, next;
    uint8_t *scratch;

    struct deflate first, again;
    struct checkpoint *checkpoints; /* One for each chunk. */
    uint32_t adler;
    struct scout *scout;

    struct zstd_pass zstd_first, zstd_again;
};

static bool damaged(whet_error *err)
{
    return error_set(err, WHET_MALFORMED, "damaged compressed data");
}

static size_t end_of_chunk(const struct chunks *c, size_t index)
{
    return MIN((index + 1) * c->chunk_size, c->out.capacity);
}

static size_t scratch_size(const struct chunks *c)
{
    return DEFLATE_WINDOW + c->chunk_size + 2 * (size_t)DEFLATE_OVERRUN;
}

struct chunks *chunks_open(const struct elf *elf, const struct elf_compressed *in, uint8_t *block,
                           size_t chunk_size, whet_error *err)
{
    struct chunks *c = heap_new(struct chunks, 1, err);
    if (!c)
        return NULL;
    c->elf = elf;
    c->in = *in;
    c->out.data = block;
    c->out.capacity = (size_t)in->size;
    c->chunk_size = chunk_size;
    c->adler = 1;
    size_t count = in->is_zstd ? 0 : c->out.capacity / chunk_size + 1;
    if ((c->scratch = heap_new(uint8_t, scratch_size(c), err)) &&
        (c->checkpoints = heap_new(struct checkpoint, count, err)) &&
        (in->is_zstd || (c->scout = scout_open(bytes_from(in->stream, ZLIB_HEADER_SIZE), err))))
        return c;
    chunks_close(c);
    return NULL;
}

static bool start_zlib(struct chunks *c)
{
    struct cursor header = cursor_open(c->in.stream, false);
    unsigned method = cursor_u8(&header), flags = cursor_u8(&header);
    bool is_deflate = (method & 0xf) == 8 && method >> 4 <= 7;
    return is_deflate && (method << 8 | flags) % 31 == 0 && !(flags & ZLIB_HAS_DICTIONARY) &&
           !header.failed &&
           deflate_start(&c->first, bytes_from(c->in.stream, ZLIB_HEADER_SIZE),
                         (struct deflate_position){0});
}

static bool finish_zlib(struct chunks *c)
{
    if (!deflate_run(&c->first, &c->out, SIZE_MAX))
        return false;
    struct cursor trailer =
        cursor_open_at(c->first.stream, (c->first.at.next + 7) / 8, order_flip(true));
    return cursor_u32(&trailer) == c->adler && !trailer.failed;
}

static bool next_of_zlib(struct chunks *c, size_t index)
{
    size_t start = index * c->chunk_size, end = end_of_chunk(c, index);
    if (index == 0 && !start_zlib(c))
        return false;
    struct checkpoint *saved = &c->checkpoints[index];
    size_t behind = MIN(c->out.count, (size_t)DEFLATE_WINDOW);
    saved->at = c->first.at;
    saved->offset = c->out.count;
    memcpy(saved->window, c->out.data + c->out.count - behind, behind);
    if (!scout_run(c->scout, &c->first, &c->out, end) || c->out.count < end)
        return false;
    c->adler = libdeflate_adler32(c->adler, c->out.data + start, end - start);
    return end < c->out.capacity || finish_zlib(c);
}

static const uint8_t *repeat_zlib(struct chunks *c, size_t index)
{
    const struct checkpoint *saved = &c->checkpoints[index];
    size_t behind = MIN(saved->offset, (size_t)DEFLATE_WINDOW), base = saved->offset - behind;
    struct deflate_output out = {.data = c->scratch, .count = behind, .capacity = scratch_size(c)};
    size_t goal = end_of_chunk(c, index) - base;
    memcpy(out.data, saved->window, behind);
    if (!deflate_start(&c->again, c->first.stream, saved->at) ||
        !deflate_run(&c->again, &out, goal) || out.count < goal)
        return NULL;
    return out.data + (index * c->chunk_size - base);
}

static bool start_zstd(const struct chunks *c, struct zstd_pass *pass, whet_error *err)
{
    if (!(pass->stream = ZSTD_createDStream()))
        return error_no_memory(err);
    pass->in = (ZSTD_inBuffer){.src = c->in.stream.data, .size = c->in.stream.size};
    ZSTD_DCtx_setParameter(pass->stream, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return true;
}

/* After the last chunk, this reads on to the end of the input. */
static bool run_zstd(const struct chunks *c, struct zstd_pass *pass, void *to, whet_error *err)
{
    if (!pass->stream && !start_zstd(c, pass, err))
        return false;
    size_t end = end_of_chunk(c, pass->next);
    ZSTD_outBuffer out = {.dst = to, .size = end - pass->next++ * c->chunk_size};
    while (out.pos < out.size ||
           (end == c->out.capacity && (pass->is_in_frame || pass->in.pos < pass->in.size))) {
        size_t before = pass->in.pos + out.pos;
        size_t result = ZSTD_decompressStream(pass->stream, &out, &pass->in);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            return error_no_memory(err);
        if (ZSTD_isError(result) || pass->in.pos + out.pos == before)
            return damaged(err);
        pass->is_in_frame = result != 0;
    }
    return true;
}

/* `from` and `to` are offsets in the stream. */
static void release_input(const struct chunks *c, uint64_t from, uint64_t to)
{
    struct elf_trail trail = {0};
    elf_trail_move(&trail, c->elf, (whet_bytes){c->in.stream.data + from, (size_t)(to - from)});
    elf_trail_end(&trail);
}

bool chunks_next(struct chunks *c, whet_error *err)
{
    size_t index = c->next++, read = c->zstd_first.in.pos;
    if (c->in.is_zstd) {
        bool ok = run_zstd(c, &c->zstd_first, c->out.data + index * c->chunk_size, err);
        release_input(c, read, c->zstd_first.in.pos);
        return ok;
    }
    if (!next_of_zlib(c, index))
        return damaged(err);
    release_input(c, c->checkpoints[index].at.next / 8, c->first.at.next / 8);
    return true;
}

const uint8_t *chunks_repeat(struct chunks *c, size_t *index, whet_error *err)
{
    if (c->in.is_zstd) {
        size_t read = c->zstd_again.in.pos;
        *index = c->zstd_again.next;
        bool ok = run_zstd(c, &c->zstd_again, c->scratch, err);
        release_input(c, read, c->zstd_again.in.pos);
        return ok ? c->scratch : NULL;
    }
    const uint8_t *bytes = repeat_zlib(c, *index);
    if (bytes)
        release_input(c, c->checkpoints[*index].at.block / 8, c->again.at.next / 8);
    else
        damaged(err);
    return bytes;
}

bool chunks_scout(struct chunks *c)
{
    return c->scout && scout_step(c->scout);
}

void chunks_close(struct chunks *c)
{
    if (!c)
        return;
    ZSTD_freeDStream(c->zstd_first.stream);
    ZSTD_freeDStream(c->zstd_again.stream);
    scout_close(c->scout);
    free(c->checkpoints);
    free(c->scratch);
    free(c);
}
