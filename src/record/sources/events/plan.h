/* SPDX-License-Identifier: MIT
 * Settles what to ask the kernel for: the options, less what this kernel and this user cannot have.
 * On a hybrid processor, a hardware event becomes one for each kind of core. */
#pragma once

#include "perf/data/events.h"
#include "record/sources/events/core_kinds.h"
#include "record/sources/options.h"

struct record_plan {
    struct perf_events events; /* Each has been opened once, as a trial. */
    id_list cpus;
    struct core_kinds kinds;
    VEC(const struct core_kind *) kind_of; /* By event; NULL if it is for every processor. */
    int refusal; /* After a failure: the errno of perf_event_open(), if that is what failed. */
};

/* `plan` starts zeroed. Call record_plan_free() after a failure too. */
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
    BRANCH_HARDWARE_WITHHELD, /* Present, but busy, forbidden, or unfit for these events. */
    BRANCH_HARDWARE_UNKNOWN,  /* The trial failed for another cause, such as a limit. */
};

/* Whether the kernel would give branch stacks with these options. Unless it would, `why` has
 * the reason. */
enum branch_hardware record_probe_branch_hardware(const struct record_options *options,
                                                  whet_error *why);
