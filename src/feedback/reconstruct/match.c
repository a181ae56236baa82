/* SPDX-License-Identifier: MIT
 * Looks places up among a graph's marks. */
#include "feedback/reconstruct/match.h"

static int by_scope_and_place(const void *left, const void *right)
{
    const struct graph_mark *a = left, *b = right;
    return COMPARE(a->scope, b->scope)
               ?: place_compare(&a->place, &b->place) ?: COMPARE(a->block, b->block);
}

static uint32_t count_marks_before(const struct graph *g, struct graph_mark key)
{
    size_t low = 0;
    for (size_t high = g->marks.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (by_scope_and_place(&g->marks.data[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static struct match find_between(const struct graph *g, uint32_t scope, struct place first,
                                 uint32_t last_discriminator)
{
    struct graph_mark low = {.scope = scope, .place = first}, high = low;
    high.place.discriminator = last_discriminator;
    high.block = UINT32_MAX;
    return (struct match){.first = count_marks_before(g, low), .end = count_marks_before(g, high)};
}

/* Lines count from the function's start, so that edits above the function do no harm. */
static struct place in_graph(const struct graph *g, uint32_t scope,
                             const struct sampled_scope *sampled, struct place place)
{
    const struct graph_scope *own = &g->scopes.data[scope];
    if (sampled->start_line && own->start_line && own->name == sampled->name)
        place.line += own->start_line - sampled->start_line;
    return place;
}

struct match match_find_marks(const struct graph *g, uint32_t scope,
                              const struct sampled_scope *sampled, struct place place)
{
    place = in_graph(g, scope, sampled, place);
    /* GCC loses discriminators as it inlines and merges blocks. */
    if (sampled->has_discriminators && (place.discriminator || !sampled->caller || !g->is_flat)) {
        struct match exact = find_between(g, scope, place, place.discriminator);
        if (exact.first < exact.end || !g->is_flat)
            return exact;
    }
    place.discriminator = 0;
    struct match loose = find_between(g, scope, place, UINT32_MAX);
    loose.is_loose = true;
    return loose;
}

uint32_t match_find_inlined(const struct graph *g, uint32_t scope,
                            const struct sampled_scope *caller, struct place call, uint32_t name)
{
    call = in_graph(g, scope, caller, call);
    for (uint32_t i = scope + 1; i < g->scopes.count; i++) {
        const struct graph_scope *inlined = &g->scopes.data[i];
        if (inlined->caller == scope && (!name || inlined->name == name) &&
            inlined->call.line == call.line && inlined->call.column == call.column &&
            (!caller->has_discriminators || inlined->call.discriminator == call.discriminator))
            return i;
    }
    return GRAPH_NONE;
}

void match_sort_marks(struct graph *g)
{
    size_t kept = 0;
    vec_sort(&g->marks, by_scope_and_place);
    for (size_t i = 0; i < g->marks.count; i++) {
        struct graph_mark mark = g->marks.data[i];
        if (kept && by_scope_and_place(&g->marks.data[kept - 1], &mark) == 0)
            g->marks.data[kept - 1].site = MIN(g->marks.data[kept - 1].site, mark.site);
        else
            g->marks.data[kept++] = mark;
    }
    g->marks.count = kept;
}
