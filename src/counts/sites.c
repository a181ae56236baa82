/* SPDX-License-Identifier: MIT
 * Looks up every instruction of the disassembled functions in DWARF. A function's unit is found by
 * its first address. Sites are made straight from the resolver's scopes, since a list of frames for
 * each instruction would take ten times the memory. */
#include "counts/sites.h"

#include <pthread.h>

#include "base/sort.h"
#include "dwarf/lookup/resolver.h"

struct pending_function {
    uint64_t start;
    const struct code_function *function;
    struct site *sites;
    size_t count; /* Of the instructions to look up. */
};

struct site_search {
    struct sites *sites;
    struct pending_function *pending; /* Sorted by address. */
    size_t count;
    pthread_mutex_t lock; /* Guards the scopes and names in `sites`. */
};

static bool intern_scope(struct sites *sites, whet_bytes name, struct site_scope scope,
                         uint32_t *id, whet_error *err)
{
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

/* Fills `ids` with our id for each of the resolver's scopes. A scope without a name keeps id 0, and
 * so do the scopes inlined into it. */
static bool intern_scopes(struct sites *sites, const struct dwarf_resolver *resolver, uint32_t *ids,
                          whet_error *err)
{
    for (size_t i = 1; i < resolver->scopes.items.count; i++) {
        const struct dwarf_scope *found = &resolver->scopes.items.data[i];
        const struct dwarf_function *function = &resolver->functions.data[i];
        whet_bytes name = function->linkage_name.size ? function->linkage_name : function->name;
        struct site_scope scope = {.start_line = function->decl_line ? function->decl_line
                                                                     : function->parameter_line};
        if (found->frame_count > 1)
            scope.call = (struct site){.scope = ids[found->outer],
                                       .line = function->call_line,
                                       .column = sites->wants_columns ? function->call_column : 0,
                                       .discriminator = function->call_discriminator};
        if (name.size && (found->frame_count == 1 || scope.call.scope) &&
            !intern_scope(sites, name, scope, &ids[i], err))
            return false;
    }
    return true;
}

static const struct pending_function *pending_at(const struct site_search *search, uint64_t start)
{
    return &search->pending[sort_count_below(search->pending, search->count,
                                             sizeof *search->pending, start)];
}

static bool keep_sites(struct site_search *search, const struct dwarf_resolver *resolver,
                       struct dwarf_task *task, whet_error *err)
{
    AUTO_FREE uint32_t *ids = heap_new(uint32_t, resolver->scopes.items.count, err);
    if (!ids)
        return false;
    pthread_mutex_lock(&search->lock);
    bool ok = intern_scopes(search->sites, resolver, ids, err);
    pthread_mutex_unlock(&search->lock);
    for (size_t f = 0, at = 0; f < task->count; f++) {
        const struct pending_function *pending = pending_at(search, task->addresses[f]);
        for (size_t i = 0; i < pending->count; i++, at++) {
            const struct dwarf_place *place = &resolver->places.data[at];
            uint32_t scope = ids[resolver->scopes.innermost.data[at]];
            if (scope)
                pending->sites[i] =
                    (struct site){.scope = scope,
                                  .line = place->line,
                                  .column = search->sites->wants_columns ? place->column : 0,
                                  .discriminator = place->discriminator};
            task->answers[f].has_function |= scope != 0;
        }
    }
    return ok;
}

static bool search_unit(void *context, struct dwarf_resolver *resolver,
                        const struct dwarf_shared *shared, struct dwarf_task *task, whet_error *err)
{
    struct site_search *search = context;
    struct dwarf_task whole = {.unit = task->unit};
    for (size_t f = 0; f < task->count; f++)
        whole.count += pending_at(search, task->addresses[f])->count;
    AUTO_FREE uint64_t *addresses = heap_new(uint64_t, whole.count, err);
    if (!(whole.addresses = addresses))
        return false;
    for (size_t f = 0, at = 0; f < task->count; f++) {
        const struct pending_function *pending = pending_at(search, task->addresses[f]);
        for (size_t i = 0; i < pending->count; i++)
            addresses[at++] = pending->function->instructions[i].address;
    }
    resolver->scopes.items.count = 0; /* It stays 0 if the unit cannot be opened. */
    bool ok = dwarf_resolver_run(resolver, shared, &whole, err);
    task->damage = whole.damage;
    task->missing = whole.missing;
    return ok && (resolver->scopes.items.count == 0 || keep_sites(search, resolver, task, err));
}

struct dwarf_lookup *sites_dwarf(struct sites *sites, whet_error *err)
{
    if (sites->dwarf)
        return sites->dwarf;
    const struct code *code = sites->code;
    whet_bytes path = bytes_of(sites->package ? sites->package : code->binary->path);
    path.size -= sites->package ? strlen(".dwp") : 0;
    const char *home = arena_string(&sites->arena, path, err);
    if (home)
        sites->dwarf =
            dwarf_lookup_open(code_debug_info(code), home, sites->search, sites->pool, err);
    return sites->dwarf;
}

static bool look_up(struct site_search *search, whet_error *err)
{
    struct sites *sites = search->sites;
    if (!elf_has_dwarf(code_debug_info(sites->code)))
        return true;
    AUTO_FREE uint64_t *starts = heap_new(uint64_t, search->count, err);
    if (!starts)
        return false;
    for (size_t i = 0; i < search->count; i++)
        starts[i] = search->pending[i].start;
    struct dwarf_lookup *dwarf = sites_dwarf(sites, err);
    return dwarf &&
           dwarf_lookup_run(dwarf, starts, search->count,
                            (struct dwarf_task_runner){.run = search_unit, .context = search},
                            sites->pool, sites->warnings, err);
}

/* Disassembles the fragments that functions from number `first` on jump to. A line that never ran
 * must be listed with 0 even if the compiler moved it to a cold fragment. */
static bool add_fragments(struct code *code, size_t first, whet_error *err)
{
    for (size_t f = first; f < code->functions.count; f++) {
        const struct code_function *function = code->functions.data[f];
        for (size_t i = 0; i < function->count; i++) {
            uint64_t target = classified_target(&function->instructions[i]);
            if (branch_is_direct_jump(function->instructions[i].kind) &&
                !code_holds(function, target) && !code_add_fragment_at(code, target, function, err))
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
    size_t count = code->functions.count - sites->done;
    AUTO_FREE struct pending_function *pending = heap_new(struct pending_function, count, err);
    if (!pending || count == 0)
        return pending != NULL;
    for (size_t i = 0; i < count; i++) {
        struct code_function *function = code->functions.data[sites->done++];
        pending[i] = (struct pending_function){
            .start = function->start,
            .function = function,
            .sites = arena_new(&sites->arena, struct site, function->count, err),
            .count = MIN(function->count, sites->wants_only_entries ? 1 : SIZE_MAX)};
        if (!(function->sites = pending[i].sites))
            return false;
    }
    struct site_search search = {
        .sites = sites, .pending = pending, .count = count, .lock = PTHREAD_MUTEX_INITIALIZER};
    return sort_by_key(pending, count, sizeof *pending, err) && look_up(&search, err);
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

bool sites_warn_of_gaps(struct sites *sites, const struct counts_table *ranges, whet_error *err)
{
    double all = 0, sourceless = 0, startless = 0;
    for (size_t i = 0; i < ranges->entries.count; i++) {
        struct site site;
        if (!sites_at(sites, ranges->entries.data[i].from, &site, err))
            return false;
        double count = (double)ranges->entries.data[i].count;
        all += count;
        sourceless += site.scope ? 0 : count;
        startless +=
            site.scope && site.line && !sites_scope(sites, site.scope)->start_line ? count : 0;
    }
    double notable = all * (double)COUNTS_NOTABLE_PERCENT / 100;
    if (sourceless > notable)
        warning(
            sites->warnings,
            "left out %.0f%% of what ran in %s, which has no debug info; compile all of it with -g",
            100 * sourceless / all, sites->code->binary->path);
    if (startless > notable)
        warning(sites->warnings,
                "%.0f%% of what ran is in functions whose first line is not recorded, so the "
                "compiler will not find its lines; compile with -g or -fdebug-info-for-profiling",
                100 * startless / all);
    return true;
}

void sites_free(struct sites *sites)
{
    dwarf_lookup_close(sites->dwarf);
    vec_free(&sites->scopes);
    strings_free(&sites->names);
    table_free(&sites->index);
    arena_free(&sites->arena);
}
