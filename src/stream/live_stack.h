/* SPDX-License-Identifier: MIT
 * Reads the outer frames of a running thread's stack, which may be in no sample's copy.
 *
 * A read comes tens of milliseconds after the sample that asks for it, and has no registers. It is
 * therefore kept until the stream reaches its time, and is then walked from a frame that the
 * samples on both sides of it have. */
#pragma once

#include "stream/user_stack.h"
#include "unwind/sightings.h"

/* Memory of a thread's process, as it was at one time. */
struct stack_snapshot {
    uint64_t time; /* On the stream's clock. */
    byte_buffer bytes;
    VEC(struct stack_piece) pieces; /* They point into `bytes`. */
};

/* Fills the empty `out` with what can be read between two addresses, which may be nothing. */
typedef void stack_reader(void *context, uint32_t tid, uint64_t start, uint64_t end,
                          struct stack_snapshot *out);

enum {
    MAX_PENDING_READS = 4,
};

/* The reads of one thread. Zeroed, there are none. */
struct live_stack {
    struct stack_snapshot pending[MAX_PENDING_READS]; /* Oldest first. */
    size_t pending_count;
    uint64_t next_time; /* Samples before this time ask for no read. */
    uint64_t lowest;    /* The deepest cut since the last read, or 0. */
    uint64_t root;      /* The stack pointer of the outermost frame, or 0. */
};

/* What the threads share. Set the first two members and zero the rest. */
struct live_reader {
    stack_reader *read;
    void *context;
    uint64_t debt; /* The cost of recent reads, in bytes, that samples have yet to pay off. */
    size_t pending_bytes; /* Of all threads. */
    struct user_stack walked;
};

/* A sample that has been walked through its own copy. */
struct live_sample {
    const struct user_stack *stack;
    const struct unwind_target *target;
    const uint64_t *places; /* As in a `struct seen_stack`. */
    bool waits;             /* It is cut, and will be stitched. */
    uint32_t tid;           /* STREAM_NOBODY if there is no thread to read. */
    uint64_t time;
};

/* Adds to `sightings` the reads that were made before the sample, which must not have been added
 * yet. Then reads the thread again, if the sample waits and a read is due. */
bool live_stack_advance(struct live_stack *live, struct live_reader *reader,
                        const struct live_sample *sample, struct sightings *sightings,
                        whet_error *err);

/* Drops the pending reads. */
void live_stack_clear(struct live_stack *live, struct live_reader *reader);
