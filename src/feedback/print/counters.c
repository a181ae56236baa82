/* SPDX-License-Identifier: MIT
 * Makes the list of an instrumented profile's functions. */
#include "feedback/print/counters.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/file_list.h"
#include "base/sort.h"
#include "feedback/gcov/gcov.h"
#include "feedback/instrumented/instrumented.h"

static bool keep_text(struct counted_list *list, whet_bytes *text, whet_error *err)
{
    text->data = (const uint8_t *)arena_string(&list->arena, *text, err);
    return text->data;
}

/* Copies the function's name and counters. Its targets are those from `first_target` on. */
static bool add_function(struct counted_list *list, struct counted_function function,
                         whet_error *err)
{
    uint64_t *counters = arena_new(&list->arena, uint64_t, function.counter_count, err);
    if (!counters)
        return false;
    for (size_t i = 0; i < function.counter_count; i++) {
        counters[i] = function.counters[i];
        function.total = saturating_add(function.total, counters[i]);
        function.max = MAX(function.max, counters[i]);
    }
    function.counters = counters;
    function.target_count = list->targets.count - function.first_target;
    return keep_text(list, &function.name, err) && vec_push(&list->functions, err, function);
}

static bool add_target(struct counted_list *list, size_t site, uint64_t id, uint64_t count,
                       whet_error *err)
{
    return vec_push(&list->targets, err,
                    (struct counted_target){.site = site, .id = id, .count = count});
}

bool counted_add_llvm(struct counted_list *list, whet_bytes bytes, const char *name,
                      whet_error *err)
{
    CLEANUP(instrumented_free) struct instrumented_profile profile = {0};
    bool ok = instrumented_parse(bytes, name, &profile, err);
    for (size_t i = 0; ok && i < profile.functions.count; i++) {
        const struct instrumented_function *from = &profile.functions.data[i];
        bool has_entry_count = profile.is_entry_first && from->counter_count;
        struct counted_function function = {
            .name = from->name,
            .id = from->md5,
            .hash = from->hash,
            .is_second_pass = from->is_second_pass,
            .has_entry_count = has_entry_count,
            .entry_count = has_entry_count ? from->counters[0] : 0,
            .counters = from->counters,
            .counter_count = from->counter_count,
            .first_target = list->targets.count,
        };
        struct instrumented_sites calls = from->sites[INSTRUMENTED_CALL_TARGETS];
        for (size_t site = 0; site < calls.count; site++)
            for (size_t k = 0; ok && k < calls.data[site].count; k++)
                ok = add_target(list, site, calls.data[site].values[k].value,
                                calls.data[site].values[k].count, err);
        ok = ok && add_function(list, function, err);
    }
    return ok;
}

/* Leaves the count unknown if the counters do not fit, or contradict each other. */
static bool solve_entry(const struct gcov_graph *graph, const struct gcov_counters *counters,
                        struct counted_function *function, whet_error *err)
{
    AUTO_FREE int64_t *blocks = heap_new(int64_t, graph->block_count + graph->arc_count, err);
    if (!blocks)
        return false;
    if (!gcov_solve(graph, counters, blocks + graph->block_count, blocks, err))
        return error_is_survivable(err);
    function->has_entry_count = blocks[GCOV_ENTRY_BLOCK] >= 0;
    function->entry_count = (uint64_t)MAX(blocks[GCOV_ENTRY_BLOCK], 0);
    return true;
}

static bool add_gcc_function(struct counted_list *list, const struct gcov_function *from,
                             const struct gcov_graph *graph, whet_bytes file, whet_error *err)
{
    const struct gcov_counters *arcs = &from->counters[GCOV_ARCS];
    struct counted_function function = {
        .name = graph ? graph->name : (whet_bytes){0},
        .file = file,
        .ident = from->identity.ident,
        .id = graph ? gcov_call_id(graph) : from->identity.ident,
        .hash = from->identity.cfg_checksum,
        .counters = arcs->values,
        .counter_count = arcs->count,
        .first_target = list->targets.count,
    };
    const struct gcov_counters *calls = &from->counters[GCOV_INDIRECT_CALLS];
    for (size_t at = 0, site = 0; at < calls->count; site++) {
        uint64_t left = calls->values[at + 1];
        for (at += 2; left; left--, at += 2)
            if (!add_target(list, site, calls->values[at], calls->values[at + 1], err))
                return false;
    }
    return (!graph || solve_entry(graph, arcs, &function, err)) &&
           add_function(list, function, err);
}

static bool read_notes_beside(struct counted_list *list, whet_bytes path, struct gcov_notes *notes,
                              whet_error *err)
{
    if (!bytes_ends_with(path, ".gcda"))
        return true;
    path.size -= strlen(".gcda");
    const char *beside = arena_format(&list->arena, err, "%.*s.gcno", BYTES(path));
    return beside && (gcov_notes_read(beside, notes, err) || err->status == WHET_NOT_FOUND);
}

