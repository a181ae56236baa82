/* SPDX-License-Identifier: MIT
 * The distinct threads, or processes, of a selection. */
#pragma once

#include "profile/select.h"

/* Zeroed, it is empty. */
struct threads {
    /* In the order of their ids, and then of their names. A thread that was renamed has the names
     * under which it weighs most. Samples without any task come first, as a zeroed entry. */
    VEC(struct profile_task) list;
    uint32_t *of_labels; /* For each set of labels that a chosen sample has, its place in `list`. */
};

enum threads_grouping {
    THREADS_AS_ONE,
    THREADS_BY_PROCESS,
    THREADS_APART,
    THREADS_BY_CGROUP, /* Each entry has only a `process`, which is the cgroup's path. */
};

bool threads_find(struct threads *threads, const struct selection *selection,
                  enum threads_grouping grouping, whet_error *err);

void threads_free(struct threads *threads);
