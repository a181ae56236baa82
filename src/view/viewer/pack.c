/* SPDX-License-Identifier: MIT
 * Lays a tree out as little-endian arrays, which a browser uses in place:
 *
 *   8 × u32    how many nodes, frames, functions, threads, lines, texts, marks and bytes of entries
 *   nodes      u32 distance back to the parent; u32 frame
 *   frames     u32 function; u32 file; u32 line; u32 inlined; u32 tint
 *   functions  u32 name; u32 module; u32 tint of its lowest kind of frame; u32 noise
 *   threads    u32 pid; u32 tid; u32 process's name; u32 name; u32 how many entries it has
 *   lines      u32 file; u32 line; u32 text. Line 0 has a remark on the file.
 *   texts      u32 end of each
 *   marks      u8 for each node of a comparison: whether its change is noise
 *   entries    three LEB128 numbers each: ticks since the thread's last; 8 × node + 4 × is negative
 * + class; and the weight's magnitude, or 0 if that is the same as in the last the bytes of the
 * texts
 *
 * Each member is an array of its own. Nodes are in preorder. The functions are sorted by name, and
 * include the names of processes or threads at the root. */
#include <endian.h>

#include "base/setting.h"
#include "view/tint.h"
#include "view/viewer/parts.h"

enum {
    MAX_DATA = 1 << 30,
    LONGEST_ENTRY = 30,
    FUNCTION_MEMBERS = 4,
    LINE_MEMBERS = 3,
    ENTRIES_OF_THREAD = 4,
};

