/* SPDX-License-Identifier: MIT
 * Splits the input into chunks, and searches for the next chunk's signature after damage.
 *
 * A header is "FLR\0", two 16-bit versions, seven 64-bit numbers and four bytes of state, all
 * big-endian. A running JVM updates the header at each flush, so a chunk that the JVM never
 * finished is sound up to the size in its header. */
#include "jfr/reader.h"

#include <inttypes.h>

#include "base/pipeline.h"

#define MAX_CHUNK_SIZE (UINT64_C(16) << 30) /* The JDK starts a new chunk after 12 MB. */

enum {
    SIGNATURE_SIZE = 8,
    FIRST_READ = 1 << 20,
    SEARCH_SIZE = 1 << 16,
    MAX_WARNINGS = 20,
    MAX_LOSSES = 100, /* Each loss may cause the rest of the file to be read again. */
    /* The chunks of one JVM disagree by microseconds on when a tick was. As in the JDK, a chunk
     * uses the first chunk's clock, unless its own clock differs by over this many nanoseconds. */
    MAX_DRIFT = 10000000,
};

bool jfr_is_recording(whet_bytes start)
{
    return start.size >= 4 && memcmp(start.data, "FLR", 4) == 0;
}

static bool is_signature(whet_bytes bytes)
{
    return bytes.size >= SIGNATURE_SIZE && jfr_is_recording(bytes) && bytes.data[4] == 0 &&
           (bytes.data[5] == 1 || bytes.data[5] == 2) && bytes.data[6] == 0;
}

/* Appends input until there are `size` bytes or the input ends. The buffer grows in steps, so that
 * a false size in a header cannot cause a huge allocation. */
static bool fill(struct jfr_reader *r, byte_buffer *bytes, uint64_t size, whet_error *err)
{
    while (bytes->count < size) {
        size_t step = (size_t)MIN(size - bytes->count, MAX(bytes->count, (size_t)FIRST_READ));
        size_t got = MIN(step, r->unread.count - r->unread_start);
        if (!vec_reserve(bytes, step + JFR_PADDING, err))
            return false;
        if (got)
            memcpy(bytes->data + bytes->count, r->unread.data + r->unread_start, got);
        r->unread_start += got;
        if (!got && !input_read(r->in, bytes->data + bytes->count, step, &got, err))
            return false;
        bytes->count += got;
        r->offset += got;
        memset(bytes->data + bytes->count, 0, JFR_PADDING);
        if (got == 0)
            break;
    }
    return true;
}

/* Gives back the last bytes that fill() read, so that fill() reads them again. */
static bool unread(struct jfr_reader *r, whet_bytes bytes, whet_error *err)
{
    r->offset -= bytes.size;
    if (r->unread_start < r->unread.count) {
        r->unread_start -= bytes.size;
        return true;
    }
    r->unread.count = r->unread_start = 0;
    return buffer_append(&r->unread, bytes.data, bytes.size, err);
}

/* Moves the reader to the next signature. The search starts at the second byte of `bytes`, which
 * fill() read last, and goes on into the input. */
static bool find_signature(struct jfr_reader *r, byte_buffer *bytes, whet_error *err)
{
    for (size_t from = 1;; from = 0) {
        whet_bytes rest = bytes_from((whet_bytes){bytes->data, bytes->count}, from);
        for (const uint8_t *at; rest.size && (at = memmem(rest.data, rest.size, "FLR", 4));
             rest = bytes_from(rest, 1))
            if (is_signature(rest = bytes_from(rest, (size_t)(at - rest.data))))
                return unread(r, rest, err);
        size_t kept = MIN(bytes->count - from, (size_t)SIGNATURE_SIZE - 1);
        memmove(bytes->data, bytes->data + bytes->count - kept, kept);
        bytes->count = kept;
        if (!fill(r, bytes, SEARCH_SIZE, err))
            return false;
        if (bytes->count == kept)
            return true;
    }
}

static void warn_of_held_loss(struct jfr_reader *r)
{
    if (r->held_loss.status && ++r->losses <= MAX_WARNINGS)
        warning(r->warnings, "%s", r->held_loss.message);
    r->held_loss.status = WHET_OK;
}

static void hold_loss(struct jfr_reader *r, const whet_error *why, uint64_t size)
{
    warn_of_held_loss(r);
    error_format(&r->held_loss, WHET_MALFORMED, "%.900s; %" PRIu64 " bytes were dropped",
                 why->message, size);
}

static bool refuse_start(const struct jfr_chunk *chunk, whet_error *err)
{
    whet_bytes start = {chunk->bytes.data, chunk->bytes.count};
    if (start.size == 0)
        return error_set(err, WHET_MALFORMED, "%s: it is empty", chunk->file);
    if (!jfr_is_recording(start))
        return error_set(err, WHET_UNSUPPORTED, "%s: not a Flight Recorder file%s", chunk->file,
                         bytes_starts_with(start, "PK\3\4")      ? "; unzip it first"
                         : bytes_starts_with(start, "\4\"M\x18") ? "; unpack it with lz4 first"
                                                                 : "");
    struct cursor c = jfr_chunk_from(chunk, 4);
    unsigned major = cursor_u16(&c), minor = cursor_u16(&c);
    if (c.failed)
        return error_set(err, WHET_MALFORMED, "%s: it ends within its header", chunk->file);
    return error_set(err, WHET_UNSUPPORTED, "%s: format %u.%u is not supported, only 1.x and 2.x%s",
                     chunk->file, major, minor,
                     major ? ""
                           : "; it is from Oracle JDK 7 or 8, and JDK Mission Control reads it");
}

