/* SPDX-License-Identifier: MIT
 * whet cache: lists the binaries that recorders have saved, and prunes them on request. */
#include <time.h>

#include "base/quantity.h"
#include "base/scan.h"
#include "cache/entries.h"
#include "cli/commands.h"
#include "cli/console.h"

#define SECONDS_IN_A_DAY 86400.0

struct cache_args {
    double older_than;
    const char *max_size;
    bool all, keep, dry_run, json;
};

static const struct command list_command, prune_command;

static bool list_entries(struct cache_entries *entries, whet_error *err)
{
    const char *folder = console_cache_dir();
    return folder ? cache_list(entries, folder, err)
                  : error_set(err, WHET_NOT_FOUND,
                              "there is no cache, since HOME is not set or is another user's");
}

static int print(const struct cache_entries *entries, bool only_pruned, bool json)
{
    whet_error err;
    struct output *out = console_open_output("-", (struct words){0}, &err);
    if (out && json)
        cache_write_json(entries, only_pruned, out);
    else if (out)
        cache_write_text(entries, only_pruned, out);
    return console_conclude(out, out != NULL, &err);
}

static const char *entries_word(size_t count)
{
    return count == 1 ? "entry" : "entries";
}

static int list_run(const void *context, struct words operands)
{
    const struct cache_args *args = context;
    if (operands.count)
        return command_misused(&list_command, "unexpected '%s'", operands.items[0]);
    whet_error err;
    CLEANUP(cache_entries_free) struct cache_entries entries = {0};
    if (!list_entries(&entries, &err))
        return console_fail(&err);
    int status = print(&entries, false, args->json);
    struct cache_total total = cache_total(&entries, false);
    if (!args->json)
        console_say("%s holds %s in %zu %s", entries.folder, quantity_size(total.size).text,
                    total.count, entries_word(total.count));
    return status;
}

/* The unit is required, since a bare "500" that meant megabytes would empty the cache. */
static bool parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "KMGT";
    whet_bytes rest = bytes_of(text);
    const char *unit =
        scan_decimal(&rest, bytes) && rest.size == 1 ? strchr(units, *rest.data) : NULL;
    if (unit)
        *bytes = saturating_times(*bytes, UINT64_C(1) << 10 * (unit - units + 1));
    return unit != NULL;
}

static const char *misuse(const struct cache_args *args, struct words operands)
{
    bool has_bound = args->older_than > 0 || args->max_size;
    if (!args->all && !has_bound)
        return "say what to remove: --older-than DAYS, --max-size SIZE or --all";
    if (args->all && has_bound)
        return "--all goes with neither --older-than nor --max-size";
    if (args->keep != (operands.count > 0))
        return "name the recordings to keep readable after --keep";
    return NULL;
}

static int prune_run(const void *context, struct words operands)
{
    const struct cache_args *args = context;
    const char *problem = misuse(args, operands);
    if (problem)
        return command_misused(&prune_command, "%s", problem);
    uint64_t most_bytes = UINT64_MAX;
    if (args->max_size && !parse_size(args->max_size, &most_bytes))
        return command_misused(
            &prune_command, "--max-size takes a size such as 500M or 2G, not '%s'", args->max_size);
    int64_t before = args->all ? INT64_MAX : INT64_MIN;
    if (args->older_than > 0)
        before = time(NULL) - (int64_t)(args->older_than * SECONDS_IN_A_DAY);
    whet_error err;
    struct elf_search search = console_default_search(NULL);
    CLEANUP(cache_entries_free) struct cache_entries entries = {0};
    bool ok = list_entries(&entries, &err);
    for (size_t i = 0; ok && i < operands.count; i++)
        ok = cache_mark_needed(&entries, operands.items[i], &search, &err);
    if (!ok)
        return console_fail(&err);
    cache_choose(&entries, before, most_bytes);
    int status = EXIT_SUCCESS;
    for (size_t i = 0; !args->dry_run && i < entries.list.count; i++) {
        struct cache_entry *entry = &entries.list.data[i];
        if (entry->is_pruned && !(entry->is_pruned = cache_remove(&entries, entry, &err)))
            status = console_fail(&err);
    }
    status |= print(&entries, true, args->json);
    struct cache_total all = cache_total(&entries, false), pruned = cache_total(&entries, true);
    if (!args->json)
        console_say("%s %s in %zu %s, leaving %s", args->dry_run ? "would remove" : "removed",
                    quantity_size(pruned.size).text, pruned.count, entries_word(pruned.count),
                    quantity_size(all.size - pruned.size).text);
    return status;
}

#define FIELD(name) offsetof(struct cache_args, name)
#define JSON_FLAG {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"}

static const struct flag list_flags[] = {JSON_FLAG, {0}};

static const struct flag prune_flags[] = {
    {"older-than", 0, ARG_DECIMAL, FIELD(older_than), "DAYS",
     "Remove what was last saved longer ago", 0, 100000},
    {"max-size", 0, ARG_TEXT, FIELD(max_size), "SIZE",
     .help = "Remove the oldest until this much is left, such as 500M or 2G"},
    {"all", 0, ARG_NONE, FIELD(all), .help = "Remove every entry"},
    {"keep", 0, ARG_NONE, FIELD(keep), .help = "Keep what the RECORDINGs that follow need"},
    {"dry-run", 'n', ARG_NONE, FIELD(dry_run), .help = "Only list what would be removed"},
    JSON_FLAG,
    {0},
};

static const struct command list_command = {
    .name = "cache list",
    .operands = "",
    .summary = "List the entries, the most recently saved last (the default)",
    .groups = (const struct flag_group[]){{"Flags", list_flags, 0}, {0}},
    .args_size = sizeof(struct cache_args),
    .run = list_run,
};

static const struct command prune_command = {
    .name = "cache prune",
    .operands = "[--keep RECORDING...]",
    .summary = "Remove entries, and list them",
    .details =
        "A recording loses the names of a binary that is pruned and has since been rebuilt.\n"
        "'whet archive' makes a recording independent of the cache.\n",
    .groups = (const struct flag_group[]){{"Flags", prune_flags, 0}, {0}},
    .args_size = sizeof(struct cache_args),
    .run = prune_run,
};

static int cache_run(const void *context, struct words operands)
{
    const struct cache_args *args = context;
    if (!operands.count)
        return list_run(args, operands);
    const struct command *chosen = command_choose(&cache_command, operands);
    if (chosen && args->json)
        return command_misused(&cache_command, "put --json after '%s'", operands.items[0]);
    return chosen ? command_run(chosen, (int)operands.count, operands.items) : EXIT_USAGE;
}

const struct command cache_command = {
    .name = "cache",
    .operands = "[list|prune ...]",
    .summary = "List or prune the binaries that are saved in ~/.debug",
    .details = "whet and perf share this cache. Nothing is ever removed from it unasked.\n",
    .groups = (const struct flag_group[]){{"Flags", list_flags, 0}, {0}},
    .subcommands = (const struct command *const[]){&list_command, &prune_command, NULL},
    .stop_at_operand = true,
    .args_size = sizeof(struct cache_args),
    .run = cache_run,
};
