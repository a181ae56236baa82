/* SPDX-License-Identifier: MIT
 * Puts the evidence as a circulation. Each block is two nodes, with arcs between them whose costs
 * rise with the block's count. One more node leads from the function's exits to its entry. */
#include "feedback/reconstruct/balance.h"

enum {
    COST_OF_UNEVEN = 1,
    COST_OF_UNLIKELY = 40,
};

static uint32_t start_of(uint32_t block)
{
    return 2 * block + 1;
}

static uint32_t end_of(uint32_t block)
{
    return 2 * block + 2;
}

static bool add_arc(flow_arcs *arcs, uint32_t from, uint32_t to, int64_t capacity, int32_t cost,
                    whet_error *err)
{
    return vec_push(arcs, err,
                    (struct flow_arc){.from = from, .to = to, .capacity = capacity, .cost = cost});
}

int evidence_compare(const void *left, const void *right)
{
    const struct evidence *a = left, *b = right;
    return COMPARE(a->block, b->block) ?: COMPARE(a->count, b->count);
}

static bool add_blocks(flow_arcs *arcs, const struct graph *graph, evidence_list *evidence,
                       whet_error *err)
{
    vec_sort(evidence, evidence_compare);
    for (size_t block = 0, first = 0; block < graph->block_count; block++) {
        uint32_t start = start_of((uint32_t)block), end = end_of((uint32_t)block);
        int32_t cost = 0;
        size_t past = first;
        for (; past < evidence->count && evidence->data[past].block == block; past++)
            cost -= evidence->data[past].cost_of_less;
        for (uint64_t reached = 0; first < past; first++) {
            const struct evidence *claim = &evidence->data[first];
            if (claim->count > reached &&
                !add_arc(arcs, start, end, (int64_t)(claim->count - reached), cost, err))
                return false;
            reached = claim->count;
            cost += claim->cost_of_less + claim->cost_of_more;
        }
        if (!add_arc(arcs, start, end, FLOW_UNBOUNDED, cost, err))
            return false;
    }
    return true;
}

/* Edge N gets arcs 2N and 2N + 1: one for its even share of the block's count, and one for more. */
static bool add_edges(struct balance *b, const struct graph *graph, whet_error *err)
{
    struct ways {
        uint32_t all, likely;
        uint64_t
            offered; /* What the block would get if every branch before it went each way alike. */
    };
    AUTO_FREE struct ways *ways = heap_new(struct ways, graph->block_count, err);
    if (!ways)
        return false;
    for (size_t i = 0; i < graph->edges.count; i++) {
        ways[graph->edges.data[i].from].all++;
        ways[graph->edges.data[i].from].likely += !graph->edges.data[i].is_unlikely;
    }
    for (size_t i = 0; i < graph->edges.count; i++) {
        struct graph_edge edge = graph->edges.data[i];
        uint32_t likely = ways[edge.from].likely, from = end_of(edge.from), to = start_of(edge.to);
        bool is_even = likely > 1 && !edge.is_unlikely && b->blocks.count;
        int32_t cost = edge.is_unlikely ? COST_OF_UNLIKELY : likely > 1 ? COST_OF_UNEVEN : 0;
        uint64_t share =
            is_even ? (b->blocks.data[edge.from] ?: ways[edge.from].offered) / likely : 0;
        ways[edge.to].offered = MAX(ways[edge.to].offered, share);
        if (!add_arc(&b->arcs, from, to, (int64_t)share, 0, err) ||
            !add_arc(&b->arcs, from, to, FLOW_UNBOUNDED, cost, err))
            return false;
    }
    for (uint32_t block = 0; block < graph->block_count; block++)
        if (!ways[block].all && !add_arc(&b->arcs, end_of(block), 0, FLOW_UNBOUNDED, 0, err))
            return false;
    return add_arc(&b->arcs, 0, start_of(0), FLOW_UNBOUNDED, 0, err);
}

