/* SPDX-License-Identifier: MIT
 * Cuts a stream into chunks, and finds the next one after damage. */
#pragma once

#include "base/input.h"
#include "base/pool.h"
#include "jfr/chunk.h"

#define JFR_MAX_CHUNK (UINT64_C(16) << 30) /* The JDK starts a new one after 12 MB. */

enum {
    JFR_MAX_LOSSES = 100, /* Each may have the rest of the file read again. */
};

/* Fill the first two, and zero the rest. */
struct jfr_reader {
    struct input *in;
    const whet_warnings *warnings;
    bool skips_pools;   /* Set by a job that reads no values. */
    byte_buffer unread; /* Taken from the input with a chunk that turned out to be shorter. */
    size_t unread_start;
    uint64_t offset, chunks, sound_chunks, losses;
    struct jfr_clock clock;
    int64_t start;   /* Of the first chunk, in nanoseconds since 1970. */
    whet_error loss; /* The first, while it may yet be the cause of an error. */
};

bool jfr_is_recording(whet_bytes start);

/* Reads and opens the next sound chunk, which jfr_chunk_finish() must then end. After the last it
 * is false, with WHET_OK in `err`. */
bool jfr_reader_next(struct jfr_reader *reader, struct jfr_chunk *chunk, whet_error *err);

struct jfr_job {
    /* Runs on any thread. Chunks that are worked on at once have slots from 0, in the file's
     * order, and below pool_workers(). */
    bool (*work)(void *context, struct jfr_chunk *chunk, size_t slot, whet_error *err);
    /* Follows on the caller's thread, in the file's order. Either may be NULL. */
    bool (*gather)(void *context, struct jfr_chunk *chunk, size_t slot, whet_error *err);
    void *context;
};

/* Does a job for each sound chunk that is left. `pool` may be NULL. */
bool jfr_reader_run(struct jfr_reader *reader, struct pool *pool, const struct jfr_job *job,
                    whet_error *err);

void jfr_reader_free(struct jfr_reader *reader);
