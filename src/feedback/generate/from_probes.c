/* SPDX-License-Identifier: MIT
 * Feedback by pseudo probes. A probe's count is the sum over its copies. A probe that never ran is
 * listed with 0, so that the compiler can tell it from a probe that was optimized away. */
#include "feedback/generate/generator.h"

static uint64_t site_of(const struct probe *probe)
{
    return place_join(probe->index, probe->discriminator);
}

/* The scope that this one is inlined into. A scope whose call has no probe counts as top-level. */
static uint32_t caller_of(const struct probe_scope *scope)
{
    return scope->call_index ? scope->caller : 0;
}

/* Finds or adds a scope's body, and adds `count` to its total and to the totals of its callers. */
static struct feedback_body *enter_body(struct generator *g, struct feedback_body **bodies,
                                        uint32_t id, uint64_t count, whet_error *err)
{
    const struct probe_scope *scope = &g->probes.scopes.data[id];
    struct feedback_body *caller = NULL;
    if (bodies[id] && count == 0)
        return bodies[id];
    if (caller_of(scope) && !(caller = enter_body(g, bodies, scope->caller, count, err)))
        return NULL;
    if (!bodies[id] && caller) {
        bodies[id] =
            feedback_callee(g->f, caller, place_join(scope->call_index, 0), scope->name, err);
    } else if (!bodies[id]) {
        struct feedback_function *function = feedback_function(g->f, scope->name, err);
        bodies[id] = function ? &function->body : NULL;
    }
    if (bodies[id]) {
        bodies[id]->checksum = scope->checksum;
        feedback_add_total(bodies[id], count);
    }
    return bodies[id];
}

static bool add_function(struct generator *g, struct feedback_body **bodies,
                         const struct code_function *function, whet_error *err)
{
    const struct probe *probe = NULL, *end = g->probes.by_address + g->probes.by_scope.count;
    probes_at(&g->probes, function->start, &probe);
    for (size_t i = 0; probe < end && probe->address < function->end; probe++) {
        while (i + 1 < function->count && function->instructions[i].address < probe->address)
            i++;
        uint64_t count = executed_count(&g->executed, function, i);
        if (function->instructions[i].address != probe->address ||
            (function->size && probe->address - function->start >= function->size))
            continue;
        struct feedback_body *body = enter_body(g, bodies, probe->scope, count, err);
        if (!body || !feedback_add_line(g->f, body, site_of(probe), count, err))
            return false;
        feedback_add_head(body, probe->index == 1 ? count : 0);
    }
    return true;
}

bool generate_from_probes(struct generator *g, whet_error *err)
{
    AUTO_FREE struct feedback_body **bodies =
        heap_new(struct feedback_body *, g->probes.scopes.count, err);
    if (!bodies || !executed_add(&g->executed, g->code, counts_run_of(&g->counts->ranges), err))
        return false;
    for (size_t i = 0; i < g->code->functions.count; i++) {
        const struct code_function *function = g->code->functions.data[i];
        if (executed_has(&g->executed, function) && !add_function(g, bodies, function, err))
            return false;
    }
    for (size_t i = 0; i < g->counts->branches.entries.count; i++) {
        const struct counts_entry *branch = &g->counts->branches.entries.data[i];
        const struct probe *probe = probes_find_call(&g->probes, branch->from);
        bool is_call = false;
        uint32_t name;
        if (probe && !generator_find_callee(g, branch, &is_call, &name, err))
            return false;
        struct feedback_body *body = is_call ? enter_body(g, bodies, probe->scope, 0, err) : NULL;
        if (is_call && (!body || !feedback_add_target(g->f, body, place_join(probe->index, 0), name,
                                                      branch->count, err)))
            return false;
    }
    return true;
}

/* The node that a scope has in one sampled context. */
struct scope_visit {
    uint32_t context; /* That context plus one. */
    uint32_t node;
    bool has_zeros;
};

