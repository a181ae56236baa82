/* SPDX-License-Identifier: MIT
 * A graph's memory, and the sums of its call targets. */
#include "feedback/reconstruct/graph.h"

static int by_site_and_name(const void *left, const void *right)
{
    const struct graph_target *a = left, *b = right;
    return COMPARE(a->site, b->site) ?: COMPARE(a->name, b->name);
}

static int by_site_and_count(const void *left, const void *right)
{
    const struct graph_target *a = left, *b = right;
    return COMPARE(a->site, b->site) ?: COMPARE(b->count, a->count) ?: COMPARE(a->name, b->name);
}

void graph_sum_targets(struct graph *g)
{
    struct graph_target *targets = g->targets.data;
    size_t kept = 0;
    vec_sort(&g->targets, by_site_and_name);
    for (size_t i = 0; i < g->targets.count; i++) {
        if (kept && by_site_and_name(&targets[kept - 1], &targets[i]) == 0)
            targets[kept - 1].count = saturating_add(targets[kept - 1].count, targets[i].count);
        else
            targets[kept++] = targets[i];
    }
    g->targets.count = kept;
    vec_sort(&g->targets, by_site_and_count);
}

void graph_free(struct graph *graph)
{
    vec_free(&graph->edges);
    vec_free(&graph->scopes);
    vec_free(&graph->marks);
    vec_free(&graph->counts);
    vec_free(&graph->targets);
    graph->block_count = 0;
}

void graphs_free(graph_list *graphs)
{
    for (size_t i = 0; i < graphs->count; i++)
        graph_free(&graphs->data[i]);
    vec_free(graphs);
}
