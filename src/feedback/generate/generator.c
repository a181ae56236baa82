/* SPDX-License-Identifier: MIT
 * Runs the steps from counts to feedback. */
#include "feedback/generate/generator.h"

#include "base/setting.h"
#include "base/sort.h"
#include "counts/llvm_naming.h"
#include "feedback/names.h"
#include "symbolize/names/demangle.h"

bool generator_find_callee(struct generator *g, const struct counts_entry *branch, bool *is_call,
                           uint32_t *name, whet_error *err)
{
    struct code_function *callee;
    *is_call = false;
    if (!code_function_at(g->code, branch->to, &callee, err))
        return false;
    if (!callee || callee->start != branch->to ||
        !llvm_is_entry(callee->name, g->options->uses_probes))
        return true;
    /* A jump back to the function's first instruction is a loop, not a recursive call. */
    if (code_holds(callee, branch->from) &&
        branch_is_direct_jump(callee->instructions[code_index_from(callee, branch->from)].kind) &&
        !g->options->rules.counts_loops_as_calls && !probes_find_call(&g->probes, branch->from))
        return true;
    uint32_t scope = sites_outermost(g->sites, callee->sites[0].scope);
    *is_call = scope || g->options->uses_probes;
    *name = scope ? generator_scope_name(g, scope) : 0;
    /* Probes go by linkage names, which -gline-tables-only leaves out of DWARF. */
    bool is_short = scope && g->options->uses_probes && is_mangled(callee->name) &&
                    !is_mangled(feedback_name(g->f, *name));
    return !*is_call || (scope && !is_short) ||
           feedback_intern(g->f, llvm_function_name(callee->name), name, err);
}

void generator_cover_calls(struct feedback_body *body)
{
    for (size_t i = 0; i < body->targets.count;) {
        struct feedback_line *line = feedback_find_line(body, body->targets.data[i].site);
        uint64_t calls = 0;
        for (; i < body->targets.count && body->targets.data[i].site == line->site; i++)
            calls = saturating_add(calls, body->targets.data[i].count);
        line->count = MAX(line->count, calls);
    }
}

static bool mark_counted(struct generator *g, uint64_t address, whet_error *err)
{
    struct code_function *function;
    if (!code_function_at(g->code, address, &function, err))
        return false;
    if (!function)
        return true;
    if (!vec_extend(&g->is_counted, (size_t)function->number + 1, err))
        return false;
    g->is_counted.data[function->number] = true;
    return true;
}

/* Fills `is_counted` from the counts alone. Reading a recording also disassembles the callers in
 * its stacks, but it must give the same feedback as a counts file, which lacks them. */
static bool find_counted(struct generator *g, whet_error *err)
{
    const struct counts *counts = g->counts;
    for (size_t i = 0; i < counts->ranges.entries.count; i++)
        if (!mark_counted(g, counts->ranges.entries.data[i].from, err))
            return false;
    for (size_t i = 0; i < counts->branches.entries.count; i++)
        if (!mark_counted(g, counts->branches.entries.data[i].from, err) ||
            !mark_counted(g, counts->branches.entries.data[i].to, err))
            return false;
    for (size_t i = 0; g->options->uses_probes && i < counts->frames.count; i++)
        if (!mark_counted(g, counts->frames.data[i].site, err))
            return false;
    return true;
}

static bool count_fragments(struct generator *g, whet_error *err)
{
    if (!vec_extend(&g->is_counted, g->code->functions.count, err))
        return false;
    for (size_t i = 0; i < g->is_counted.count; i++) {
        const struct code_function *whole = g->code->functions.data[i]->whole;
        g->is_counted.data[i] |= whole && g->is_counted.data[whole->number];
    }
    return true;
}

static bool read_probes(struct generator *g, whet_error *err)
{
    AUTO_FREE uint64_t *guids = heap_new(uint64_t, 2 * g->is_counted.count, err);
    size_t count = 0;
    for (size_t i = 0; guids && i < g->is_counted.count; i++) {
        const struct code_function *function = g->code->functions.data[i];
        uint32_t scope = sites_outermost(g->sites, function->sites[0].scope);
        if (g->is_counted.data[i])
            guids[count++] = name_md5(llvm_function_name(function->name));
        if (g->is_counted.data[i] && scope)
            guids[count++] = feedback_name_md5(g->f, generator_scope_name(g, scope));
    }
    return guids && sort_by_key(guids, count, sizeof *guids, err) &&
           probes_read(&g->probes, g->code, guids, count, g->f, err);
}

static bool find_sources(struct generator *g, whet_error *err)
{
    for (size_t i = 0; i < g->counts->frames.count; i++)
        if (counts_is_named(g->counts->frames.data[i]) == g->options->uses_probes)
            return error_set(err, WHET_UNSUPPORTED,
                             "the contexts of these counts are for a profile %s pseudo probes",
                             g->options->uses_probes ? "without" : "with");
    /* Probes tell the inlining themselves, and only the pre-inliner asks how large each part is. */
    g->sites->wants_only_entries =
        g->options->uses_probes && !(g->options->has_contexts && g->options->preinlines);
    /* A call that was estimated from plain samples may lead to a function that has none. */
    if (!find_counted(g, err) || !sites_find(g->sites, err) || !count_fragments(g, err) ||
        !vec_extend(&g->names, strings_count(&g->sites->names), err))
        return false;
    for (uint32_t i = 1; i < g->names.count; i++)
        if (!feedback_intern(g->f, llvm_function_name(strings_get(&g->sites->names, i)),
                             &g->names.data[i], err))
            return false;
    return !g->options->uses_probes || read_probes(g, err);
}

