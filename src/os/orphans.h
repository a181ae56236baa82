/* SPDX-License-Identifier: MIT
 * Makes the caller the parent of its descendants whose own parents end, and reaps them as init
 * would (PR_SET_CHILD_SUBREAPER in prctl(2)). Call every function from the first thread. */
#pragma once

#include "os/system.h"

/* Zeroed, it adopts none. */
struct orphans {
    bool is_adopting, was_subreaper;
    id_list own_children;
};

/* The caller must start no child until orphans_release(). Those that it has are left to it. Nothing
 * is adopted on a kernel that does not list a thread's children. */
bool orphans_adopt(struct orphans *orphans, whet_error *err);

/* Reaps the orphans that have ended. */
void orphans_reap(const struct orphans *orphans);

/* Stops adopting. A thread is left to reap any orphans that still run. */
void orphans_release(struct orphans *orphans);
