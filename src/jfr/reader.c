/* SPDX-License-Identifier: MIT
 * A header is "FLR\0", two 16-bit versions, seven 64-bit numbers and four bytes of state, all
 * big-endian. A running JVM updates it at each flush, so a chunk that it never finished is sound
 * up to the size there. */
#include "jfr/reader.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SIGNATURE_SIZE = 8,
    FIRST_READ = 1 << 20,
    SEARCH_SIZE = 1 << 16,
    MOST_WARNINGS = 20,
    /* Chunks of one run disagree by microseconds on when a tick was. They all keep the first one's
     * clock, as the JDK has them do, while that is within this many nanoseconds of their own. */
    SAME_RUN = 10000000,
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

/* Appends until there are `size` bytes or the input ends. A size that lies allocates nothing. */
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

/* Gives back the last bytes that were filled in. */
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

/* Goes on from the first signature after the start of `bytes`, which were read last. */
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

static void warn_of_loss(struct jfr_reader *r, const char *message)
{
    if (++r->losses <= MOST_WARNINGS)
        warning(r->warnings, "%s", message);
}

static void release_loss(struct jfr_reader *r)
{
    if (r->loss.status)
        warn_of_loss(r, r->loss.message);
    r->loss.status = WHET_OK;
}

static void note_loss(struct jfr_reader *r, const whet_error *why, uint64_t size)
{
    release_loss(r);
    error_format(&r->loss, WHET_MALFORMED, "%.900s; %" PRIu64 " bytes were dropped", why->message,
                 size);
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
    /* async-profiler leaves a size of 1 GiB and no checkpoint until it finishes. */
    if (h->metadata == 0 || (h->last_checkpoint == 0 && h->duration == 0))
        return jfr_malformed(chunk, why, start, "its writer never finished it");
    if (h->size > JFR_MAX_CHUNK)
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

/* If the chunk was cut and another file appended, these are where its header says only by luck. */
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
    bool is_first = r->clock.ticks_per_nanosecond == 0;
    jfr_nanoseconds drift =
        is_first ? 0 : (jfr_nanoseconds)jfr_time_of_ticks(&r->clock, own->start_ticks) - own->start;
    if (own->ticks_per_nanosecond != r->clock.ticks_per_nanosecond || drift < -SAME_RUN ||
        drift > SAME_RUN)
        r->clock = *own;
    r->start = is_first ? own->start : r->start;
    chunk->clock = r->clock;
}

/* Reads the bytes of the next chunk that seems whole. At the end it leaves none. */
static bool read_chunk(struct jfr_reader *r, struct jfr_chunk *chunk, whet_error *err)
{
    byte_buffer *bytes = &chunk->bytes;
    for (whet_error why;; note_loss(r, &why, r->offset - chunk->offset)) {
        chunk->file = input_name(r->in);
        chunk->offset = r->offset;
        chunk->skips_pools = r->skips_pools;
        bytes->count = 0;
        if (!fill(r, bytes, JFR_HEADER_SIZE, err))
            return false;
        bool is_chunk = is_signature((whet_bytes){bytes->data, bytes->count});
        if (!is_chunk && chunk->offset == 0)
            return refuse_start(chunk, err);
        if (bytes->count == 0)
            return true;
        chunk->number = r->chunks += is_chunk;
        if (!is_chunk) {
            jfr_describe(chunk, &why, bytes->data, "what follows it is not a chunk");
        } else if (read_header(chunk, &why)) {
            if (!fill(r, bytes, chunk->header.size, err))
                return false;
            if (check_extent(chunk, &why))
                break;
        }
        if (r->losses >= JFR_MAX_LOSSES)
            return error_set(err, WHET_OVER_LIMIT, "%s: it is damaged in over %d places",
                             chunk->file, JFR_MAX_LOSSES);
        if (!find_signature(r, bytes, err))
            return false;
    }
    choose_clock(r, chunk);
    return true;
}

