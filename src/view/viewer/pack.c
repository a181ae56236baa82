/* SPDX-License-Identifier: MIT
 * Lays a tree out as little-endian arrays, which a browser uses in place:
 *
 *   4 × u32    how many nodes, frames, functions and texts there are
 *   nodes      f64 self, which may be negative; u32 distance back to the parent; u32 frame
 *   frames     u32 function; u32 file; u32 line; u32 inlined; u32 kind
 *   functions  u32 name; u32 module; u32 lowest kind of its frames
 *   texts      u32 end of each; then their bytes
 *
 * Each member is an array of its own. Nodes are in preorder. The functions are sorted by name, and
 * include the names of processes or threads at the root. */
#include <endian.h>

#include "base/setting.h"
#include "view/viewer/viewer.h"

enum {
    MAX_DATA = 1 << 30,
    FRAME_MEMBERS = 5,
    FUNCTION_MEMBERS = 3,
};

/* A frame or a function: its members, in the order above. */
struct record {
    uint32_t members[FRAME_MEMBERS];
};

struct packer {
    const struct tree *tree;
    uint32_t *order;                 /* The nodes in preorder. */
    uint32_t *places, *frame_places; /* For each node and frame of the tree, its packed index. */
    VEC(struct record) frames, functions;
    struct strings texts;
    byte_buffer *out;
};

static int compare_functions(const struct frame *a, const struct frame *b)
{
    int order = frame_compare_functions(a, b);
    return order ? order : COMPARE(a->kind == FRAME_TASK, b->kind == FRAME_TASK);
}

static int compare_frames(const void *left, const void *right)
{
    const struct frame *a = *(const struct frame *const *)left;
    const struct frame *b = *(const struct frame *const *)right;
    int order = compare_functions(a, b);
    order = order ? order : COMPARE(a->kind, b->kind);
    order = order ? order : frame_compare(a, b);
    return order ? order : COMPARE(a->inlined, b->inlined);
}

static bool add_frames(struct packer *p, whet_error *err)
{
    AUTO_FREE const struct frame **sorted = tree_sort_frames(p->tree, compare_frames, err);
    for (uint32_t i = 0; sorted && i < p->tree->frames.count; i++) {
        const struct frame *frame = sorted[i];
        uint32_t name, module, file;
        if ((i == 0 || compare_functions(sorted[i - 1], frame) != 0) &&
            !(strings_intern(&p->texts, frame->name, &name, err) &&
              strings_intern(&p->texts, frame->module, &module, err) &&
              vec_push(&p->functions, err, (struct record){{name, module, frame->kind}})))
            return false;
        p->frame_places[frame - p->tree->frames.data] = i;
        uint32_t function = (uint32_t)p->functions.count - 1;
        if (!strings_intern(&p->texts, frame->file, &file, err) ||
            !vec_push(&p->frames, err,
                      (struct record){{function, file, frame->line, frame->inlined, frame->kind}}))
            return false;
    }
    return sorted != NULL;
}

static void order_nodes(struct packer *p)
{
    const struct tree_node *nodes = p->tree->nodes.data;
    uint32_t count = 1;
    for (uint32_t id = nodes[0].first_child, next; id; id = next) {
        p->places[id] = count;
        p->order[count++] = id;
        for (next = nodes[id].first_child; id && !next; id = nodes[id].parent)
            next = nodes[id].next_sibling;
    }
}

static void put(struct packer *p, uint64_t value, size_t size)
{
    value = htole64(value);
    memcpy(p->out->data + p->out->count, &value, size);
    p->out->count += size;
}

static void put_nodes(struct packer *p)
{
    const struct tree_node *nodes = p->tree->nodes.data;
    size_t count = p->tree->nodes.count;
    for (size_t i = 0; i < count; i++) {
        union {
            double real;
            uint64_t bits;
        } self = {.real = weight_value(p->tree->form, nodes[p->order[i]].self.weight)};
        put(p, self.bits, 8);
    }
    for (size_t i = 0; i < count; i++)
        put(p, i - p->places[nodes[p->order[i]].parent], 4);
    for (size_t i = 0; i < count; i++)
        put(p, p->frame_places[nodes[p->order[i]].frame], 4);
}

static bool put_all(struct packer *p, whet_error *err)
{
    size_t counts[] = {p->tree->nodes.count, p->tree->frames.count, p->functions.count,
                       strings_count(&p->texts)};
    uint64_t size = 16 + 16 * counts[0] + 20 * counts[1] + 12 * counts[2] + 4 * counts[3];
    for (uint32_t i = 0; i < counts[3]; i++)
        size += strings_get(&p->texts, i).size;
    if (size > MAX_DATA)
        return error_set(err, WHET_OVER_LIMIT,
                         "the viewer would hold over 1 GiB; narrow it with %s or %s",
                         setting("the focus pattern"), setting("a filter by thread"));
    if (!vec_reserve(p->out, size, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        put(p, counts[i], 4);
    put_nodes(p);
    for (size_t member = 0; member < FRAME_MEMBERS; member++)
        for (size_t i = 0; i < counts[1]; i++)
            put(p, p->frames.data[i].members[member], 4);
    for (size_t member = 0; member < FUNCTION_MEMBERS; member++)
        for (size_t i = 0; i < counts[2]; i++)
            put(p, p->functions.data[i].members[member], 4);
    for (uint64_t i = 0, end = 0; i < counts[3]; i++)
        put(p, end += strings_get(&p->texts, (uint32_t)i).size, 4);
    for (uint32_t i = 0; i < counts[3]; i++) {
        whet_bytes text = strings_get(&p->texts, i);
        if (!buffer_append(p->out, text.data, text.size, err))
            return false;
    }
    return true;
}

bool viewer_pack(const struct tree *tree, byte_buffer *out, whet_error *err)
{
    AUTO_FREE uint32_t *frame_places = heap_new(uint32_t, tree->frames.count, err);
    AUTO_FREE uint32_t *order = heap_new(uint32_t, tree->nodes.count, err);
    AUTO_FREE uint32_t *places = heap_new(uint32_t, tree->nodes.count, err);
    if (!frame_places || !order || !places)
        return false;
    struct packer p = {
        .tree = tree, .order = order, .places = places, .frame_places = frame_places, .out = out};
    order_nodes(&p);
    bool ok = add_frames(&p, err) && put_all(&p, err);
    vec_free(&p.frames);
    vec_free(&p.functions);
    strings_free(&p.texts);
    return ok;
}
