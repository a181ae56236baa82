/* SPDX-License-Identifier: MIT
 * Puts records in time order.
 *
 * A recorder empties one ring after another, and ends a round when it has been through them all. No
 * later round can hold a record older than the newest of the round before this one, so two rounds
 * are all that is ever held. Records of equal time keep their order, and one that comes too late
 * all the same goes out at the next chance. */
#pragma once

#include "base/memory.h"

struct perf_queued {
    uint64_t time;
    uint64_t origin; /* The caller's: where in the input it was. */
    uint32_t offset;
    uint16_t size;
    uint8_t round;
};

/* Zeroed, it is empty. */
struct perf_order {
    VEC(struct perf_queued) queue;
    byte_buffer rounds[2];
    uint8_t round;
    uint64_t newest, newest_before;
};

typedef bool perf_order_deliver(void *context, whet_bytes record, uint64_t origin, whet_error *err);

/* Copies the record. */
bool perf_order_add(struct perf_order *order, whet_bytes record, uint64_t time, uint64_t origin,
                    whet_error *err);

/* Whether the round holds so much, 256 MiB, that the caller must end it. Some recorders never do.
 */
bool perf_order_is_full(const struct perf_order *order);

/* Delivers the records that nothing can precede any more. Twice in a row delivers them all. */
bool perf_order_end_round(struct perf_order *order, perf_order_deliver *deliver, void *context,
                          whet_error *err);

void perf_order_free(struct perf_order *order);
