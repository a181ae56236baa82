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

/* Moves the records that are waiting to the end of `out`, in one piece where they wrap around. */
bool ring_drain(struct ring *ring, byte_buffer *out, whet_error *err);

void ring_unmap(struct ring *ring);
