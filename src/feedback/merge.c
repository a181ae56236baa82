/* SPDX-License-Identifier: MIT
 * Sums bodies and profiles. Entries that both sides have are summed in place. New entries are then
 * merged in from the back, so that each array moves at most once. */

#include "base/listing.h"
#include "feedback/body.h"
#include "feedback/names.h"

struct merger {
    struct feedback *f;
    const uint32_t *names; /* Our id for each of the source's; NULL if the ids are the same. */
    uint64_t weight;
    bool saturated, mismatched;
    whet_error *err;
};

static uint32_t our_name(const struct merger *m, uint32_t name)
{
    return m->names ? m->names[name] : name;
}

static uint64_t add_weighted(struct merger *m, uint64_t sum, uint64_t count)
{
    if (likely(!__builtin_mul_overflow(count, m->weight, &count) &&
               !__builtin_add_overflow(sum, count, &sum)))
        return sum;
    m->saturated = true;
    return UINT64_MAX;
}

static bool merge_body(struct merger *m, struct feedback_body *into,
                       const struct feedback_body *from);

/* What one of a body's sorted arrays holds. It is a constant wherever the code below is inlined. */
enum item_kind {
    LINES,
    TARGETS,
    CALLEES,
};

static ALWAYS_INLINE int order_items(const struct merger *m, enum item_kind kind, const void *ours,
                                     const void *theirs)
{
    if (kind == LINES) {
        const struct feedback_line *a = ours, *b = theirs;
        return COMPARE(a->site, b->site);
    }
    if (kind == TARGETS) {
        const struct feedback_target *a = ours, *b = theirs;
        return body_compare_places(m->f, a->site, a->name, b->site, our_name(m, b->name));
    }
    const struct feedback_callee *a = ours, *b = theirs;
    return body_compare_places(m->f, a->site, a->body->name, b->site, our_name(m, b->body->name));
}

/* Makes an empty item for the place of `theirs`. */
static ALWAYS_INLINE bool start_item(struct merger *m, enum item_kind kind,
                                     const struct feedback_body *owner, void *ours,
                                     const void *theirs)
{
    if (kind == LINES) {
        const struct feedback_line *line = theirs;
        *(struct feedback_line *)ours = (struct feedback_line){.site = line->site, .count = 0};
    } else if (kind == TARGETS) {
        const struct feedback_target *target = theirs;
        *(struct feedback_target *)ours = (struct feedback_target){
            .site = target->site, .count = 0, .name = our_name(m, target->name)};
    } else {
        const struct feedback_callee *callee = theirs;
        struct feedback_body *body = body_new(m->f, owner, our_name(m, callee->body->name), m->err);
        if (!body)
            return false;
        body->attributes = callee->body->attributes;
        *(struct feedback_callee *)ours =
            (struct feedback_callee){.site = callee->site, .body = body};
    }
    return true;
}

static ALWAYS_INLINE bool add_item(struct merger *m, enum item_kind kind, void *ours,
                                   const void *theirs)
{
    if (kind == LINES) {
        struct feedback_line *a = ours;
        a->count = add_weighted(m, a->count, ((const struct feedback_line *)theirs)->count);
    } else if (kind == TARGETS) {
        struct feedback_target *a = ours;
        a->count = add_weighted(m, a->count, ((const struct feedback_target *)theirs)->count);
    } else {
        const struct feedback_callee *a = ours, *b = theirs;
        return merge_body(m, a->body, b->body);
    }
    return true;
}

#define merge_array(m, kind, into, from, member)                                                   \
    merge_items(m, kind, sizeof *(into)->member.data, into, &(into)->member.data,                  \
                &(into)->member.count, &(into)->member.capacity,                                   \
                (const uint8_t *)(from)->member.data, (from)->member.count)

static ALWAYS_INLINE bool merge_items(struct merger *m, enum item_kind kind, size_t size,
                                      const struct feedback_body *owner, void *data_field,
                                      uint32_t *count, uint32_t *capacity, const uint8_t *theirs,
                                      size_t their_count)
{
    uint8_t *ours;
    memcpy(&ours, data_field, sizeof ours);
    size_t missing = 0;
    for (size_t i = 0, k = 0; k < their_count;) {
        int side = i < *count ? order_items(m, kind, ours + i * size, theirs + k * size) : 1;
        if (side == 0 && !add_item(m, kind, ours + i * size, theirs + k * size))
            return false;
        missing += side > 0;
        i += side <= 0;
        k += side >= 0;
    }
    if (missing > *capacity - *count &&
        !body_grow(m->f, data_field, capacity, *count, missing, size, m->err))
        return false;
    memcpy(&ours, data_field, sizeof ours);
    for (size_t i = *count, k = their_count, left = missing; left;) {
        uint8_t *place = ours + (i + left - 1) * size;
        const uint8_t *their = theirs + (k - 1) * size;
        int side = i ? order_items(m, kind, ours + (i - 1) * size, their) : -1;
        if (side >= 0)
            memcpy(place, ours + --i * size, size);
        else if (start_item(m, kind, owner, place, their) && add_item(m, kind, place, their))
            left--;
        else
            return false;
        k -= side <= 0;
    }
    *count += (uint32_t)missing;
    return true;
}

