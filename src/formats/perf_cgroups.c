/* SPDX-License-Identifier: MIT
 * Keeps the path of each cgroup, and the labels that recent threads got. */
#include "formats/perf_cgroups.h"

#include "profile/cgroups.h"

static whet_bytes key_of(const uint64_t *id)
{
    return (whet_bytes){.data = (const uint8_t *)id, .size = sizeof *id};
}

bool perf_cgroups_define(struct perf_cgroups *cgroups, struct profile *profile,
                         const struct stream_cgroup *cgroup, whet_error *err)
{
    uint32_t number;
    return vec_extend(&cgroups->paths, strings_count(&cgroups->ids) + 1, err) &&
           strings_intern(&cgroups->ids, key_of(&cgroup->id), &number, err) &&
           strings_intern(&profile->strings, cgroup->path, &cgroups->paths.data[number], err);
}

bool perf_cgroups_label(struct perf_cgroups *cgroups, struct profile *profile, uint64_t id,
                        uint32_t *labels, whet_error *err)
{
    uint32_t number = strings_find(&cgroups->ids, key_of(&id));
    if (!number)
        return true;
    uint32_t path = cgroups->paths.data[number];
    struct recent_cgroup *recent = &cgroups->recent[*labels % COUNT_OF(cgroups->recent)];
    if (recent->path != path || recent->labels_before != *labels) {
        *recent =
            (struct recent_cgroup){.path = path, .labels_before = *labels, .labels_after = *labels};
        if (!profile_add_cgroup(profile, profile_string(profile, path), &recent->labels_after, err))
            return false;
    }
    *labels = recent->labels_after;
    return true;
}

void perf_cgroups_free(struct perf_cgroups *cgroups)
{
    strings_free(&cgroups->ids);
    vec_free(&cgroups->paths);
}
