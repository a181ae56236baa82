/* SPDX-License-Identifier: MIT
 * Drops what the compiler would match with the wrong code: initializers, which have the same names
 * in every module, and line 0, whose offset looks like that of a line before the function. Totals
 * are not reduced. */
#include "counts/llvm_naming.h"
#include "feedback/generate/generator.h"

static bool is_ambiguous(const struct feedback *f, uint32_t name)
{
    return bytes_starts_with(feedback_name(f, name), "__cxx_global_var_init") ||
           bytes_starts_with(feedback_name(f, name), "__tls_init");
}

enum {
    LEAST_WRAPPED_OFFSET = 0x8000,
};

struct line_filter {
    const struct feedback *f;
    bool drops_line_zero;
    struct counts zeros; /* Its frames pair a name with the offset of line 0 under it. */
    bool *has_source;    /* For each name. */
};

/* The first line of a function that was only seen as a caller is not known, so there every wrapped
 * offset is taken for line 0. */
static bool is_line_zero(const struct line_filter *filter, uint32_t name, uint64_t site)
{
    uint32_t offset = place_line(site);
    if (!filter->drops_line_zero || !offset)
        return false;
    struct counts_frame zero = {.site = offset, .name = name};
    return filter->has_source[name] ? counts_find_context(&filter->zeros, zero)
                                    : offset >= LEAST_WRAPPED_OFFSET;
}

static void filter_body(const struct line_filter *filter, struct feedback_body *body)
{
    uint32_t kept = 0;
    for (size_t i = 0; i < body->lines.count; i++)
        if (!is_line_zero(filter, body->name, body->lines.data[i].site))
            body->lines.data[kept++] = body->lines.data[i];
    body->lines.count = kept;
    kept = 0;
    for (size_t i = 0; i < body->targets.count; i++)
        if (!is_line_zero(filter, body->name, body->targets.data[i].site))
            body->targets.data[kept++] = body->targets.data[i];
    body->targets.count = kept;
    kept = 0;
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        filter_body(filter, callee.body);
        if (!is_ambiguous(filter->f, callee.body->name))
            body->callees.data[kept++] = callee;
    }
    body->callees.count = kept;
}

static bool note_scopes(struct line_filter *filter, const struct generator *g,
                        const struct code_function *function, bool *is_noted, whet_error *err)
{
    for (size_t i = 0; i < function->count; i++) {
        for (uint32_t scope = function->sites[i].scope, ignored; scope && !is_noted[scope];
             scope = sites_scope(g->sites, scope)->call.scope) {
            struct counts_frame zero = {
                .site = llvm_line_offset(g->sites, (struct site){.scope = scope}),
                .name = generator_scope_name(g, scope)};
            is_noted[scope] = filter->has_source[zero.name] = true;
            if (!counts_enter(&filter->zeros, zero, &ignored, err))
                return false;
        }
    }
    return true;
}

bool generator_drop_misleading(struct generator *g, whet_error *err)
{
    AUTO_FREE bool *has_source = heap_new(bool, g->f->names.count, err);
    AUTO_FREE bool *is_noted = heap_new(bool, g->sites->scopes.count + 1, err);
    struct line_filter filter = {.f = g->f,
                                 .drops_line_zero =
                                     !g->options->uses_probes && !g->options->rules.keeps_line_zero,
                                 .has_source = has_source};
    bool ok = has_source && is_noted;
    for (size_t i = 0; ok && filter.drops_line_zero && i < g->is_counted.count; i++)
        ok = !g->is_counted.data[i] ||
             note_scopes(&filter, g, g->code->functions.data[i], is_noted, err);
    for (size_t i = 0; ok && i < g->f->functions.count; i++) {
        struct feedback_function *function = g->f->functions.data[i];
        if (is_ambiguous(g->f, function->body.name))
            feedback_remove(function);
        if (!function->removed)
            filter_body(&filter, &function->body);
    }
    counts_free(&filter.zeros);
    return ok;
}
