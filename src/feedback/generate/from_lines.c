/* SPDX-License-Identifier: MIT
 * Feedback by DWARF's lines. A line's count is the largest among its instructions. */
#include "counts/llvm_naming.h"
#include "feedback/generate/generator.h"

static bool raise_line(struct generator *g, struct feedback_body *body, struct site site,
                       uint64_t count, whet_error *err)
{
    uint64_t *line = feedback_line(g->f, body, llvm_place(g->sites, site), err);
    if (line)
        *line = MAX(*line, saturating_times(count, llvm_duplication(g->code, site)));
    return line != NULL;
}

struct flat_scope {
    struct feedback_body *body;
    uint64_t total;
};

/* DWARF's own limit on inlining bounds the recursion. */
static struct feedback_body *body_of(struct generator *g, struct flat_scope *scopes, uint32_t id,
                                     whet_error *err)
{
    if (scopes[id].body)
        return scopes[id].body;
    struct site call = sites_scope(g->sites, id)->call;
    uint32_t name = generator_scope_name(g, id);
    if (!call.scope) {
        struct feedback_function *function = feedback_function(g->f, name, err);
        return scopes[id].body = function ? &function->body : NULL;
    }
    struct feedback_body *caller = body_of(g, scopes, call.scope, err);
    return scopes[id].body =
               caller ? feedback_callee(g->f, caller, llvm_place(g->sites, call), name, err) : NULL;
}

/* Totals count each byte of code, which is what the compiler's thresholds were tuned on. */
static bool add_function(struct generator *g, struct flat_scope *scopes,
                         const struct code_function *function, whet_error *err)
{
    for (size_t i = 0; i < function->count; i++) {
        struct site site = function->sites[i];
        uint64_t count = executed_count(&g->executed, function, i);
        if (!site.scope)
            continue;
        struct feedback_body *body = body_of(g, scopes, site.scope, err);
        if (!body || !raise_line(g, body, site, count, err))
            return false;
        scopes[site.scope].total = saturating_add(
            scopes[site.scope].total, saturating_times(count, function->instructions[i].size));
    }
    return true;
}

static bool add_call(struct generator *g, struct flat_scope *scopes,
                     const struct counts_entry *branch, whet_error *err)
{
    bool is_call;
    uint32_t name;
    struct site site;
    if (!generator_find_callee(g, branch, &is_call, &name, err))
        return false;
    if (!is_call)
        return true;
    struct feedback_function *callee = feedback_function(g->f, name, err);
    if (!callee || !sites_at(g->sites, branch->from, &site, err))
        return false;
    feedback_add_head(&callee->body, branch->count);
    if (!site.scope)
        return true;
    struct feedback_body *caller = body_of(g, scopes, site.scope, err);
    return caller &&
           feedback_add_target(g->f, caller, llvm_place(g->sites, site), name, branch->count, err);
}

bool generate_from_lines(struct generator *g, whet_error *err)
{
    AUTO_FREE struct flat_scope *scopes =
        heap_new(struct flat_scope, g->sites->scopes.count + 1, err);
    if (!scopes || !executed_add(&g->executed, g->code, counts_run_of(&g->counts->ranges), err))
        return false;
    for (size_t i = 0; i < g->code->functions.count; i++) {
        const struct code_function *function = g->code->functions.data[i];
        if (executed_has(&g->executed, function) && !add_function(g, scopes, function, err))
            return false;
    }
    for (uint32_t id = (uint32_t)g->sites->scopes.count; id > 0; id--) {
        struct flat_scope *caller = &scopes[sites_scope(g->sites, id)->call.scope];
        caller->total = saturating_add(caller->total, scopes[id].total);
        if (scopes[id].body)
            feedback_add_total(scopes[id].body, scopes[id].total);
    }
    for (size_t i = 0; i < g->counts->branches.entries.count; i++)
        if (!add_call(g, scopes, &g->counts->branches.entries.data[i], err))
            return false;
    return true;
}

static void note_inlining(const struct generator *g, struct feedback_body *body, struct site site)
{
    if (site.scope && sites_scope(g->sites, site.scope)->call.scope)
        body->attributes |= FEEDBACK_WAS_INLINED;
}

static bool add_ranges_in_context(struct generator *g, uint32_t node, struct counts_run ranges,
                                  whet_error *err)
{
    executed_clear(&g->executed);
    if (!executed_add(&g->executed, g->code, ranges, err))
        return false;
    for (size_t i = 0; i < g->executed.touched.count; i++) {
        struct executed_instruction at = g->executed.touched.data[i];
        struct site site = at.function->sites[at.index];
        if (!site.scope)
            continue;
        uint64_t count = executed_count(&g->executed, at.function, at.index);
        struct feedback_body *body = context_tree_body(&g->tree, node);
        note_inlining(g, body, site);
        feedback_add_total(body, count);
        if (!raise_line(g, body, site, count, err))
            return false;
    }
    return true;
}

