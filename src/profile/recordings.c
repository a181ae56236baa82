/* SPDX-License-Identifier: MIT
 * Merges what several recordings say about themselves. */
#include "profile/profile.h"

/* `*merged` becomes UINT32_MAX once two known texts differ. */
static void merge_text(uint32_t *merged, uint32_t text)
{
    if (text && text != *merged)
        *merged = *merged ? UINT32_MAX : text;
}

struct profile_recording profile_merge_recordings(const struct profile *profile, const char *format)
{
    struct profile_recording all = {0};
    for (size_t i = 0; i < profile->recordings.count; i++) {
        const struct profile_recording *next = &profile->recordings.data[i];
        if (format && strcmp(next->format, format) != 0)
            continue;
        if (!all.format) {
            all = *next;
            continue;
        }
        if (next->start && (!all.start || next->start < all.start)) {
            all.start = next->start;
            all.clock_start = next->clock_start;
        }
        all.duration = saturating_add(all.duration, next->duration);
        merge_text(&all.host, next->host);
        merge_text(&all.command, next->command);
        all.has_counts |= next->has_counts;
    }
    all.host = all.host == UINT32_MAX ? 0 : all.host;
    all.command = all.command == UINT32_MAX ? 0 : all.command;
    return all;
}
