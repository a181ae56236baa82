/* SPDX-License-Identifier: MIT
 * Encodes each section as LLVM does. Only the order of metadata differs: LLVM's is that of a hash
 * table. */
#include "feedback/llvm/encode.h"

#include <endian.h>

#include "base/sort.h"
#include "feedback/llvm/target_order.h"
#include "feedback/names.h"
#include "feedback/summary.h"

static COLD bool grow(struct encoded *out, size_t extra)
{
    whet_error ignored;
    out->failed = out->failed || !vec_reserve(&out->bytes, extra, &ignored);
    return !out->failed;
}

static ALWAYS_INLINE bool has_room(struct encoded *out, size_t extra)
{
    return likely(out->bytes.capacity - out->bytes.count >= extra) || grow(out, extra);
}

void encode_bytes(struct encoded *out, whet_bytes bytes)
{
    if (bytes.size && has_room(out, bytes.size)) {
        memcpy(out->bytes.data + out->bytes.count, bytes.data, bytes.size);
        out->bytes.count += bytes.size;
    }
}

void encode_number(struct encoded *out, uint64_t value)
{
    if (has_room(out, ULEB_MAX_SIZE))
        out->bytes.count += uleb_store(out->bytes.data + out->bytes.count, value);
}

void encode_fixed(struct encoded *out, uint64_t value)
{
    value = htole64(value);
    encode_bytes(out, (whet_bytes){(const uint8_t *)&value, sizeof value});
}

static void encode_site(struct encoded *out, uint64_t site)
{
    encode_number(out, feedback_site_line(site));
    encode_number(out, feedback_site_discriminator(site));
}

static void mark_names(struct encoder *e, const struct feedback_body *body)
{
    e->name_index[body->name] = 1;
    for (size_t i = 0; i < body->targets.count; i++)
        e->name_index[body->targets.data[i].name] = 1;
    for (size_t i = 0; e->vtables && i < body->vtables.count; i++)
        e->name_index[body->vtables.data[i].name] = 1;
    for (size_t i = 0; i < body->callees.count; i++)
        mark_names(e, body->callees.data[i].body);
}

static bool number_names(struct encoder *e, whet_error *err)
{
    const struct feedback *f = e->f;
    if (!(e->name_index = heap_new(uint32_t, f->names.count, err)))
        return false;
    for (size_t i = 0; i < f->functions.count; i++) {
        const struct feedback_function *function = f->functions.data[i];
        if (function->removed)
            continue;
        mark_names(e, &function->body);
        for (size_t k = 0; k < function->frame_count; k++)
            e->name_index[function->frames[k].name] = 1;
    }
    e->unique_suffixes = f->unique_suffixes;
    for (uint32_t name = 0; name < f->names.count; name++) {
        if (!e->name_index[name])
            continue;
        e->md5 |= f->names.data[name].md5 != 0;
        e->unique_suffixes = e->unique_suffixes || name_has_unique_suffix(feedback_name(f, name));
        if (!vec_push(&e->names, err, name))
            return false;
    }
    if (!feedback_sort_names(f, e->names.data, e->names.count, err))
        return false;
    for (uint32_t i = 0; i < e->names.count; i++)
        e->name_index[e->names.data[i]] = i;
    return true;
}

bool encoder_prepare(struct encoder *e, whet_error *err)
{
    const struct feedback *f = e->f;
    if (!number_names(e, err) ||
        (f->context_sensitive && !feedback_sorted(f, FEEDBACK_BY_NAME, &e->contexts, err)) ||
        !(e->functions = heap_new(struct encoder_function, f->functions.count, err)))
        return false;
    const feedback_list *list = f->context_sensitive ? &e->contexts : &f->functions;
    for (size_t i = 0; i < list->count; i++) {
        const struct feedback_function *function = list->data[i];
        uint64_t index = f->context_sensitive ? i : e->name_index[function->body.name];
        if (!function->removed)
            e->functions[e->count++] =
                (struct encoder_function){.offset = index, .index = index, .function = function};
    }
    if (!sort_by_key(e->functions, e->count, sizeof *e->functions, err))
        return false;
    for (size_t i = 0; i < e->count; i++)
        e->functions[i].offset = ~e->functions[i].function->body.total;
    return sort_by_key(e->functions, e->count, sizeof *e->functions, err);
}

void encoder_free(struct encoder *e)
{
    vec_free(&e->names);
    vec_free(&e->contexts);
    free(e->name_index);
    free(e->functions);
}

bool encode_summary(const struct encoder *e, struct encoded *out, whet_error *err)
{
    struct feedback_summary summary;
    if (!feedback_summarize(e->f, &summary, err))
        return false;
    uint64_t fields[] = {summary.total, summary.max_count, summary.max_head,
                         summary.lines, summary.functions, summary.entry_count};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        encode_number(out, fields[i]);
    for (size_t i = 0; i < summary.entry_count; i++) {
        encode_number(out, summary.entries[i].cutoff);
        encode_number(out, summary.entries[i].min_count);
        encode_number(out, summary.entries[i].lines);
    }
    return true;
}

