/* SPDX-License-Identifier: MIT
 * Settles what to ask the kernel for: the options, less what this kernel and this user cannot have.
 * On a hybrid processor, a hardware event becomes one for each kind of core. */
#pragma once

#include "os/system.h"
#include "perf/data/events.h"
#include "record/sources/options.h"

enum {
    MAX_CORE_KINDS = 8,
    /* AMD's raw event for retired taken branches, the only one that Zen 3's BRS works with. */
    AMD_TAKEN_BRANCHES = 0xc4,
};

#define AMD_TAKEN_BRANCHES_NAME "ex_ret_brn_tkn"

/* A kind of core that this machine has, with a PMU of its own. */
struct core_kind {
    const char *pmu;
    uint32_t type;    /* For perf_event_attr. */
    const char *cpus; /* Such as "0-3,6"; NULL for all, where there is one kind. */
    bool records_branches;
    uint64_t taken_branches;         /* The config of the raw event that counts them. */
    const char *taken_branches_name; /* NULL if that event is not known. */
};

struct core_kinds {
    struct core_kind items[MAX_CORE_KINDS];
    size_t count;
    struct arena arena; /* The caller frees it. */
};

/* `kinds` starts zeroed. There is at least one kind afterwards, even without a PMU. */
bool core_kinds_read(struct core_kinds *kinds, const id_list *online_cpus, whet_error *err);

/* A NULL `kind` stands for all processors. */
bool core_kind_has_cpu(const struct core_kind *kind, int cpu);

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

/* Whether each processor has just one event, which is a clock or cycles and takes no branches. */
bool record_plan_measures_time(const struct record_plan *plan);

void record_plan_free(struct record_plan *plan);

/* `wanted`, or the highest rate that kernel.perf_event_max_sample_rate leaves unthrottled. */
uint64_t record_safe_frequency(uint64_t wanted);

enum branch_hardware {
    BRANCH_HARDWARE_READY,
    BRANCH_HARDWARE_ABSENT,
    BRANCH_HARDWARE_WITHHELD, /* Present, but busy, forbidden, or unfit for these events. */
    BRANCH_HARDWARE_UNKNOWN,  /* The trial failed for another cause, such as a limit. */
};

/* Tests whether the kernel gives branch stacks with these options. If not, `why` is set. */
enum branch_hardware record_probe_branch_hardware(const struct record_options *options,
                                                  whet_error *why);
