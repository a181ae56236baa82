/* SPDX-License-Identifier: MIT
 * How often each instruction ran: the sum of the ranges that hold it. */
#pragma once

#include "code/code.h"
#include "counts/counts.h"

struct executed_instruction {
    const struct code_function *function;
    size_t index;
};

/* A count for each instruction. Zeroed, it says that nothing ran. */
struct executed {
    VEC(struct executed_instruction) touched; /* The instructions whose count is not 0. */

    /* Private. */
    VEC(uint64_t *) counts; /* By the function's number, and then for each instruction. */
    struct arena arena;
};

/* The ranges must come from counts that were loaded for `code`. */
bool executed_add(struct executed *executed, struct code *code, struct counts_run ranges,
                  whet_error *err);

/* Whether any range has been added in the function, or in the function that it is a fragment of. If
 * so, its instructions without a count are known not to have run. */
bool executed_has(const struct executed *executed, const struct code_function *function);

static inline uint64_t executed_count(const struct executed *executed,
                                      const struct code_function *function, size_t index)
{
    bool has_counts =
        function->number < executed->counts.count && executed->counts.data[function->number];
    return has_counts ? executed->counts.data[function->number][index] : 0;
}

/* The sum of the counts of a function's instructions. */
uint64_t executed_total(const struct executed *executed, const struct code_function *function);

/* Sets every count to 0, in time proportional to `touched`. executed_has() stays true. */
void executed_clear(struct executed *executed);

void executed_free(struct executed *executed);
