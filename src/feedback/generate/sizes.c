/* SPDX-License-Identifier: MIT
 * Sums the sizes of instructions by scope. Each sum is stored under the scope's path: its function,
 * followed by the callers that it is inlined into, innermost first. */

#include "counts/llvm_naming.h"
#include "feedback/generate/generator.h"
#include "feedback/names.h"

struct path_size {
    uint64_t bytes;
    bool is_known;
    /* The longer path whose size stands in if this one's is not known. As in LLVM, it is the one
     * with the lowest callee_rank(). */
    uint32_t longer;
    uint64_t longer_rank;
};

static bool extend(struct sizes *s, const struct feedback *f, uint64_t site, uint32_t name,
                   uint32_t *path, whet_error *err)
{
    uint32_t shorter = *path;
    size_t known = s->paths.frames.count;
    struct counts_frame frame = {.site = site, .name = name, .caller = shorter};
    if (!counts_enter(&s->paths, frame, path, err) ||
        !vec_extend(&s->of_path, s->paths.frames.count + 1, err))
        return false;
    struct path_size *size = &s->of_path.data[shorter];
    if (*path <= known)
        return true;
    uint64_t rank = callee_rank(feedback_name_md5(f, name), site);
    if (!size->longer || rank < size->longer_rank) {
        size->longer = *path;
        size->longer_rank = rank;
    }
    return true;
}

static uint64_t site_of_call(const struct generator *g, struct site call)
{
    if (g->options->uses_probes)
        return place_join(llvm_call_probe(call.discriminator), 0);
    return g->options->rules.keeps_raw_discriminators
               ? place_join(llvm_line_offset(g->sites, call), call.discriminator)
               : llvm_place(g->sites, call);
}

static bool add_scope(struct sizes *s, const struct generator *g, uint32_t scope, uint64_t bytes,
                      whet_error *err)
{
    uint32_t path = 0;
    for (uint64_t site = 0; scope;) {
        if (!extend(s, g->f, site, generator_scope_name(g, scope), &path, err))
            return false;
        struct site call = sites_scope(g->sites, scope)->call;
        site = call.scope ? site_of_call(g, call) : 0;
        scope = call.scope;
    }
    s->of_path.data[path].bytes += bytes;
    return s->of_path.data[path].is_known = true;
}

/* An inlined call of which only probes are left has size 0. Without DWARF, all of a function's
 * bytes count for its top-level scope. */
static bool add_probe_scope(struct sizes *s, const struct generator *g, uint32_t id,
                            whet_error *err)
{
    const struct probe_scope *scopes = g->probes.scopes.data;
    const struct code_function *function = g->code->functions.data[scopes[id].function];
    uint64_t bytes = scopes[id].caller || function->sites[0].scope ? 0 : function->size;
    uint32_t path = 0;
    for (uint32_t index = 0; id; index = scopes[id].call_index, id = scopes[id].caller)
        if (!extend(s, g->f, place_join(index, 0), scopes[id].name, &path, err))
            return false;
    s->of_path.data[path].bytes += bytes;
    return s->of_path.data[path].is_known = true;
}

bool sizes_measure(struct sizes *s, const struct generator *g, whet_error *err)
{
    AUTO_FREE uint64_t *bytes = heap_new(uint64_t, g->sites->scopes.count + 1, err);
    if (!bytes)
        return false;
    for (size_t f = 0; f < g->is_counted.count; f++) {
        const struct code_function *function = g->code->functions.data[f];
        for (size_t i = 0; g->is_counted.data[f] && i < function->count; i++)
            bytes[function->sites[i].scope] += function->instructions[i].size;
    }
    for (uint32_t scope = 1; scope <= g->sites->scopes.count; scope++)
        if (bytes[scope] && !add_scope(s, g, scope, bytes[scope], err))
            return false;
    for (uint32_t id = 1; id < g->probes.scopes.count; id++) {
        const struct probe_scope *scope = &g->probes.scopes.data[id];
        if (scope->count && g->is_counted.data[scope->function] && !add_probe_scope(s, g, id, err))
            return false;
    }
    return true;
}

uint64_t sizes_find(const struct sizes *s, const struct context_tree *tree, uint32_t node)
{
    const struct context_node *nodes = tree->nodes.data;
    uint32_t path = 0, best = 0;
    for (uint64_t site = 0; node; site = nodes[node].site, node = nodes[node].parent) {
        struct counts_frame frame = {.site = site, .name = nodes[node].body.name, .caller = path};
        uint32_t longer = counts_find_context(&s->paths, frame);
        if (!longer)
            break;
        path = longer;
        best = s->of_path.data[path].is_known ? path : best;
    }
    while (!best && s->of_path.count && (path = s->of_path.data[path].longer))
        best = s->of_path.data[path].is_known ? path : 0;
    return best ? s->of_path.data[best].bytes : 0;
}

void sizes_free(struct sizes *s)
{
    counts_free(&s->paths);
    vec_free(&s->of_path);
}
