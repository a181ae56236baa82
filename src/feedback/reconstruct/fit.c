/* SPDX-License-Identifier: MIT
 * Fits each copy of a function on its own, since the optimizer treated each differently, and adds
 * the copies up. A scope that the graph has inlined already is part of its caller's copy.
 *
 * The optimizer removes instructions from paths, but seldom adds any. So a count above a sampled
 * count costs less than a count below it. */
#include "base/sort.h"
#include "feedback/reconstruct/balance.h"

enum {
    /* Counts per sampled run, so that a run which is only inferred weighs little. */
    SCALE = 100,
    MOST_DEPTH = 1000,
    ROUNDS = 4,
};

#define MOST_COUNT (UINT64_C(1) << 40) /* Keeps all sums far from overflow. */

/* What a mark's count comes from. The other sources are the kinds of places. */
enum {
    FROM_INLINED_CALL = PLACE_MERGED_CALL + 1,
};

static struct evidence weights[] = {
    [PLACE_PLAIN] = {.cost_of_less = 12, .cost_of_more = 8},
    [PLACE_BRANCH] = {.cost_of_less = 40, .cost_of_more = 4},
    [PLACE_CALL] = {.cost_of_less = 40, .cost_of_more = 20},
    [PLACE_MERGED_CALL] = {.cost_of_less = 40, .cost_of_more = 20},
    [FROM_INLINED_CALL] = {.cost_of_less = 24, .cost_of_more = 8},
};

static int cost_of_never = 2, cost_of_absent = 4;

/* Runs that belong to one of the marks from `first` to before `end`. */
struct match {
    uint32_t first, end;
    uint32_t source;
    bool is_loose;   /* It is only for marks that no exact match is for. */
    uint32_t callee; /* Merged calls are only for calls of this. */
    uint64_t count;
};

typedef VEC(struct match) match_list;

/* An inlined copy is fitted twice: to tell its caller how often it was entered, and then with what
 * the caller has found of that. */
enum stage {
    UNFITTED,
    ESTIMATED,
    FINAL,
};

struct scope_state {
    uint32_t first_callee, next_callee;
    size_t first_place, first_target;
    bool has_run; /* A place in it or in its callees has. */
    bool has_graph;
    enum stage stage;
    uint64_t entries;
    struct evidence entered; /* What is known of `entries` from outside the copy. */
};

struct named_graph {
    uint64_t name;
    struct graph *graph;
};

struct fitter {
    const struct place_counts *seen;
    struct scope_state *scopes;
    bool *is_matched;     /* For each sampled place. */
    uint32_t *own_copies; /* For each name, its most called scope that is not inlined, or 0. */
    VEC(struct named_graph) by_name;
    whet_error *err;
};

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

