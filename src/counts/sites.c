/* SPDX-License-Identifier: MIT
 * Asks DWARF about all instructions in one batch, and keeps only interned scopes of its answers. */
#include "counts/sites.h"

#include "base/sort.h"

struct pending {
    uint64_t start;
    struct code_function *function;
};

static bool intern_scope(struct sites *sites, const struct source_frame *frame, struct site call,
                         uint32_t *id, whet_error *err)
{
    struct site_scope scope = {call, 0, MAX(frame->start_line, frame->parameter_line)};
    whet_bytes name = frame->linkage_name.size ? frame->linkage_name : frame->name;
    if (!strings_intern(&sites->names, name, &scope.name, err))
        return false;
    uint32_t hash = hash_bytes((whet_bytes){(const uint8_t *)&scope, sizeof scope});
    struct table_probe probe = table_find(&sites->index, hash);
    for (uint32_t found; table_next(&probe, &found);) {
        if (memcmp(&sites->scopes.data[found], &scope, sizeof scope) == 0) {
            *id = found + 1;
            return true;
        }
    }
    *id = (uint32_t)sites->scopes.count + 1;
    return vec_push(&sites->scopes, err, scope) && table_add(&sites->index, hash, *id - 1, err);
}

/* Neighbours mostly are, and then even share the text of their names. */
static bool is_same_scope(struct source_frames a, struct source_frames b)
{
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++) {
        const struct source_frame *x = &a.frames[i], *y = &b.frames[i];
        same = x->name.data == y->name.data && x->linkage_name.data == y->linkage_name.data &&
               x->start_line == y->start_line &&
               (i == 0 || (x->line == y->line && x->discriminator == y->discriminator));
    }
    return same;
}

/* A frame without a name ends the site at its caller. */
static bool make_site(struct sites *sites, struct source_frames source, struct site *site,
                      whet_error *err)
{
    for (size_t i = source.count; i-- > 0;) {
        const struct source_frame *frame = &source.frames[i];
        if (frame->name.size == 0 && frame->linkage_name.size == 0)
            break;
        if (!intern_scope(sites, frame, *site, &site->scope, err))
            return false;
        site->line = frame->line;
        site->discriminator = frame->discriminator;
    }
    return true;
}

static bool make_sites(struct sites *sites, const struct source_frames *sources, size_t count,
                       struct site *out, whet_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const struct source_frame *frame = sources[i].frames;
        if (i && sources[i].count && frame->name.size && is_same_scope(sources[i], sources[i - 1]))
            out[i] = (struct site){out[i - 1].scope, frame->line, frame->discriminator};
        else if (!make_site(sites, sources[i], &out[i], err))
            return false;
    }
    return true;
}

static bool look_up(struct sites *sites, const uint64_t *addresses, size_t count, struct site *out,
                    whet_error *err)
{
    const struct code *code = sites->code;
    whet_bytes path = bytes_of(sites->package ? sites->package : code->binary->path);
    path.size -= sites->package && bytes_ends_with(path, ".dwp") ? strlen(".dwp") : 0;
    const char *home = arena_string(&sites->arena, path, err);
    AUTO_FREE struct source_frames *sources = heap_new(struct source_frames, count, err);
    if (!home || !sources)
        return false;
    struct dwarf_lookup *dwarf = dwarf_lookup_open(
        code->debug_file ? code->debug_file : code->binary, home, sites->search, sites->pool, err);
    if (!dwarf)
        return err->status == WHET_NOT_FOUND;
    bool ok = dwarf_lookup_addresses(dwarf, addresses, count, sources, sites->pool, sites->warnings,
                                     err) &&
              make_sites(sites, sources, count, out, err);
    dwarf_lookup_close(dwarf);
    return ok;
}

/* Lines that never ran must be known as such, also where the compiler has moved them away. */
static bool add_fragments(struct code *code, size_t first, whet_error *err)
{
    for (size_t f = first; f < code->functions.count; f++) {
        const struct code_function *function = code->functions.data[f];
        for (size_t i = 0; i < function->count; i++) {
            uint64_t target = classified_target(&function->instructions[i]);
            if (branch_is_direct_jump(function->instructions[i].kind) &&
                (target < function->start || target >= function->end) &&
                !code_add_fragment_at(code, target, function, err))
                return false;
        }
    }
    return true;
}

bool sites_find(struct sites *sites, whet_error *err)
{
    struct code *code = sites->code;
    if (!add_fragments(code, sites->done, err))
        return false;
    size_t count = code->functions.count - sites->done, total = 0;
    AUTO_FREE struct pending *order = heap_new(struct pending, count, err);
    if (!order || count == 0)
        return order != NULL;
    for (size_t i = 0; i < count; i++) {
        struct code_function *function = code->functions.data[sites->done++];
        order[i] = (struct pending){function->start, function};
        total += function->count;
    }
    AUTO_FREE uint64_t *addresses = heap_new(uint64_t, total, err);
    struct site *found = arena_new(&sites->arena, struct site, total, err);
    if (!addresses || !found || !sort_by_key(order, count, sizeof *order, err))
        return false;
    for (size_t i = 0, at = 0; i < count; i++) {
        order[i].function->sites = found + at;
        for (size_t k = 0; k < order[i].function->count; k++)
            addresses[at++] = order[i].function->instructions[k].address;
    }
    return look_up(sites, addresses, total, found, err);
}

uint32_t sites_outermost(const struct sites *sites, uint32_t scope)
{
    while (scope && sites_scope(sites, scope)->call.scope)
        scope = sites_scope(sites, scope)->call.scope;
    return scope;
}

bool sites_at(struct sites *sites, uint64_t address, struct site *out, whet_error *err)
{
    struct code_function *function;
    *out = (struct site){0};
    if (!code_function_at(sites->code, address, &function, err))
        return false;
    size_t i = function ? code_index_from(function, address) : 0;
    if (function && function->sites && i < function->count &&
        function->instructions[i].address == address)
        *out = function->sites[i];
    return true;
}

void sites_free(struct sites *sites)
{
    vec_free(&sites->scopes);
    strings_free(&sites->names);
    table_free(&sites->index);
    arena_free(&sites->arena);
}