bool balance_solve(struct balance *b, const struct graph *graph, evidence_list *evidence,
                   whet_error *err)
{
    b->arcs.count = 0;
    if (!add_edges(b, graph, err))
        return false;
    size_t first_of_blocks = b->arcs.count;
    b->blocks.count = b->edges.count = 0;
    if (!add_blocks(&b->arcs, graph, evidence, err) ||
        !flow_solve(&b->arcs, start_of(graph->block_count), err) ||
        !vec_extend(&b->blocks, graph->block_count, err) ||
        !vec_extend(&b->edges, graph->edges.count, err))
        return false;
    const struct flow_arc *arcs = b->arcs.data;
    for (size_t i = 0; i < graph->edges.count; i++)
        b->edges.data[i] = (uint64_t)(arcs[2 * i].flow + arcs[2 * i + 1].flow);
    for (size_t i = first_of_blocks; i < b->arcs.count; i++)
        b->blocks.data[arcs[i].from / 2] += (uint64_t)arcs[i].flow;
    return true;
}

static uint32_t find_group(uint32_t *groups, uint32_t block)
{
    while (groups[block] != block)
        block = groups[block] = groups[groups[block]];
    return block;
}

/* For each block, the last edge of a short way to it from the entry, or the first edge of a short
 * way from it to an exit. */
struct way {
    uint32_t edge; /* GRAPH_NONE at the entry or an exit, and where there is no way. */
    uint32_t length;
};

/* Bellman and Ford's search. Edges mostly come in the order of execution, so few passes do. */
static void find_ways(const struct balance *b, const struct graph *graph, bool is_to_exit,
                      struct way *ways)
{
    for (uint32_t i = 0; i < graph->block_count; i++)
        ways[i] = (struct way){.edge = GRAPH_NONE, .length = is_to_exit || !i ? 0 : UINT32_MAX};
    for (size_t i = 0; is_to_exit && i < graph->edges.count; i++)
        ways[graph->edges.data[i].from].length = UINT32_MAX;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t n = 0; n < graph->edges.count; n++) {
            size_t i = is_to_exit ? graph->edges.count - 1 - n : n;
            struct graph_edge edge = graph->edges.data[i];
            struct way *near = &ways[is_to_exit ? edge.to : edge.from];
            struct way *far = &ways[is_to_exit ? edge.from : edge.to];
            uint32_t step = b->edges.data[i] ? 1 : edge.is_unlikely ? COST_OF_UNLIKELY : 2;
            if (near->length < far->length && near->length + step < far->length) {
                *far = (struct way){.edge = (uint32_t)i, .length = near->length + step};
                has_changed = true;
            }
        }
    }
}

/* A loop that never ends has no way out. Its run stops short, as it would in a counted program. */
static void add_run(struct balance *b, const struct graph *graph, const struct way *in,
                    const struct way *out, uint32_t block)
{
    b->blocks.data[block]++;
    for (uint32_t at = block; in[at].edge != GRAPH_NONE; b->blocks.data[at]++) {
        b->edges.data[in[at].edge]++;
        at = graph->edges.data[in[at].edge].from;
    }
    for (uint32_t at = block; out[at].edge != GRAPH_NONE; b->blocks.data[at]++) {
        b->edges.data[out[at].edge]++;
        at = graph->edges.data[out[at].edge].to;
    }
}

bool balance_connect(struct balance *b, const struct graph *graph, whet_error *err)
{
    size_t count = graph->block_count;
    AUTO_FREE uint32_t *groups = heap_new(uint32_t, count, err); /* Joined by edges that ran. */
    AUTO_FREE struct way *ways = heap_new(struct way, 2 * count, err);
    AUTO_FREE bool *is_cut_off = heap_new(bool, count, err);
    if (!groups || !ways || !is_cut_off)
        return false;
    for (uint32_t i = 0; i < count; i++)
        groups[i] = i;
    for (size_t i = 0; i < graph->edges.count; i++) {
        uint32_t from = find_group(groups, graph->edges.data[i].from);
        uint32_t to = find_group(groups, graph->edges.data[i].to);
        if (b->edges.data[i])
            groups[MAX(from, to)] = MIN(from, to);
    }
    bool is_any_cut_off = false;
    for (uint32_t i = 1; i < count; i++)
        is_any_cut_off |= is_cut_off[i] = groups[i] == i && b->blocks.data[i];
    if (!is_any_cut_off)
        return true;
    find_ways(b, graph, false, ways);
    find_ways(b, graph, true, ways + count);
    for (uint32_t i = 1; i < count; i++)
        if (is_cut_off[i] && ways[i].edge != GRAPH_NONE)
            add_run(b, graph, ways, ways + count, i);
    return true;
}

void balance_free(struct balance *b)
{
    vec_free(&b->blocks);
    vec_free(&b->edges);
    vec_free(&b->arcs);
}
