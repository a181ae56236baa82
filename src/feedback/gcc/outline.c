/* SPDX-License-Identifier: MIT
 * Sums the inlined bodies of each name. When GCC inlines a function late, it scales the function's
 * counts by the count of the call over the entry count. Both come from one estimate here, so the
 * counts stay as they were measured. */

#include "feedback/gcc/gcc.h"

enum {
    /* What GCC guesses for a loop without counts, so a loop that is entered once comes out cold. */
    GUESSED_ITERATIONS = 10,
};

/* The sum of the inlined bodies of one name. */
struct outline {
    struct feedback_body *sum;
    uint32_t owner; /* The name of the function that gets the sum, plus one; 0 until it is known. */
};

struct outliner {
    struct feedback *f;
    struct outline *by_name;
    whet_error *err;
};

static bool add_to_sum(struct outliner *o, const struct feedback_body *body, uint64_t calls)
{
    struct feedback_body **sum = &o->by_name[body->name].sum;
    if (!*sum && !(*sum = arena_new(&o->f->arena, struct feedback_body, 1, o->err)))
        return false;
    feedback_add_head(*sum, calls);
    return feedback_merge_body(o->f, *sum, body, o->err);
}

static bool sum_structors(struct outliner *o, struct feedback_body *body)
{
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_body *callee = body->callees.data[i].body;
        struct outline *outline = &o->by_name[callee->name];
        uint32_t base = outline->owner - 1;
        if (!outline->owner && !gcc_base_variant(o->f, callee->name, &base, o->err))
            return false;
        outline->owner = base + 1;
        if ((base != callee->name &&
             !add_to_sum(o, callee, feedback_head_estimate(o->f, callee))) ||
            !sum_structors(o, callee))
            return false;
    }
    return true;
}

/* The count of the last line at or before a site, or `entries` if there is none. */
static uint64_t count_before(const struct feedback_body *body, uint64_t site, uint64_t entries)
{
    uint64_t count = entries;
    for (size_t i = 0; i < body->lines.count && body->lines.data[i].site <= site; i++)
        count = body->lines.data[i].count;
    return count;
}

static bool outline_loop(struct outliner *o, struct feedback_body *caller,
                         struct feedback_callee callee, uint64_t calls)
{
    uint64_t *line = feedback_line(o->f, caller, callee.site, o->err);
    if (!line)
        return false;
    *line = MAX(*line, calls);
    o->by_name[callee.body->name].owner = callee.body->name + 1;
    return add_to_sum(o, callee.body, calls);
}

/* `*peak` is raised to the highest count in the body and in all that is inlined into it. */
static bool sum_loops(struct outliner *o, struct feedback_body *body, uint64_t entries,
                      uint64_t *peak)
{
    for (size_t i = 0; i < body->lines.count; i++)
        *peak = MAX(*peak, body->lines.data[i].count);
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        /* Either estimate may come from a loop nearby, so the lower is the better. */
        uint64_t calls = MIN(count_before(body, callee.site, entries),
                             feedback_head_estimate(o->f, callee.body));
        uint64_t inner_peak = 0;
        calls = MAX(calls, 1U);
        if (!sum_loops(o, callee.body, calls, &inner_peak))
            return false;
        *peak = MAX(*peak, inner_peak);
        if (inner_peak / GUESSED_ITERATIONS > calls &&
            !feedback_find_function(o->f, callee.body->name) &&
            !outline_loop(o, body, callee, calls))
            return false;
    }
    return true;
}

static bool sum_function_loops(struct outliner *o, struct feedback_body *body)
{
    uint64_t peak = 0;
    return sum_loops(o, body, body->head, &peak);
}

/* The sums stay apart until all are made, since an owner's own body may hold more to be summed. */
static bool outline_by(struct feedback *f, bool (*sum)(struct outliner *, struct feedback_body *),
                       whet_error *err)
{
    size_t names = f->names.count;
    AUTO_FREE struct outline *by_name = heap_new(struct outline, names, err);
    struct outliner o = {.f = f, .by_name = by_name, .err = err};
    bool ok = by_name != NULL;
    for (size_t i = 0; ok && i < f->functions.count; i++)
        ok = sum(&o, &f->functions.data[i]->body);
    for (size_t i = 0; ok && i < names; i++) {
        if (!by_name[i].sum)
            continue;
        struct feedback_function *function = feedback_function(f, by_name[i].owner - 1, err);
        ok = function && feedback_merge_body(f, &function->body, by_name[i].sum, err);
    }
    return ok;
}

bool gcc_outline(struct feedback *f, whet_error *err)
{
    return outline_by(f, sum_structors, err) && outline_by(f, sum_function_loops, err);
}
