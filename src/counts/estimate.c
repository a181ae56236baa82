/* SPDX-License-Identifier: MIT
 * Estimates each basic block's count as its samples divided by its estimated time. That is noisy
 * for short blocks, so the counts are then smoothed towards a consistent flow. In each round, edges
 * are scaled to add up to the blocks at their ends, and each block moves towards the sums of its
 * edges. A block that takes less time moves further. */
#include "counts/estimate.h"

enum {
    ORDINARY_COST = 8 * COST_SIMPLE,
    ROUNDS = 24,
};

struct block {
    size_t first, last; /* Indexes of instructions. */
    double cost, observed, count;
    double in, out;      /* The sums of its edges. */
    bool has_unknown_in; /* A call, a jump table or another function may enter it. */
    bool has_unknown_out;
};

struct edge {
    uint32_t from, to;
    double count;
};

struct graph {
    struct code_function *function;
    VEC(uint32_t) block_of; /* For each instruction. */
    VEC(struct block) blocks;
    VEC(struct edge) edges;
};

static bool ends_block(enum branch_kind kind)
{
    return kind != BRANCH_NONE && !branch_is_call(kind);
}

static bool find_blocks(struct graph *g, whet_error *err)
{
    const struct code_function *function = g->function;
    g->block_of.count = g->blocks.count = g->edges.count = 0;
    if (!vec_extend(&g->block_of, function->count + 1, err))
        return false;
    uint32_t *block_of = g->block_of.data; /* Until it is filled: whether a block starts here. */
    block_of[0] = true;
    for (size_t i = 0; i < function->count; i++)
        if (ends_block(function->instructions[i].kind))
            block_of[i + 1] = block_of[jump_target(function, &function->instructions[i])] = true;
    for (size_t i = 0; i < function->count; i++) {
        if (block_of[i] && !vec_push(&g->blocks, err, (struct block){.first = i}))
            return false;
        block_of[i] = (uint32_t)g->blocks.count - 1;
        g->blocks.data[block_of[i]].last = i;
        g->blocks.data[block_of[i]].cost += function->instructions[i].cost;
    }
    return true;
}

static bool add_edge(struct graph *g, uint32_t from, size_t instruction, whet_error *err)
{
    if (instruction == g->function->count)
        return g->blocks.data[from].has_unknown_out = true;
    uint32_t to = g->block_of.data[instruction];
    g->blocks.data[to].has_unknown_in = to == 0;
    return vec_push(&g->edges, err, (struct edge){.from = from, .to = to, .count = 1});
}

static bool find_edges(struct graph *g, whet_error *err)
{
    for (size_t i = 0; i < g->blocks.count; i++)
        g->blocks.data[i].has_unknown_in = true;
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        struct block *block = &g->blocks.data[i];
        const struct classified *last = &g->function->instructions[block->last];
        bool goes_on = !ends_block(last->kind) || last->kind == BRANCH_CONDITIONAL;
        /* Padding after a jump leads nowhere. */
        if (i && block->has_unknown_in && !ends_block(last->kind) && block->observed == 0)
            continue;
        if ((goes_on && !add_edge(g, i, block->last + 1, err)) ||
            (ends_block(last->kind) && !add_edge(g, i, jump_target(g->function, last), err)))
            return false;
    }
    return true;
}

static void sum_edges(struct graph *g)
{
    for (size_t i = 0; i < g->blocks.count; i++)
        g->blocks.data[i].in = g->blocks.data[i].out = 0;
    for (const struct edge *e = g->edges.data; e < g->edges.data + g->edges.count; e++) {
        g->blocks.data[e->from].out += e->count;
        g->blocks.data[e->to].in += e->count;
    }
}

/* The factor that makes a block's edges add up to its count. Where some flow is unknown, the known
 * edges need only stay within the count. */
static double correction(double count, double sum, bool has_unknown)
{
    return sum <= 0 || (has_unknown && sum <= count) ? 1 : count / sum;
}

static void smooth_once(struct graph *g)
{
    struct block *blocks = g->blocks.data;
    sum_edges(g);
    for (struct edge *e = g->edges.data; e < g->edges.data + g->edges.count; e++) {
        const struct block *from = &blocks[e->from], *to = &blocks[e->to];
        e->count *= (correction(from->count, from->out, from->has_unknown_out) +
                     correction(to->count, to->in, to->has_unknown_in)) /
                    2;
    }
    sum_edges(g);
    for (struct block *b = blocks; b < blocks + g->blocks.count; b++) {
        double in = b->has_unknown_in ? MAX(b->in, b->count) : b->in;
        double out = b->has_unknown_out ? MAX(b->out, b->count) : b->out;
        double trust = b->cost / (double)ORDINARY_COST;
        b->count = (trust * b->observed + in + out) / (trust + 2);
    }
}

