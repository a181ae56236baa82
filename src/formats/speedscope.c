/* SPDX-License-Identifier: MIT
 * Writes speedscope's JSON format, with a "sampled" profile for each process or thread at the root.
 * Each distinct stack becomes one sample, in the call tree's order. */
#include "base/json.h"
#include "formats/formats.h"

struct writer {
    const struct selection *selection;
    const struct tree *tree;
    struct json json;
    uint32_t *path; /* The frames from the root to the node being visited. */
    bool decreases; /* speedscope has no negative weights, so they get a profile of their own. */
};

static bool keep_name_and_file(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    *frame = (struct frame){.name = frame->unique_name,
                            .file = frame->file.size ? frame->file : frame->module,
                            .kind = frame->kind == FRAME_TASK ? FRAME_TASK : FRAME_USER};
    return true;
}

static bool is_task(const struct tree *tree, uint32_t node)
{
    return tree->frames.data[tree->nodes.data[node].frame].kind == FRAME_TASK;
}

/* Writes the array of the stacks below `root`, or of their weights, and returns the total weight.
 * It skips the subtrees of processes and threads, which have their own profiles. */
static uint64_t write_samples(struct writer *w, uint32_t root, bool weights)
{
    const struct tree_node *nodes = w->tree->nodes.data;
    uint64_t sum = 0;
    size_t depth = 0;
    json_break(&w->json, 0);
    json_open(&w->json, weights ? "weights" : "samples", '[');
    for (uint32_t id = nodes[root].first_child, next; id; id = next) {
        bool is_skipped = is_task(w->tree, id);
        w->path[depth++] = nodes[id].frame;
        uint64_t weight = weight_magnitude(w->tree->form, nodes[id].self.weight);
        if (weight && !is_skipped &&
            weight_is_negative(w->tree->form, nodes[id].self.weight) == w->decreases) {
            if (sum && !weights)
                json_break(&w->json, 0);
            if (weights)
                weight_write(json_raw(&w->json, NULL), w->tree->form, weight);
            else
                json_packed_numbers(&w->json, NULL, w->path, depth);
            sum += weight;
        }
        for (next = is_skipped ? 0 : nodes[id].first_child; !next && id != root; depth--) {
            next = nodes[id].next_sibling;
            id = nodes[id].parent;
        }
    }
    json_close(&w->json, ']');
    return sum;
}

static void write_sampled(struct writer *w, uint32_t root, whet_bytes name)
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
    write_samples(w, root, false);
    uint64_t total = write_samples(w, root, true);
    json_break(j, 0);
    json_number(j, "startValue", 0);
    weight_write(json_raw(j, "endValue"), w->tree->form, total);
    json_close(j, '}');
}

static void write_profile(struct writer *w, uint32_t root, whet_bytes name)
{
    if (!w->tree->form.is_signed) {
        write_sampled(w, root, name);
        return;
    }
    for (int side = 0; side < 2; side++) {
        struct listing title = {0};
        w->decreases = side;
        listing_add(&title, "%s in %.*s", side ? "decreases" : "increases", BYTES(name));
        write_sampled(w, root, bytes_of(title.text));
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

static bool write_speedscope(const struct write_request *request, struct output *out,
                             whet_error *err)
{
    const struct selection *selection = request->selection;
    CLEANUP(tree_free) struct tree tree = {0};
    if (!tree_build(&tree, selection, request->root, keep_name_and_file, err))
        return false;
    AUTO_FREE uint32_t *path = heap_new(uint32_t, tree.nodes.count, err);
    if (!path)
        return false;
    struct writer w = {.selection = selection, .tree = &tree, .path = path};
    struct json *j = &w.json;
    *j = (struct json){.out = out, .style = {.objects = JSON_SPACED, .arrays = JSON_PACKED}};
    json_open(j, NULL, '{');
    json_string(j, "$schema", bytes_of("https://www.speedscope.app/file-format-schema.json"));
    json_break(j, 0);
    json_string(j, "exporter", bytes_of("whet"));
    write_frames(j, &tree);
    json_break(j, 0);
    json_open(j, "profiles", '[');
    bool has_taskless_stacks = false;
    for (uint32_t id = tree.nodes.data[0].first_child; id; id = tree.nodes.data[id].next_sibling)
        if (is_task(&tree, id))
            write_profile(&w, id, tree.frames.data[tree.nodes.data[id].frame].name);
        else
            has_taskless_stacks = true;
    if (has_taskless_stacks)
        write_profile(&w, 0, bytes_of(selection_describe_event(selection).text));
    json_close(j, ']');
    json_close(j, '}');
    return true;
}

const struct format speedscope_format = {
    .name = "speedscope",
    .title = "speedscope",
    .traits = FORMAT_WRITES_ROOT,
    .write = write_speedscope,
};
