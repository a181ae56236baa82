/* SPDX-License-Identifier: MIT
 * Drops initializers, which every module names alike, and line 0, whose offset would pose as that
 * of a line before the function. Totals keep what they had. */
#include "counts/llvm_rules.h"
#include "feedback/generate/generator.h"

static bool is_ambiguous(const struct feedback *f, uint32_t name)
{
    return bytes_starts_with(feedback_name(f, name), "__cxx_global_var_init") ||
           bytes_starts_with(feedback_name(f, name), "__tls_init");
}

/* `no_line` has the offset of line 0 for each name, or 0. */
static void tidy_body(const struct feedback *f, struct feedback_body *body, const uint32_t *no_line)
{
    uint32_t offset = no_line[body->name], kept = 0;
    for (size_t i = 0; i < body->lines.count; i++)
        if (!offset || feedback_site_line(body->lines.data[i].site) != offset)
            body->lines.data[kept++] = body->lines.data[i];
    body->lines.count = kept;
    kept = 0;
    for (size_t i = 0; i < body->targets.count; i++)
        if (!offset || feedback_site_line(body->targets.data[i].site) != offset)
            body->targets.data[kept++] = body->targets.data[i];
    body->targets.count = kept;
    kept = 0;
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        tidy_body(f, callee.body, no_line);
        if (!is_ambiguous(f, callee.body->name))
            body->callees.data[kept++] = callee;
    }
    body->callees.count = kept;
}

bool generator_tidy(struct generator *g, whet_error *err)
{
    AUTO_FREE uint32_t *no_line = heap_new(uint32_t, g->f->names.count, err);
    if (!no_line)
        return false;
    bool drops_line_zero = !g->options->uses_probes && !g->options->as_llvm_profgen;
    for (uint32_t scope = 1; drops_line_zero && scope <= g->sites->scopes.count; scope++)
        no_line[generator_scope_name(g, scope)] =
            llvm_line_offset(g->sites, (struct site){.scope = scope});
    for (size_t i = 0; i < g->f->functions.count; i++) {
        struct feedback_function *function = g->f->functions.data[i];
        if (is_ambiguous(g->f, function->body.name))
            feedback_remove(function);
        if (!function->removed)
            tidy_body(g->f, &function->body, no_line);
    }
    return true;
}
