/* SPDX-License-Identifier: MIT
 * Goes by the name alone, since text formats have nothing else. */
#include "profile/names/ranges.h"

#include "base/listing.h"
#include "base/scan.h"

static bool has_build(const struct profile *profile, const struct profile_mapping *wanted)
{
    whet_bytes id = build_id_bytes(&wanted->build_id);
    for (size_t i = 0; id.size && i < profile->mappings.count; i++)
        if (bytes_equal(build_id_bytes(&profile->mappings.data[i].build_id), id))
            return true;
    return false;
}

static bool join(struct profile *profile, struct profile_function *function, whet_error *err)
{
    whet_bytes name = profile_string(profile, function->name);
    const uint8_t *plus = bytes_starts_with(name, "[") ? memrchr(name.data, '+', name.size) : NULL;
    whet_bytes offset = plus ? bytes_from(name, (size_t)(plus - name.data)) : (whet_bytes){0};
    struct listing joined = {0};
    if (!bytes_starts_with(offset, "+0x") || !bytes_ends_with(offset, "]"))
        return true;
    listing_add(&joined, "%.*s]", (int)(plus - name.data), (const char *)name.data);
    function->short_name = function->unique_name = 0;
    return strings_intern(&profile->strings, bytes_of(joined.text), &function->name, err);
}

bool ranges_join(struct profile *profile, const struct profile *other, whet_error *err)
{
    AUTO_FREE bool *is_shared = heap_new(bool, profile->mappings.count, err);
    for (size_t i = 0; is_shared && i < profile->mappings.count; i++)
        is_shared[i] = has_build(other, &profile->mappings.data[i]);
    for (size_t i = 0; is_shared && i < profile->locations.count; i++) {
        const struct profile_location *at = &profile->locations.data[i];
        if (is_shared[at->mapping] || !at->frame_count)
            continue;
        uint32_t function = profile->frames.data[at->first_frame + at->frame_count - 1].function;
        if (!join(profile, &profile->functions.data[function], err))
            return false;
    }
    return is_shared != NULL;
}
