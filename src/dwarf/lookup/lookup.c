/* SPDX-License-Identifier: MIT
 * Divides a batch of addresses among the units that claim them, in rounds.
 *
 * Each round gives each address to one unit. Every unit with a copy of an inline function claims
 * its addresses, so an address goes on to its next claim only if it has got no function. */
#include "dwarf/lookup/lookup.h"

#include "dwarf/lookup/resolver.h"

enum {
    MAX_ROUNDS = 16,
    MAX_WARNED_UNITS = 8,
};

struct dwarf_lookup {
    struct dwarf_shared shared;
    struct dwarf_damage unreported; /* Found while opening, which takes no warnings. */
    VEC(struct dwarf_resolver) resolvers;
    const struct dwarf_indexed_unit *warned[MAX_WARNED_UNITS + 1];
    size_t warned_count;
    bool warned_of_split_unit;
};

struct assignment {
    uint64_t unit;
    size_t pending;
};

struct batch {
    struct dwarf_lookup *lookup;
    struct source_frames *results;
    struct dwarf_task_runner runner; /* Zeroed for dwarf_resolver_run(). */
    struct arena arena;
    /* The addresses that lack a function so far. */
    size_t count;
    uint64_t *addresses;
    size_t *result_indexes;
    struct dwarf_claim *tried, *claims;
    /* The addresses that have a claim in this round, sorted by unit. */
    size_t assigned_count;
    struct assignment *assignments;
    uint64_t *assigned_addresses;
    struct dwarf_answer *answers;
    VEC(struct dwarf_task) tasks;
};

struct dwarf_lookup *dwarf_lookup_open(struct elf *elf, const char *binary_path,
                                       const struct elf_search *search, struct pool *pool,
                                       whet_error *err)
{
    struct dwarf_lookup *lookup = heap_new(struct dwarf_lookup, 1, err);
    if (!lookup)
        return NULL;
    struct dwarf_shared *shared = &lookup->shared;
    struct dwarf_object *object = &shared->object;
    struct dwarf_damage *damage = &lookup->unreported;
    if (dwarf_object_load(object, elf, binary_path, search, pool, damage, err) &&
        dwarf_index_build(&shared->index, object, damage, err) &&
        (!object->sections.supplementary ||
         dwarf_index_list(&shared->supplementary_index, &object->supplementary, damage, err)))
        return lookup;
    dwarf_lookup_close(lookup);
    return NULL;
}

void dwarf_lookup_want_definitions(struct dwarf_lookup *lookup)
{
    lookup->shared.wants_definitions = true;
}

static bool batch_start(struct batch *batch, const uint64_t *addresses, size_t count,
                        whet_error *err)
{
    struct arena *arena = &batch->arena;
    if (!(batch->addresses = arena_new(arena, uint64_t, count, err)) ||
        !(batch->result_indexes = arena_new(arena, size_t, count, err)) ||
        !(batch->tried = arena_new(arena, struct dwarf_claim, count, err)) ||
        !(batch->claims = arena_new(arena, struct dwarf_claim, count, err)) ||
        !(batch->assignments = arena_new(arena, struct assignment, count, err)) ||
        !(batch->assigned_addresses = arena_new(arena, uint64_t, count, err)) ||
        !(batch->answers = arena_new(arena, struct dwarf_answer, count, err)))
        return false;
    batch->count = count;
    for (size_t i = 0; i < count; i++) {
        batch->addresses[i] = addresses[i];
        batch->result_indexes[i] = i;
        batch->results[i] = (struct source_frames){0};
    }
    return true;
}

static void batch_free(struct batch *batch)
{
    arena_free(&batch->arena);
    vec_free(&batch->tasks);
}

static bool plan_round(struct batch *batch, whet_error *err)
{
    const struct dwarf_index *index = &batch->lookup->shared.index;
    dwarf_index_next_claims(index, batch->addresses, batch->count, batch->tried, batch->claims);
    struct assignment *assignments = batch->assignments;
    batch->assigned_count = batch->tasks.count = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->claims[i].width)
            assignments[batch->assigned_count++] = (struct assignment){batch->claims[i].unit, i};
    if (!sort_by_key(assignments, batch->assigned_count, sizeof *assignments, err))
        return false;
    for (size_t i = 0; i < batch->assigned_count; i++) {
        batch->assigned_addresses[i] = batch->addresses[assignments[i].pending];
        batch->answers[i] = (struct dwarf_answer){0};
        struct dwarf_task task = {.unit = &index->units.data[assignments[i].unit],
                                  .addresses = &batch->assigned_addresses[i],
                                  .count = 1,
                                  .answers = &batch->answers[i]};
        if (i > 0 && assignments[i].unit == assignments[i - 1].unit)
            batch->tasks.data[batch->tasks.count - 1].count++;
        else if (!vec_push(&batch->tasks, err, task))
            return false;
    }
    return true;
}

static bool run_task(void *context, size_t index, unsigned worker, whet_error *err)
{
    struct batch *batch = context;
    struct dwarf_resolver *resolver = &batch->lookup->resolvers.data[worker];
    const struct dwarf_shared *shared = &batch->lookup->shared;
    struct dwarf_task *task = &batch->tasks.data[index];
    return batch->runner.run ? batch->runner.run(batch->runner.context, resolver, shared, task, err)
                             : dwarf_resolver_run(resolver, shared, task, err);
}

