/* SPDX-License-Identifier: MIT
 * The kinds of core that this machine has, each with a PMU of its own. */
#pragma once

#include "base/arena.h"
#include "os/system.h"

enum {
    MAX_CORE_KINDS = 8,
    /* AMD's raw event for retired taken branches, the only one that Zen 3's BRS works with. */
    AMD_TAKEN_BRANCHES = 0xc4,
};

#define AMD_TAKEN_BRANCHES_NAME "ex_ret_brn_tkn"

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

bool core_kind_has_cpu(const struct core_kind *kind, int cpu);