static struct match find_marks(const struct graph *g, uint32_t scope,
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

/* The scope that the graph has inlined at a call. A `name` of 0 stands for any. */
static uint32_t find_inlined(const struct graph *g, uint32_t scope,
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

static bool add_match(struct fitter *f, match_list *matches, struct match match, uint32_t source,
                      uint64_t count)
{
    match.source = source;
    match.count = count;
    return match.first == match.end || vec_push(matches, f->err, match);
}

static bool add_target(struct fitter *f, struct graph *g, struct match match, uint32_t name,
                       uint64_t count)
{
    for (uint32_t i = match.first; i < match.end; i++) {
        struct graph_target target = {.site = g->marks.data[i].site,
                                      .name = name,
                                      .count = count / (match.end - match.first)};
        if (target.site != GRAPH_NONE && target.count && !vec_push(&g->targets, f->err, target))
            return false;
    }
    return true;
}

/* A copy of another function, inlined at some marks. */
struct inlined_copy {
    uint32_t id;
    struct match call;
};

/* One copy of a function that is being matched with a graph. */
struct copy {
    struct graph *graph;
    bool is_final;
    match_list matches;
    VEC(struct inlined_copy) callees;
    struct balance balance;
};

/* A sampled scope, and the part of the copy's graph that it stands for. */
struct part {
    uint32_t id, scope;
    double scale; /* Of its counts. */
    size_t depth;
};

static bool fit_scope(struct fitter *f, uint32_t id, enum stage stage, size_t depth);
static bool gather(struct fitter *f, struct copy *copy, struct part part);

static uint64_t scaled(uint64_t count, double scale)
{
    return (uint64_t)MIN((double)count * scale, (double)MOST_COUNT);
}

/* The graph may have inlined a call that the binary makes. The call then gets its share of all that
 * the callee did. */
static bool gather_called(struct fitter *f, struct copy *copy, struct part part,
                          const struct sampled_place *call)
{
    const struct graph *g = copy->graph;
    uint32_t inlined = find_inlined(g, part.scope, &f->seen->scopes.data[part.id], call->place, 0);
    uint32_t callee = inlined == GRAPH_NONE ? 0 : f->own_copies[g->scopes.data[inlined].name];
    if (!callee || !call->count)
        return true;
    double share = (double)call->count / (double)f->seen->scopes.data[callee].calls;
    return gather(
        f, copy,
        (struct part){
            .id = callee, .scope = inlined, .scale = part.scale * share, .depth = part.depth + 1});
}

static bool gather_places(struct fitter *f, struct copy *copy, struct part part)
{
    const struct place_counts *seen = f->seen;
    const struct sampled_scope *own = &seen->scopes.data[part.id];
    const struct scope_state *state = &f->scopes[part.id];
    struct graph *g = copy->graph;
    for (size_t i = state->first_place; i < state[1].first_place; i++) {
        const struct sampled_place *place = &seen->list.data[i];
        struct match match = place->place.kind == PLACE_MERGED_CALL
                                 ? (struct match){.end = (uint32_t)g->marks.count,
                                                  .is_loose = true,
                                                  .callee = place->place.column}
                                 : find_marks(g, part.scope, own, place->place);
        f->is_matched[i] |= match.first < match.end;
        if (!add_match(f, &copy->matches, match, place->place.kind,
                       scaled(place->count, part.scale)) ||
            (match.first == match.end && place->place.kind == PLACE_CALL &&
             !gather_called(f, copy, part, place)))
            return false;
    }
    for (size_t i = state->first_target; copy->is_final && i < state[1].first_target; i++) {
        const struct sampled_target *target = &seen->targets.data[i];
        if (!add_target(f, g, find_marks(g, part.scope, own, target->place), target->name,
                        scaled(target->count, part.scale)))
            return false;
    }
    return true;
}

/* GCC gives all the calls of a statement one place. So a call there does not rule out that another
 * was inlined, whose own places the graph would then have. */
static bool is_in_flat_graph(const struct fitter *f, const struct graph *g, uint32_t id,
                             struct match call)
{
    const struct sampled_scope *scopes = f->seen->scopes.data;
    if (call.first == call.end || scopes[id].name == g->scopes.data[0].name)
        return call.first == call.end;
    for (size_t i = f->scopes[id].first_place; i < f->scopes[id + 1].first_place; i++) {
        struct match match = find_marks(g, 0, &scopes[id], f->seen->list.data[i].place);
        if (match.first < match.end && f->seen->list.data[i].place.line != scopes[id].call.line)
            return true;
    }
    for (uint32_t c = f->scopes[id].first_callee; c; c = f->scopes[c].next_callee) {
        struct match match = find_marks(g, 0, &scopes[id], scopes[c].call);
        if (match.first < match.end)
            return true;
    }
    return false;
}

/* Matches the counts of a scope, and of its callees, with the graph's marks. */
static bool gather(struct fitter *f, struct copy *copy, struct part part)
{
    const struct sampled_scope *scopes = f->seen->scopes.data;
    struct graph *g = copy->graph;
    if (part.depth >= MOST_DEPTH)
        return true;
    if (!gather_places(f, copy, part))
        return false;
    for (uint32_t c = f->scopes[part.id].first_callee; c; c = f->scopes[c].next_callee) {
        struct match call = find_marks(g, part.scope, &scopes[part.id], scopes[c].call);
        struct part inner = {.id = c, .scale = part.scale, .depth = part.depth + 1};
        if (!g->is_flat)
            inner.scope =
                find_inlined(g, part.scope, &scopes[part.id], scopes[c].call, scopes[c].name);
        if (g->is_flat ? is_in_flat_graph(f, g, c, call) : inner.scope != GRAPH_NONE) {
            if (!gather(f, copy, inner))
                return false;
            continue;
        }
        if (!fit_scope(f, c, ESTIMATED, inner.depth) ||
            !vec_push(&copy->callees, f->err,
                      (struct inlined_copy){
                          .id = c, .call = part.scale == SCALE ? call : (struct match){0}}))
            return false;
        uint64_t entries = scaled(f->scopes[c].entries, part.scale / SCALE);
        if (((f->scopes[c].has_graph || !f->scopes[c].has_run) &&
             !add_match(f, &copy->matches, call, FROM_INLINED_CALL, entries)) ||
            (copy->is_final && !add_target(f, g, call, scopes[c].name, entries)))
            return false;
    }
    return true;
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

static int by_block_and_count(const void *left, const void *right)
{
    const struct evidence *a = left, *b = right;
    return COMPARE(a->block, b->block) ?: COMPARE(a->count, b->count);
}

/* A block's plain instructions are not independent witnesses, so one speaks for all. */
static bool add_plain(evidence_list *plain, evidence_list *out, whet_error *err)
{
    vec_sort(plain, by_block_and_count);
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
            claim = (struct evidence){.cost_of_more = cost_of_absent};
            list = out;
        } else if (counts[i].is_shared) {
            claim.cost_of_less /= has_guesses ? 4 : 12;
            claim.cost_of_more /= has_guesses ? 4 : 12;
        } else if (counts[i].count == 0) {
            claim.cost_of_more *= cost_of_never;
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

static bool solve(const struct graph *g, match_list *matches, struct evidence entered,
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

/* Copies of one call, as in an unrolled loop, share its count. */
static void tell_callees(struct fitter *f, const struct copy *copy)
{
    const struct inlined_copy *callees = copy->callees.data;
    for (size_t i = 0; i < copy->callees.count; i++) {
        struct match call = callees[i].call;
        struct scope_state *callee = &f->scopes[callees[i].id];
        double calls = 0, entries = 0;
        for (uint32_t mark = call.first; callee->entries && mark < call.end; mark++)
            calls += (double)copy->balance.blocks.data[copy->graph->marks.data[mark].block];
        for (size_t k = 0; calls > 0 && k < copy->matches.count; k++) {
            const struct match *match = &copy->matches.data[k];
            if (match->source >= PLACE_CALL && match->first == call.first && match->end == call.end)
                entries += (double)match->count;
        }
        callee->entered = weights[FROM_INLINED_CALL];
        callee->entered.count = entries > 0 ? scaled(callee->entries, calls / entries) : 0;
    }
}

static bool keep_copy(struct fitter *f, const struct copy *copy, size_t depth)
{
    struct graph *g = copy->graph;
    if (!vec_extend(&g->counts, g->block_count, f->err))
        return false;
    for (size_t i = 0; i < g->block_count; i++)
        g->counts.data[i] = saturating_add(g->counts.data[i], copy->balance.blocks.data[i]);
    for (size_t i = 0; i < g->edges.count; i++)
        g->edges.data[i].count =
            saturating_add(g->edges.data[i].count, copy->balance.edges.data[i]);
    tell_callees(f, copy);
    for (size_t i = 0; i < copy->callees.count; i++)
        if (!fit_scope(f, copy->callees.data[i].id, FINAL, depth + 1))
            return false;
    return true;
}

static bool fit_copy(struct fitter *f, struct graph *g, uint32_t id, size_t depth)
{
    struct scope_state *state = &f->scopes[id];
    struct copy copy = {.graph = g, .is_final = state->stage == FINAL};
    bool ok = gather(f, &copy, (struct part){.id = id, .scale = SCALE, .depth = depth}) &&
              solve(g, &copy.matches, state->entered, &copy.balance, f->err) &&
              (!copy.is_final || keep_copy(f, &copy, depth));
    if (ok && !copy.is_final)
        state->entries = copy.balance.blocks.data[g->first_block];
    state->has_graph = true;
    vec_free(&copy.matches);
    vec_free(&copy.callees);
    balance_free(&copy.balance);
    return ok;
}

static uint32_t lines_apart(const struct graph *g, const struct sampled_scope *scope)
{
    uint32_t line = g->scopes.data[0].start_line;
    return scope->start_line ? MAX(line, scope->start_line) - MIN(line, scope->start_line) : 0;
}

/* Static functions may share a name. Those that start nearest to the scope's line are meant. */
static bool fit_scope(struct fitter *f, uint32_t id, enum stage stage, size_t depth)
{
    struct scope_state *state = &f->scopes[id];
    if (state->stage >= stage || !state->has_run)
        return true;
    state->stage = stage;
    const struct sampled_scope *scope = &f->seen->scopes.data[id];
    const struct named_graph *named = f->by_name.data;
    size_t first = sort_count_below(named, f->by_name.count, sizeof *named, scope->name);
    size_t end = sort_count_up_to(named, f->by_name.count, sizeof *named, scope->name);
    uint32_t nearest = UINT32_MAX;
    for (size_t i = first; i < end; i++)
        nearest = MIN(nearest, lines_apart(named[i].graph, scope));
    for (size_t i = first; i < end; i++)
        if (lines_apart(named[i].graph, scope) == nearest &&
            !fit_copy(f, named[i].graph, id, depth))
            return false;
    for (uint32_t c = state->first_callee; first == end && c && depth < MOST_DEPTH;
         c = f->scopes[c].next_callee)
        if (!fit_scope(f, c, stage, depth + 1))
            return false;
    return true;
}

static void index_scopes(struct fitter *f)
{
    const struct place_counts *seen = f->seen;
    for (size_t id = 0, place = 0, target = 0; id <= seen->scopes.count; id++) {
        f->scopes[id].first_place = place;
        f->scopes[id].first_target = target;
        for (; place < seen->list.count && seen->list.data[place].scope == id; place++)
            f->scopes[id].has_run |= seen->list.data[place].count > 0;
        while (target < seen->targets.count && seen->targets.data[target].scope == id)
            target++;
    }
    for (size_t id = seen->scopes.count; id-- > 1;) {
        struct scope_state *caller = &f->scopes[seen->scopes.data[id].caller];
        f->scopes[id].next_callee = caller->first_callee;
        caller->first_callee = (uint32_t)id;
        caller->has_run |= f->scopes[id].has_run;
        f->scopes[id].entered = weights[PLACE_CALL];
        f->scopes[id].entered.count = scaled(seen->scopes.data[id].calls, SCALE);
        uint32_t *own = &f->own_copies[seen->scopes.data[id].name];
        if (seen->scopes.data[id].calls > seen->scopes.data[*own].calls)
            *own = (uint32_t)id;
    }
}

/* Keeps one mark for each place in a block. */
static void sort_marks(struct graph *g)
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

static void sum_targets(struct graph *g)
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

static double share_matched(const struct fitter *f)
{
    double all = 0, matched = 0;
    for (size_t i = 0; i < f->seen->list.count; i++) {
        const struct sampled_place *place = &f->seen->list.data[i];
        if (place->place.kind != PLACE_PLAIN)
            continue;
        all += (double)place->count;
        matched += f->is_matched[i] ? (double)place->count : 0;
    }
    return all > 0 ? matched / all : 0;
}

bool graphs_fit(graph_list *graphs, const struct place_counts *places, double *matched,
                whet_error *err)
{
    AUTO_FREE struct scope_state *scopes =
        heap_new(struct scope_state, places->scopes.count + 1, err);
    AUTO_FREE bool *is_matched = heap_new(bool, places->list.count, err);
    AUTO_FREE uint32_t *own_copies = heap_new(uint32_t, strings_count(&places->names), err);
    struct fitter f = {.seen = places,
                       .scopes = scopes,
                       .is_matched = is_matched,
                       .own_copies = own_copies,
                       .err = err};
    bool ok = scopes && is_matched && own_copies;
    for (size_t i = 0; ok && i < graphs->count; i++) {
        struct graph *g = &graphs->data[i];
        sort_marks(g);
        ok = vec_push(&f.by_name, err,
                      (struct named_graph){.name = g->scopes.data[0].name, .graph = g});
    }
    if ((ok = ok && sort_by_key(f.by_name.data, f.by_name.count, sizeof *f.by_name.data, err)))
        index_scopes(&f);
    for (uint32_t id = ok ? scopes[0].first_callee : 0; ok && id; id = scopes[id].next_callee)
        ok = fit_scope(&f, id, FINAL, 0);
    for (size_t i = 0; i < graphs->count; i++)
        sum_targets(&graphs->data[i]);
    *matched = ok ? share_matched(&f) : 0;
    vec_free(&f.by_name);
    return ok;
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
