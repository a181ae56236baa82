/* SPDX-License-Identifier: MIT
 * Writes folded stacks. Walking the tree in the right order sorts the lines without building them
 * first, so each line costs one copy of the current path. One thread fills a buffer with lines
 * while another hands the previous buffer to the kernel. */
#include "base/pipeline.h"
#include "formats/folded/folded.h"

enum {
    BUFFER_SIZE = 1 << 18,
    SLOTS = 3,
    WORTH_A_THREAD = 1 << 16, /* Nodes. */
};

static uint8_t printable(uint8_t byte)
{
    if (byte == ';')
        return ':';
    return (byte < ' ' && byte != '\t') || byte == 0x7f ? '?' : byte;
}

/* Replaces a frame by the text that is written for it, so that frames which print alike merge. */
static bool reduce_to_text(struct frame *frame, struct arena *arena, whet_error *err)
{
    whet_bytes name = frame->unique_name, mark = frame->mark;
    size_t clean = 0;
    while (clean < name.size && printable(name.data[clean]) == name.data[clean])
        clean++;
    *frame = (struct frame){.name = name};
    if (clean == name.size && mark.size == 0)
        return true;
    uint8_t *text = arena_new(arena, uint8_t, name.size + mark.size, err);
    if (!text)
        return false;
    for (size_t i = 0; i < name.size; i++)
        text[i] = printable(name.data[i]);
    if (mark.size)
        memcpy(text + name.size, mark.data, mark.size);
    frame->name = (whet_bytes){text, name.size + mark.size};
    return true;
}

static bool reduce_to_marked_text(struct frame *frame, struct arena *arena, whet_error *err)
{
    if (frame->mark.size == 0)
        frame->mark = frame_mark(frame);
    return reduce_to_text(frame, arena, err);
}

/* Either a node's own line, "NAME COUNT", or all the lines below it, which start with "NAME;".
 * Other lines can sort between the two: "f 1", "f.x 1", "f;g 1". */
struct step {
    whet_bytes name;
    const struct tree_node *node;
    uint64_t weight;  /* Of the own line. */
    size_t path_size; /* The size of the line up to the name. */
    bool below;
};

struct writer {
    const struct tree *tree;
    const whet_bytes *names; /* Of the frames, packed closer than in the tree. */
    VEC(struct step) steps;  /* A stack: the next step is last. */
    byte_buffer path;
    byte_buffer buffers[SLOTS];
    struct output *out;
};

/* The byte at `offset` in what a step writes, or -1 past its end. */
static int step_byte(const struct step *step, size_t offset, struct weight_form form)
{
    if (offset < step->name.size)
        return step->name.data[offset];
    if (offset == step->name.size)
        return step->below ? ';' : ' ';
    struct weight_text weight = weight_format(form, step->weight);
    whet_bytes count = bytes_of(weight.text);
    offset -= step->name.size + 1;
    return !step->below && offset < count.size ? count.data[offset] : -1;
}

static int last_step_first(const void *left, const void *right, void *form)
{
    const struct step *a = right, *b = left;
    size_t offset = MIN(a->name.size, b->name.size);
    int order = offset ? memcmp(a->name.data, b->name.data, offset) : 0;
    for (int byte = 0; order == 0 && byte >= 0; offset++) {
        byte = step_byte(a, offset, *(struct weight_form *)form);
        order = byte - step_byte(b, offset, *(struct weight_form *)form);
    }
    return order;
}

static bool push_children(struct writer *w, const struct tree_node *parent, whet_error *err)
{
    size_t first = w->steps.count;
    for (uint32_t id = parent->first_child; id;) {
        const struct tree_node *node = &w->tree->nodes.data[id];
        whet_bytes name = w->names[node->frame];
        prefetch(name.data);
        prefetch(&w->tree->nodes.data[node->first_child]);
        if (!vec_reserve(&w->steps, 2, err))
            return false;
        if (node->first_child)
            w->steps.data[w->steps.count++] = (struct step){
                .name = name, .node = node, .path_size = w->path.count, .below = true};
        if (node->ends_stack)
            w->steps.data[w->steps.count++] = (struct step){.name = name,
                                                            .node = node,
                                                            .weight = tree_self(w->tree, id).weight,
                                                            .path_size = w->path.count};
        id = node->next_sibling;
    }
    if (w->steps.count - first > 1)
        qsort_r(w->steps.data + first, w->steps.count - first, sizeof(struct step), last_step_first,
                (void *)&w->tree->form);
    return true;
}