struct code_tables {
    uint32_t *frame_places; /* For each frame of the tree, its packed index. */
    packed_records frames, functions;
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

static bool add_frames(struct package *p, struct code_tables *t, whet_error *err)
{
    AUTO_FREE const struct frame **sorted = tree_sort_frames_by(p->tree, compare_frames, err);
    for (uint32_t i = 0; sorted && i < p->tree->frames.count; i++) {
        const struct frame *frame = sorted[i];
        size_t id = (size_t)(frame - p->tree->frames.data);
        uint32_t name, module, file, noise = p->frame_noise ? p->frame_noise[id] : 0;
        if ((i == 0 || compare_functions(sorted[i - 1], frame) != 0) &&
            !(strings_intern(&p->texts, frame->name, &name, err) &&
              strings_intern(&p->texts, frame->module, &module, err) &&
              vec_push(&t->functions, err,
                       (struct packed_record){{name, module, tint_of(frame), noise}})))
            return false;
        t->frame_places[id] = i;
        uint32_t function = (uint32_t)t->functions.count - 1;
        if (!strings_intern(&p->texts, frame->file, &file, err) ||
            !vec_push(&t->frames, err,
                      (struct packed_record){
                          {function, file, frame->line, frame->inlined, tint_of(frame)}}))
            return false;
    }
    return sorted != NULL;
}

bool package_open(struct package *p, const struct tree *tree, whet_error *err)
{
    const struct tree_node *nodes = tree->nodes.data;
    p->tree = tree;
    if (!(p->order = heap_new(uint32_t, tree->nodes.count, err)) ||
        !(p->places = heap_new(uint32_t, tree->nodes.count, err)))
        return false;
    uint32_t count = 1;
    for (uint32_t id = nodes[0].first_child, next; id; id = next) {
        p->places[id] = count;
        p->order[count++] = id;
        for (next = nodes[id].first_child; id && !next; id = nodes[id].parent)
            next = nodes[id].next_sibling;
    }
    return true;
}

bool package_add_thread(struct package *p, uint32_t pid, uint32_t tid, whet_bytes process,
                        whet_bytes name, whet_error *err)
{
    struct packed_record thread = {{pid, tid}};
    p->last_tick = p->last_weight = 0;
    return strings_intern(&p->texts, process, &thread.members[2], err) &&
           strings_intern(&p->texts, name, &thread.members[3], err) &&
           vec_push(&p->threads, err, thread);
}

static void put_varying(byte_buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        out->data[out->count++] = (uint8_t)(value | 0x80);
    out->data[out->count++] = (uint8_t)value;
}

bool package_add_entry(struct package *p, uint64_t tick, uint32_t node, unsigned class,
                       uint64_t weight, whet_error *err)
{
    uint64_t size = weight_magnitude(p->tree->form, weight);
    unsigned sign = weight_is_negative(p->tree->form, weight) ? 4 : 0;
    if (!size)
        return true;
    if (!vec_reserve(&p->entries, LONGEST_ENTRY, err))
        return false;
    put_varying(&p->entries, tick - p->last_tick);
    put_varying(&p->entries, (uint64_t)p->places[node] * 8 + sign + class);
    put_varying(&p->entries, size == p->last_weight ? 0 : size);
    p->last_tick = tick;
    p->last_weight = size;
    p->threads.data[p->threads.count - 1].members[ENTRIES_OF_THREAD]++;
    return true;
}

bool package_add_line(struct package *p, whet_bytes file, uint32_t line, whet_bytes text,
                      whet_error *err)
{
    struct packed_record record = {{0, line}};
    return strings_intern(&p->texts, file, &record.members[0], err) &&
           strings_intern(&p->texts, text, &record.members[2], err) &&
           vec_push(&p->lines, err, record);
}

static void put(byte_buffer *out, uint64_t value)
{
    uint32_t word = htole32((uint32_t)value);
    memcpy(out->data + out->count, &word, sizeof word);
    out->count += sizeof word;
}

static void put_records(byte_buffer *out, const packed_records *records, size_t members)
{
    for (size_t member = 0; member < members; member++)
        for (size_t i = 0; i < records->count; i++)
            put(out, records->data[i].members[member]);
}

static bool put_all(const struct package *p, const struct code_tables *t, byte_buffer *out,
                    whet_error *err)
{
    const struct tree_node *nodes = p->tree->nodes.data;
    size_t count = p->tree->nodes.count, texts = strings_count(&p->texts);
    size_t marks = p->node_noise ? count : 0;
    const size_t counts[] = {
        count, t->frames.count, t->functions.count, p->threads.count, p->lines.count,
        texts, marks,           p->entries.count};
    uint64_t words = COUNT_OF(counts) + 2 * count + texts + LINE_MEMBERS * p->lines.count +
                     FUNCTION_MEMBERS * t->functions.count +
                     PACKED_MEMBERS * (t->frames.count + p->threads.count);
    uint64_t size = 4 * words + marks + p->entries.count;
    for (uint32_t i = 0; i < texts; i++)
        size += strings_get(&p->texts, i).size;
    if (size > MAX_DATA)
        return error_set(err, WHET_OVER_LIMIT,
                         "the viewer would hold over 1 GiB; narrow it with %s or %s",
                         setting("the focus pattern"), setting("a filter by thread"));
    if (!vec_reserve(out, size, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        put(out, counts[i]);
    for (size_t i = 0; i < count; i++)
        put(out, i - p->places[nodes[p->order[i]].parent]);
    for (size_t i = 0; i < count; i++)
        put(out, t->frame_places[nodes[p->order[i]].frame]);
    put_records(out, &t->frames, PACKED_MEMBERS);
    put_records(out, &t->functions, FUNCTION_MEMBERS);
    put_records(out, &p->threads, PACKED_MEMBERS);
    put_records(out, &p->lines, LINE_MEMBERS);
    for (uint64_t i = 0, end = 0; i < texts; i++)
        put(out, end += strings_get(&p->texts, (uint32_t)i).size);
    for (size_t i = 0; i < marks; i++)
        out->data[out->count++] = p->node_noise[p->order[i]];
    bool ok = buffer_append(out, p->entries.data, p->entries.count, err);
    for (uint32_t i = 0; ok && i < texts; i++)
        ok =
            buffer_append(out, strings_get(&p->texts, i).data, strings_get(&p->texts, i).size, err);
    return ok;
}

bool package_finish(struct package *p, byte_buffer *out, whet_error *err)
{
    AUTO_FREE uint32_t *frame_places = heap_new(uint32_t, p->tree->frames.count, err);
    struct code_tables tables = {.frame_places = frame_places};
    bool ok = frame_places && add_frames(p, &tables, err) && put_all(p, &tables, out, err);
    vec_free(&tables.frames);
    vec_free(&tables.functions);
    return ok;
}

void package_free(struct package *p)
{
    free(p->order);
    free(p->places);
    free(p->node_noise);
    free(p->frame_noise);
    strings_free(&p->texts);
    vec_free(&p->threads);
    vec_free(&p->lines);
    vec_free(&p->entries);
}
