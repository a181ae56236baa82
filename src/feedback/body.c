/* SPDX-License-Identifier: MIT
 * The bodies of the feedback model. Their sorted arrays live in blocks of the arena, and a block
 * that an array has outgrown is reused for another. */
#include "feedback/body.h"

#include "base/sort.h"

/* Blocks come in four sizes for each power of two, in units of 8 bytes. */
static size_t class_size(unsigned class)
{
    return class < 4 ? class * (size_t)8 : (size_t)(4 + class % 4) << (class / 4 + 2);
}

/* The largest class whose blocks have at most `size` bytes. */
static unsigned class_within(size_t size)
{
    size_t units = size / 8;
    if (units < 4)
        return (unsigned)units;
    unsigned shift = 61 - (unsigned)__builtin_clzll(units);
    return shift * 4 + (unsigned)(units >> shift);
}

static void release_block(struct feedback *f, void *block, size_t size)
{
    if (size) {
        void **spare = &f->spare[class_within(size)];
        *(void **)block = *spare;
        *spare = block;
    }
}

bool body_grow(struct feedback *f, void *data_field, uint32_t *capacity, size_t count, size_t extra,
               size_t item_size, whet_error *err)
{
    if (extra > INT32_MAX - count)
        return error_set(err, WHET_OVER_LIMIT, "more than %d entries in one function", INT32_MAX);
    /* Most arrays are filled once, so the first block fits exactly. */
    size_t size = (count + extra) * item_size;
    unsigned class = class_within(size - 1) + 1;
    void *block = f->spare[class], *old;
    if (block || count)
        size = class_size(class);
    if (block)
        f->spare[class] = *(void **)block;
    else if (!(block = arena_new(&f->arena, uint64_t, size / 8, err)))
        return false;
    memcpy(&old, data_field, sizeof old);
    if (count)
        memcpy(block, old, count * item_size);
    release_block(f, old, *capacity * item_size);
    memcpy(data_field, &block, sizeof block);
    *capacity = (uint32_t)(size / item_size);
    return true;
}

struct feedback_body *body_new(struct feedback *f, const struct feedback_body *parent,
                               uint32_t name, whet_error *err)
{
    if (parent->nesting >= FEEDBACK_MAX_NESTING) {
        error_set(err, WHET_OVER_LIMIT, "functions are inlined more than %d deep",
                  FEEDBACK_MAX_NESTING);
        return NULL;
    }
    struct feedback_body *body = arena_new(&f->arena, struct feedback_body, 1, err);
    if (body) {
        body->name = name;
        body->nesting = parent->nesting + 1;
    }
    return body;
}

#define count_below(array, site)                                                                   \
    sort_count_below((array)->data, (array)->count, sizeof *(array)->data, site)

#define insert_at(f, array, index, err, ...)                                                       \
    (body_reserve(f, array, 1, err) &&                                                             \
     (memmove((array)->data + (index) + 1, (array)->data + (index),                                \
              ((array)->count - (index)) * sizeof *(array)->data),                                 \
      (array)->data[index] = (__VA_ARGS__), (array)->count += 1, true))

#define remove_at(array, index, n)                                                                 \
    ((array)->count -= (uint32_t)(n),                                                              \
     memmove((array)->data + (index), (array)->data + (index) + (n),                               \
             ((array)->count - (index)) * sizeof *(array)->data))

struct feedback_line *feedback_find_line(const struct feedback_body *body, uint64_t site)
{
    size_t i = count_below(&body->lines, site);
    return i < body->lines.count && body->lines.data[i].site == site ? &body->lines.data[i] : NULL;
}

uint64_t *feedback_line(struct feedback *f, struct feedback_body *body, uint64_t site,
                        whet_error *err)
{
    size_t i = count_below(&body->lines, site);
    if ((i == body->lines.count || body->lines.data[i].site != site) &&
        !insert_at(f, &body->lines, i, err, (struct feedback_line){.site = site, .count = 0}))
        return NULL;
    return &body->lines.data[i].count;
}

