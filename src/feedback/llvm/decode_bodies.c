/* SPDX-License-Identifier: MIT
 * Decodes bodies, and the metadata that mirrors their nesting. */
#include "feedback/body.h"
#include "feedback/llvm/decode.h"

/* The fewest bytes that each kind of item takes. */
enum {
    TARGET_SIZE = 2,
    LINE_SIZE = 4,
    VTABLE_SITE_SIZE = 3,
    CALLEE_SIZE = 6,
    CALLEE_METADATA_SIZE = 4,
};

static bool too_deep(const struct decoding *at)
{
    return decoding_refuse(at, WHET_OVER_LIMIT, "functions are inlined more than 1000 deep");
}

static ALWAYS_INLINE bool gather_targets(struct decoding *at, uint64_t site)
{
    size_t count;
    if (!decode_count(at, TARGET_SIZE, &count))
        return false;
    while (count--) {
        struct feedback_target target = {.site = site};
        if (!decode_name(at, &target.name))
            return false;
        target.count = cursor_uleb(&at->c);
        if (!vec_push(&at->d->targets, at->err, target))
            return false;
    }
    return true;
}

/* Targets are gathered first, since only then is their number known. */
static bool keep_targets(struct decoding *at, feedback_targets *out)
{
    struct decoder *d = at->d;
    if (!body_reserve(d->f, out, d->targets.count, at->err))
        return false;
    for (size_t i = 0; i < d->targets.count; i++)
        out->data[out->count++] = d->targets.data[i];
    return true;
}

static bool decode_lines(struct decoding *at, struct feedback_body *body)
{
    size_t count;
    if (!decode_count(at, LINE_SIZE, &count) ||
        !body_reserve(at->d->f, &body->lines, count, at->err))
        return false;
    at->d->targets.count = 0;
    while (count--) {
        struct feedback_line line;
        if (!decode_site(at, &line.site))
            return false;
        line.count = cursor_uleb(&at->c);
        body->lines.data[body->lines.count++] = line;
        if (!gather_targets(at, line.site))
            return false;
    }
    return keep_targets(at, &body->targets);
}

static bool decode_vtables(struct decoding *at, struct feedback_body *body)
{
    size_t count;
    if (!decode_count(at, VTABLE_SITE_SIZE, &count))
        return false;
    at->d->targets.count = 0;
    for (uint64_t site; count--;)
        if (!decode_site(at, &site) || !gather_targets(at, site))
            return false;
    return keep_targets(at, &body->vtables);
}

static bool decode_body(struct decoding *at, struct feedback_body *body)
{
    struct feedback *f = at->d->f;
    feedback_add_total(body, cursor_uleb(&at->c));
    size_t count;
    if (!decode_lines(at, body) || !decode_count(at, CALLEE_SIZE, &count))
        return false;
    if (count && body->nesting == FEEDBACK_MAX_NESTING)
        return too_deep(at);
    /* Counts that a damaged file claims at every level could add up to far more than it holds. */
    if (!body_reserve(f, &body->callees, MIN(count, 256U), at->err))
        return false;
    while (count--) {
        struct feedback_callee callee;
        uint32_t name;
        if (!decode_site(at, &callee.site) || !decode_name(at, &name) ||
            !(callee.body = body_new(f, body, name, at->err)) ||
            !body_push(f, &body->callees, at->err, callee) || !decode_body(at, callee.body))
            return false;
    }
    return (!at->d->vtables || decode_vtables(at, body)) && decoding_check(at);
}

bool decode_function(struct decoding *at, size_t *key, bool *repeated)
{
    uint64_t head = cursor_uleb(&at->c);
    struct feedback_function *function;
    if (!decode_index(at, decoder_key_count(at->d), key) ||
        !decoder_function(at->d, *key, true, &function, at->err))
        return false;
    struct feedback_body *body = &function->body;
    bool again = body->lines.count || body->callees.count || body->vtables.count;
    *repeated |= again;
    feedback_add_head(body, head);
    if (decode_body(at, body) && (again || body_sort(at->d->f, body, at->err)))
        return true;
    feedback_remove(function);
    return false;
}

bool decode_metadata(struct decoding *at, struct feedback_body *body, size_t nesting)
{
    uint64_t flags = at->section->header.flags;
    uint64_t checksum = flags & METADATA_CHECKSUMS ? cursor_uleb(&at->c) : 0;
    uint64_t attributes = flags & METADATA_ATTRIBUTES ? cursor_uleb(&at->c) : 0;
    if (attributes > UINT32_MAX)
        return decoding_fail(at, "attributes are above 32 bits");
    if (body) {
        body->checksum = checksum;
        body->attributes = (uint32_t)attributes;
    }
    size_t count = 0;
    if (!at->d->f->context_sensitive && !decode_count(at, CALLEE_METADATA_SIZE, &count))
        return false;
    if (count && nesting == FEEDBACK_MAX_NESTING)
        return too_deep(at);
    while (count--) {
        uint64_t site;
        uint32_t name = 0;
        size_t index;
        if (!decode_site(at, &site) ||
            !(body ? decode_name(at, &name) : decode_index(at, at->d->name_count, &index)) ||
            !decode_metadata(at, body ? feedback_find_callee(at->d->f, body, site, name) : NULL,
                             nesting + 1))
            return false;
    }
    return decoding_check(at);
}