static bool generate_flat(struct generator *g, whet_error *err)
{
    struct feedback_summary summary;
    if (!(g->options->uses_probes ? generate_from_probes : generate_from_lines)(g, err))
        return false;
    for (size_t i = 0; i < g->f->functions.count; i++)
        generator_cover_calls(&g->f->functions.data[i]->body);
    if (!g->options->cold.trim)
        return true;
    if (!feedback_summarize(g->f, &summary, err))
        return false;
    for (size_t i = 0; i < g->f->functions.count; i++)
        if (g->f->functions.data[i]->body.total < summary_threshold(&summary, SUMMARY_COLD))
            feedback_remove(g->f->functions.data[i]);
    return true;
}

static bool summarize_tree(struct generator *g, struct feedback_summary *summary, whet_error *err)
{
    g->f->context_sensitive = false;
    for (size_t i = 0; i < g->tree.nodes.count; i++) {
        const struct context_node *node = &g->tree.nodes.data[i];
        if (!node->has_profile)
            continue;
        struct feedback_function *sum = feedback_function(g->f, node->body.name, err);
        if (!sum || !feedback_merge_body(g->f, &sum->body, &node->body, err))
            return false;
    }
    if (!feedback_summarize(g->f, summary, err))
        return false;
    for (size_t i = 0; i < g->f->functions.count; i++)
        feedback_remove(g->f->functions.data[i]);
    return g->f->context_sensitive = true;
}

static bool generate_in_contexts(struct generator *g, whet_error *err)
{
    const struct generate_options *o = g->options;
    struct feedback_summary summary;
    g->f->context_sensitive = true;
    if (!context_tree_start(&g->tree, err) ||
        !(o->uses_probes ? generate_from_probes_in_contexts
                         : generate_from_lines_in_contexts)(g, err) ||
        !context_tree_renumber(&g->tree, g->f, err) || !summarize_tree(g, &summary, err) ||
        (o->preinlines && !generator_preinline(g, &summary, err)))
        return false;
    struct trim_options trim = o->cold;
    trim.cold_below = summary_threshold(&summary, SUMMARY_HOT);
    trim.base_only = o->preinlines;
    return context_tree_export(&g->tree, g->f, err) && feedback_trim_contexts(g->f, &trim, err) &&
           (!o->nests || feedback_nest(g->f, false, err));
}

static bool warn_of_missing_probes(struct generator *g, whet_error *err)
{
    AUTO_FREE bool *has_probes = heap_new(bool, g->code->functions.count, err);
    if (!has_probes)
        return false;
    for (size_t i = 1; i < g->probes.scopes.count; i++)
        has_probes[g->probes.scopes.data[i].function] = true;
    double all = 0, missing = 0;
    for (size_t i = 0; i < g->counts->ranges.entries.count; i++) {
        const struct counts_entry *range = &g->counts->ranges.entries.data[i];
        struct code_function *function;
        if (!code_function_at(g->code, range->from, &function, err))
            return false;
        all += (double)range->count;
        missing += has_probes[function->number] ? 0 : (double)range->count;
    }
    if (100 * missing > all * (double)COUNTS_NOTABLE_PERCENT)
        warning(g->sites->warnings,
                "left out %.0f%% of what ran in %s, which has no pseudo probes; compile all of it "
                "with -fpseudo-probe-for-profiling, or give %s",
                100 * missing / all, g->code->binary->path, setting("the option to ignore probes"));
    return true;
}

static bool check_not_empty(const struct generator *g, whet_error *err)
{
    for (size_t i = 0; i < g->f->functions.count; i++)
        if (!g->f->functions.data[i]->removed && g->f->functions.data[i]->body.total)
            return true;
    return error_set(err, WHET_NOT_FOUND, "%s: the code that was sampled has no %s",
                     g->code->binary->path,
                     g->options->uses_probes
                         ? "pseudo probes; compile all of it with -fpseudo-probe-for-profiling"
                         : "debug info; compile it with -g -fdebug-info-for-profiling");
}

bool feedback_generate(struct feedback *f, struct counts *counts, struct sites *sites,
                       const struct generate_options *options, whet_error *err)
{
    struct generator g = {
        .f = f, .counts = counts, .code = sites->code, .sites = sites, .options = options};
    f->probe_based = options->uses_probes;
    f->flow_sensitive = sites->code->is_flow_sensitive;
    counts_sort(&counts->ranges);
    counts_sort(&counts->branches);
    bool ok = find_sources(&g, err) &&
              (options->has_contexts ? generate_in_contexts : generate_flat)(&g, err) &&
              generator_drop_misleading(&g, err) && check_not_empty(&g, err) &&
              (options->uses_probes ? warn_of_missing_probes(&g, err)
                                    : sites_warn_of_gaps(sites, &counts->ranges, err));
    executed_free(&g.executed);
    probes_free(&g.probes);
    context_tree_free(&g.tree);
    vec_free(&g.names);
    vec_free(&g.is_counted);
    return ok;
}

bool feedback_list_symbols(struct feedback *f, const struct code *code, whet_error *err)
{
    for (size_t i = 1; i < code->symbols.count; i++) {
        struct elf_symbol symbol = elf_symbols_get_stored(&code->symbols, i);
        whet_bytes name = symbol.type == STT_FUNC && symbol.section != SHN_UNDEF
                              ? code_symbol_name(code, i)
                              : (whet_bytes){0};
        if (name.size && llvm_is_entry(name, f->probe_based) &&
            !vec_push(&f->symbols, err, llvm_function_name(name)))
            return false;
    }
    return true;
}
