/* SPDX-License-Identifier: MIT
 * Deep copies of records, in one block of memory. One pass measures, and a second one copies. */
#pragma once

#include <string.h>

#include "stream/stream.h"

/* Without a `base`, it only measures. */
struct record_room {
    uint8_t *base;
    size_t used;
};

/* Returns the copy, or `data` when measuring. */
static inline void *record_room_keep(struct record_room *room, const void *data, size_t size)
{
    void *copy = room->base && size ? memcpy(room->base + room->used, data, size) : (void *)data;
    room->used += size;
    return copy;
}

/* Points the record at copies of what it borrows, except for its address spaces and what only a
 * recorder gives: `more_stack` and `capture`. `room->used` must be a multiple of 8. */
void record_room_keep_borrowed(struct record_room *room, struct stream_record *record);
