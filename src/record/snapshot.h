/* SPDX-License-Identifier: MIT
 * A snapshot: a process's threads and executable mappings, as /proc shows them at one moment.
 *
 * The recorder runs behind the program, so a snapshot is newer than the samples that need it. It
 * holds for them only as far as nothing changed in between. So it is first shown the records up to
 * its own moment, and only then turned into the records that the kernel would have sent. */
#pragma once

#include "stream/tasks.h"

struct snapshot {
    uint32_t pid;
    uint64_t time;  /* In the stream, from when the snapshot is to hold. */
    uint64_t taken; /* On the same clock, when the reading of /proc had ended. */
    /* Changes may have been lost before `time`, so what the replay knows of the process is void. */
    bool follows_gap;
    /* Changes may have been lost between `time` and `taken`, so the snapshot only confirms the
     * names that the replay knows, and the mappings that a process cannot replace. */
    bool spans_gap;

    /* Private. */
    VEC(struct snapshot_thread) threads;
    VEC(struct snapshot_mapping) mappings; /* By address. */
    VEC(struct snapshot_range) changed;    /* Parts of those, which were mapped after `time`. */
    byte_buffer maps;                      /* Holds the paths. */
    bool has_main_exited;
};

/* Fills a snapshot that has only its `pid` and `time` set. A process that has gone, or whose
 * mappings we may not read, gives what it can. */
bool snapshot_take(struct snapshot *snapshot, whet_error *err);

/* Takes in a record from `time` on, and drops whatever of the snapshot that record brought about.
 */
bool snapshot_see(struct snapshot *snapshot, const struct stream_record *record, whet_error *err);

/* Sends what is left to `sink`, which applies each record to `tasks`. */
bool snapshot_send(struct snapshot *snapshot, struct stream_tasks *tasks, struct stream_sink sink,
                   whet_error *err);

void snapshot_free(struct snapshot *snapshot);

/* Reads a process's file "maps" through a thread that still runs. `text` is empty if none shows
 * any. Sets `*has_main_exited` if that took another thread than the main one. */
bool snapshot_read_maps(uint32_t pid, byte_buffer *text, bool *has_main_exited, whet_error *err);
