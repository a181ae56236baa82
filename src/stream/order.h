/* SPDX-License-Identifier: MIT
 * Puts encoded records in time order.
 *
 * A recorder empties one ring after another, and ends a round when it has been through them all.
 * Once a round has ended, no later round can hold a record older than the newest record of the
 * round before it. So two rounds are all that is ever held. Records of equal time keep their order,
 * and a record that comes later than this rule allows is delivered when its round ends. */
#pragma once

#include "base/memory.h"

struct stream_queued {
    uint64_t time;
    uint64_t origin; /* Where in the caller's input the record was. */
    uint32_t offset; /* In the buffer of its round. */
    uint32_t size : 31;
    uint32_t round : 1;
};

/* The records that wait to be delivered. Zeroed, there are none. */
struct stream_order {
    VEC(struct stream_queued) queue;
    byte_buffer rounds[2];
    uint8_t round;          /* The buffer that is being filled. */
    uint64_t newest;        /* The latest time so far. */
    uint64_t newest_before; /* The latest time before the current round. */
};

typedef bool stream_order_deliver(void *context, whet_bytes record, uint64_t origin,
                                  whet_error *err);

/* Copies the record, which must be smaller than 2 GiB. */
bool stream_order_add(struct stream_order *order, whet_bytes record, uint64_t time, uint64_t origin,
                      whet_error *err);

/* Whether the round holds 256 MiB, so that the caller must end it. Some recorders never end one. */
bool stream_order_is_full(const struct stream_order *order);

/* Ends a round, and delivers the records whose order is now certain. Two calls deliver all. */
bool stream_order_end_round(struct stream_order *order, stream_order_deliver *deliver,
                            void *context, whet_error *err);

void stream_order_free(struct stream_order *order);
