/* SPDX-License-Identifier: MIT
 * Reads a function's instructions for what they tell of its calls and its frame pointer. */
#pragma once

#include "base/memory.h"
#include "unwind/unwind.h"

struct function_extent {
    uint64_t start, size;
};

struct function_scan {
    bool calls;
    bool has_frame_pointer; /* So a chain of them leads through its calls. */
    bool must_have_one;     /* It aligns its stack or sizes it at run time, whatever the flags. */
    uint64_t first_callee;  /* Of its direct calls and its jumps to other functions; or 0. */
};

typedef VEC(uint64_t) branch_addresses;

/* Appends to `branches`, unless that is NULL, those whose addresses are multiples of `stride`. */
bool function_scan(struct unwind_module *module, struct function_extent function,
                   struct function_scan *out, branch_addresses *branches, size_t stride,
                   whet_error *err);

/* What an x86-64 program's entry point hands to the C library as main(); 0 if that is not plain. */
uint64_t function_scan_find_main(const struct elf *binary);