struct context_walk {
    struct generator *g;
    struct tail_calls tails;
    struct scope_visit *visits; /* For each scope. */
    uint32_t context;
    counts_path sampled; /* The calls of `context`. */
    uint32_t function;   /* The number plus one of the function that `callers` lead to. */
    address_list calls;
    counts_path callers, path;
};

/* Appends the frames of a probe's scope, outermost first, with `index` as the last one's site. */
static bool push_scope(const struct probes *probes, uint32_t id, uint32_t index, counts_path *path,
                       whet_error *err)
{
    const struct probe_scope *scope = &probes->scopes.data[id];
    if (scope->caller && !caller_of(scope))
        path->count = 0;
    return (!caller_of(scope) || push_scope(probes, scope->caller, scope->call_index, path, err)) &&
           vec_push(path, err,
                    (struct counts_frame){.site = place_join(index, 0), .name = scope->name});
}

/* Sets `w->callers` to the frames that lead to the address. A call without a probe starts the
 * context afresh, since the compiler could not find that call. */
static bool find_callers(struct context_walk *w, uint64_t address, whet_error *err)
{
    const struct probes *probes = &w->g->probes;
    w->calls.count = w->callers.count = 0;
    for (size_t i = 0; i < w->sampled.count; i++) {
        uint64_t next = i + 1 < w->sampled.count ? w->sampled.data[i + 1].site : address;
        if (!vec_push(&w->calls, err, w->sampled.data[i].site) ||
            !tail_calls_fill(&w->tails, w->sampled.data[i].site, next, &w->calls, err))
            return false;
    }
    for (size_t i = 0; i < w->calls.count; i++) {
        const struct probe *call = probes_find_call(probes, w->calls.data[i]);
        if (!call)
            w->callers.count = 0;
        else if (!push_scope(probes, call->scope, call->index, &w->callers, err))
            return false;
    }
    return true;
}

static bool find_node(struct context_walk *w, const struct probe *probe, uint32_t *node,
                      whet_error *err)
{
    struct generator *g = w->g;
    const struct probe_scope *scope = &g->probes.scopes.data[probe->scope];
    if (w->function != scope->function + 1 && !find_callers(w, probe->address, err))
        return false;
    w->function = scope->function + 1;
    w->path.count = 0;
    if (!vec_reserve(&w->path, w->callers.count, err))
        return false;
    for (size_t i = 0; i < w->callers.count; i++)
        w->path.data[w->path.count++] = w->callers.data[i];
    if (!push_scope(&g->probes, probe->scope, 0, &w->path, err))
        return false;
    w->path.count--;
    context_shorten(&w->path, g->options->limits);
    *node = CONTEXT_TREE_ROOT;
    for (size_t i = 0; i <= w->path.count; i++)
        if (!context_tree_child(&g->tree, *node, i ? w->path.data[i - 1].site : 0,
                                i < w->path.count ? w->path.data[i].name : scope->name, node, err))
            return false;
    struct feedback_body *body = context_tree_body(&g->tree, *node);
    body->checksum = scope->checksum;
    body->attributes |= scope->caller ? FEEDBACK_WAS_INLINED : 0;
    return true;
}

static struct scope_visit *visit_scope(struct context_walk *w, const struct probe *probe,
                                       whet_error *err)
{
    struct scope_visit *visit = &w->visits[probe->scope];
    if (visit->context == w->context + 1)
        return visit;
    *visit = (struct scope_visit){.context = w->context + 1};
    return find_node(w, probe, &visit->node, err) ? visit : NULL;
}

static bool count_probe(struct generator *g, uint32_t node, uint64_t site, uint64_t count,
                        whet_error *err)
{
    struct feedback_body *body = context_tree_body(&g->tree, node);
    feedback_add_total(body, count);
    return feedback_add_line(g->f, body, site, count, err);
}

