/* SPDX-License-Identifier: MIT
 * Finds the time in which threads wait for work, which would drown all else in a view.
 *
 * A thread rests in the shallowest of its waits on a condition, a semaphore, epoll, accept, a
 * signal or another thread's end, if that takes over half of its time. A wait is idle if all that
 * rest in it are dormant, or if a pool of four does and the names in its stack suggest a wait for
 * work. To hide a bottleneck is worse than to show a pool, so any sign of contention rules a wait
 * out. */
#pragma once

#include "profile/select.h"

/* Whether it is wall-clock time that has blocked time in it, and is no difference. */
bool selection_has_states(const struct selection *selection);

/* Adds the hashes of the idle waits among the selection's samples to its `idle.waits`. */
bool idle_find(struct selection *selection, whet_error *err);

/* For each of the selection's samples, sets `is_idle` if it is blocked in one of the `count` waits.
 */
bool idle_mark(const struct selection *selection, const uint64_t *waits, size_t count,
               bool *is_idle, whet_error *err);

/* Leaves out the samples that idle_mark() would mark, and describes them in `idle`.
 * It does nothing if that would leave none. */
bool idle_drop(struct selection *selection, const uint64_t *waits, size_t count, whet_error *err);
