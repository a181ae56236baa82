/* SPDX-License-Identifier: MIT
 * Iterates over the chunks of a Flight Recorder file. A damaged chunk is dropped with a warning.
 *
 *     if (!jfr_reader_open(reader, NULL, err))
 *         return false;
 *     for (struct jfr_chunk *chunk; jfr_reader_next(reader, &chunk);)
 *         use the chunk;
 *     return jfr_reader_check(reader, err); */
#pragma once

#include "base/input.h"
#include "base/pool.h"
#include "jfr/chunk.h"

/* An iterator over chunks. Zero it, then set `in` and any other member above "Private". */
struct jfr_reader {
    struct input *in;
    const whet_warnings *warnings;
    bool skips_pools; /* For a caller that reads no constants. */
    /* Runs on a thread of the pool for each chunk, before jfr_reader_next() yields the chunk. */
    bool (*prepare)(void *context, struct jfr_chunk *chunk, whet_error *err);
    void *context;

    int64_t start; /* Of the first chunk, in nanoseconds since 1970. The reader sets it. */

    /* Private. */
    struct pool *pool;
    struct jfr_chunk *batch; /* The chunks that are opened side by side, one for each worker. */
    size_t batch_capacity, batch_count, batch_next;
    byte_buffer unread; /* Bytes read past the true end of a damaged chunk, to be read again. */
    size_t unread_start;
    uint64_t offset, chunks, sound_chunks, losses;
    struct jfr_clock clock;
    whet_error held_loss; /* A warning held back, since it is the error if no chunk is sound. */
    whet_error failure;
};

bool jfr_is_recording(whet_bytes start);

/* With a NULL `pool`, chunks are read one at a time, and all share the address `reader->batch`. */
bool jfr_reader_open(struct jfr_reader *reader, struct pool *pool, whet_error *err);

/* Finishes the previous chunk, and yields the next sound chunk in the file's order. */
bool jfr_reader_next(struct jfr_reader *reader, struct jfr_chunk **chunk);

/* Tells whether jfr_reader_next() stopped at the end of the file, or else why it failed. */
bool jfr_reader_check(const struct jfr_reader *reader, whet_error *err);

/* The reader need not have been opened. */
void jfr_reader_free(struct jfr_reader *reader);