static bool merge_body(struct merger *m, struct feedback_body *into,
                       const struct feedback_body *from)
{
    if (into->checksum && into->checksum != from->checksum) {
        m->mismatched = true;
        return true;
    }
    into->checksum = from->checksum;
    into->total = add_weighted(m, into->total, from->total);
    into->head = add_weighted(m, into->head, from->head);
    return merge_array(m, LINES, into, from, lines) &&
           merge_array(m, TARGETS, into, from, targets) &&
           merge_array(m, TARGETS, into, from, vtables) &&
           merge_array(m, CALLEES, into, from, callees);
}

bool feedback_merge_body(struct feedback *f, struct feedback_body *into,
                         const struct feedback_body *from, whet_error *err)
{
    return merge_body(&(struct merger){.f = f, .weight = 1, .err = err}, into, from);
}

static bool merge_function(struct merger *m, const struct feedback_function *from,
                           feedback_frames *frames)
{
    if (!feedback_rename_frames(from, m->names, frames, m->err))
        return false;
    size_t before = m->f->functions.count;
    struct feedback_function *into =
        frames->count ? feedback_context(m->f, frames->data, frames->count, m->err)
                      : feedback_function(m->f, our_name(m, from->body.name), m->err);
    if (into && m->f->functions.count > before)
        into->body.attributes = from->body.attributes;
    return into && merge_body(m, &into->body, &from->body);
}

static bool merge_functions(struct merger *m, const struct feedback *from, const char *name,
                            const whet_warnings *warnings)
{
    AUTO_FREE feedback_frames frames = {0};
    struct listing saturated = {0}, mismatched = {0};
    for (size_t i = 0; i < from->functions.count; i++) {
        const struct feedback_function *function = from->functions.data[i];
        m->saturated = m->mismatched = false;
        if (!function->removed && !merge_function(m, function, &frames))
            return false;
        whet_bytes text = feedback_name(from, function->body.name);
        if (m->saturated)
            listing_add(&saturated, "%.*s", BYTES(text));
        if (m->mismatched)
            listing_add(&mismatched, "%.*s", BYTES(text));
    }
    if (saturated.count)
        warning(warnings, "%s: counts stop at 2^64 - 1 in %zu of its functions: %s", name,
                saturated.count, saturated.text);
    if (mismatched.count)
        warning(warnings,
                "%s: code whose probe checksum differs from an earlier profile's was left out of "
                "%zu of its functions: %s",
                name, mismatched.count, mismatched.text);
    return true;
}

static bool merge_symbols(struct feedback *into, struct feedback *from, whet_error *err)
{
    if (!from->symbols.count)
        return true;
    if (!symbols_sort(into->symbols.data, &into->symbols.count, err) ||
        !symbols_sort(from->symbols.data, &from->symbols.count, err) ||
        !vec_reserve(&into->symbols, from->symbols.count, err))
        return false;
    /* The symbols of `into` move to the back, and the union grows from the front. */
    whet_bytes *all = into->symbols.data, *ours = all + from->symbols.count;
    const whet_bytes *our_end = ours + into->symbols.count;
    memmove(ours, all, into->symbols.count * sizeof *all);
    size_t count = 0;
    for (size_t k = 0; ours < our_end || k < from->symbols.count;) {
        int side = ours == our_end            ? 1
                   : k == from->symbols.count ? -1
                                              : bytes_compare(*ours, from->symbols.data[k]);
        whet_bytes symbol = side <= 0 ? *ours++ : from->symbols.data[k];
        if (side > 0 && !(symbol.data = (uint8_t *)arena_string(&into->arena, symbol, err)))
            return false;
        all[count++] = symbol;
        k += side >= 0;
    }
    into->symbols.count = count;
    return true;
}

bool feedback_check_alike(const struct feedback *a, const struct feedback *b, const char *name_b,
                          const char *verb, whet_error *err)
{
    if (!a->functions.count || !b->functions.count)
        return true;
    bool contexts = a->context_sensitive != b->context_sensitive;
    if (!contexts && a->probe_based == b->probe_based)
        return true;
    bool has = contexts ? b->context_sensitive : b->probe_based;
    return error_set(
        err, WHET_UNSUPPORTED, "%s: cannot %s a profile that is %s%s with one that is%s", name_b,
        verb, has ? "" : "not ", contexts ? "context-sensitive" : "probe-based", has ? " not" : "");
}

bool feedback_merge(struct feedback *into, struct feedback *from, uint64_t weight, const char *name,
                    const whet_warnings *warnings, whet_error *err)
{
    if (!feedback_check_alike(into, from, name, "merge", err))
        return false;
    if (!into->functions.count) {
        into->context_sensitive = from->context_sensitive;
        into->probe_based = from->probe_based;
    }
    into->preinlined |= from->preinlined;
    into->flow_sensitive |= from->flow_sensitive;
    into->unique_suffixes |= from->unique_suffixes;
    if (into->names.count && from->names.count &&
        feedback_is_hashed(into) != feedback_is_hashed(from))
        warning(warnings, "%s: %s MD5 hashes for names, so the sum has too", name,
                feedback_is_hashed(from) ? "it has" : "an earlier profile has");
    AUTO_FREE uint32_t *names = NULL;
    if (!feedback_share_names(into, from, &names, err))
        return false;
    struct merger m = {.f = into, .names = names, .weight = weight, .err = err};
    return merge_functions(&m, from, name, warnings) && merge_symbols(into, from, err);
}
