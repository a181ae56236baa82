/* SPDX-License-Identifier: MIT
 * The model has no times, so each distinct stack is one sample, and they are in the tree's order.
 */
#include "formats/speedscope.h"

#include "base/escape.h"

struct writer {
    const struct selection *selection;
    const struct tree *tree;
    struct output *out;
    uint32_t *path;
    size_t profiles;
    bool decreases; /* speedscope has no negative weights, so those get a profile of their own. */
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

/* Writes the stacks below `root`, or their weights, and returns the sum of those. */
static uint64_t write_samples(struct writer *w, uint32_t root, bool weights)
{
    const struct tree_node *nodes = w->tree->nodes.data;
    uint64_t sum = 0;
    size_t depth = 0;
    for (uint32_t id = nodes[root].first_child, next; id; id = next) {
        bool is_other = is_task(w->tree, id);
        w->path[depth++] = nodes[id].frame;
        uint64_t weight = weight_magnitude(w->tree->form, nodes[id].self.weight);
        if (weight && !is_other &&
            weight_is_negative(w->tree->form, nodes[id].self.weight) == w->decreases) {
            output_text(w->out, !sum ? "" : weights ? "," : ",\n");
            for (size_t i = 0; !weights && i < depth; i++) {
                output_text(w->out, i ? "," : "[");
                output_number(w->out, w->path[i]);
            }
            if (weights)
                weight_write(w->out, w->tree->form, weight);
            else
                output_text(w->out, "]");
            sum += weight;
        }
        for (next = is_other ? 0 : nodes[id].first_child; !next && id != root; depth--) {
            next = nodes[id].next_sibling;
            id = nodes[id].parent;
        }
    }
    return sum;
}

static void write_sampled(struct writer *w, uint32_t root, whet_bytes name)
{
    whet_bytes unit = w->selection->unit.name;
    output_text(w->out, w->profiles++ ? ",\n{" : "\n{");
    output_text(w->out, "\"type\": \"sampled\", \"name\": ");
    escape_json(w->out, name);
    output_text(w->out, ", \"unit\": ");
    escape_json(w->out, bytes_is(unit, "nanoseconds") || bytes_is(unit, "microseconds") ||
                                bytes_is(unit, "bytes")
                            ? unit
                            : bytes_of("none"));
    output_text(w->out, ",\n\"samples\": [");
    write_samples(w, root, false);
    output_text(w->out, "],\n\"weights\": [");
    uint64_t total = write_samples(w, root, true);
    output_text(w->out, "],\n\"startValue\": 0, \"endValue\": ");
    weight_write(w->out, w->tree->form, total);
    output_text(w->out, "}");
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

bool speedscope_write(const struct selection *selection, enum tree_root root, struct output *out,
                      whet_error *err)
{
    CLEANUP(tree_free) struct tree tree = {0};
    if (!tree_build(&tree, selection, root, keep_name_and_file, err))
        return false;
    AUTO_FREE uint32_t *path = heap_new(uint32_t, tree.nodes.count, err);
    if (!path)
        return false;
    struct writer w = {.selection = selection, .tree = &tree, .out = out, .path = path};
    output_text(out, "{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
                     "\"exporter\": \"whet\",\n\"shared\": {\"frames\": [");
    for (size_t i = 0; i < tree.frames.count; i++) {
        output_text(out, i ? ",\n{\"name\": " : "\n{\"name\": ");
        escape_json(out, tree.frames.data[i].name);
        if (tree.frames.data[i].file.size) {
            output_text(out, ", \"file\": ");
            escape_json(out, tree.frames.data[i].file);
        }
        output_text(out, "}");
    }
    output_text(out, "]},\n\"profiles\": [");
    bool has_others = false;
    for (uint32_t id = tree.nodes.data[0].first_child; id; id = tree.nodes.data[id].next_sibling)
        if (is_task(&tree, id))
            write_profile(&w, id, tree.frames.data[tree.nodes.data[id].frame].name);
        else
            has_others = true;
    if (has_others)
        write_profile(&w, 0, bytes_of(selection_describe_event(selection).text));
    output_text(out, "]}\n");
    return true;
}
