/* SPDX-License-Identifier: MIT
 * Decides which processes need a snapshot, and holds the stream back until each can be trusted.
 *
 * A process needs one when a record first names it, unless the stream saw it start, and again
 * during and after a gap. The records from there on wait until the stream has reached the moment
 * of the snapshot, which takes one more drain of the source. */
#pragma once

#include "os/system.h"
#include "record/snapshot.h"
#include "stream/order.h"

/* Set the first four members, and zero the rest. */
struct lookahead {
    struct stream_tasks *tasks;
    struct stream_sink sink;      /* For the records of snapshots. It applies them to `tasks`. */
    stream_order_deliver *resume; /* Gets each record that was held back. */
    void *context;

    /* Private. */
    VEC(struct waiting_snapshot) snapshots; /* Oldest first. */
    byte_buffer held;                       /* Each record follows its size, a size_t. */
    uint64_t gap_until;                     /* 0 outside a gap. */
    VEC(struct ended_process) ended;        /* Oldest first. */
    bool may_have_lost_exits;
    /* A bit for each process: whether the stream tells all about it, and if not, whether what the
     * stream has told may be wrong. */
    uint64_t described[SYSTEM_PID_LIMIT / 64], doubted[SYSTEM_PID_LIMIT / 64];
};

/* Takes a snapshot, to hold from `time` on, unless the process needs none. */
bool lookahead_describe(struct lookahead *l, uint32_t pid, uint64_t time, whet_error *err);

/* Call this with the records in time order. Sets `*is_ready` if the caller is to pass the record
 * on. Otherwise it has been dropped, or `encoded` will go to `resume`. */
bool lookahead_see(struct lookahead *l, const struct stream_record *record, whet_bytes encoded,
                   bool *is_ready, whet_error *err);

/* Call this in the same order, at the start of a gap. */
void lookahead_see_gap(struct lookahead *l, uint64_t since, uint64_t until);

/* Lets go of all that waited for the stream to reach `time`. */
bool lookahead_advance(struct lookahead *l, uint64_t time, whet_error *err);

static inline bool lookahead_is_holding(const struct lookahead *l)
{
    return l->snapshots.count > 0;
}

/* Call this when the replay has had the exit of a process's last thread. */
bool lookahead_note_end(struct lookahead *l, uint32_t pid, uint64_t time, whet_error *err);

/* Has the next tidying look for threads that ended unseen, as do those that first leave the
 * recorded cgroup. */
static inline void lookahead_suspect_exits(struct lookahead *l)
{
    l->may_have_lost_exits = true;
}

/* Call this now and then, with the time that the replay has reached. It frees the ids of ended
 * processes, and ends the replay's threads whose exits were lost. */
void lookahead_tidy(struct lookahead *l, uint64_t time);

void lookahead_free(struct lookahead *l);
