/* SPDX-License-Identifier: MIT
 * Interns the entries and contexts of counts. */
#include "counts/counts.h"

struct counts_entry *counts_find(struct counts_table *table, uint32_t context, uint64_t from,
                                 uint64_t to, whet_error *err)
{
    uint32_t hash = hash_pair(from ^ (uint64_t)context << 32, to);
    struct table_probe probe = table_find(&table->index, hash);
    for (uint32_t id; table_next(&probe, &id);) {
        struct counts_entry *entry = &table->entries.data[id];
        if (entry->from == from && entry->to == to && entry->context == context)
            return entry;
    }
    uint32_t id;
    bool ok = table_append(&table->index, hash, &table->entries, &id, err,
                           (struct counts_entry){.from = from, .to = to, .context = context});
    return ok ? &table->entries.data[id] : NULL;
}

bool counts_add(struct counts_table *table, struct counts_entry entry, whet_error *err)
{
    struct counts_entry *sum = counts_find(table, entry.context, entry.from, entry.to, err);
    if (!sum)
        return false;
    sum->count = saturating_add(sum->count, entry.count);
    sum->mispredicted = saturating_add(sum->mispredicted, entry.mispredicted);
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct counts_entry *a = left, *b = right;
    if (a->context != b->context)
        return COMPARE(a->context, b->context);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

void counts_sort(struct counts_table *table)
{
    table_free(&table->index);
    vec_sort(&table->entries, compare_entries);
}

static uint32_t hash_frame(struct counts_frame frame)
{
    return hash_pair(frame.site, (uint64_t)frame.name << 32 | frame.caller);
}

uint32_t counts_find_context(const struct counts *counts, struct counts_frame frame)
{
    struct table_probe probe = table_find(&counts->frame_index, hash_frame(frame));
    for (uint32_t id; table_next(&probe, &id);)
        if (memcmp(&counts->frames.data[id], &frame, sizeof frame) == 0)
            return id + 1;
    return COUNTS_ROOT;
}

bool counts_enter(struct counts *counts, struct counts_frame frame, uint32_t *context,
                  whet_error *err)
{
    if ((*context = counts_find_context(counts, frame)))
        return true;
    *context = (uint32_t)counts->frames.count + 1;
    return vec_push(&counts->frames, err, frame) &&
           table_add(&counts->frame_index, hash_frame(frame), *context - 1, err);
}

bool counts_list_frames(const struct counts *counts, uint32_t context, counts_path *path,
                        whet_error *err)
{
    size_t depth = 0;
    for (uint32_t at = context; at; at = counts_frame_of(counts, at).caller)
        depth++;
    path->count = 0;
    if (!vec_reserve(path, depth + 1, err))
        return false;
    path->count = depth;
    for (uint32_t at = context; depth; at = counts_frame_of(counts, at).caller)
        path->data[--depth] = counts_frame_of(counts, at);
    return true;
}

static bool add_table(struct counts_table *to, const struct counts_table *from,
                      const uint32_t *contexts, whet_error *err)
{
    for (size_t i = 0; i < from->entries.count; i++) {
        struct counts_entry entry = from->entries.data[i];
        entry.context = contexts[entry.context];
        if (!counts_add(to, entry, err))
            return false;
    }
    return true;
}

static bool add_counts(struct counts *to, const struct counts *from, whet_error *err)
{
    AUTO_FREE uint32_t *contexts = heap_new(uint32_t, from->frames.count + 1, err);
    if (!contexts)
        return false;
    for (size_t i = 0; i < from->frames.count; i++) {
        struct counts_frame frame = from->frames.data[i];
        frame.caller = contexts[frame.caller];
        if ((counts_is_named(frame) &&
             !strings_intern(&to->names, strings_get(&from->names, frame.name), &frame.name,
                             err)) ||
            !counts_enter(to, frame, &contexts[i + 1], err))
            return false;
    }
    return add_table(&to->ranges, &from->ranges, contexts, err) &&
           add_table(&to->branches, &from->branches, contexts, err) &&
           add_table(&to->samples, &from->samples, contexts, err);
}

bool counts_move(struct counts *to, struct counts *from, whet_error *err)
{
    bool ok = true;
    if (to->ranges.entries.count || to->branches.entries.count || to->samples.entries.count) {
        ok = add_counts(to, from, err);
    } else {
        struct counts empty = *to;
        *to = *from;
        *from = empty;
    }
    counts_free(from);
    return ok;
}

void counts_table_free(struct counts_table *table)
{
    vec_free(&table->entries);
    table_free(&table->index);
}

void counts_free(struct counts *counts)
{
    counts_table_free(&counts->ranges);
    counts_table_free(&counts->branches);
    counts_table_free(&counts->samples);
    vec_free(&counts->frames);
    strings_free(&counts->names);
    table_free(&counts->frame_index);
    *counts = (struct counts){0};
}
