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
    uint32_t type;
    const char *cpus; /* Such as "0-3,6"; NULL for all, where there is one kind. */
    bool records_branches;
    /* The raw event that counts taken branches. Its name is NULL if it is not known. */
    uint64_t taken_branches;
    const char *taken_branches_name;
};

/* Zeroed at first. There is at least one, even without a PMU. */
struct core_kinds {
    struct core_kind items[MAX_CORE_KINDS];
    size_t count;
    struct arena arena;
};

bool core_kinds_read(struct core_kinds *kinds, const id_list *online_cpus, whet_error *err);

bool core_kind_has_cpu(const struct core_kind *kind, int cpu);

void core_kinds_free(struct core_kinds *kinds);
