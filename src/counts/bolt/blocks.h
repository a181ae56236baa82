/* SPDX-License-Identifier: MIT
 * Where BOLT has labels, and so starts basic blocks. It refuses a function's whole profile if one
 * edge ends anywhere else, so what is in doubt is left out. */
#pragma once

#include "code/code.h"
#include "counts/counts.h"

struct bolt_label {
    uint64_t address;
    bool is_entry; /* Another function jumps there. */
};

/* Zeroed, it is empty. They ascend, and an address may repeat. */
typedef VEC(struct bolt_label) bolt_labels;

/* Finds the labels of the functions that have been disassembled. */
bool bolt_find_labels(bolt_labels *labels, struct code *code, const struct counts_table *branches,
                      whet_error *err);

enum bolt_boundary {
    BOLT_WITHIN_BLOCK,
    BOLT_BLOCK,
    BOLT_ENTRY_BLOCK,
};

/* What starts at an instruction other than the first, if execution runs into it. */
enum bolt_boundary bolt_boundary_at(const bolt_labels *labels, const struct code_function *function,
                                    size_t index);
