/* SPDX-License-Identifier: MIT
 * A sample has only the id of its cgroup. This filter finds the path for each id, and puts it in
 * the stream before the first sample that needs it in each file.
 *
 * The kernel announces a new cgroup only if a recorded process makes it. The others are looked for
 * in the cgroup file system, where an id is the inode number of a folder. */
#pragma once

#include "base/strings.h"
#include "stream/stream.h"

struct cgroup_table {
    struct strings ids;           /* Each is the bytes of a uint64_t. */
    struct strings paths;         /* The empty path stands for a cgroup that was not found. */
    VEC(struct known_cgroup) all; /* By the number in `ids`, minus one. */
};

/* Set the first two members, and zero the rest. */
struct cgroup_paths {
    const char *recorded; /* The cgroup that all samples are in or below; NULL for the root. */
    struct stream_sink sink;

    /* Private. A cgroup that is used moves from `older` to `newer`, and the rest are forgotten. */
    struct cgroup_table newer, older;
    size_t announced;   /* Since the tables last changed places. */
    uint64_t listed_at; /* When the last search of the file system began. */
};

/* Takes the kernel's STREAM_CGROUP records, and each sample as early as possible, since its cgroup
 * may be about to go. It sends nothing. */
bool cgroup_paths_see(struct cgroup_paths *paths, const struct stream_record *record,
                      whet_error *err);

/* A stream_sink's function. */
bool cgroup_paths_take(void *paths, struct stream_record *record, whet_error *err);

void cgroup_paths_start_file(struct cgroup_paths *paths);

void cgroup_paths_free(struct cgroup_paths *paths);
