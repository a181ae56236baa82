/* SPDX-License-Identifier: MIT
 * Divides a batch of addresses among the units that claim them, in rounds.
 *
 * Each round gives each address to one unit. Every unit with a copy of an inline function claims
 * its addresses, so an address goes on to its next claim only if it has got no function.
 *
 * Tasks start in the order of their units. So when .debug_info is lazy, one worker inflates the
 * next unit while the others read theirs. */
#include "dwarf/lookup/lookup.h"

#include <unistd.h>

#include "dwarf/lookup/resolver.h"

enum {
    MAX_ROUNDS = 16,
    MAX_WARNED_UNITS = 8,
    HELPER_PAUSE_MICROSECONDS = 200, /* About the time of a compressed block. */
    MAX_HELPER_PAUSES = 32,          /* In a row. Then the worker is free for other jobs. */
};

struct dwarf_lookup {
    struct dwarf_shared shared;
    struct dwarf_damage unreported; /* Found by opening and by the index's scan. */
    VEC(struct dwarf_resolver) resolvers;
    uint64_t warned[MAX_WARNED_UNITS + 1]; /* Offsets of units. */
    size_t warned_count;
    bool warned_of_split_unit;
    bool is_lost; /* A lazy section has proved damaged. */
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
    bool lacks_a_function; /* An address that a unit may describe has run out of claims. */
    atomic_bool has_reached_first_unit;
};

struct dwarf_lookup *dwarf_lookup_open(struct elf *elf, const char *binary_path,
                                       const struct elf_search *search, struct pool *pool,
                                       whet_error *err)
{
    return dwarf_lookup_open_lazily(elf, binary_path, search, 0, pool, err);
}

struct dwarf_lookup *dwarf_lookup_open_lazily(struct elf *elf, const char *binary_path,
                                              const struct elf_search *search, size_t chunk_size,
                                              struct pool *pool, whet_error *err)
{
    struct dwarf_lookup *lookup = heap_new(struct dwarf_lookup, 1, err);
    if (!lookup)
        return NULL;
    struct dwarf_shared *shared = &lookup->shared;
    struct dwarf_object *object = &shared->object;
    struct dwarf_damage *damage = &lookup->unreported;
    object->chunk_size = chunk_size;
    if (dwarf_object_load(object, elf, binary_path, search, pool, damage, err) &&
        dwarf_index_build(&shared->index, object, damage, err) &&
        (!object->sections.supplementary ||
         dwarf_index_list(&shared->supplementary_index, &object->supplementary, damage, err)))
        return lookup;
    dwarf_lookup_close(lookup);
    return NULL;
}

void dwarf_lookup_keep_units(struct dwarf_lookup *lookup)
{
    lazy_hold(lookup->shared.object.sections.lazy[DWARF_INFO], 0, UINT64_MAX);
    lazy_hold(lookup->shared.object.sections.lazy[DWARF_LINE], 0, UINT64_MAX);
}

void dwarf_lookup_want_definitions(struct dwarf_lookup *lookup)
{
    lookup->shared.wants_definitions = true;
}

