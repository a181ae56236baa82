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

bool ring_drain(struct ring *ring, byte_buffer *out, whet_error *err)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    size_t start = tail & (ring->size - 1), waiting = head - tail;
    size_t to_end = MIN(waiting, ring->size - start);
    if (!vec_reserve(out, waiting, err) || !buffer_append(out, ring->data + start, to_end, err) ||
        !buffer_append(out, ring->data, waiting - to_end, err))
        return false;
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    /* The ring went on filling during the copy. No record is larger than UINT16_MAX. */
    head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    ring->was_full |= head - tail + UINT16_MAX > ring->size;
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    *ring = (struct ring){0};
}
