/* SPDX-License-Identifier: MIT
 * The ring buffer of one processor's records (perf_event_open(2), "MMAP layout"). */
#pragma once

#include "base/memory.h"
#include "perf/data/format.h"

struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;   /* A power of two. */
    bool was_full; /* The ring has been so full that a record may not have fitted. */
};

/* Maps the ring of the perf event `fd`. On failure, errno tells why. */
bool ring_map(struct ring *ring, int fd, size_t size);

/* Places in a ring count up for ever. The waiting records are those from the tail to the head. */
static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_tail(const struct ring *ring)
{
    return ring->control->data_tail;
}

/* Copies the bytes at a place, in one piece where they wrap around. */
static inline void ring_read(const struct ring *ring, uint64_t at, void *out, size_t size)
{
    size_t start = at & (ring->size - 1), to_end = ring->size - start;
    if (likely(size <= to_end)) {
        memcpy(out, ring->data + start, size);
    } else {
        memcpy(out, ring->data + start, to_end);
        memcpy((uint8_t *)out + to_end, ring->data, size - to_end);
    }
}

/* As ring_read(), to the end of `out`. */
bool ring_append(const struct ring *ring, uint64_t at, size_t size, byte_buffer *out,
                 whet_error *err);

/* Gives the writer the room before `tail`. Returns whether the ring had become so full that a
 * record of `largest` bytes may not have fitted. */
bool ring_release(struct ring *ring, uint64_t tail, size_t largest);

/* Moves the records that are waiting to the end of `out`, in one piece where they wrap around. */
bool ring_drain(struct ring *ring, byte_buffer *out, whet_error *err);

void ring_unmap(struct ring *ring);
