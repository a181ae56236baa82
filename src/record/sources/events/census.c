/* SPDX-License-Identifier: MIT
 * Counts the starts and ends of each thread id. */
#include "record/sources/events/census.h"

struct census_entry {
    int8_t balance; /* Starts less ends. */
    bool is_listed;
};

bool census_note(struct census *census, uint32_t tid, bool has_started, whet_error *err)
{
    if (tid == 0 || tid >= SYSTEM_PID_LIMIT)
        return true;
    if (!census->entries &&
        !(census->entries = heap_new(struct census_entry, SYSTEM_PID_LIMIT, err)))
        return false;
    struct census_entry *entry = &census->entries[tid];
    entry->balance = (int8_t)(entry->balance + (has_started ? 1 : -1));
    census->has_ended_threads |= !has_started;
    if (entry->balance <= 0 || entry->is_listed)
        return true;
    entry->is_listed = true;
    return vec_push(&census->threads, err, (int)tid);
}

void census_tidy(struct census *census)
{
    if (!census->has_ended_threads)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < census->threads.count; i++) {
        struct census_entry *entry = &census->entries[census->threads.data[i]];
        entry->is_listed = entry->balance > 0;
        if (entry->is_listed)
            census->threads.data[kept++] = census->threads.data[i];
    }
    census->threads.count = kept;
    census->has_ended_threads = false;
}

void census_free(struct census *census)
{
    vec_free(&census->threads);
    free(census->entries);
}
