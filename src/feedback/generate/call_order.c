/* SPDX-License-Identifier: MIT
 * Tarjan's algorithm finds the strongly connected components of the call graph, callees first. The
 * functions of each are then ordered along the spanning tree of its hottest calls, which Kruskal's
 * algorithm finds. Ties are broken by name, as in LLVM. */

#include "base/sort.h"
#include "feedback/generate/generator.h"
#include "feedback/names.h"

/* Vertices are in the order of their names. */
struct vertex {
    size_t first_edge, end_edge, next_edge;
    uint32_t visit, lowest; /* Tarjan's numbers, from 1. `visit` is UINT32_MAX once ordered. */
    uint32_t from;          /* The vertex that the search came from. */
    uint32_t group;         /* Its parent in the union-find of the spanning tree. */
    uint32_t callers_left;  /* Its callers in the spanning tree that are not yet ordered. */
    bool is_member, is_queued;
};

struct ranked_edge {
    uint64_t coldness;
    size_t edge;
};

struct graph {
    struct counts_table calls; /* Between vertices. */
    struct vertex *vertices;
    bool *is_in_tree; /* For each call. */
    uint32_t *stack, *order;
    size_t depth, unplaced;
    uint32_t visits;
    VEC(struct ranked_edge) ranked;
};

static uint32_t group_of(struct vertex *vertices, uint32_t v)
{
    while (vertices[v].group != v)
        v = vertices[v].group = vertices[vertices[v].group].group;
    return v;
}

static bool span_members(struct graph *g, const uint32_t *members, size_t count, whet_error *err)
{
    const struct counts_entry *calls = g->calls.entries.data;
    struct vertex *vertices = g->vertices;
    g->ranked.count = 0;
    for (size_t i = count; i-- > 0;)
        for (size_t e = vertices[members[i]].first_edge; e < vertices[members[i]].end_edge; e++)
            if (vertices[calls[e].to].is_member &&
                !vec_push(&g->ranked, err,
                          (struct ranked_edge){.coldness = ~calls[e].count, .edge = e}))
                return false;
    if (!sort_by_key(g->ranked.data, g->ranked.count, sizeof *g->ranked.data, err))
        return false;
    for (size_t i = 0; i < g->ranked.count; i++) {
        const struct counts_entry *call = &calls[g->ranked.data[i].edge];
        uint32_t from = group_of(vertices, (uint32_t)call->from);
        uint32_t to = group_of(vertices, (uint32_t)call->to);
        vertices[from].group = to;
        vertices[call->to].callers_left += from != to;
        g->is_in_tree[g->ranked.data[i].edge] = from != to;
    }
    return true;
}

/* Orders the component that is on the stack from `first` up, before all that are ordered so far. */
static bool place_members(struct graph *g, size_t first, whet_error *err)
{
    const struct counts_entry *calls = g->calls.entries.data;
    struct vertex *vertices = g->vertices;
    const uint32_t *members = g->stack + first;
    size_t count = g->depth - first, queued = 0;
    g->depth = first;
    g->unplaced -= count;
    uint32_t *queue = g->order + g->unplaced;
    queue[0] = members[0];
    for (size_t i = 0; i < count; i++) {
        vertices[members[i]].is_member = true;
        vertices[members[i]].group = members[i];
    }
    if (!span_members(g, members, count, err))
        return false;
    for (size_t i = 0; i < g->ranked.count; i++) {
        uint32_t v = (uint32_t)calls[g->ranked.data[i].edge].from;
        if (!vertices[v].is_queued && vertices[v].callers_left == 0) {
            vertices[v].is_queued = true;
            queue[queued++] = v;
        }
    }
    for (size_t i = 0; i < queued; i++)
        for (size_t e = vertices[queue[i]].first_edge; e < vertices[queue[i]].end_edge; e++)
            if (g->is_in_tree[e] && --vertices[calls[e].to].callers_left == 0)
                queue[queued++] = (uint32_t)calls[e].to;
    for (size_t i = 0; i < count; i++) {
        vertices[members[i]].is_member = false;
        vertices[members[i]].visit = UINT32_MAX;
    }
    return true;
}

static uint32_t visit(struct graph *g, uint32_t v, uint32_t from)
{
    g->vertices[v].visit = g->vertices[v].lowest = ++g->visits;
    g->vertices[v].from = from;
    g->stack[g->depth++] = v;
    return v;
}

static bool search_from(struct graph *g, uint32_t start, whet_error *err)
{
    for (uint32_t v = visit(g, start, start); g->depth;) {
        struct vertex *vertex = &g->vertices[v];
        if (vertex->next_edge < vertex->end_edge) {
            uint32_t to = (uint32_t)g->calls.entries.data[vertex->next_edge++].to;
            if (g->vertices[to].visit)
                vertex->lowest = MIN(vertex->lowest, g->vertices[to].visit);
            else
                v = visit(g, to, v);
            continue;
        }
        if (vertex->lowest == vertex->visit) {
            size_t first = g->depth;
            while (g->stack[--first] != v)
                continue;
            if (!place_members(g, first, err))
                return false;
        }
        v = vertex->from;
        g->vertices[v].lowest = MIN(g->vertices[v].lowest, vertex->lowest);
    }
    return true;
}

static bool find_calls(struct graph *g, const struct context_tree *tree, const struct feedback *f,
                       const uint32_t *vertex_of, uint64_t cold_count, whet_error *err)
{
    const struct context_node *nodes = tree->nodes.data;
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        if (nodes[id].parent &&
            !counts_add(&g->calls,
                        (struct counts_entry){.from = vertex_of[nodes[nodes[id].parent].body.name],
                                              .to = vertex_of[nodes[id].body.name],
                                              .count = context_tree_calls(tree, f, id)},
                        err))
            return false;
    counts_sort(&g->calls);
    size_t kept = 0;
    for (size_t i = 0; i < g->calls.entries.count; i++) {
        struct counts_entry call = g->calls.entries.data[i];
        struct vertex *caller = &g->vertices[call.from];
        if (cold_count && call.count <= cold_count)
            continue;
        if (caller->end_edge == 0)
            caller->first_edge = caller->next_edge = kept;
        g->calls.entries.data[kept++] = call;
        caller->end_edge = kept;
    }
    return (g->is_in_tree = heap_new(bool, kept, err)) != NULL;
}

bool call_order_find(const struct context_tree *tree, const struct feedback *f, uint64_t cold_count,
                     uint32_t *order, whet_error *err)
{
    uint32_t count = (uint32_t)f->names.count;
    AUTO_FREE uint32_t *names = heap_new(uint32_t, count, err);
    AUTO_FREE uint32_t *vertex_of = heap_new(uint32_t, count, err);
    AUTO_FREE uint32_t *stack = heap_new(uint32_t, count, err);
    AUTO_FREE struct vertex *vertices = heap_new(struct vertex, count, err);
    if (!names || !vertex_of || !stack || !vertices)
        return false;
    for (uint32_t i = 0; i < count; i++)
        names[i] = i;
    if (!feedback_sort_names(f, names, count, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        vertex_of[names[i]] = i;
    struct graph g = {.vertices = vertices, .stack = stack, .order = order, .unplaced = count};
    bool ok = find_calls(&g, tree, f, vertex_of, cold_count, err);
    for (uint32_t v = 0; ok && v < count; v++)
        ok = vertices[v].visit || search_from(&g, v, err);
    for (uint32_t i = 0; ok && i < count; i++)
        order[i] = names[order[i]];
    counts_table_free(&g.calls);
    free(g.is_in_tree);
    vec_free(&g.ranked);
    return ok;
}
