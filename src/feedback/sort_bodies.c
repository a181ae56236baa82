/* SPDX-License-Identifier: MIT
 * Restores the order of bodies that were filled in bulk. Input that was in order costs one pass. */
#include "base/sort.h"
#include "feedback/body.h"

#define append_all(f, into, from, err)                                                             \
    (!(from)->count ||                                                                             \
     (body_reserve(f, into, (from)->count, err) &&                                                 \
      (memcpy((into)->data + (into)->count, (from)->data, (from)->count * sizeof *(from)->data),   \
       (into)->count += (from)->count, true)))

bool body_append_counts(struct feedback *f, struct feedback_body *into,
                        const struct feedback_body *from, whet_error *err)
{
    return append_all(f, &into->lines, &from->lines, err) &&
           append_all(f, &into->targets, &from->targets, err) &&
           append_all(f, &into->vtables, &from->vtables, err);
}

static bool sort_lines(struct feedback_body *body, whet_error *err)
{
    struct feedback_line *lines = body->lines.data;
    uint32_t kept = 1;
    while (kept < body->lines.count && lines[kept - 1].site < lines[kept].site)
        kept++;
    if (kept >= body->lines.count)
        return true;
    if (!sort_by_key(lines, body->lines.count, sizeof *lines, err))
        return false;
    kept = 1;
    for (size_t i = 1; i < body->lines.count; i++) {
        if (lines[i].site == lines[kept - 1].site)
            lines[kept - 1].count = saturating_add(lines[kept - 1].count, lines[i].count);
        else
            lines[kept++] = lines[i];
    }
    body->lines.count = kept;
    return true;
}

static int compare_targets(const void *a, const void *b, void *f)
{
    const struct feedback_target *x = a, *y = b;
    return body_compare_places(f, x->site, x->name, y->site, y->name);
}

static int compare_callees(const void *a, const void *b, void *f)
{
    const struct feedback_callee *x = a, *y = b;
    return body_compare_places(f, x->site, x->body->name, y->site, y->body->name);
}

static void sort_targets(struct feedback *f, feedback_targets *targets)
{
    enum {
        FEW = 8
    };
    struct feedback_target *items = targets->data;
    uint32_t kept = MIN(targets->count, 1U);
    /* Files list a site's few targets by count, so most are a step or two from their place. */
    for (size_t i = 1; i < targets->count; i++) {
        struct feedback_target moving = items[i];
        size_t place = i;
        for (; place && i - place < FEW && compare_targets(&items[place - 1], &moving, f) > 0;
             place--)
            items[place] = items[place - 1];
        items[place] = moving;
        if (i - place == FEW) {
            qsort_r(items, targets->count, sizeof *items, compare_targets, f);
            break;
        }
    }
    for (size_t i = 1; i < targets->count; i++) {
        if (items[i].site == items[kept - 1].site && items[i].name == items[kept - 1].name)
            items[kept - 1].count = saturating_add(items[kept - 1].count, items[i].count);
        else
            items[kept++] = items[i];
    }
    targets->count = kept;
}

static bool absorb(struct feedback *f, struct feedback_body *into, const struct feedback_body *from,
                   whet_error *err)
{
    feedback_add_total(into, from->total);
    into->checksum = MAX(into->checksum, from->checksum);
    into->attributes |= from->attributes;
    return body_append_counts(f, into, from, err) &&
           append_all(f, &into->callees, &from->callees, err);
}

static bool sort_callees(struct feedback *f, struct feedback_body *body, whet_error *err)
{
    struct feedback_callee *items = body->callees.data;
    uint32_t kept = 1;
    while (kept < body->callees.count && compare_callees(&items[kept - 1], &items[kept], f) < 0)
        kept++;
    if (kept >= body->callees.count)
        return true;
    qsort_r(items, body->callees.count, sizeof *items, compare_callees, f);
    kept = 1;
    for (size_t i = 1; i < body->callees.count; i++) {
        if (compare_callees(&items[kept - 1], &items[i], f) != 0)
            items[kept++] = items[i];
        else if (!absorb(f, items[kept - 1].body, items[i].body, err))
            return false;
    }
    body->callees.count = kept;
    return true;
}

bool body_sort(struct feedback *f, struct feedback_body *body, whet_error *err)
{
    sort_targets(f, &body->targets);
    sort_targets(f, &body->vtables);
    if (!sort_lines(body, err) || !sort_callees(f, body, err))
        return false;
    for (size_t i = 0; i < body->callees.count; i++)
        if (!body_sort(f, body->callees.data[i].body, err))
            return false;
    return true;
}

bool body_sort_all(struct feedback *f, whet_error *err)
{
    for (size_t i = 0; i < f->functions.count; i++)
        if (!f->functions.data[i]->removed && !body_sort(f, &f->functions.data[i]->body, err))
            return false;
    return true;
}
