/* SPDX-License-Identifier: MIT
 * Finds the addresses at which BOLT has labels, and so starts basic blocks. BOLT refuses a
 * function's whole profile if one edge ends anywhere else, so doubtful labels are left out. */
#pragma once

#include "code/code.h"
#include "counts/counts.h"

struct bolt_label {
    uint64_t address;
    bool is_entry; /* Another function jumps there. */
};

/* Sorted by address. An address may repeat. */
typedef VEC(struct bolt_label) bolt_labels;

/* Finds the labels of the functions that have been disassembled. */
bool bolt_find_labels(bolt_labels *labels, struct code *code, const struct counts_table *branches,
                      whet_error *err);

enum bolt_boundary {
    BOLT_WITHIN_BLOCK,
    BOLT_BLOCK,
    BOLT_ENTRY_BLOCK,
};

/* The kind of block that starts at a function's instruction. `index` must not be 0. */
enum bolt_boundary bolt_boundary_at(const bolt_labels *labels, const struct code_function *function,
                                    size_t index);