void encode_names(const struct encoder *e, struct encoded *out)
{
    encode_number(out, e->names.count);
    for (size_t i = 0; i < e->names.count; i++) {
        if (e->md5) {
            encode_fixed(out, feedback_name_md5(e->f, e->names.data[i]));
        } else {
            encode_bytes(out, feedback_name(e->f, e->names.data[i]));
            encode_number(out, 0);
        }
    }
}

void encode_contexts(const struct encoder *e, struct encoded *out)
{
    encode_number(out, e->contexts.count);
    for (size_t i = 0; i < e->contexts.count; i++) {
        const struct feedback_function *context = e->contexts.data[i];
        encode_number(out, context->frame_count);
        for (size_t k = 0; k < context->frame_count; k++) {
            encode_number(out, e->name_index[context->frames[k].name]);
            encode_site(out, context->frames[k].site);
        }
    }
}

static void encode_targets(const struct encoder *e, const struct feedback_target *targets,
                           size_t count, struct encoded *out)
{
    encode_number(out, count);
    for (size_t i = 0; i < count; i++) {
        encode_number(out, e->name_index[targets[i].name]);
        encode_number(out, targets[i].count);
    }
}

static void encode_vtables(const struct encoder *e, const feedback_targets *vtables,
                           struct encoded *out)
{
    size_t sites = 0;
    for (size_t i = 0; i < vtables->count; i++)
        sites += i == 0 || vtables->data[i].site != vtables->data[i - 1].site;
    encode_number(out, sites);
    for (size_t i = 0, count; i < vtables->count; i += count) {
        struct feedback_target *first;
        count = feedback_targets_at(vtables, vtables->data[i].site, &first);
        encode_site(out, vtables->data[i].site);
        encode_targets(e, first, count, out);
    }
}

static bool encode_body(const struct encoder *e, const struct feedback_body *body,
                        struct target_walk *walk, struct encoded *out, whet_error *err)
{
    encode_number(out, body->total);
    encode_number(out, body->lines.count);
    walk->next = 0;
    for (size_t i = 0; i < body->lines.count; i++) {
        struct feedback_line line = body->lines.data[i];
        if (!target_walk_next(walk, body, line.site, err))
            return false;
        encode_site(out, line.site);
        encode_number(out, line.count);
        encode_targets(e, walk->ranked.data, walk->ranked.count, out);
    }
    encode_number(out, body->callees.count);
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        encode_site(out, callee.site);
        encode_number(out, e->name_index[callee.body->name]);
        if (!encode_body(e, callee.body, walk, out, err))
            return false;
    }
    if (e->vtables)
        encode_vtables(e, &body->vtables, out);
    return true;
}

bool encode_bodies(struct encoder *e, struct encoded *out, whet_error *err)
{
    struct target_walk walk = {0};
    size_t start = out->bytes.count;
    bool ok = true;
    for (size_t i = 0; ok && i < e->count; i++) {
        struct encoder_function *item = &e->functions[i];
        item->offset = out->bytes.count - start;
        encode_number(out, item->function->body.head);
        encode_number(out, item->index);
        ok = encode_body(e, &item->function->body, &walk, out, err);
    }
    vec_free(&walk.ranked);
    return ok;
}

bool encode_offsets(const struct encoder *e, struct encoded *out, whet_error *err)
{
    /* Contexts go in their own order, so that a compiler finds a function's callees beside it. */
    AUTO_FREE size_t *order = heap_new(size_t, e->count, err);
    if (!order)
        return false;
    for (size_t i = 0; i < e->count; i++)
        order[e->f->context_sensitive ? e->functions[i].index : i] = i;
    encode_number(out, e->count);
    for (size_t i = 0; i < e->count; i++) {
        encode_number(out, e->functions[order[i]].index);
        encode_number(out, e->functions[order[i]].offset);
    }
    return true;
}

static void encode_body_metadata(const struct encoder *e, const struct feedback_body *body,
                                 struct encoded *out)
{
    if (e->f->probe_based)
        encode_number(out, body->checksum);
    if (e->f->context_sensitive || e->f->preinlined)
        encode_number(out, body->attributes);
    if (e->f->context_sensitive)
        return;
    encode_number(out, body->callees.count);
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        encode_site(out, callee.site);
        encode_number(out, e->name_index[callee.body->name]);
        encode_body_metadata(e, callee.body, out);
    }
}

void encode_metadata(const struct encoder *e, struct encoded *out)
{
    if (!e->f->probe_based && !e->f->context_sensitive && !e->f->preinlined)
        return;
    for (size_t i = 0; i < e->count; i++) {
        encode_number(out, e->functions[i].index);
        encode_body_metadata(e, &e->functions[i].function->body, out);
    }
}
