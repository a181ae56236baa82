/* SPDX-License-Identifier: MIT
 * The copier: BPF programs that copy a whole stack at the moment of its sample, where the kernel's
 * own copy ends after 64 KiB or at an untouched page. They can also narrow an event that counts on
 * a whole processor to the recorded processes. */
#pragma once

#include <sys/types.h>

#include "record/sources/events/bpf/shared.h"
#include "record/sources/source.h"

/* Zeroed, it is not loaded. */
struct copier {
    struct bpf_object *object; /* NULL if it is not loaded. */
    struct copier_settings settings;

    /* Private. */
    struct bpf_link *on_fork, *on_exec;
    uint64_t review_time, futile_until;
    size_t deepest;    /* Of the whole stacks since the last review. */
    bool was_cut;      /* Since the last review. */
    bool was_at_limit; /* The blind copy has been as long as it can be since the last review. */
};

/* Leaves the copier unloaded if this user, this kernel or this processor does not allow it, or
 * libbpf is missing. The caller then does without. */
void copier_load(struct copier *copier, bool keeps_only_members, bool copies_stacks);

/* Makes the processes members, and all that they start from now on. */
void copier_add_members(const struct copier *copier, const pid_t *pids, size_t count,
                        bool from_exec);

/* As in a `struct source_type`. The processes that it forks have the same plan. */
void copier_follow(const struct copier *copier, pid_t pid, const struct python_plan *plan);

/* These take descriptors of perf events. On failure, errno tells why. */
bool copier_run_on(const struct copier *copier, int sampled_event);
bool copier_write_to(const struct copier *copier, int cpu, int output_event);

/* Fits the copy of a stack whose end is unknown to the depths that the unwinder has met. */
void copier_adapt(struct copier *copier, const struct source_advice *advice, uint64_t now);

void copier_close(struct copier *copier);
