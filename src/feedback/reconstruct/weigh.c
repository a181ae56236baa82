/* SPDX-License-Identifier: MIT
 * Turns matches into evidence about blocks. The optimizer removes instructions from paths, but
 * seldom adds any, so a count above a sampled one costs less than a count below it. Where a place
 * is in several blocks, each round divides its count as the round before found them to run. */
#include "feedback/reconstruct/match.h"

enum {
    ROUNDS = 4,
    NEVER_FACTOR = 2,   /* Code that is there and never ran is firmer evidence than a count. */
    COST_OF_ABSENT = 4, /* Of each run of a call that the machine code lacks. */
    /* What a divided count's costs are divided by, before and after there is a basis for that. */
    FIRST_DOUBT = 12,
    LATER_DOUBT = 4,
};

static const struct evidence weights[] = {
    [PLACE_PLAIN] = {.cost_of_less = 12, .cost_of_more = 8},
    [PLACE_BRANCH] = {.cost_of_less = 40, .cost_of_more = 4},
    [PLACE_CALL] = {.cost_of_less = 40, .cost_of_more = 20},
    [PLACE_MERGED_CALL] = {.cost_of_less = 40, .cost_of_more = 20},
    [FROM_INLINED_CALL] = {.cost_of_less = 24, .cost_of_more = 8},
};

struct evidence match_weights(uint32_t source)
{
    return weights[source];
}

struct mark_count {
    double count;
    uint32_t source;
    bool is_seen, is_exact, is_shared;
};

static bool has_share(const struct graph *g, const struct match *match,
                      const struct mark_count *counts, uint32_t mark)
{
    if (match->source != PLACE_MERGED_CALL)
        return !match->is_loose || !counts[mark].is_exact;
    return g->marks.data[mark].place.kind == PLACE_CALL &&
           g->marks.data[mark].callee == match->callee &&
           (!counts[mark].is_seen || counts[mark].source == PLACE_MERGED_CALL);
}

/* Divides the runs of a match among its marks, by what their blocks are thought to have run. */
static void share_out(const struct graph *g, const struct match *match, const double *guesses,
                      struct mark_count *counts)
{
    double sum = 0;
    size_t shares = 0;
    for (uint32_t i = match->first; i < match->end; i++) {
        if (has_share(g, match, counts, i)) {
            sum += guesses[g->marks.data[i].block];
            shares++;
        }
    }
    for (uint32_t i = match->first; i < match->end; i++) {
        if (!has_share(g, match, counts, i))
            continue;
        counts[i].count += (double)match->count * guesses[g->marks.data[i].block] / sum;
        counts[i].source = MAX(counts[i].source, match->source);
        counts[i].is_seen = true;
        counts[i].is_exact |= !match->is_loose;
        counts[i].is_shared |= shares > 1 && match->count;
    }
}

/* A block's plain instructions are not independent witnesses, so one speaks for all. */
static bool add_plain(evidence_list *plain, evidence_list *out, whet_error *err)
{
    vec_sort(plain, evidence_compare);
    for (size_t first = 0, end; first < plain->count; first = end) {
        for (end = first; end < plain->count && plain->data[end].block == plain->data[first].block;)
            end++;
        if (!vec_push(out, err, plain->data[first + (end - first) * 2 / 3]))
            return false;
    }
    return true;
}

static bool weigh(const struct graph *g, const struct mark_count *counts, bool has_guesses,
                  evidence_list *out, whet_error *err)
{
    AUTO_FREE evidence_list plain = {0}, shared_plain = {0};
    out->count = 0;
    for (size_t i = 0; i < g->marks.count; i++) {
        const struct graph_mark *mark = &g->marks.data[i];
        struct evidence claim = weights[counts[i].source];
        evidence_list *list = counts[i].source != PLACE_PLAIN ? out
                              : counts[i].is_shared           ? &shared_plain
                                                              : &plain;
        if (!counts[i].is_seen) {
            if (mark->place.kind != PLACE_CALL)
                continue;
            claim = (struct evidence){.cost_of_more = COST_OF_ABSENT};
            list = out;
        } else if (counts[i].is_shared) {
            claim.cost_of_less /= has_guesses ? LATER_DOUBT : FIRST_DOUBT;
            claim.cost_of_more /= has_guesses ? LATER_DOUBT : FIRST_DOUBT;
        } else if (counts[i].count == 0) {
            claim.cost_of_more *= NEVER_FACTOR;
        }
        claim.block = mark->block;
        claim.count = (uint64_t)MIN(counts[i].count, (double)MOST_COUNT);
        if (!vec_push(list, err, claim))
            return false;
    }
    return add_plain(&plain, out, err) && add_plain(&shared_plain, out, err);
}

/* A block that was thought not to run keeps a part of what comes near it, so that it can recover.
 */
static void guess(const struct graph *g, const struct balance *balance, double *guesses)
{
    for (size_t i = 0; i < g->block_count; i++)
        guesses[i] = 1 + (balance->blocks.count ? (double)balance->blocks.data[i] : 0);
    for (size_t i = 0; balance->blocks.count && i < g->edges.count; i++)
        guesses[g->edges.data[i].to] += (double)balance->blocks.data[g->edges.data[i].from] / 16;
}

static int exact_first(const void *left, const void *right)
{
    const struct match *a = left, *b = right;
    return COMPARE(a->is_loose, b->is_loose)
               ?: COMPARE(a->source == PLACE_MERGED_CALL, b->source == PLACE_MERGED_CALL)
               ?: COMPARE(a->first, b->first) ?: COMPARE(a->count, b->count);
}

bool match_solve(const struct graph *g, match_list *matches, struct evidence entered,
                 struct balance *balance, whet_error *err)
{
    AUTO_FREE struct mark_count *counts = heap_new(struct mark_count, g->marks.count, err);
    AUTO_FREE double *guesses = heap_new(double, g->block_count, err);
    AUTO_FREE evidence_list evidence = {0};
    entered.block = g->first_block;
    bool ok = counts && guesses;
    vec_sort(matches, exact_first);
    for (int round = 0; ok && round < ROUNDS; round++) {
        guess(g, balance, guesses);
        memset(counts, 0, g->marks.count * sizeof *counts);
        for (size_t i = 0; i < matches->count; i++)
            share_out(g, &matches->data[i], guesses, counts);
        ok = weigh(g, counts, round > 0, &evidence, err) &&
             (!entered.count || vec_push(&evidence, err, entered)) &&
             balance_solve(balance, g, &evidence, err);
    }
    return ok && balance_connect(balance, g, err);
}
