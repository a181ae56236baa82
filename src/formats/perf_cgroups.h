/* SPDX-License-Identifier: MIT
 * Turns the ids of cgroups in a recording's samples into labels. */
#pragma once

#include "profile/profile.h"
#include "stream/stream.h"

/* Zeroed, it knows no cgroup. Every call must get the same profile. */
struct perf_cgroups {
    struct strings ids;  /* Each is the bytes of a uint64_t. */
    VEC(uint32_t) paths; /* The profile's strings, by the number in `ids`. */
    struct recent_cgroup {
        uint32_t path, labels_before, labels_after;
    } recent[256]; /* By the low bits of `labels_before`. */
};

bool perf_cgroups_define(struct perf_cgroups *cgroups, struct profile *profile,
                         const struct stream_cgroup *cgroup, whet_error *err);

/* Adds the cgroup to a set of labels, unless the recording has not given its path. */
bool perf_cgroups_label(struct perf_cgroups *cgroups, struct profile *profile, uint64_t id,
                        uint32_t *labels, whet_error *err);

void perf_cgroups_free(struct perf_cgroups *cgroups);
