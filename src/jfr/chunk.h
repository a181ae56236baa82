/* SPDX-License-Identifier: MIT
 * A chunk: a self-contained part of a file, made of a header and then events. One event is the
 * metadata, which describes all types. Some are checkpoints, which hold the constant pools. */
#pragma once

#include "jfr/types.h"
#include "jfr/wire.h"

enum {
    JFR_HEADER_SIZE = 68,
    JFR_METADATA_ID = 0,
    JFR_CHECKPOINT_ID = 1,
};

struct jfr_header {
    uint16_t major, minor;
    uint64_t size, last_checkpoint, metadata; /* The last two are offsets in the chunk. */
    int64_t duration;                         /* In nanoseconds. */
    struct jfr_clock clock;
    bool is_unfinished;
};

/* One chunk in memory. It starts zeroed, is used by one thread at a time, and can be reused. */
struct jfr_chunk {
    const char *file;
    uint64_t offset, number; /* Its place in the file. The first chunk is number 1. */
    uint64_t extent;         /* The bytes of the file that it takes; 0 past the end. */
    size_t slot; /* Below jfr_reader_slots(). No other chunk has it until this one is finished. */
    struct jfr_header header;
    struct jfr_clock clock; /* The clock of the first chunk that the same JVM wrote. */
    byte_buffer bytes;      /* The whole chunk, followed by JFR_PADDING zeros. */
    byte_buffer converted;  /* Strings converted to UTF-8, each at twice its offset in `bytes`. */
    struct jfr_types types;
    struct arena arena;
    /* Values are decoded on demand, so faults are kept here until jfr_chunk_finish(). */
    whet_error damage;    /* The first malformed value. Only that value is lost. */
    whet_error failure;   /* Lack of memory, or a limit. The whole job fails. */
    whet_error rejection; /* A malformed header or metadata. The whole chunk is lost. */
    unsigned depth;       /* How many pool entries are being decoded, one within another. */
};

/* Fills `chunk->types`. */
bool jfr_metadata_read(struct jfr_chunk *chunk, whet_error *err);

/* Reads the metadata and finds the pools. Damaged metadata only sets `chunk->rejection`. */
bool jfr_chunk_open(struct jfr_chunk *chunk, bool skips_pools, whet_error *err);

/* Warns of the chunk's `damage` or fails with its `failure`, and frees all decoded values. */
bool jfr_chunk_finish(struct jfr_chunk *chunk, const whet_warnings *warnings, whet_error *err);

void jfr_chunk_free(struct jfr_chunk *chunk);

/* Fills `err` with the position `at` in the file and the cause, and is false. */
#define jfr_malformed(chunk, err, at, ...)                                                         \
    (jfr_describe(chunk, err, at, __VA_ARGS__), error_result())

COLD PRINTF(4) void jfr_describe(const struct jfr_chunk *chunk, whet_error *err, const uint8_t *at,
                                 const char *format, ...);

#define jfr_note_damage(chunk, at, ...)                                                            \
    ((chunk)->damage.status ? (void)0 : jfr_describe(chunk, &(chunk)->damage, at, __VA_ARGS__))

struct jfr_event {
    uint64_t type_id;
    size_t size;
    whet_bytes body;
};

static inline struct cursor jfr_chunk_from(const struct jfr_chunk *chunk, uint64_t offset)
{
    struct cursor c = jfr_cursor((whet_bytes){chunk->bytes.data, chunk->bytes.count});
    cursor_take(&c, offset);
    return c;
}

/* Takes the event at the cursor. If no whole event is there, it is false and does not move. */
static ALWAYS_INLINE bool jfr_take_event(struct cursor *c, struct jfr_event *out)
{
    struct cursor head = cursor_clone(c);
    uint64_t size = jfr_small_integer(&head);
    out->type_id = jfr_small_integer(&head);
    size_t used = (size_t)(head.pos - c->pos);
    if (unlikely(head.failed || size < used || size > cursor_left(c)))
        return false;
    out->size = (size_t)size;
    out->body = (whet_bytes){head.pos, out->size - used};
    c->pos += size;
    return true;
}

/* Iterates over events, from jfr_chunk_from(chunk, JFR_HEADER_SIZE). An event with a bad size ends
 * the iteration, and jfr_chunk_finish() then warns of the damage. */
static ALWAYS_INLINE bool jfr_next_event(struct jfr_chunk *chunk, struct cursor *c,
                                         struct jfr_event *out)
{
    if (likely(jfr_take_event(c, out)))
        return true;
    if (cursor_left(c))
        jfr_note_damage(chunk, c->pos,
                        "an event has an impossible size; the events of the chunk's last %zu bytes "
                        "were dropped",
                        cursor_left(c));
    return false;
}

/* NULL for the metadata, a checkpoint, or an undecodable type, which is noted as damage. */
static ALWAYS_INLINE const whet_jfr_type *jfr_event_type(struct jfr_chunk *chunk,
                                                         const struct jfr_event *event)
{
    if (unlikely(event->type_id <= JFR_CHECKPOINT_ID))
        return NULL;
    const whet_jfr_type *type = jfr_type_by_id(&chunk->types, event->type_id);
    if (likely(type && type->is_event && type->is_readable))
        return type;
    jfr_note_damage(chunk, event->body.data,
                    "events of type %llu were dropped, since the metadata does not describe it",
                    (unsigned long long)event->type_id);
    return NULL;
}