static void smooth(struct graph *g)
{
    for (size_t i = 0; i < g->blocks.count; i++)
        g->blocks.data[i].count = g->blocks.data[i].observed;
    for (struct edge *e = g->edges.data; e < g->edges.data + g->edges.count; e++)
        e->count = MIN(g->blocks.data[e->from].count, g->blocks.data[e->to].count) + 0.25;
    for (int round = 0; round < ROUNDS; round++)
        smooth_once(g);
}

static uint64_t rounded(double count)
{
    return count < 0x1p63 ? (uint64_t)(count + 0.5) : UINT64_MAX;
}

static bool add_block(struct counts *counts, const struct code_function *function,
                      const struct block *block, whet_error *err)
{
    const struct classified *code = function->instructions;
    uint64_t count = rounded(block->count);
    for (size_t first = block->first, i = first; count && i <= block->last; i++) {
        bool leaves =
            code[i].kind == BRANCH_CALL ||
            (code[i].kind == BRANCH_JUMP && !code_holds(function, classified_target(&code[i])));
        struct counts_entry call = {
            .from = code[i].address, .to = classified_target(&code[i]), .count = count};
        struct counts_entry range = {
            .from = code[first].address, .to = code[i].address, .count = count};
        if (leaves && !counts_add(&counts->branches, call, err))
            return false;
        if (i == block->last || branch_is_call(code[i].kind)) {
            first = i + 1;
            if (!counts_add(&counts->ranges, range, err))
                return false;
        }
    }
    return true;
}

/* Estimates one function from the sorted samples at index `*rest`, and moves `*rest` past them.
 * Adds how often the function was entered to `entries`. */
static bool estimate_function(struct graph *g, struct counts *counts, size_t *rest,
                              struct counts_table *entries, whet_error *err)
{
    const struct code_function *function = g->function;
    const struct counts_entry *samples = counts->samples.entries.data;
    if (!find_blocks(g, err))
        return false;
    for (; *rest < counts->samples.entries.count && samples[*rest].from < function->end; ++*rest) {
        size_t i = code_index_from(function, samples[*rest].from);
        struct block *block = &g->blocks.data[g->block_of.data[i]];
        block->observed += (double)samples[*rest].count * (double)ESTIMATE_PER_SAMPLE *
                           (double)ORDINARY_COST / block->cost;
    }
    if (!find_edges(g, err))
        return false;
    smooth(g);
    for (size_t i = 0; i < g->blocks.count; i++)
        if (!add_block(counts, function, &g->blocks.data[i], err))
            return false;
    const struct block *entry = g->blocks.data;
    struct counts_entry entered = {.from = COUNTS_OUTSIDE,
                                   .to = function->start,
                                   .count = rounded(MAX(entry->count - entry->in, 0))};
    return counts_add(entries, entered, err);
}

/* Where direct calls do not account for a function's entry count, adds the rest as branches from
 * other code. */
static bool add_other_entries(struct counts *counts, struct counts_table *entries, whet_error *err)
{
    for (size_t i = 0; i < counts->branches.entries.count; i++) {
        const struct counts_entry *call = &counts->branches.entries.data[i];
        struct counts_entry *entry = counts_find(entries, 0, COUNTS_OUTSIDE, call->to, err);
        if (!entry)
            return false;
        entry->count -= MIN(entry->count, call->count);
    }
    for (size_t i = 0; i < entries->entries.count; i++)
        if (entries->entries.data[i].count &&
            !counts_add(&counts->branches, entries->entries.data[i], err))
            return false;
    return true;
}

bool counts_estimate(struct counts *counts, struct code *code, whet_error *err)
{
    struct graph g = {0};
    CLEANUP(counts_table_free) struct counts_table entries = {0};
    counts_sort(&counts->samples);
    bool ok = true;
    for (size_t next = 0; ok && next < counts->samples.entries.count;)
        ok = code_function_at(code, counts->samples.entries.data[next].from, &g.function, err) &&
             estimate_function(&g, counts, &next, &entries, err);
    vec_free(&g.block_of);
    vec_free(&g.blocks);
    vec_free(&g.edges);
    return ok && add_other_entries(counts, &entries, err);
}
