/* SPDX-License-Identifier: MIT
 * Gives a cgroup to the notes of waits. The kernel tells a thread's cgroup only in a sample of the
 * clock, which a thread that waits may never have. */
#pragma once

#include "stream/stream.h"

/* Zero it to start. */
struct thread_cgroups {
    struct thread_cgroup *by_thread; /* Few pages are ever touched. */
    char *mount;
};

/* Takes records in time order, and sets the cgroup of each sample that has none. */
bool thread_cgroups_see(struct thread_cgroups *cgroups, struct stream_record *record,
                        whet_error *err);

void thread_cgroups_free(struct thread_cgroups *cgroups);
