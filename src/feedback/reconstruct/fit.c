/* SPDX-License-Identifier: MIT
 * Fits each copy of a function on its own, since the optimizer treated each differently, and adds
 * the copies up. A scope that the graph has inlined already is part of its caller's copy. */
#include "base/sort.h"
#include "feedback/reconstruct/match.h"

/* Counts per sampled run, so that a run which is only inferred weighs little. */
#define SCALE 100.0

enum {
    MOST_DEPTH = 1000,
};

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
    uint32_t inlined =
        match_find_inlined(g, part.scope, &f->seen->scopes.data[part.id], call->place, 0);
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
                                 : match_find_marks(g, part.scope, own, place->place);
        f->is_matched[i] |= match.first < match.end;
        if (!add_match(f, &copy->matches, match, place->place.kind,
                       scaled(place->count, part.scale)) ||
            (match.first == match.end && place->place.kind == PLACE_CALL &&
             !gather_called(f, copy, part, place)))
            return false;
    }
    for (size_t i = state->first_target; copy->is_final && i < state[1].first_target; i++) {
        const struct sampled_target *target = &seen->targets.data[i];
        if (!add_target(f, g, match_find_marks(g, part.scope, own, target->place), target->name,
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
        struct match match = match_find_marks(g, 0, &scopes[id], f->seen->list.data[i].place);
        if (match.first < match.end && f->seen->list.data[i].place.line != scopes[id].call.line)
            return true;
    }
    for (uint32_t c = f->scopes[id].first_callee; c; c = f->scopes[c].next_callee) {
        struct match match = match_find_marks(g, 0, &scopes[id], scopes[c].call);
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
        struct match call = match_find_marks(g, part.scope, &scopes[part.id], scopes[c].call);
        struct part inner = {.id = c, .scale = part.scale, .depth = part.depth + 1};
        if (!g->is_flat)
            inner.scope =
                match_find_inlined(g, part.scope, &scopes[part.id], scopes[c].call, scopes[c].name);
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
        callee->entered = match_weights(FROM_INLINED_CALL);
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
              match_solve(g, &copy.matches, state->entered, &copy.balance, f->err) &&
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
    if (!named)
        return true;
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
        f->scopes[id].entered = match_weights(PLACE_CALL);
        f->scopes[id].entered.count = scaled(seen->scopes.data[id].calls, SCALE);
        uint32_t *own = &f->own_copies[seen->scopes.data[id].name];
        if (seen->scopes.data[id].calls > seen->scopes.data[*own].calls)
            *own = (uint32_t)id;
    }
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
        match_sort_marks(g);
        ok = vec_push(&f.by_name, err,
                      (struct named_graph){.name = g->scopes.data[0].name, .graph = g});
    }
    if ((ok = ok && sort_by_key(f.by_name.data, f.by_name.count, sizeof *f.by_name.data, err)))
        index_scopes(&f);
    for (uint32_t id = ok ? scopes[0].first_callee : 0; ok && id; id = scopes[id].next_callee)
        ok = fit_scope(&f, id, FINAL, 0);
    for (size_t i = 0; i < graphs->count; i++)
        graph_sum_targets(&graphs->data[i]);
    *matched = ok ? share_matched(&f) : 0;
    vec_free(&f.by_name);
    return ok;
}
