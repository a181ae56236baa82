/* SPDX-License-Identifier: MIT
 * Chooses the entries to prune. */
#include "archive/pack/touched.h"
#include "archive/unpack.h"
#include "cache/entries.h"

/* Older recordings pad a short id with zeros. */
static void mark(struct cache_entries *entries, whet_bytes id)
{
    struct build_id_text text = build_id_format(id);
    for (size_t i = 0; i < entries->list.count; i++) {
        struct cache_entry *entry = &entries->list.data[i];
        if (!bytes_starts_with(bytes_of(text.digits), entry->id))
            continue;
        const char *rest = text.digits + strlen(entry->id);
        entry->is_needed |= rest[strspn(rest, "0")] == '\0';
    }
}

bool cache_mark_needed(struct cache_entries *entries, const char *recording,
                       const struct elf_search *search, whet_error *err)
{
    struct elf_search local = *search;
    local.download = false;
    CLEANUP(input_close_scoped) struct input *in = input_open(recording, err);
    CLEANUP(touched_free) struct touched touched = {0};
    if (!in || !archive_enter(in, &local, err) || !touched_find(&touched, in, &local, NULL, err))
        return false;
    mark(entries, touched.kernel.build_id);
    for (size_t i = 0; i < touched.modules.count; i++)
        mark(entries, touched.modules.data[i].build_id);
    for (size_t i = 0; i < touched.binaries.count; i++)
        mark(entries, build_id_bytes(&touched.binaries.data[i]->build_id));
    return true;
}

void cache_choose(struct cache_entries *entries, int64_t saved_before, uint64_t most_bytes)
{
    uint64_t left = cache_total(entries, false).size;
    for (size_t i = 0; i < entries->list.count; i++) {
        struct cache_entry *entry = &entries->list.data[i];
        /* An entry that frees nothing does not help to make room. */
        entry->is_pruned = !entry->is_needed &&
                           (entry->saved < saved_before || (left > most_bytes && entry->size));
        left -= entry->is_pruned ? entry->size : 0;
    }
}
