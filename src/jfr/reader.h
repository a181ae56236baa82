/* SPDX-License-Identifier: MIT
 * Iterates over the chunks of a Flight Recorder file. A damaged chunk is dropped with a warning.
 *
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

    int64_t start; /* Of the first chunk, in nanoseconds since 1970. The reader sets it. */

    /* Private. */
    struct jfr_chunk chunk; /* The one that jfr_reader_next() yields. */
    byte_buffer unread;     /* Bytes read past the true end of a damaged chunk, to be read again. */
    size_t unread_start;
    uint64_t offset, chunks, sound_chunks, found_losses, losses;
    struct jfr_clock clock;
    whet_error held_loss; /* A warning held back, since it is the error if no chunk is sound. */
    whet_error failure;
};

bool jfr_is_recording(whet_bytes start);

/* Finishes the previous chunk, and yields the next sound chunk in the file's order. */
bool jfr_reader_next(struct jfr_reader *reader, struct jfr_chunk **chunk);

/* Tells whether jfr_reader_next() stopped at the end of the file, or else why it failed. */
bool jfr_reader_check(const struct jfr_reader *reader, whet_error *err);

/* What to do with each sound chunk. */
struct jfr_steps {
    /* Runs on any thread, beside itself. */
    bool (*prepare)(void *context, struct jfr_chunk *chunk, whet_error *err);
    /* Runs on the calling thread, in the file's order. */
    bool (*take)(void *context, struct jfr_chunk *chunk, whet_error *err);
    void *context;
};

/* Reads the whole file on several threads, in place of the iterator. */
bool jfr_reader_run(struct jfr_reader *reader, const struct jfr_steps *steps, struct pool *pool,
                    whet_error *err);

/* How many chunks jfr_reader_run() holds at one time. */
size_t jfr_reader_slots(const struct pool *pool);

void jfr_reader_free(struct jfr_reader *reader);