static ALWAYS_INLINE bool extend_path(struct writer *w, whet_bytes name, whet_error *err)
{
    if (!vec_reserve(&w->path, name.size + 1, err))
        return false;
    if (name.size)
        memcpy(w->path.data + w->path.count, name.data, name.size);
    w->path.count += name.size + 1;
    w->path.data[w->path.count - 1] = ';';
    return true;
}

/* Goes down for as long as there is only one step to take, and then lists the next ones. */
static bool step_below(struct writer *w, const struct tree_node *node, whet_error *err)
{
    for (;;) {
        const struct tree_node *child = &w->tree->nodes.data[node->first_child];
        if (!extend_path(w, w->names[node->frame], err))
            return false;
        if (child->next_sibling || child->ends_stack)
            return push_children(w, node, err);
        node = child;
    }
}

static bool mostly_ends_in_numbers(const struct tree *tree, size_t most_stacks)
{
    size_t numbered = 0, others = 0;
    for (size_t i = 1; i < tree->nodes.count && 3 * others < most_stacks; i++) {
        const struct tree_node *node = &tree->nodes.data[i];
        if (node->ends_stack && folded_final_number(tree->frames.data[node->frame].name).size)
            numbered++;
        else
            others += node->ends_stack;
    }
    return numbered > 2 * others;
}

static bool add_line(struct writer *w, const struct step *step, byte_buffer *to, whet_error *err)
{
    struct weight_text weight = weight_format(w->tree->form, step->weight);
    return buffer_append(to, w->path.data, w->path.count, err) &&
           buffer_append(to, step->name.data, step->name.size, err) && vec_push(to, err, ' ') &&
           buffer_append(to, weight.text, strlen(weight.text), err) && vec_push(to, err, '\n');
}

static bool fill_buffer(void *context, size_t slot, bool *is_end, whet_error *err)
{
    struct writer *w = context;
    byte_buffer *buffer = &w->buffers[slot];
    buffer->count = 0;
    while (w->steps.count && buffer->count < BUFFER_SIZE) {
        struct step step = w->steps.data[--w->steps.count];
        w->path.count = step.path_size;
        if (step.below ? !step_below(w, step.node, err) : !add_line(w, &step, buffer, err))
            return false;
    }
    *is_end = buffer->count == 0;
    return true;
}

static bool write_buffer(void *context, size_t slot, whet_error *err)
{
    const struct writer *w = context;
    output_bytes(w->out, (whet_bytes){w->buffers[slot].data, w->buffers[slot].count});
    return !w->out->failure || error_set(err, WHET_SYSTEM, "%s: cannot write", w->out->name);
}

static bool write_lines(struct writer *w, const struct write_request *request, whet_error *err)
{
    if (mostly_ends_in_numbers(w->tree, request->selection->samples.count))
        output_text(w->out, FOLDED_ONE_COLUMN "\n");
    bool is_large = w->tree->nodes.count >= WORTH_A_THREAD;
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open(is_large ? request->workers : 1, err);
    struct pipeline steps = {
        .fetch = fill_buffer, .consume = write_buffer, .context = w, .slots = SLOTS};
    bool ok =
        pool && push_children(w, &w->tree->nodes.data[0], err) && pipeline_run(&steps, pool, err);
    for (size_t slot = 0; slot < SLOTS; slot++)
        vec_free(&w->buffers[slot]);
    return ok || w->out->failure; /* output_finish() tells why a write failed. */
}

bool folded_write(const struct write_request *request, struct output *out, whet_error *err)
{
    const struct selection *selection = request->selection;
    CLEANUP(tree_free) struct tree tree = {0};
    if (!tree_build(&tree, selection, request->root,
                    request->annotate ? reduce_to_marked_text : reduce_to_text, err))
        return false;
    AUTO_FREE whet_bytes *names = heap_new(whet_bytes, tree.frames.count, err);
    for (size_t i = 0; names && i < tree.frames.count; i++)
        names[i] = tree.frames.data[i].name;
    struct writer w = {.tree = &tree, .names = names, .out = out};
    bool ok = names && write_lines(&w, request, err);
    vec_free(&w.steps);
    vec_free(&w.path);
    return ok;
}
