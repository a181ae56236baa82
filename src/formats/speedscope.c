/* SPDX-License-Identifier: MIT
 * Writes speedscope's JSON format, with a "sampled" profile for each process or thread at the root.
 * Samples are in time order if they have times. Neighbours with one stack become one sample. */
#include "base/json.h"
#include "base/sort.h"
#include "formats/formats.h"
#include "profile/threads.h"
#include "profile/timeline.h"

struct entry {
    uint64_t order; /* The task above, and without times the node below. */
    uint64_t weight;
    uint32_t node;
};

struct writer {
    const struct selection *selection;
    struct tree tree;
    struct threads tasks;
    VEC(struct entry) entries;
    struct json json;
    uint32_t *path; /* Room for the frames of any stack. */
    bool decreases; /* speedscope has no negative weights, so they get a profile of their own. */
};

/* The entries of one task. */
struct run {
    const struct entry *first, *end;
};

static bool keep_name_and_file(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    *frame = (struct frame){.name = frame->unique_name,
                            .file = frame->file.size ? frame->file : frame->module};
    return true;
}

static bool list_entries(struct writer *w, const uint32_t *leaves, whet_error *err)
{
    const struct selection *s = w->selection;
    CLEANUP(timeline_free) struct timeline timeline = {0};
    if (!timeline_make(&timeline, s, err) ||
        !vec_extend(&w->entries, timeline.moments.count ?: s->samples.count, err))
        return false;
    struct entry *entries = w->entries.data;
    for (size_t i = 0; i < w->entries.count; i++) {
        const struct moment *at = timeline.moments.count ? &timeline.moments.data[i] : NULL;
        size_t sample = at ? at->sample : i;
        uint64_t task = w->tasks.of_labels[s->samples.data[sample].labels];
        entries[i] =
            (struct entry){.order = task << 32 | (at ? 0 : leaves[sample]),
                           .weight = at ? at->weight : amount_of(&s->samples.data[i]).weight,
                           .node = leaves[sample]};
    }
    if (!sort_by_key(entries, w->entries.count, sizeof *entries, err))
        return false;
    size_t kept = 0;
    for (const struct entry *next = entries; next < entries + w->entries.count; next++)
        if (kept && entries[kept - 1].order == next->order && entries[kept - 1].node == next->node)
            entries[kept - 1].weight += next->weight;
        else
            entries[kept++] = *next;
    w->entries.count = kept;
    return true;
}

static void write_stack(struct writer *w, uint32_t node)
{
    const struct tree_node *nodes = w->tree.nodes.data;
    uint32_t *end = w->path + w->tree.nodes.count, *first = end;
    for (; node; node = nodes[node].parent)
        *--first = nodes[node].frame;
    json_packed_numbers(&w->json, NULL, first, (size_t)(end - first));
}

/* Writes the array of the stacks, or of their weights, and returns the total weight. */
static uint64_t write_samples(struct writer *w, struct run run, bool weights)
{
    struct weight_form form = w->tree.form;
    uint64_t sum = 0;
    json_break(&w->json, 0);
    json_open(&w->json, weights ? "weights" : "samples", '[');
    for (const struct entry *entry = run.first; entry < run.end; entry++) {
        uint64_t weight = weight_magnitude(form, entry->weight);
        if (!weight || weight_is_negative(form, entry->weight) != w->decreases)
            continue;
        if (sum && !weights)
            json_break(&w->json, 0);
        if (weights)
            weight_write(json_raw(&w->json, NULL), form, weight);
        else
            write_stack(w, entry->node);
        sum += weight;
    }
    json_close(&w->json, ']');
    return sum;
}

static void write_sampled(struct writer *w, struct run run, whet_bytes name)
{
    struct json *j = &w->json;
    struct weight_unit unit = w->selection->unit;
    bool is_known_unit =
        unit.kind == UNIT_NANOSECONDS || unit.kind == UNIT_MICROSECONDS || unit.kind == UNIT_BYTES;
    json_break(j, 0);
    json_open(j, NULL, '{');
    json_string(j, "type", bytes_of("sampled"));
    json_string(j, "name", name);
    json_string(j, "unit", is_known_unit ? unit.name : bytes_of("none"));
    write_samples(w, run, false);
    uint64_t total = write_samples(w, run, true);
    json_break(j, 0);
    json_number(j, "startValue", 0);
    weight_write(json_raw(j, "endValue"), w->tree.form, total);
    json_close(j, '}');
}