bool feedback_add_line(struct feedback *f, struct feedback_body *body, uint64_t site,
                       uint64_t count, whet_error *err)
{
    uint64_t *sum = feedback_line(f, body, site, err);
    if (sum)
        *sum = saturating_add(*sum, count);
    return sum;
}

size_t feedback_targets_at(const feedback_targets *targets, uint64_t site,
                           struct feedback_target **first)
{
    size_t start = count_below(targets, site);
    *first = start < targets->count ? &targets->data[start] : NULL;
    return sort_count_up_to(targets->data, targets->count, sizeof *targets->data, site) - start;
}

bool feedback_add_target(struct feedback *f, struct feedback_body *body, uint64_t site,
                         uint32_t name, uint64_t count, whet_error *err)
{
    if (!feedback_line(f, body, site, err))
        return false;
    size_t low = 0, high = body->targets.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct feedback_target *old = &body->targets.data[middle];
        int order = body_compare_places(f, old->site, old->name, site, name);
        if (order == 0) {
            old->count = saturating_add(old->count, count);
            return true;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct feedback_target new = {.site = site, .count = count, .name = name};
    return insert_at(f, &body->targets, low, err, new);
}

/* If there is no such callee, returns NULL and sets `*low` to the index where it belongs. */
static struct feedback_body *locate_callee(const struct feedback *f,
                                           const struct feedback_body *body, uint64_t site,
                                           uint32_t name, size_t *low)
{
    *low = 0;
    for (size_t high = body->callees.count; *low < high;) {
        size_t middle = (*low + high) / 2;
        const struct feedback_callee *old = &body->callees.data[middle];
        int order = body_compare_places(f, old->site, old->body->name, site, name);
        if (order == 0)
            return old->body;
        if (order < 0)
            *low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

struct feedback_body *feedback_find_callee(const struct feedback *f,
                                           const struct feedback_body *body, uint64_t site,
                                           uint32_t name)
{
    size_t index;
    return locate_callee(f, body, site, name, &index);
}

struct feedback_body *feedback_callee(struct feedback *f, struct feedback_body *body, uint64_t site,
                                      uint32_t name, whet_error *err)
{
    size_t index;
    struct feedback_body *old = locate_callee(f, body, site, name, &index);
    if (old)
        return old;
    struct feedback_callee new = {.site = site, .body = body_new(f, body, name, err)};
    return new.body && insert_at(f, &body->callees, index, err, new) ? new.body : NULL;
}

uint64_t feedback_remove_call(struct feedback_body *body, uint64_t site, uint32_t name)
{
    struct feedback_line *line = feedback_find_line(body, site);
    if (!line)
        return 0;
    feedback_targets *targets = &body->targets;
    size_t first = count_below(targets, site), end = first;
    uint64_t lost = 0;
    while (end < targets->count && targets->data[end].site == site) {
        if (targets->data[end].name == name) {
            lost = MIN(targets->data[end].count, line->count);
            remove_at(targets, end, 1);
        } else {
            end++;
        }
    }
    line->count -= lost;
    if (line->count == 0) {
        if (end > first)
            remove_at(targets, first, end - first);
        remove_at(&body->lines, (size_t)(line - body->lines.data), 1);
    }
    return lost;
}

uint64_t feedback_head_estimate(const struct feedback *f, const struct feedback_body *body)
{
    if (f->context_sensitive && body->head)
        return body->head;
    const struct feedback_callee *callees = body->callees.data;
    uint64_t count = 0;
    if (body->lines.count && (!body->callees.count || body->lines.data[0].site < callees[0].site))
        count = body->lines.data[0].count;
    else /* An indirect call may have been promoted to several inlined ones. */
        for (size_t i = 0; i < body->callees.count && callees[i].site == callees[0].site; i++)
            count = saturating_add(count, feedback_head_estimate(f, callees[i].body));
    return count ? count : body->total > 0;
}