/* Counts an entry probe. No branch shows an inlined call, so the probe also counts as the call. */
static bool count_entry(struct generator *g, const struct probe_scope *scope, uint32_t id,
                        uint64_t count, whet_error *err)
{
    struct context_node *node = &g->tree.nodes.data[id];
    feedback_add_head(&node->body, count);
    if (!scope->caller || node->parent == CONTEXT_TREE_ROOT)
        return true;
    struct feedback_body *caller = context_tree_body(&g->tree, node->parent);
    caller->checksum = g->probes.scopes.data[scope->caller].checksum;
    return count_probe(g, node->parent, node->site, count, err) &&
           feedback_add_target(g->f, caller, node->site, scope->name, count, err);
}

static bool add_block(struct context_walk *w, const struct probe *probe, uint64_t count,
                      whet_error *err)
{
    struct generator *g = w->g;
    const struct probe_scope *scope = &g->probes.scopes.data[probe->scope];
    struct scope_visit *visit = visit_scope(w, probe, err);
    if (!visit)
        return false;
    for (size_t i = 0; !visit->has_zeros && i < scope->count; i++)
        if (!count_probe(g, visit->node, site_of(&g->probes.by_scope.data[scope->first + i]), 0,
                         err))
            return false;
    visit->has_zeros = true;
    return count_probe(g, visit->node, site_of(probe), count, err) &&
           (probe->index != 1 || count_entry(g, scope, visit->node, count, err));
}

static bool add_call(struct context_walk *w, const struct counts_entry *branch, whet_error *err)
{
    struct generator *g = w->g;
    const struct probe *probe = probes_find_call(&g->probes, branch->from);
    if (!probe)
        return true;
    const struct scope_visit *visit = visit_scope(w, probe, err);
    bool is_call;
    uint32_t name;
    return visit && count_probe(g, visit->node, place_join(probe->index, 0), branch->count, err) &&
           generator_find_callee(g, branch, &is_call, &name, err) &&
           (!is_call || feedback_add_target(g->f, context_tree_body(&g->tree, visit->node),
                                            site_of(probe), name, branch->count, err));
}

static bool add_context(struct context_walk *w, struct counts_run ranges,
                        struct counts_run branches, whet_error *err)
{
    struct generator *g = w->g;
    w->function = 0;
    executed_clear(&g->executed);
    if (!counts_list_frames(g->counts, w->context, &w->sampled, err) ||
        !executed_add(&g->executed, g->code, ranges, err))
        return false;
    const struct probe *probe = NULL;
    for (size_t i = 0; i < g->executed.touched.count; i++) {
        struct executed_instruction at = g->executed.touched.data[i];
        size_t count = probes_at(&g->probes, at.function->instructions[at.index].address, &probe);
        for (; count > 0; count--, probe++)
            if (!probe->is_call &&
                !add_block(w, probe, executed_count(&g->executed, at.function, at.index), err))
                return false;
    }
    for (size_t i = 0; i < branches.count; i++)
        if (!add_call(w, &branches.entries[i], err))
            return false;
    return true;
}

bool generate_from_probes_in_contexts(struct generator *g, whet_error *err)
{
    struct counts_run ranges = counts_run_of(&g->counts->ranges);
    struct counts_run branches = counts_run_of(&g->counts->branches);
    struct context_walk w = {.g = g,
                             .visits = heap_new(struct scope_visit, g->probes.scopes.count, err)};
    bool ok = w.visits && (!g->options->infers_tail_calls ||
                           tail_calls_learn(&w.tails, g->code, &g->counts->branches, err));
    for (; ok && (ranges.count || branches.count); w.context++) {
        struct counts_run own_ranges = counts_take_run(&ranges, w.context);
        struct counts_run own_branches = counts_take_run(&branches, w.context);
        ok = (!own_ranges.count && !own_branches.count) ||
             add_context(&w, own_ranges, own_branches, err);
    }
    tail_calls_free(&w.tails);
    free(w.visits);
    vec_free(&w.sampled);
    vec_free(&w.calls);
    vec_free(&w.callers);
    vec_free(&w.path);
    return ok;
}
