/* SPDX-License-Identifier: MIT
 * Lays a tree out as little-endian arrays, which a browser uses in place:
 *
 *   4 × u32    how many nodes, frames, functions and texts there are
 *   nodes      f64 self, which may be negative; u32 distance back to the parent; u32 frame
 *   frames     u32 function; u32 file; u32 line; u32 inlined; u32 kind
 *   functions  u32 name; u32 module; u32 lowest kind of its frames
 *   texts      u32 end of each; then their bytes
 *
 * Each member is an array of its own. Nodes are in preorder. The functions are the rows of a report
 * and the tasks, sorted by name. */
#include <endian.h>

#include "base/bytes.h"
#include "base/setting.h"
#include "view/viewer/viewer.h"

struct packer {
    const struct tree *tree;
    const struct frame **sorted;
    uint32_t *order; /* The nodes in preorder. */
    uint32_t *places, *frame_places;
    VEC(uint32_t) frames[5], functions[3];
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

static bool add_frame(struct packer *p, size_t place, whet_error *err)
{
    const struct frame *frame = p->sorted[place];
    uint32_t name, module, file;
    if ((place == 0 || compare_functions(p->sorted[place - 1], frame) != 0) &&
        !(strings_intern(&p->texts, frame->name, &name, err) &&
          strings_intern(&p->texts, frame->module, &module, err) &&
          vec_push(&p->functions[0], err, name) && vec_push(&p->functions[1], err, module) &&
          vec_push(&p->functions[2], err, frame->kind)))
        return false;
    p->frame_places[frame - p->tree->frames.data] = (uint32_t)place;
    return strings_intern(&p->texts, frame->file, &file, err) &&
           vec_push(&p->frames[0], err, (uint32_t)p->functions[0].count - 1) &&
           vec_push(&p->frames[1], err, file) && vec_push(&p->frames[2], err, frame->line) &&
           vec_push(&p->frames[3], err, frame->inlined) &&
           vec_push(&p->frames[4], err, frame->kind);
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
    size_t counts[] = {p->tree->nodes.count, p->tree->frames.count, p->functions[0].count,
                       strings_count(&p->texts)};
    uint64_t size = 16 + 16 * counts[0] + 20 * counts[1] + 12 * counts[2] + 4 * counts[3];
    for (uint32_t i = 0; i < counts[3]; i++)
        size += strings_get(&p->texts, i).size;
    if (size > VIEWER_MAX_DATA)
        return error_set(err, WHET_OVER_LIMIT,
                         "the viewer would hold over 1 GiB; narrow it with %s or %s",
                         setting("the focus pattern"), setting("a filter by thread"));
    if (!vec_reserve(p->out, size, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        put(p, counts[i], 4);
    put_nodes(p);
    for (size_t member = 0; member < COUNT_OF(p->frames); member++)
        for (size_t i = 0; i < counts[1]; i++)
            put(p, p->frames[member].data[i], 4);
    for (size_t member = 0; member < COUNT_OF(p->functions); member++)
        for (size_t i = 0; i < counts[2]; i++)
            put(p, p->functions[member].data[i], 4);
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
    size_t count = tree->frames.count;
    AUTO_FREE const struct frame **sorted = heap_new(const struct frame *, count, err);
    AUTO_FREE uint32_t *frame_places = heap_new(uint32_t, count, err);
    AUTO_FREE uint32_t *order = heap_new(uint32_t, tree->nodes.count, err);
    AUTO_FREE uint32_t *places = heap_new(uint32_t, tree->nodes.count, err);
    if (!sorted || !frame_places || !order || !places)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &tree->frames.data[i];
    qsort((void *)sorted, count, sizeof *sorted, compare_frames);
    struct packer p = {tree, sorted, order, places, frame_places, .out = out};
    order_nodes(&p);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_frame(&p, i, err);
    ok = ok && put_all(&p, err);
    for (size_t i = 0; i < COUNT_OF(p.frames); i++)
        vec_free(&p.frames[i]);
    for (size_t i = 0; i < COUNT_OF(p.functions); i++)
        vec_free(&p.functions[i]);
    strings_free(&p.texts);
    return ok;
}