static bool read_header(struct jfr_chunk *chunk, whet_error *why)
{
    struct jfr_header *h = &chunk->header;
    const uint8_t *start = chunk->bytes.data;
    struct cursor c = jfr_chunk_from(chunk, 4);
    h->major = cursor_u16(&c);
    h->minor = cursor_u16(&c);
    h->size = cursor_u64(&c);
    h->last_checkpoint = cursor_u64(&c);
    h->metadata = cursor_u64(&c);
    h->clock.start = (int64_t)cursor_u64(&c);
    h->duration = (int64_t)cursor_u64(&c);
    h->clock.start_ticks = (int64_t)cursor_u64(&c);
    int64_t ticks_per_second = (int64_t)cursor_u64(&c);
    h->clock.ticks_per_nanosecond = (double)ticks_per_second / (double)JFR_SECOND;
    h->is_unfinished = cursor_u32(&c) >> 24 != 0;
    if (c.failed)
        return jfr_malformed(chunk, why, start, "the file ends within its header");
    /* Until async-profiler finishes a chunk, the header has a size of 1 GiB and no checkpoint. */
    if (h->metadata == 0 || (h->last_checkpoint == 0 && h->duration == 0))
        return jfr_malformed(chunk, why, start, "its writer never finished it");
    if (h->size > MAX_CHUNK_SIZE)
        return jfr_malformed(chunk, why, start, "its header gives a size of over 16 GiB");
    return (h->metadata >= JFR_HEADER_SIZE && h->metadata < h->size &&
            h->last_checkpoint < h->size && ticks_per_second > 0) ||
           jfr_malformed(chunk, why, start, "its header is damaged");
}

static bool has_event_at(const struct jfr_chunk *chunk, uint64_t offset, uint64_t type_id)
{
    struct cursor c = jfr_chunk_from(chunk, offset);
    struct jfr_event event;
    return jfr_take_event(&c, &event) && event.type_id == type_id;
}

/* Catches a chunk that was cut short, even with another file appended: the metadata and the last
 * checkpoint are then not where the header says. */
static bool check_extent(const struct jfr_chunk *chunk, whet_error *why)
{
    const struct jfr_header *h = &chunk->header;
    const uint8_t *start = chunk->bytes.data;
    if (chunk->bytes.count < h->size)
        return jfr_malformed(chunk, why, start, "the file ends after %zu of its %" PRIu64 " bytes",
                             chunk->bytes.count, h->size);
    if (!has_event_at(chunk, h->metadata, JFR_METADATA_ID))
        return jfr_malformed(chunk, why, start + h->metadata, "its metadata is missing");
    return !h->last_checkpoint || has_event_at(chunk, h->last_checkpoint, JFR_CHECKPOINT_ID) ||
           jfr_malformed(chunk, why, start + h->last_checkpoint, "its last checkpoint is missing");
}

static void choose_clock(struct jfr_reader *r, struct jfr_chunk *chunk)
{
    const struct jfr_clock *own = &chunk->header.clock;
    jfr_nanoseconds drift = 0;
    if (r->clock.ticks_per_nanosecond == 0)
        r->start = own->start;
    else
        drift = (jfr_nanoseconds)jfr_time_of_ticks(&r->clock, own->start_ticks) - own->start;
    if (own->ticks_per_nanosecond != r->clock.ticks_per_nanosecond || drift < -MAX_DRIFT ||
        drift > MAX_DRIFT)
        r->clock = *own;
    chunk->clock = r->clock;
}

/* Reads the bytes of the next chunk. What is not a whole chunk is skipped up to the next signature,
 * and gets a `rejection`. */
static bool read_chunk(struct jfr_reader *r, struct jfr_chunk *chunk, whet_error *err)
{
    byte_buffer *bytes = &chunk->bytes;
    whet_error *why = &chunk->rejection;
    why->status = WHET_OK;
    chunk->file = input_name(r->in);
    chunk->offset = r->offset;
    chunk->extent = bytes->count = 0;
    if (!fill(r, bytes, JFR_HEADER_SIZE, err))
        return false;
    bool is_chunk = is_signature((whet_bytes){bytes->data, bytes->count});
    if (!is_chunk && chunk->offset == 0)
        return refuse_start(chunk, err);
    if (bytes->count == 0)
        return true;
    chunk->number = r->chunks += is_chunk;
    if (!is_chunk) {
        jfr_describe(chunk, why, bytes->data, "what follows it is not a chunk");
    } else if (read_header(chunk, why)) {
        if (!fill(r, bytes, chunk->header.size, err))
            return false;
        if (check_extent(chunk, why))
            choose_clock(r, chunk);
    }
    if (why->status && r->found_losses++ > MAX_LOSSES)
        return error_set(err, WHET_OVER_LIMIT, "%s: it is damaged in over %d places", chunk->file,
                         MAX_LOSSES);
    if (why->status && !find_signature(r, bytes, err))
        return false;
    chunk->extent = r->offset - chunk->offset;
    return true;
}

