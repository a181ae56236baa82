/* SPDX-License-Identifier: MIT
 * Circulations and balanced counts, on seeded random networks. */
#include "feedback/reconstruct/balance.h"
#include "support/support.h"

enum {
    MOST_NODES = 12,
};

/* A circulation is the cheapest if no cycle of possible changes has a negative cost. */
static bool has_cheaper_cycle(const flow_arcs *arcs)
{
    int64_t distances[MOST_NODES] = {0};
    bool has_changed = false;
    for (int pass = 0; pass <= MOST_NODES; pass++) {
        has_changed = false;
        for (const struct flow_arc *arc = arcs->data; arc < arcs->data + arcs->count; arc++) {
            int64_t *from = &distances[arc->from], *to = &distances[arc->to];
            if (arc->flow < arc->capacity && *from + arc->cost < *to) {
                *to = *from + arc->cost;
                has_changed = true;
            }
            if (arc->flow > 0 && *to - arc->cost < *from) {
                *from = *to - arc->cost;
                has_changed = true;
            }
        }
    }
    return has_changed;
}

TEST(a_circulation_balances_and_none_is_cheaper)
{
    whet_error err;
    size_t flowing = 0;
    for (uint64_t trial = 0, seed = 1; trial < 2000; trial++) {
        AUTO_FREE flow_arcs arcs = {0};
        uint64_t nodes = 1 + random_below(&seed, MOST_NODES);
        for (uint64_t left = random_below(&seed, 40); left; left--) {
            struct flow_arc arc = {.from = (uint32_t)random_below(&seed, nodes),
                                   .to = (uint32_t)random_below(&seed, nodes),
                                   .capacity = (int64_t)random_below(&seed, 1000),
                                   .cost = (int32_t)random_below(&seed, 41) - 20};
            if (arc.cost >= 0 && random_below(&seed, 2))
                arc.capacity = FLOW_UNBOUNDED;
            CHECK_OK(vec_push(&arcs, &err, arc));
        }
        CHECK_OK(flow_solve(&arcs, nodes, &err));
        int64_t excess[MOST_NODES] = {0};
        for (size_t i = 0; i < arcs.count; i++) {
            CHECK(arcs.data[i].flow >= 0 && arcs.data[i].flow <= arcs.data[i].capacity);
            excess[arcs.data[i].from] -= arcs.data[i].flow;
            excess[arcs.data[i].to] += arcs.data[i].flow;
            flowing += arcs.data[i].flow > 0;
        }
        assert_memory_equal(excess, (int64_t[MOST_NODES]){0}, sizeof excess);
        CHECK(!has_cheaper_cycle(&arcs));
    }
    CHECK(flowing > 1000);
}

/* The counts are those of random walks, so a run did give them. */
TEST(counts_that_a_run_gave_are_kept)
{
    whet_error err;
    for (uint64_t trial = 0, seed = 2; trial < 300; trial++) {
        CLEANUP(graph_free) struct graph graph = {.block_count = MOST_NODES};
        for (uint32_t from = 0; from + 1 < MOST_NODES; from++) {
            uint32_t other = 1 + (uint32_t)random_below(&seed, MOST_NODES - 1);
            CHECK_OK(
                vec_push(&graph.edges, &err, (struct graph_edge){.from = from, .to = from + 1}));
            CHECK_OK(vec_push(&graph.edges, &err, (struct graph_edge){.from = from, .to = other}));
        }
        uint64_t counts[MOST_NODES] = {0};
        for (int run = 0; run < 5; run++)
            for (uint32_t at = 0; counts[at]++, at + 1 < MOST_NODES;)
                at = graph.edges.data[2 * at + (random_below(&seed, 4) == 0)].to;
        AUTO_FREE evidence_list evidence = {0};
        for (uint32_t i = 0; i < MOST_NODES; i++)
            CHECK_OK(vec_push(
                &evidence, &err,
                (struct evidence){
                    .block = i, .cost_of_less = 40, .cost_of_more = 20, .count = counts[i]}));
        CLEANUP(balance_free) struct balance balance = {0};
        CHECK_OK(balance_solve(&balance, &graph, &evidence, &err));
        assert_memory_equal(balance.blocks.data, counts, sizeof counts);
    }
}

TEST(a_loop_whose_entry_was_not_sampled_is_entered_once)
{
    whet_error err;
    struct graph_edge edges[] = {{.from = 0, .to = 1},
                                 {.from = 0, .to = 3},
                                 {.from = 1, .to = 2},
                                 {.from = 2, .to = 1},
                                 {.from = 2, .to = 3}};
    struct graph graph = {.block_count = 4, .edges = {.data = edges, .count = COUNT_OF(edges)}};
    struct evidence claims[] = {{.block = 0, .cost_of_more = 8},
                                {.block = 2, .cost_of_less = 40, .cost_of_more = 4, .count = 1000}};
    evidence_list evidence = {.data = claims, .count = COUNT_OF(claims)};
    CLEANUP(balance_free) struct balance balance = {0};
    CHECK_OK(balance_solve(&balance, &graph, &evidence, &err));
    CHECK_OK(balance_connect(&balance, &graph, &err));
    assert_memory_equal(balance.blocks.data, ((uint64_t[]){1, 1001, 1001, 1}),
                        4 * sizeof(uint64_t));
    assert_memory_equal(balance.edges.data, ((uint64_t[]){1, 0, 1001, 1000, 1}),
                        5 * sizeof(uint64_t));
}
