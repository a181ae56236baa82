/* SPDX-License-Identifier: MIT
 * Finds the counts of the arcs that have no counter. They form trees whose roots are the entry and
 * the exit. Any other block is left as often as it is entered, so a leaf gives its arc's count, and
 * the trees are peeled from their leaves. Sums wrap, as damaged counters may be anything. */
#include "base/bytes.h"
#include "feedback/gcov/gcov.h"

struct balance {
    uint64_t in, out; /* Over the arcs that are known. */
    size_t unknown;   /* How many are not. */
    size_t mixed;     /* The XOR of their numbers, which is the number of the last one left. */
};

static void add_count(struct balance *balances, struct gcov_arc arc, uint64_t count)
{
    balances[arc.source].out += count;
    balances[arc.destination].in += count;
}

/* Solves the arc of a leaf, and goes on while that makes a leaf of its other end. Returns how many
 * arcs it solved. */
static size_t peel(const struct gcov_graph *graph, struct balance *balances, size_t block,
                   int64_t *arcs)
{
    size_t solved = 0;
    for (; block > GCOV_EXIT_BLOCK && balances[block].unknown == 1; solved++) {
        struct balance *leaf = &balances[block];
        struct gcov_arc arc = graph->arcs[leaf->mixed];
        bool leaves = arc.source == block;
        uint64_t count = leaves ? leaf->in - leaf->out : leaf->out - leaf->in;
        arcs[leaf->mixed] = (int64_t)count;
        add_count(balances, arc, count);
        leaf->unknown = 0;
        block = leaves ? arc.destination : arc.source;
        balances[block].unknown--;
        balances[block].mixed ^= leaf->mixed;
    }
    return solved;
}

bool gcov_solve(const struct gcov_graph *graph, const struct gcov_counters *counters, int64_t *arcs,
                int64_t *blocks, whet_error *err)
{
    if (counters->count != graph->counter_count)
        return error_set(err, WHET_MALFORMED, "%.*s has %zu counters, but its notes ask for %zu",
                         BYTES(graph->name), counters->count, graph->counter_count);
    AUTO_FREE struct balance *balances = heap_new(struct balance, graph->block_count, err);
    if (!balances)
        return false;
    size_t known = 0;
    for (size_t i = 0; i < graph->arc_count; i++) {
        struct gcov_arc arc = graph->arcs[i];
        if (arc.flags & GCOV_ON_TREE) {
            balances[arc.source].unknown++;
            balances[arc.source].mixed ^= i;
            balances[arc.destination].unknown++;
            balances[arc.destination].mixed ^= i;
        } else {
            arcs[i] = (int64_t)counters->values[known];
            add_count(balances, arc, counters->values[known++]);
        }
    }
    for (size_t i = 0; i < graph->block_count; i++)
        known += peel(graph, balances, i, arcs);
    for (size_t i = 0; i < graph->block_count; i++)
        blocks[i] = (int64_t)(i == GCOV_ENTRY_BLOCK ? balances[i].out : balances[i].in);
    return known == graph->arc_count ||
           error_set(err, WHET_MALFORMED, "the counters of %.*s do not determine all its arcs",
                     BYTES(graph->name));
}
