/* SPDX-License-Identifier: MIT
 * Writes fitted graphs as the .gcda files that an instrumented program would have left. */
#include "base/file.h"
#include "base/file_list.h"
#include "base/scan.h"
#include "feedback/reconstruct/gcc_dump.h"
#include "feedback/reconstruct/reconstruct.h"

enum {
    MOST_TARGETS = 32, /* GCOV_TOPN_MAXIMUM_TRACKED_VALUES */
};

struct object {
    const char *stem;
    struct gcov_notes notes;
    size_t first, end; /* Its functions. */
};

struct objects {
    const struct place_counts *seen;
    VEC(struct object) list;
    dumped_functions functions;
    graph_list graphs;
    uint32_t largest; /* The largest count, as far as a file's summary can hold it. */
    struct arena arena;
};

static void free_objects(struct objects *o)
{
    for (size_t i = 0; i < o->list.count; i++)
        gcov_notes_free(&o->list.data[i].notes);
    vec_free(&o->list);
    vec_free(&o->functions);
    graphs_free(&o->graphs);
    arena_free(&o->arena);
}

static bool read_object(struct objects *o, const char *notes_path, whet_error *err)
{
    whet_bytes stem = bytes_of(notes_path), dump;
    text_cut_suffix(&stem, ".gcno");
    const char *dump_path =
        arena_format(&o->arena, err, "%.*s" RECONSTRUCT_DUMP_SUFFIX, BYTES(stem));
    if (!dump_path || !vec_extend(&o->list, o->list.count + 1, err))
        return false;
    struct object *object = &o->list.data[o->list.count - 1];
    if (!(object->stem = arena_string(&o->arena, stem, err)) ||
        !gcov_notes_read(notes_path, &object->notes, err) ||
        !file_map_if_present(dump_path, &dump, err))
        return false;
    object->first = o->functions.count;
    bool ok = gcc_dump_read(dump, &object->notes, &o->seen->names, &o->functions, &o->graphs, err);
    object->end = o->functions.count;
    file_unmap(dump);
    return ok;
}

static bool fill_targets(struct objects *o, size_t index, struct gcov_counters *out,
                         whet_error *err)
{
    const struct graph *g = &o->graphs.data[index];
    size_t site_count = o->functions.data[index].site_count, next = 0;
    uint64_t *values = arena_new(&o->arena, uint64_t, 2 * (site_count + g->targets.count), err);
    *out = (struct gcov_counters){.is_present = site_count > 0, .values = values};
    for (size_t site = 0; values && site < site_count; site++) {
        uint64_t *head = &values[out->count];
        out->count += 2;
        for (; next < g->targets.count && g->targets.data[next].site == site; next++) {
            struct graph_target target = g->targets.data[next];
            head[0] += target.count;
            if (!target.name || head[1] == MOST_TARGETS)
                continue;
            head[1]++;
            /* A static function's id also covers paths, so a call to one stays indirect. */
            values[out->count++] = gcov_call_id(
                &(struct gcov_graph){.name = strings_get(&o->seen->names, target.name)});
            values[out->count++] = target.count;
        }
    }
    return values != NULL;
}

static bool add_function(struct objects *o, size_t index, struct gcov_counts *counts,
                         whet_error *err)
{
    const struct gcov_graph *notes = o->functions.data[index].notes;
    struct gcov_function function = {.identity = notes->identity};
    struct gcov_counters *arcs = &function.counters[GCOV_ARCS];
    arcs->is_present = true;
    if (!(arcs->values = arena_new(&o->arena, uint64_t, notes->counter_count, err)))
        return false;
    for (size_t i = 0; i < notes->arc_count; i++)
        if (!(notes->arcs[i].flags & GCOV_ON_TREE))
            arcs->values[arcs->count++] = o->graphs.data[index].edges.data[i].count;
    /* GCC crashes on targets without these, of which it needs only enough: two for each site. */
    struct gcov_counters *top = &function.counters[GCOV_TOP_VALUES];
    top->is_present = o->functions.data[index].site_count > 0;
    top->count = top->is_present ? 2 * (size_t)o->functions.data[index].statement_count : 0;
    return (top->values = arena_new(&o->arena, uint64_t, top->count, err)) &&
           fill_targets(o, index, &function.counters[GCOV_INDIRECT_CALLS], err) &&
           vec_push(&counts->functions, err, function);
}

static bool write_object(struct objects *o, const struct object *object,
                         struct reconstruction *result, whet_error *err)
{
    CLEANUP(gcov_counts_free)
    struct gcov_counts counts = {.header = object->notes.header, .runs = 1, .sum_max = o->largest};
    for (size_t i = object->first; i < object->end; i++)
        if (o->graphs.data[i].counts.count && !add_function(o, i, &counts, err))
            return false;
    result->functions += counts.functions.count;
    const char *path = arena_format(&o->arena, err, "%s.gcda", object->stem);
    struct output out;
    if (!path || !output_open(&out, path, err))
        return false;
    gcov_counts_write(&counts, &out);
    return output_finish(&out, err);
}

bool reconstruct_for_gcc(const struct place_counts *places, const char *graphs,
                         struct reconstruction *result, whet_error *err)
{
    CLEANUP(file_list_free) struct file_list files = {0};
    CLEANUP(free_objects) struct objects o = {.seen = places};
    *result = (struct reconstruction){0};
    bool ok = file_list_under(graphs, ".gcno", &files, err);
    for (size_t i = 0; ok && i < files.paths.count; i++)
        ok = read_object(&o, files.paths.data[i], err);
    ok = ok && graphs_fit(&o.graphs, places, &result->matched, err);
    for (size_t i = 0; ok && i < o.graphs.count; i++)
        for (size_t e = 0; e < o.graphs.data[i].edges.count; e++)
            o.largest =
                (uint32_t)MIN(MAX(o.largest, o.graphs.data[i].edges.data[e].count), UINT32_MAX);
    for (size_t i = 0; ok && i < o.list.count; i++)
        ok = write_object(&o, &o.list.data[i], result, err);
    return ok && (result->functions ||
                  error_set(err, WHET_NOT_FOUND, "the build has none of the sampled functions"));
}