static void add_pending(struct batch *batch, uint64_t address, size_t result_index)
{
    batch->addresses[batch->count] = address;
    batch->result_indexes[batch->count] = result_index;
    batch->tried[batch->count++] = (struct dwarf_claim){0};
    batch->results[result_index] = (struct source_frames){0};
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
    for (size_t i = 0; i < count; i++)
        add_pending(batch, addresses[i], i);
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
    dwarf_claims_next(&index->claims, batch->addresses, batch->count, batch->tried, batch->claims);
    struct assignment *assignments = batch->assignments;
    batch->assigned_count = batch->tasks.count = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->claims[i].width)
            assignments[batch->assigned_count++] = (struct assignment){batch->claims[i].unit, i};
    for (size_t i = 0; index->scan && !batch->lacks_a_function && i < batch->count; i++)
        batch->lacks_a_function =
            !batch->claims[i].width &&
            dwarf_object_may_describe(&batch->lookup->shared.object, batch->addresses[i]);
    if (!sort_by_key(assignments, batch->assigned_count, sizeof *assignments, err))
        return false;
    for (size_t i = 0; i < batch->assigned_count; i++) {
        batch->assigned_addresses[i] = batch->addresses[assignments[i].pending];
        batch->answers[i] = (struct dwarf_answer){0};
        struct dwarf_task task = {.unit = {.offset = assignments[i].unit},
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

static bool read_unit(struct batch *batch, struct dwarf_task *task, unsigned worker,
                      whet_error *err)
{
    struct dwarf_resolver *resolver = &batch->lookup->resolvers.data[worker];
    const struct dwarf_shared *shared = &batch->lookup->shared;
    return batch->runner.run ? batch->runner.run(batch->runner.context, resolver, shared, task, err)
                             : dwarf_resolver_run(resolver, shared, task, err);
}

/* If inflating fails, the task is left undone, and the check after the round says why. */
static bool run_task(void *context, size_t number, unsigned worker, whet_error *err)
{
    struct batch *batch = context;
    struct dwarf_task *task = &batch->tasks.data[number];
    const struct dwarf_index *index = &batch->lookup->shared.index;
    struct lazy_section *lazy = index->sections->lazy[DWARF_INFO];
    uint64_t offset = task->unit.offset;
    if (!dwarf_index_find(index, offset, &task->unit, err))
        return error_is_survivable(err);
    uint64_t size = task->unit.offset == offset ? task->unit.end_offset - offset : 0;
    lazy_hold(lazy, offset, size);
    lazy_release(lazy, offset, dwarf_index_size_bound(index, offset));
    bool ok = !size || !lazy_fill(lazy, offset, size, err) || read_unit(batch, task, worker, err);
    lazy_release(lazy, offset, size);
    return ok;
}

/* Job 0 inflates up to the first task's unit. Linkers keep lines and strings in the order of the
 * units, so meanwhile job 1 inflates the same share of those. Then it helps job 0. */
static bool approach_first_unit(void *context, size_t job, unsigned worker, whet_error *err)
{
    (void)worker;
    struct batch *batch = context;
    const struct dwarf_index *index = &batch->lookup->shared.index;
    const struct dwarf_sections *sections = index->sections;
    uint64_t offset = batch->tasks.data[0].unit.offset;
    if (job == 0) {
        bool ok = dwarf_index_find(index, offset, &(struct dwarf_unit_header){0}, err);
        batch->has_reached_first_unit = true;
        return ok || error_is_survivable(err);
    }
    double share = (double)offset / (double)sections->data[DWARF_INFO].size;
    uint64_t lines = (uint64_t)(share * (double)sections->data[DWARF_LINE].size);
    uint64_t strings = (uint64_t)(share * (double)sections->data[DWARF_STR].size);
    while (!batch->has_reached_first_unit &&
           (lazy_read_ahead(sections->lazy[DWARF_LINE], lines) ||
            lazy_read_ahead(sections->lazy[DWARF_STR], strings))) {
    }
    for (unsigned pauses = 0; !batch->has_reached_first_unit && pauses < MAX_HELPER_PAUSES;) {
        pauses = lazy_help(sections->lazy[DWARF_INFO]) ? 0 : pauses + 1;
        if (pauses)
            usleep(HELPER_PAUSE_MICROSECONDS);
    }
    return true;
}

static bool run_round(struct batch *batch, struct pool *pool, whet_error *err)
{
    const struct dwarf_index *index = &batch->lookup->shared.index;
    struct lazy_section *lazy = index->sections->lazy[DWARF_INFO];
    for (size_t i = 0; lazy && i < batch->tasks.count; i++) {
        uint64_t offset = batch->tasks.data[i].unit.offset;
        lazy_hold(lazy, offset, dwarf_index_size_bound(index, offset));
    }
    bool is_far = lazy && batch->tasks.count &&
                  batch->tasks.data[0].unit.offset > lazy_counters(lazy).inflated;
    batch->has_reached_first_unit = false;
    return (!is_far || pool_run(pool, 2, approach_first_unit, batch, err)) &&
           pool_run(pool, batch->tasks.count, run_task, batch, err);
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
        if (lookup->warned[i] == task->unit.offset)
            return;
    lookup->warned[lookup->warned_count++] = task->unit.offset;
    if (lookup->warned_count > MAX_WARNED_UNITS)
        warning(warnings, "%s: more units are damaged, and are not listed",
                lookup->shared.object.sections.path);
    else
        warning(warnings, "%s", task->damage);
}

static void warn_of_index(struct dwarf_damage *damage, const whet_warnings *warnings)
{
    if (damage->count == 1)
        warning(warnings, "%s", damage->first.message);
    else if (damage->count > 1)
        warning(warnings, "%s (the first of %zu faults)", damage->first.message, damage->count);
    damage->count = 0;
}

/* Fails only when memory runs out. */
static bool check_sections(struct dwarf_lookup *lookup, const whet_warnings *warnings,
                           whet_error *err)
{
    if (lookup->is_lost)
        return true;
    if (dwarf_sections_check(&lookup->shared.object.sections, err)) {
        warn_of_index(&lookup->unreported, warnings);
        return true;
    }
    if (!error_is_survivable(err))
        return false;
    warning(warnings, "%s; going on without lines and inline frames", err->message);
    lookup->is_lost = true;
    return true;
}

static bool run_rounds(struct batch *batch, struct pool *pool, const whet_warnings *warnings,
                       whet_error *err)
{
    struct dwarf_lookup *lookup = batch->lookup;
    for (unsigned round = 0; round < MAX_ROUNDS && batch->count > 0 && !lookup->is_lost; round++) {
        if (!plan_round(batch, err) || !run_round(batch, pool, err) ||
            !check_sections(lookup, warnings, err))
            return false;
        for (size_t i = 0; i < batch->tasks.count && !lookup->is_lost; i++)
            warn_of_task(lookup, &batch->tasks.data[i], warnings);
        finish_round(batch);
    }
    return true;
}

/* A lazy index learns of unlisted units as it goes. This makes the addresses that such units claim
 * pending again, if it has learnt of any. */
static bool reconsider(struct batch *batch, const uint64_t *addresses, size_t count,
                       bool finishes_scan, const whet_warnings *warnings, whet_error *err)
{
    struct dwarf_index *index = &batch->lookup->shared.index;
    const struct dwarf_unit_ranges *unlisted = &index->claims.unlisted;
    batch->count = 0;
    if (finishes_scan && !dwarf_index_finish(index, err) && !error_is_survivable(err))
        return false;
    if (count > 0 && unlisted->sorted_count < unlisted->all.count) {
        if (!dwarf_claims_sort(&index->claims, err))
            return false;
        memset(batch->tried, 0, count * sizeof *batch->tried);
        dwarf_claims_next(&index->claims, addresses, count, batch->tried, batch->claims);
        for (size_t i = 0; i < count; i++)
            if (batch->claims[i].has_unlisted)
                add_pending(batch, addresses[i], i);
    }
    return check_sections(batch->lookup, warnings, err);
}

static bool run_batch(struct dwarf_lookup *lookup, const uint64_t *addresses, size_t count,
                      struct source_frames *results, struct dwarf_task_runner runner,
                      struct pool *pool, const whet_warnings *warnings, whet_error *err)
{
    warn_of_index(&lookup->unreported, warnings);
    CLEANUP(batch_free)
    struct batch batch = {.lookup = lookup, .results = results, .runner = runner};
    if (!vec_extend(&lookup->resolvers, (size_t)pool_workers(pool), err) ||
        !batch_start(&batch, addresses, count, err))
        return false;
    /* Finishing the scan in the end bounds the number of passes. */
    for (unsigned pass = 1; batch.count > 0 && !lookup->is_lost; pass++)
        if (!run_rounds(&batch, pool, warnings, err) ||
            !reconsider(&batch, addresses, count, batch.lacks_a_function || pass > 2, warnings,
                        err))
            return false;
    if (lookup->is_lost && count > 0)
        memset(results, 0, count * sizeof *results);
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
    dwarf_claims_next(&shared->index.claims, &address, 1, &none, &claim);
    if (claim.width == 0)
        return true;
    CLEANUP(dwarf_abbrevs_free) struct dwarf_abbrevs abbrevs = {0};
    struct dwarf_unit unit;
    struct dwarf_unit_header header;
    return dwarf_index_find(&shared->index, claim.unit, &header, err) &&
           dwarf_unit_open_root(&unit, &shared->object.sections, &header, &abbrevs, err) &&
           dwarf_unit_string(&unit, unit.producer, out, err);
}

struct dwarf_counters dwarf_lookup_counters(const struct dwarf_lookup *lookup)
{
    struct dwarf_counters counters = {
        .units = lookup->shared.index.units.count,
        .entries = lazy_counters(lookup->shared.object.sections.lazy[DWARF_INFO])};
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
