/* SPDX-License-Identifier: MIT
 * The cache's entries as a table, and as JSON. */
#include <time.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/quantity.h"
#include "cache/entries.h"

struct cache_total cache_total(const struct cache_entries *entries, bool only_pruned)
{
    struct cache_total total = {0};
    for (size_t i = 0; i < entries->list.count; i++) {
        if (only_pruned && !entries->list.data[i].is_pruned)
            continue;
        total.count++;
        total.size += entries->list.data[i].size;
    }
    return total;
}

static struct quantity describe_time(int64_t seconds, bool is_for_json)
{
    struct quantity q = {"?"};
    struct tm date;
    time_t time = seconds;
    if (is_for_json && gmtime_r(&time, &date))
        strftime(q.text, sizeof q.text, "%Y-%m-%dT%H:%M:%SZ", &date);
    else if (localtime_r(&time, &date))
        strftime(q.text, sizeof q.text, "%Y-%m-%d %H:%M", &date);
    return q;
}

void cache_write_text(const struct cache_entries *entries, bool only_pruned, struct output *out)
{
    if (cache_total(entries, only_pruned).count)
        output_format(out, "%10s  %-16s  %-12s  %s\n", "Size", "Last saved", "Build id", "Path");
    for (size_t i = 0; i < entries->list.count; i++) {
        const struct cache_entry *entry = &entries->list.data[i];
        if (only_pruned && !entry->is_pruned)
            continue;
        output_format(out, "%10s  %-16s  %-12.12s  ", quantity_size(entry->size).text,
                      describe_time(entry->saved, false).text, entry->id);
        escape_terminal(out, entry->path);
        output_text(out, "\n");
    }
}

void cache_write_json(const struct cache_entries *entries, bool only_pruned, struct output *out)
{
    struct json j = {.out = out};
    json_open(&j, NULL, '{');
    json_string(&j, "folder", bytes_of(entries->folder));
    json_number(&j, "bytes", cache_total(entries, only_pruned).size);
    json_open(&j, "entries", '[');
    for (size_t i = 0; i < entries->list.count; i++) {
        const struct cache_entry *entry = &entries->list.data[i];
        if (only_pruned && !entry->is_pruned)
            continue;
        json_open(&j, NULL, '{');
        json_string(&j, "path", entry->path);
        json_string(&j, "build_id", bytes_of(entry->id));
        json_number(&j, "bytes", entry->size);
        json_string(&j, "last_saved", bytes_of(describe_time(entry->saved, true).text));
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}
