/* SPDX-License-Identifier: MIT
 * Estimates the counts that samples do not show: from plain samples, which measure time, and for
 * code that must have run although no sample saw it. */
#pragma once

#include "counts/executed.h"

enum {
    /* The count that one sample gives a basic block of ordinary length. */
    ESTIMATE_PER_SAMPLE = 16,
};

/* Adds a range for each basic block of the sampled functions, and branches for the calls from and
 * to those functions. */
bool counts_estimate(struct counts *counts, struct code *code, whet_error *err);

/* Marks the callers of hot static functions as having run. From each, it follows direct calls
 * backwards until a function is global or has no direct caller, and raises each call's count to at
 * least 1. Where no sample shows which caller ran, the likeliest is chosen. paths_mark() then runs
 * on all these functions. `executed` must already hold the ranges of `counts`. */
bool callers_mark(struct executed *executed, struct code *code, const struct counts *counts,
                  whet_error *err);

typedef VEC(struct code_function *) function_list;

/* In each function, chooses one path from the entry to each instruction that has a count, and one
 * to an exit. Instructions on these paths get the count 1 if they had 0, and the functions that
 * they call directly are treated alike. `functions` is the work list, and is left empty. */
bool paths_mark(struct executed *executed, struct code *code, function_list *functions,
                whet_error *err);

/* The index of the instruction that `in` jumps to; `function->count` unless `in` is a direct jump
 * to an instruction of the function. */
static inline size_t jump_target(const struct code_function *function, const struct classified *in)
{
    uint64_t target = classified_target(in);
    size_t i =
        branch_is_direct_jump(in->kind) ? code_index_from(function, target) : function->count;
    return i < function->count && function->instructions[i].address == target ? i : function->count;
}
