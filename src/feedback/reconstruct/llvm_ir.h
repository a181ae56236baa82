/* SPDX-License-Identifier: MIT
 * The graphs of LLVM's instrumentation, from the text of modules that were printed just after the
 * pass that adds counters (LangRef; llvm/lib/Transforms/Instrumentation/PGOInstrumentation.cpp). */
#pragma once

#include "feedback/reconstruct/graph.h"

enum {
    IR_INDIRECT_CALLS, /* The first kind of value site. */
    IR_VALUE_KINDS = 3,
};

struct ir_counter {
    uint32_t block;
    bool is_select; /* It counts how often a select in the block chose its first value. */
};

/* What the profile must say of a function, for LLVM to accept its counts. */
struct ir_function {
    whet_bytes symbol;
    whet_bytes name; /* In the profile, where a static function's has its file in front. */
    uint64_t hash;
    struct ir_counter *counters;
    uint32_t counter_count, site_counts[IR_VALUE_KINDS];
};

/* Zeroed, it is empty. */
struct ir_functions {
    VEC(struct ir_function) functions;
    graph_list graphs; /* One for each function. */
    uint64_t version;  /* Of the raw profile, with the flags that say how counters were placed. */
    struct strings known; /* Private: each function's name and hash. */
    struct arena arena;
};

/* Adds the module's functions whose names are in `wanted`, apart from those that are there. */
bool ir_read(struct ir_functions *out, whet_bytes text, const char *path,
             const struct strings *wanted, whet_error *err);

void ir_functions_free(struct ir_functions *functions);