/* If `*node` already has the most callers allowed, replaces it by the context without the outermost
 * caller, since the context of its callee was shortened in that way. */
static bool drop_outermost_if_full(struct generator *g, uint32_t *node, whet_error *err)
{
    uint32_t path[CONTEXT_MOST_CALLERS + 1];
    size_t depth = 0;
    for (uint32_t at = *node; at; at = g->tree.nodes.data[at].parent)
        path[depth++] = at;
    if (depth <= g->options->limits.most_callers)
        return true;
    *node = CONTEXT_TREE_ROOT;
    while (--depth > 0) {
        const struct context_node *old = &g->tree.nodes.data[path[depth - 1]];
        if (!context_tree_child(&g->tree, *node, *node ? old->site : 0, old->body.name, node, err))
            return false;
    }
    return true;
}

static bool add_call_in_context(struct generator *g, uint32_t node,
                                const struct counts_entry *branch, whet_error *err)
{
    bool is_call;
    uint32_t name, callee;
    struct site site = {0};
    if (!generator_find_callee(g, branch, &is_call, &name, err) ||
        (node && !sites_at(g->sites, branch->from, &site, err)))
        return false;
    struct feedback_body *body = node ? context_tree_body(&g->tree, node) : NULL;
    note_inlining(g, body, site);
    if (!is_call)
        return true;
    uint64_t place = site.scope ? llvm_place(g->sites, site) : 0;
    if (site.scope && !feedback_add_target(g->f, body, place, name, branch->count, err))
        return false;
    if (site.scope && g->options->rules.keeps_raw_discriminators)
        place = place_join(place_line(place), site.discriminator);
    if (!g->options->rules.exceeds_depth_for_calls && !drop_outermost_if_full(g, &node, err))
        return false;
    if (!context_tree_child(&g->tree, node, node ? place : 0, name, &callee, err))
        return false;
    feedback_add_head(context_tree_body(&g->tree, callee), branch->count);
    return true;
}

/* Adds the calls that no branch shows: inlined calls, and calls made before a sample's oldest
 * branch. The callee's first line gives their count. */
static bool infer_calls(struct generator *g, whet_error *err)
{
    for (uint32_t id = (uint32_t)g->tree.nodes.count; --id > 0;) {
        const struct context_node *node = &g->tree.nodes.data[id];
        if (!node->has_profile || node->body.head || node->parent == CONTEXT_TREE_ROOT)
            continue;
        struct feedback_body *caller = context_tree_body(&g->tree, node->parent);
        uint64_t calls = node->body.lines.count ? feedback_head_estimate(g->f, &node->body) : 1;
        feedback_add_total(caller, calls);
        if (!feedback_add_target(g->f, caller, node->site, node->body.name, calls, err) ||
            !feedback_add_line(g->f, caller, node->site, calls, err))
            return false;
    }
    return true;
}

/* Sets `nodes[context]`. The node of the context's caller must be set already. */
static bool find_node(struct generator *g, uint32_t *nodes, uint32_t context, whet_error *err)
{
    struct counts_frame frame = counts_frame_of(g->counts, context);
    uint64_t site = frame.caller ? counts_frame_of(g->counts, frame.caller).site : 0;
    uint32_t name;
    return feedback_intern(g->f, strings_get(&g->counts->names, frame.name), &name, err) &&
           context_tree_child(&g->tree, nodes[frame.caller], site, name, &nodes[context], err);
}

bool generate_from_lines_in_contexts(struct generator *g, whet_error *err)
{
    struct counts_run ranges = counts_run_of(&g->counts->ranges);
    struct counts_run branches = counts_run_of(&g->counts->branches);
    AUTO_FREE uint32_t *nodes = heap_new(uint32_t, g->counts->frames.count + 1, err);
    if (!nodes)
        return false;
    for (uint32_t context = 0; context <= g->counts->frames.count; context++) {
        struct counts_run own_ranges = counts_take_run(&ranges, context);
        struct counts_run own_branches = counts_take_run(&branches, context);
        if (context && (!find_node(g, nodes, context, err) ||
                        !add_ranges_in_context(g, nodes[context], own_ranges, err)))
            return false;
        for (size_t i = 0; i < own_branches.count; i++)
            if (!add_call_in_context(g, nodes[context], &own_branches.entries[i], err))
                return false;
    }
    if (!infer_calls(g, err))
        return false;
    for (size_t i = 0; i < g->tree.nodes.count; i++)
        generator_cover_calls(&g->tree.nodes.data[i].body);
    return true;
}