static void write_profile(struct writer *w, struct run run, whet_bytes name)
{
    if (!w->tree.form.is_signed) {
        write_sampled(w, run, name);
        return;
    }
    for (int side = 0; side < 2; side++) {
        struct listing title = {0};
        w->decreases = side;
        listing_add(&title, "%s in %.*s", side ? "decreases" : "increases", BYTES(name));
        write_sampled(w, run, bytes_of(title.text));
    }
}

static void write_frames(struct json *j, const struct tree *tree)
{
    json_break(j, 0);
    json_open(j, "shared", '{');
    json_open(j, "frames", '[');
    for (size_t i = 0; i < tree->frames.count; i++) {
        json_break(j, 0);
        json_open(j, NULL, '{');
        json_string(j, "name", tree->frames.data[i].name);
        if (tree->frames.data[i].file.size)
            json_string(j, "file", tree->frames.data[i].file);
        json_close(j, '}');
    }
    json_close(j, ']');
    json_close(j, '}');
}

static uint32_t name_of(const struct profile_task *task, enum tree_root root)
{
    return root == TREE_THREAD_ROOT ? task->thread : task->process;
}

/* A task's id is added only if another has its name. */
static bool write_profiles(struct writer *w, enum tree_root root, whet_error *err)
{
    const struct profile *profile = w->selection->profile;
    AUTO_FREE uint32_t *uses = heap_new(uint32_t, strings_count(&profile->strings), err);
    if (!uses)
        return false;
    for (size_t i = 0; i < w->tasks.list.count; i++)
        uses[name_of(&w->tasks.list.data[i], root)]++;
    const struct entry *end = w->entries.data + w->entries.count;
    for (struct run run = {.end = w->entries.data}; (run.first = run.end) < end;) {
        while (run.end < end && run.end->order >> 32 == run.first->order >> 32)
            run.end++;
        const struct profile_task *task = &w->tasks.list.data[run.first->order >> 32];
        uint32_t name = name_of(task, root), id = task->tid ?: task->pid;
        whet_bytes text = name ? profile_string(profile, name) : bytes_of(PROFILE_UNKNOWN);
        struct listing made = {0};
        if (!name && !id)
            made = selection_describe_event(w->selection);
        else if (id && uses[name] > 1)
            listing_add(&made, "%.*s (%u)", BYTES(text), id);
        write_profile(w, run, made.count ? bytes_of(made.text) : text);
    }
    return true;
}

static void writer_free(struct writer *w)
{
    tree_free(&w->tree);
    threads_free(&w->tasks);
    vec_free(&w->entries);
    free(w->path);
}

static bool write_speedscope(const struct write_request *request, struct output *out,
                             whet_error *err)
{
    static const enum threads_grouping groupings[] = {[TREE_NO_ROOT] = THREADS_AS_ONE,
                                                      [TREE_PROCESS_ROOT] = THREADS_BY_PROCESS,
                                                      [TREE_THREAD_ROOT] = THREADS_APART,
                                                      [TREE_CGROUP_ROOT] = THREADS_BY_CGROUP};
    const struct selection *s = request->selection;
    CLEANUP(writer_free) struct writer w = {.selection = s};
    AUTO_FREE uint32_t *leaves = heap_new(uint32_t, s->samples.count, err);
    if (!leaves ||
        !tree_build_with_leaves(&w.tree, s, TREE_NO_ROOT, keep_name_and_file, leaves, err) ||
        !threads_find(&w.tasks, s, groupings[request->root], err) ||
        !list_entries(&w, leaves, err) || !(w.path = heap_new(uint32_t, w.tree.nodes.count, err)))
        return false;
    struct json *j = &w.json;
    *j = (struct json){.out = out, .style = {.objects = JSON_SPACED, .arrays = JSON_PACKED}};
    json_open(j, NULL, '{');
    json_string(j, "$schema", bytes_of("https://www.speedscope.app/file-format-schema.json"));
    json_break(j, 0);
    json_string(j, "exporter", bytes_of("whet"));
    write_frames(j, &w.tree);
    json_break(j, 0);
    json_open(j, "profiles", '[');
    if (!write_profiles(&w, request->root, err))
        return false;
    json_close(j, ']');
    json_close(j, '}');
    return true;
}

const struct format speedscope_format = {
    .name = "speedscope",
    .title = "speedscope",
    .traits = FORMAT_WRITES_ROOT | FORMAT_WRITES_TIMES,
    .write = write_speedscope,
};
