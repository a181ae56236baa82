/* SPDX-License-Identifier: MIT
 * Adds the count of each range to the instructions in it. */
#include "counts/executed.h"

static bool add_range(struct executed *e, struct code *code, struct counts_entry range,
                      whet_error *err)
{
    for (struct code_function *function; range.from <= range.to; range.from = function->end) {
        if (!code_function_at(code, range.from, &function, err) ||
            !vec_extend(&e->counts, code->functions.count, err))
            return false;
        uint64_t **counts = &e->counts.data[function->number];
        if (!*counts && !(*counts = arena_new(&e->arena, uint64_t, function->count, err)))
            return false;
        for (size_t i = code_index_from(function, range.from);
             i < function->count && function->instructions[i].address <= range.to; i++) {
            if ((*counts)[i] == 0 && range.count &&
                !vec_push(&e->touched, err,
                          (struct executed_instruction){.function = function, .index = i}))
                return false;
            (*counts)[i] = saturating_add((*counts)[i], range.count);
        }
    }
    return true;
}

bool executed_add(struct executed *e, struct code *code, struct counts_run ranges, whet_error *err)
{
    for (size_t i = 0; i < ranges.count; i++)
        if (!add_range(e, code, ranges.entries[i], err))
            return false;
    return true;
}

static bool has_counts(const struct executed *e, const struct code_function *function)
{
    return function && function->number < e->counts.count && e->counts.data[function->number];
}

bool executed_has(const struct executed *e, const struct code_function *function)
{
    return has_counts(e, function) || has_counts(e, function->whole);
}

uint64_t executed_total(const struct executed *executed, const struct code_function *function)
{
    uint64_t total = 0;
    for (size_t i = 0; i < function->count; i++)
        total = saturating_add(total, executed_count(executed, function, i));
    return total;
}

void executed_clear(struct executed *e)
{
    for (size_t i = 0; i < e->touched.count; i++)
        e->counts.data[e->touched.data[i].function->number][e->touched.data[i].index] = 0;
    e->touched.count = 0;
}

void executed_free(struct executed *e)
{
    vec_free(&e->touched);
    vec_free(&e->counts);
    arena_free(&e->arena);
}