/* An address that got a function is done. Until then it keeps the first line that was found. */
static void finish_round(struct batch *batch)
{
    for (size_t i = 0; i < batch->assigned_count; i++) {
        size_t pending = batch->assignments[i].pending;
        struct source_frames *result = &batch->results[batch->result_indexes[pending]];
        if (batch->answers[i].has_function || result->count == 0)
            *result = batch->answers[i].frames;
        if (batch->answers[i].has_function)
            batch->claims[pending].width = 0;
    }
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (!batch->claims[i].width)
            continue;
        batch->addresses[kept] = batch->addresses[i];
        batch->result_indexes[kept] = batch->result_indexes[i];
        batch->tried[kept++] = batch->claims[i];
    }
    batch->count = kept;
}

static void warn_of_task(struct dwarf_lookup *lookup, const struct dwarf_task *task,
                         const whet_warnings *warnings)
{
    if (task->missing && !lookup->warned_of_split_unit) {
        lookup->warned_of_split_unit = true;
        warning(warnings,
                "%s; %s has no inline frames for that split unit, or any other that can't be read",
                task->missing, lookup->shared.object.sections.path);
    }
    if (!task->damage || lookup->warned_count > MAX_WARNED_UNITS)
        return;
    for (size_t i = 0; i < lookup->warned_count; i++)
        if (lookup->warned[i] == task->unit)
            return;
    lookup->warned[lookup->warned_count++] = task->unit;
    if (lookup->warned_count > MAX_WARNED_UNITS)
        warning(warnings, "%s: more units are damaged, and are not listed",
                lookup->shared.object.sections.path);
    else
        warning(warnings, "%s", task->damage);
}

static void warn_of_opening(struct dwarf_damage *damage, const whet_warnings *warnings)
{
    if (damage->count == 1)
        warning(warnings, "%s", damage->first.message);
    else if (damage->count > 1)
        warning(warnings, "%s (the first of %zu faults)", damage->first.message, damage->count);
    damage->count = 0;
}

static bool run_batch(struct dwarf_lookup *lookup, const uint64_t *addresses, size_t count,
                      struct source_frames *results, struct dwarf_task_runner runner,
                      struct pool *pool, const whet_warnings *warnings, whet_error *err)
{
    warn_of_opening(&lookup->unreported, warnings);
    CLEANUP(batch_free)
    struct batch batch = {.lookup = lookup, .results = results, .runner = runner};
    if (!vec_extend(&lookup->resolvers, (size_t)pool_workers(pool), err) ||
        !batch_start(&batch, addresses, count, err))
        return false;
    for (unsigned round = 0; round < MAX_ROUNDS && batch.count > 0; round++) {
        if (!plan_round(&batch, err) || !pool_run(pool, batch.tasks.count, run_task, &batch, err))
            return false;
        for (size_t i = 0; i < batch.tasks.count; i++)
            warn_of_task(lookup, &batch.tasks.data[i], warnings);
        finish_round(&batch);
    }
    return true;
}

bool dwarf_lookup_addresses(struct dwarf_lookup *lookup, const uint64_t *addresses, size_t count,
                            struct source_frames *results, struct pool *pool,
                            const whet_warnings *warnings, whet_error *err)
{
    return run_batch(lookup, addresses, count, results, (struct dwarf_task_runner){0}, pool,
                     warnings, err);
}

bool dwarf_lookup_run(struct dwarf_lookup *lookup, const uint64_t *addresses, size_t count,
                      struct dwarf_task_runner runner, struct pool *pool,
                      const whet_warnings *warnings, whet_error *err)
{
    AUTO_FREE struct source_frames *unused = heap_new(struct source_frames, count, err);
    return unused && run_batch(lookup, addresses, count, unused, runner, pool, warnings, err);
}

bool dwarf_lookup_producer(const struct dwarf_lookup *lookup, uint64_t address, whet_bytes *out,
                           whet_error *err)
{
    const struct dwarf_shared *shared = &lookup->shared;
    struct dwarf_claim none = {0}, claim;
    *out = (whet_bytes){0};
    dwarf_index_next_claims(&shared->index, &address, 1, &none, &claim);
    if (claim.width == 0)
        return true;
    CLEANUP(dwarf_abbrevs_free) struct dwarf_abbrevs abbrevs = {0};
    struct dwarf_unit unit;
    return dwarf_unit_open_root(&unit, &shared->object.sections,
                                &shared->index.units.data[claim.unit].header, &abbrevs, err) &&
           dwarf_unit_string(&unit, unit.producer, out, err);
}

struct dwarf_counters dwarf_lookup_counters(const struct dwarf_lookup *lookup)
{
    struct dwarf_counters counters = {.units = lookup->shared.index.units.count};
    for (size_t i = 0; i < lookup->shared.index.units.count; i++)
        counters.units_decoded += atomic_load(&lookup->shared.index.units.data[i].decoded);
    for (size_t i = 0; i < lookup->resolvers.count; i++)
        counters.line_programs_run += lookup->resolvers.data[i].line_programs_run;
    return counters;
}

const struct dwarf_shared *dwarf_lookup_shared(const struct dwarf_lookup *lookup)
{
    return &lookup->shared;
}

void dwarf_lookup_close(struct dwarf_lookup *lookup)
{
    if (!lookup)
        return;
    for (size_t i = 0; i < lookup->resolvers.count; i++)
        dwarf_resolver_free(&lookup->resolvers.data[i]);
    vec_free(&lookup->resolvers);
    dwarf_index_free(&lookup->shared.index);
    dwarf_index_free(&lookup->shared.supplementary_index);
    dwarf_object_free(&lookup->shared.object);
    free(lookup);
}