/* `why` is what opening it gave. Returns whether the chunk is open. */
static bool admit(struct jfr_reader *r, const struct jfr_chunk *chunk, const whet_error *why)
{
    if (why->status) {
        note_loss(r, why, chunk->bytes.count);
        return false;
    }
    release_loss(r);
    r->sound_chunks++;
    if (chunk->header.is_unfinished)
        warning(r->warnings,
                "%s: chunk %" PRIu64 " is unfinished, so events since its last flush are missing",
                chunk->file, chunk->number);
    return true;
}

static bool end(struct jfr_reader *r, whet_error *err)
{
    if (r->sound_chunks == 0 && r->loss.status)
        return error_set(err, WHET_MALFORMED, "%.950s, and no chunk is sound", r->loss.message);
    if (input_was_cut(r->in) && !r->loss.status && !r->losses)
        error_format(&r->loss, WHET_MALFORMED,
                     "%s: its gzip data is cut short after chunk %" PRIu64, input_name(r->in),
                     r->chunks);
    release_loss(r);
    if (r->losses > MOST_WARNINGS)
        warning(r->warnings, "%s: it is damaged in %" PRIu64 " more places", input_name(r->in),
                r->losses - MOST_WARNINGS);
    r->losses = MIN(r->losses, (uint64_t)MOST_WARNINGS);
    *err = (whet_error){0};
    return true;
}

/* Damage is left in `why`, and is no failure. */
static bool open_chunk(struct jfr_chunk *chunk, whet_error *why, whet_error *err)
{
    why->status = WHET_OK;
    if (jfr_chunk_open(chunk, why) || why->status == WHET_MALFORMED)
        return true;
    *err = *why;
    return false;
}

bool jfr_reader_next(struct jfr_reader *r, struct jfr_chunk *chunk, whet_error *err)
{
    for (whet_error why; read_chunk(r, chunk, err);) {
        if (chunk->bytes.count == 0) {
            end(r, err);
            break;
        }
        if (!open_chunk(chunk, &why, err))
            break;
        if (admit(r, chunk, &why))
            return true;
    }
    return false;
}

struct slot {
    struct jfr_chunk chunk;
    whet_error why;
};

struct batch {
    const struct jfr_job *job;
    struct slot *slots;
};

static bool work(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    const struct batch *batch = context;
    const struct jfr_job *job = batch->job;
    struct slot *slot = &batch->slots[index];
    return open_chunk(&slot->chunk, &slot->why, err) &&
           (slot->why.status || !job->work || job->work(job->context, &slot->chunk, index, err));
}

static bool run_batches(struct jfr_reader *r, struct pool *pool, struct batch *batch,
                        whet_error *err)
{
    const struct jfr_job *job = batch->job;
    for (size_t count = pool_workers(pool); count == pool_workers(pool);) {
        for (count = 0; count < pool_workers(pool); count++) {
            if (!read_chunk(r, &batch->slots[count].chunk, err))
                return false;
            if (batch->slots[count].chunk.bytes.count == 0)
                break;
        }
        if (!pool_run(pool, count, work, batch, err))
            return false;
        for (size_t i = 0; i < count; i++) {
            struct slot *slot = &batch->slots[i];
            if (admit(r, &slot->chunk, &slot->why) &&
                ((job->gather && !job->gather(job->context, &slot->chunk, i, err)) ||
                 !jfr_chunk_finish(&slot->chunk, r->warnings, err)))
                return false;
        }
    }
    return end(r, err);
}

bool jfr_reader_run(struct jfr_reader *r, struct pool *pool, const struct jfr_job *job,
                    whet_error *err)
{
    AUTO_FREE struct slot *slots = heap_new(struct slot, pool_workers(pool), err);
    bool ok = slots && run_batches(r, pool, &(struct batch){job, slots}, err);
    for (size_t i = 0; slots && i < pool_workers(pool); i++)
        jfr_chunk_free(&slots[i].chunk);
    return ok;
}

void jfr_reader_free(struct jfr_reader *r)
{
    vec_free(&r->unread);
}
