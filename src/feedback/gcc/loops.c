/* SPDX-License-Identifier: MIT
 * When GCC inlines a function late, it scales its counts by those of the call over its entry. Both
 * come from one estimate here, so the counts stay as they were measured. */
#include "feedback/gcc/loops.h"

enum {
    GUESSED_ITERATIONS = 10,
};

struct outliner {
    struct feedback *f;
    struct feedback_body **sums; /* By name. */
    whet_error *err;
};

/* The count of the last line up to a site. */
static uint64_t count_before(const struct feedback_body *body, uint64_t site, uint64_t entries)
{
    uint64_t count = entries;
    for (size_t i = 0; i < body->lines.count && body->lines.data[i].site <= site; i++)
        count = body->lines.data[i].count;
    return count;
}

static bool add_to_sum(struct outliner *o, struct feedback_body *caller,
                       struct feedback_callee callee, uint64_t calls)
{
    struct feedback_body **sum = &o->sums[callee.body->name];
    if (!*sum && !(*sum = arena_new(&o->f->arena, struct feedback_body, 1, o->err)))
        return false;
    uint64_t *line = feedback_line(o->f, caller, callee.site, o->err);
    if (!line)
        return false;
    *line = MAX(*line, calls);
    feedback_add_head(*sum, calls);
    return feedback_merge_body(o->f, *sum, callee.body, 1, o->err);
}

/* `*peak` is raised to the highest count in the body and in all that is inlined into it. */
static bool sum_loops(struct outliner *o, struct feedback_body *body, uint64_t entries,
                      uint64_t *peak)
{
    for (size_t i = 0; i < body->lines.count; i++)
        *peak = MAX(*peak, body->lines.data[i].count);
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        /* Either may be that of a loop nearby, so the lower is the nearer. */
        uint64_t calls = MIN(count_before(body, callee.site, entries),
                             feedback_head_estimate(o->f, callee.body));
        uint64_t inner_peak = 0;
        calls = MAX(calls, 1U);
        if (!sum_loops(o, callee.body, calls, &inner_peak))
            return false;
        *peak = MAX(*peak, inner_peak);
        if (inner_peak / GUESSED_ITERATIONS > calls &&
            !feedback_find_function(o->f, callee.body->name) && !add_to_sum(o, body, callee, calls))
            return false;
    }
    return true;
}

bool gcc_outline_loops(struct feedback *f, whet_error *err)
{
    size_t names = f->names.count;
    AUTO_FREE struct feedback_body **sums = heap_new(struct feedback_body *, names, err);
    struct outliner o = {.f = f, .sums = sums, .err = err};
    bool ok = sums != NULL;
    for (size_t i = 0; ok && i < f->functions.count; i++) {
        struct feedback_body *body = &f->functions.data[i]->body;
        uint64_t peak = 0;
        ok = sum_loops(&o, body, body->head, &peak);
    }
    for (uint32_t name = 0; ok && name < names; name++) {
        if (!sums[name])
            continue;
        struct feedback_function *function = feedback_function(f, name, err);
        ok = function && feedback_merge_body(f, &function->body, sums[name], 1, err);
    }
    return ok;
}
