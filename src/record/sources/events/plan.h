/* SPDX-License-Identifier: MIT
 * Settles what to ask the kernel for: the options, less what this kernel and this user cannot have.
 * On a hybrid processor, a hardware event becomes one for each kind of core. */
#pragma once

#include "perf/data/events.h"
#include "record/sources/events/core_kinds.h"
#include "record/sources/options.h"

/* Zeroed at first. */
struct record_plan {
    struct perf_events events; /* The kernel accepted each for a trial. */
    id_list cpus;
    struct core_kinds kinds;
    VEC(const struct core_kind *) kind_of; /* For each event; NULL for one on every processor. */
    int refusal; /* After a failure: the errno of perf_event_open(), if that is what failed. */
};

/* Free it after a failure too. */
bool record_plan_make(struct record_plan *plan, const struct record_options *options,
                      const whet_warnings *warnings, whet_error *err);

static inline bool record_plan_uses_cpu(const struct record_plan *plan, size_t event, int cpu)
{
    return !plan->kind_of.data[event] || core_kind_has_cpu(plan->kind_of.data[event], cpu);
}

void record_plan_free(struct record_plan *plan);

/* `wanted`, or the highest rate that kernel.perf_event_max_sample_rate leaves unthrottled. */
uint64_t record_safe_frequency(uint64_t wanted);

enum branch_hardware {
    BRANCH_HARDWARE_READY,
    BRANCH_HARDWARE_ABSENT,
    BRANCH_HARDWARE_WITHHELD, /* It is busy or forbidden, or does not work with these events. */
    BRANCH_HARDWARE_UNKNOWN,  /* The trial failed for another cause, such as a limit. */
};

/* Whether the kernel would give branch stacks with these options. `why` explains the last two. */
enum branch_hardware record_probe_branch_hardware(const struct record_options *options,
                                                  whet_error *why);