static bool open_chunk(const struct jfr_reader *r, struct jfr_chunk *chunk, whet_error *err)
{
    return chunk->rejection.status || jfr_chunk_open(chunk, r->skips_pools, err);
}

/* Accounts for a chunk after jfr_chunk_open(), and returns whether the chunk is sound. */
static bool admit(struct jfr_reader *r, const struct jfr_chunk *chunk)
{
    if (chunk->rejection.status) {
        hold_loss(r, &chunk->rejection, chunk->extent);
        return false;
    }
    warn_of_held_loss(r);
    r->sound_chunks++;
    if (chunk->header.is_unfinished)
        warning(r->warnings,
                "%s: chunk %" PRIu64 " is unfinished, so events since its last flush are missing",
                chunk->file, chunk->number);
    return true;
}

/* At the end of the input, warns of the remaining losses, or fails if every chunk was lost. */
static void report_losses(struct jfr_reader *r)
{
    if (r->sound_chunks == 0 && r->held_loss.status) {
        error_format(&r->failure, WHET_MALFORMED, "%.950s, and no chunk is sound",
                     r->held_loss.message);
        return;
    }
    if (input_was_cut(r->in) && !r->held_loss.status && !r->losses)
        error_format(&r->held_loss, WHET_MALFORMED,
                     "%s: its gzip data is cut short after chunk %" PRIu64, input_name(r->in),
                     r->chunks);
    warn_of_held_loss(r);
    if (r->losses > MAX_WARNINGS)
        warning(r->warnings, "%s: it is damaged in %" PRIu64 " more places", input_name(r->in),
                r->losses - MAX_WARNINGS);
    r->losses = MIN(r->losses, (uint64_t)MAX_WARNINGS);
}

bool jfr_reader_next(struct jfr_reader *r, struct jfr_chunk **chunk)
{
    r->failure = (whet_error){0};
    *chunk = &r->chunk;
    if (!jfr_chunk_finish(*chunk, r->warnings, &r->failure))
        return false;
    do {
        if (!read_chunk(r, *chunk, &r->failure))
            return false;
        if (r->chunk.extent == 0) {
            report_losses(r);
            return false;
        }
        if (!open_chunk(r, *chunk, &r->failure))
            return false;
    } while (!admit(r, *chunk));
    return true;
}

bool jfr_reader_check(const struct jfr_reader *r, whet_error *err)
{
    *err = r->failure;
    return r->failure.status == WHET_OK;
}

struct run {
    struct jfr_reader *reader;
    const struct jfr_steps *steps;
    struct jfr_chunk *chunks;
};

static bool fetch_chunk(void *context, size_t slot, bool *is_end, whet_error *err)
{
    const struct run *run = context;
    struct jfr_chunk *chunk = &run->chunks[slot];
    chunk->slot = slot;
    bool ok = read_chunk(run->reader, chunk, err);
    *is_end = chunk->extent == 0;
    return ok;
}

static bool prepare_chunk(void *context, size_t slot, whet_error *err)
{
    const struct run *run = context;
    struct jfr_chunk *chunk = &run->chunks[slot];
    return open_chunk(run->reader, chunk, err) &&
           (chunk->rejection.status || run->steps->prepare(run->steps->context, chunk, err));
}

static bool consume_chunk(void *context, size_t slot, whet_error *err)
{
    const struct run *run = context;
    struct jfr_chunk *chunk = &run->chunks[slot];
    return !admit(run->reader, chunk) || (run->steps->take(run->steps->context, chunk, err) &&
                                          jfr_chunk_finish(chunk, run->reader->warnings, err));
}

size_t jfr_reader_slots(const struct pool *pool)
{
    return MIN(pipeline_slots(pool), (size_t)pool_workers(pool));
}

bool jfr_reader_run(struct jfr_reader *r, const struct jfr_steps *steps, struct pool *pool,
                    whet_error *err)
{
    size_t slots = jfr_reader_slots(pool);
    struct run run = {
        .reader = r, .steps = steps, .chunks = heap_new(struct jfr_chunk, slots, err)};
    struct pipeline pipeline = {.fetch = fetch_chunk,
                                .prepare = prepare_chunk,
                                .consume = consume_chunk,
                                .context = &run,
                                .slots = slots};
    bool ok = run.chunks && pipeline_run(&pipeline, pool, err);
    for (size_t slot = 0; run.chunks && slot < slots; slot++)
        jfr_chunk_free(&run.chunks[slot]);
    free(run.chunks);
    if (ok)
        report_losses(r);
    return ok && jfr_reader_check(r, err);
}

void jfr_reader_free(struct jfr_reader *r)
{
    jfr_chunk_free(&r->chunk);
    vec_free(&r->unread);
}
