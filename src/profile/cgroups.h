/* SPDX-License-Identifier: MIT
 * The labels that say which cgroup and container a sample is from. */
#pragma once

#include "profile/profile.h"

#define PROFILE_CGROUP_KEY "cgroup"       /* The path, as in /proc/PID/cgroup. */
#define PROFILE_CONTAINER_KEY "container" /* The start of the id, as `docker ps` shows it. */

/* Changes `*labels` to the set that also has the cgroup, and its container if it is in one. */
bool profile_add_cgroup(struct profile *profile, whet_bytes path, uint32_t *labels,
                        whet_error *err);

/* The string that is the path of the set's cgroup, or 0. */
uint32_t profile_cgroup_of(const struct profile *profile, uint32_t labels);

/* Whether the cgroup is `ancestor` or below it. Slashes at the ends of either do not count. */
bool cgroup_is_within(whet_bytes path, whet_bytes ancestor);

/* Whether a container's label agrees with an id, or with the start of one. */
bool container_answers_to(whet_bytes label, whet_bytes id);
