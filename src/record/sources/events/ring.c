/* SPDX-License-Identifier: MIT
 * Maps and empties a ring. */
#include "record/sources/events/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int fd, size_t size)
{
    size_t page = (size_t)getpagesize();
    uint8_t *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED)
        return false;
    *ring = (struct ring){
        .control = (struct perf_event_mmap_page *)base, .data = base + page, .size = size};
    return true;
}

bool ring_append(const struct ring *ring, uint64_t at, size_t size, byte_buffer *out,
                 whet_error *err)
{
    if (!vec_reserve(out, size, err))
        return false;
    if (size)
        ring_read(ring, at, out->data + out->count, size);
    out->count += size;
    return true;
}

/* The ring went on filling while it was being read, so the head is read anew. */
bool ring_release(struct ring *ring, uint64_t tail, size_t largest)
{
    uint64_t former = ring_tail(ring);
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_SEQ_CST);
    return ring_head(ring) - former + largest > ring->size;
}

bool ring_drain(struct ring *ring, byte_buffer *out, whet_error *err)
{
    uint64_t head = ring_head(ring), tail = ring_tail(ring);
    if (!ring_append(ring, tail, head - tail, out, err))
        return false;
    ring->was_full |= ring_release(ring, head, UINT16_MAX);
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    *ring = (struct ring){0};
}
