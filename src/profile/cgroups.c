/* SPDX-License-Identifier: MIT
 * Docker, containerd, CRI-O and Podman name a container's cgroup after its id of 64 hexadecimal
 * digits: either "ID", or under systemd "RUNTIME-ID.scope". */
#include "profile/cgroups.h"

#include <ctype.h>

#include "base/scan.h"

enum {
    ID_SIZE = 64,
    SHORT_ID_SIZE = 12,
};

/* The short id in one part of a path, or nothing. conmon watches a container from outside. */
static whet_bytes id_in(whet_bytes name)
{
    text_cut_suffix(&name, ".scope");
    if (name.size < ID_SIZE)
        return (whet_bytes){0};
    whet_bytes runtime = {.data = name.data, .size = name.size - ID_SIZE};
    if (runtime.size && (!bytes_ends_with(runtime, "-") || bytes_ends_with(runtime, "-conmon-")))
        return (whet_bytes){0};
    for (size_t i = runtime.size; i < name.size; i++)
        if (!isxdigit(name.data[i]))
            return (whet_bytes){0};
    return (whet_bytes){.data = name.data + runtime.size, .size = SHORT_ID_SIZE};
}

/* Of containers within containers, it gives the innermost. */
static whet_bytes container_of(whet_bytes path)
{
    while (path.size) {
        whet_bytes name = bytes_basename(path), id = id_in(name);
        if (id.size)
            return id;
        path.size -= MIN(name.size + 1, path.size);
    }
    return (whet_bytes){0};
}

static bool add_text(struct profile *profile, const char *key, whet_bytes text, uint32_t *labels,
                     whet_error *err)
{
    struct profile_label label = {0};
    return !text.size || (strings_intern(&profile->strings, bytes_of(key), &label.key, err) &&
                          strings_intern(&profile->strings, text, &label.text, err) &&
                          profile_add_label(profile, label, labels, err));
}

bool profile_add_cgroup(struct profile *profile, whet_bytes path, uint32_t *labels, whet_error *err)
{
    return add_text(profile, PROFILE_CGROUP_KEY, path, labels, err) &&
           add_text(profile, PROFILE_CONTAINER_KEY, container_of(path), labels, err);
}

uint32_t profile_cgroup_of(const struct profile *profile, uint32_t labels)
{
    uint32_t key = strings_find(&profile->strings, bytes_of(PROFILE_CGROUP_KEY));
    const struct profile_label *label = profile_find_label(profile, labels, key);
    return label ? label->text : 0;
}

static whet_bytes without_end_slashes(whet_bytes path)
{
    scan_text(&path, "/");
    text_cut_suffix(&path, "/");
    return path;
}

bool cgroup_is_within(whet_bytes path, whet_bytes ancestor)
{
    path = without_end_slashes(path);
    ancestor = without_end_slashes(ancestor);
    if (path.size > ancestor.size && (!ancestor.size || path.data[ancestor.size] == '/'))
        path.size = ancestor.size;
    return bytes_equal(path, ancestor);
}

bool container_answers_to(whet_bytes label, whet_bytes id)
{
    label.size = id.size = MIN(label.size, id.size);
    return id.size && bytes_equal(label, id);
}
