/* SPDX-License-Identifier: MIT
 * Caches the printed text of each pool entry that an event or a stack trace refers to. */
#include "jfr/print/printer.h"

enum {
    MAX_CACHED_TEXT = 32 << 20,
};

static bool render_within_limits(struct jfr_printer *p, const whet_jfr_value *object,
                                 jfr_render *render)
{
    struct jfr_chunk *chunk = p->chunk;
    for (size_t i = 0; i < p->path.count; i++)
        if (p->path.data[i] == object->private_state)
            return false;
    if (p->path.count == JFR_MAX_PRINTED_DEPTH) {
        jfr_note_damage(chunk, object->string.data, "what is nested over %d deep was left out",
                        JFR_MAX_PRINTED_DEPTH);
        return false;
    }
    if (p->texts.count - p->text_start > JFR_MAX_PRINTED_ENTRY && !chunk->failure.status) {
        jfr_describe(chunk, &chunk->failure, object->string.data,
                     "one value would take over %d MiB to print", JFR_MAX_PRINTED_ENTRY >> 20);
        chunk->failure.status = WHET_OVER_LIMIT;
    }
    if (chunk->failure.status || !vec_push(&p->path, &chunk->failure, object->private_state))
        return false;
    render(p, object);
    p->path.count--;
    return true;
}

static void render_and_cache(struct jfr_printer *p, const whet_jfr_value *object, uint32_t hash,
                             jfr_render *render)
{
    whet_error *err = &p->chunk->failure;
    if (p->texts.count > MAX_CACHED_TEXT) {
        p->texts.count = p->renderings.count = 0;
        table_clear(&p->rendering_index);
    }
    struct output *out = p->out;
    size_t start = p->text_start = p->texts.count;
    output_attach_memory(p->out = p->scratch, &p->texts, out->name);
    render_within_limits(p, object, render);
    p->out = out;
    if (err->status || !output_finish(p->scratch, err))
        return;
    struct jfr_rendering made = {.entry = object->private_state,
                                 .indent = p->indent,
                                 .start = start,
                                 .size = p->texts.count - start};
    uint32_t id;
    if (table_append(&p->rendering_index, hash, &p->renderings, &id, err, made))
        output_bytes(out, bytes_from((whet_bytes){p->texts.data, p->texts.count}, start));
}

bool jfr_print_object(struct jfr_printer *p, const whet_jfr_value *object, jfr_render *render)
{
    if (!object->private_state) {
        render(p, object);
        return true;
    }
    if (p->out == p->scratch)
        return render_within_limits(p, object, render);
    /* Stack traces are too many and too large to cache. Their methods repeat, and are cached. */
    if (jfr_known_type_of(p, object) == JFR_STACK_TRACE && p->path.count == 0) {
        p->text_start = p->texts.count;
        return render_within_limits(p, object, render);
    }
    uint32_t hash = hash_pair((uintptr_t)object->private_state, p->indent);
    struct table_probe probe = table_find(&p->rendering_index, hash);
    for (uint32_t id; table_next(&probe, &id);) {
        const struct jfr_rendering *known = &p->renderings.data[id];
        if (known->entry == object->private_state && known->indent == p->indent) {
            output_bytes(p->out, (whet_bytes){p->texts.data + known->start, known->size});
            return true;
        }
    }
    if (p->path.count && p->path.data[0] == object->private_state)
        return false;
    render_and_cache(p, object, hash, render);
    return true;
}