bool counted_add_gcc(struct counted_list *list, whet_bytes bytes, const char *name,
                     const whet_warnings *warnings, whet_error *err)
{
    CLEANUP(gcov_counts_free) struct gcov_counts counts = {0};
    CLEANUP(gcov_notes_free) struct gcov_notes notes = {0};
    whet_bytes file = bytes_of(name);
    if (!gcov_counts_parse(bytes, name, &counts, err) || !keep_text(list, &file, err) ||
        !read_notes_beside(list, file, &notes, err))
        return false;
    size_t unmatched = 0;
    for (size_t i = 0; i < counts.functions.count; i++) {
        const struct gcov_function *function = &counts.functions.data[i];
        if (function->is_elsewhere)
            continue;
        const struct gcov_graph *graph = gcov_notes_find(&notes, function->identity);
        unmatched += !graph;
        if (!add_gcc_function(list, function, graph, file, err))
            return false;
    }
    if (unmatched && notes.header.version)
        warning(warnings,
                "%s: the .gcno beside it is of other code, and lacks %zu of its functions", name,
                unmatched);
    return true;
}

/* Whether a file is a link to counts that the folder holds anyway. */
static bool is_repeat(const char *path, const char *real_folder)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISLNK(status.st_mode))
        return false;
    AUTO_FREE char *real = realpath(path, NULL);
    return real && bytes_starts_with(bytes_of(real), real_folder) &&
           real[strlen(real_folder)] == '/' && bytes_ends_with(bytes_of(real), ".gcda");
}

bool counted_add_folder(struct counted_list *list, const char *path, const whet_warnings *warnings,
                        whet_error *err)
{
    AUTO_FREE char *real_folder = realpath(path, NULL);
    if (!real_folder)
        return error_system(err, "%s", path);
    CLEANUP(file_list_free) struct file_list files = {0};
    if (!file_list_under(path, ".gcda", &files, err))
        return false;
    AUTO_FREE byte_buffer contents = {0};
    bool has_counts = false;
    for (size_t i = 0; i < files.paths.count; i++) {
        const char *file = files.paths.data[i];
        if (is_repeat(file, real_folder))
            continue;
        has_counts = true;
        if (!file_read(file, &contents, err) ||
            !counted_add_gcc(list, (whet_bytes){contents.data, contents.count}, file, warnings,
                             err))
            return false;
    }
    return has_counts ||
           error_set(err, WHET_NOT_FOUND, "%s: is a folder with no .gcda files", path);
}

static bool name_targets(struct counted_list *list, whet_error *err)
{
    struct known {
        uint64_t id;
        whet_bytes name;
    };
    size_t count = list->functions.count;
    AUTO_FREE struct known *known = heap_new(struct known, count, err);
    if (!known)
        return false;
    for (size_t i = 0; i < count; i++)
        known[i] = (struct known){list->functions.data[i].id, list->functions.data[i].name};
    if (!sort_by_key(known, count, sizeof *known, err))
        return false;
    /* The last of each id keeps its name only if all agree. */
    for (size_t i = 1; i < count; i++)
        if (known[i].id == known[i - 1].id && !bytes_equal(known[i].name, known[i - 1].name))
            known[i].name = (whet_bytes){0};
    for (size_t i = 0; i < list->targets.count; i++) {
        struct counted_target *target = &list->targets.data[i];
        size_t end = sort_count_up_to(known, count, sizeof *known, target->id);
        if (end && known[end - 1].id == target->id)
            target->name = known[end - 1].name;
    }
    return true;
}

static int compare_targets(const void *left, const void *right)
{
    const struct counted_target *a = left, *b = right;
    if (a->site != b->site)
        return COMPARE(a->site, b->site);
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->id, b->id);
}

static int compare_functions(const void *left, const void *right)
{
    const struct counted_function *a = left, *b = right;
    int order = COMPARE(b->total, a->total);
    order = order ? order : bytes_compare(a->name, b->name);
    order = order ? order : bytes_compare(a->file, b->file);
    order = order ? order : COMPARE(a->ident, b->ident);
    return order ? order : COMPARE(a->hash, b->hash);
}

bool counted_finish(struct counted_list *list, whet_error *err)
{
    vec_sort(&list->functions, compare_functions);
    for (size_t i = 0; i < list->functions.count; i++) {
        const struct counted_function *function = &list->functions.data[i];
        if (function->target_count)
            qsort(list->targets.data + function->first_target, function->target_count,
                  sizeof *list->targets.data, compare_targets);
    }
    return name_targets(list, err);
}

void counted_free(struct counted_list *list)
{
    vec_free(&list->functions);
    vec_free(&list->targets);
    arena_free(&list->arena);
}
