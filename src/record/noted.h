/* SPDX-License-Identifier: MIT
 * Reads a source's output: each record of the kernel's together with the notes before it. */
#pragma once

#include "base/cursor.h"
#include "record/sources/notes.h"
#include "stream/stream.h"

/* A record with its notes, or a gap note by itself. It borrows from the bytes that were read. */
struct noted {
    struct perf_event_header header;
    whet_bytes record; /* With its header. */
    whet_bytes wait;   /* A `struct wait_note`, which then stands in for the record. */
    whet_bytes capture;
    bool is_gap;
    uint64_t since, until; /* Of a gap. */
    /* The sample counts only if its stack needs more than `deeper_than` bytes, unless that is 0,
     * and at most `at_most` bytes. */
    size_t deeper_than, at_most;
    size_t piece_count;
    struct stack_piece pieces[NOTE_MAX_PIECES];
};

/* False if a size is impossible. */
bool noted_read(struct cursor *c, struct noted *out);

/* Gives the decoded sample the memory of its notes. False if the sample does not count. */
bool noted_apply(const struct noted *noted, struct stream_sample *sample);

struct wait_note noted_wait(const struct noted *noted);

/* Makes a sample of `event` from a wait's note, which becomes its raw data. The sample borrows
 * `registers`. */
void noted_decode_wait(const struct noted *noted, uint32_t event,
                       uint64_t registers[REGISTER_COUNT], struct stream_record *out);

/* `depth` is the number of bytes of stack that the sample's frames take. */
static inline bool noted_wants_depth(const struct noted *noted, size_t depth)
{
    return (!noted->deeper_than || depth > noted->deeper_than) && depth <= noted->at_most;
}
