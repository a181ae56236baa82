/* SPDX-License-Identifier: MIT
 * LLVM's indexed instrumentation profile, which llvm-profdata makes of raw counts and the compiler
 * reads with -fprofile-use. Versions 7 to 13 are read; LLVM 14 writes the first, and 22 the last.
 */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/memory.h"

enum instrumented_kind {
    INSTRUMENTED_CALL_TARGETS, /* Each value is the `md5` of a function. */
    INSTRUMENTED_SIZES,        /* Given to memcpy() and its like. */
    INSTRUMENTED_VTABLES,
    INSTRUMENTED_KINDS,
};

struct instrumented_value {
    uint64_t value, count;
};

/* The values that were seen at one place. */
struct instrumented_site {
    struct instrumented_value *values;
    size_t count;
};

struct instrumented_sites {
    struct instrumented_site *data;
    size_t count;
};

/* One name may have several of these, with different hashes. */
struct instrumented_function {
    whet_bytes name;     /* A static function's is "FILE;NAME", or in older releases "FILE:NAME". */
    uint64_t md5;        /* name_md5() of the name. */
    uint64_t hash;       /* Of the flow graph. */
    bool is_second_pass; /* It was counted after inlining, by -fcs-profile-generate. */
    /* Which edge or block each belongs to follows only from the function's code. */
    uint64_t *counters;
    size_t counter_count;
    struct instrumented_sites sites[INSTRUMENTED_KINDS];
};

/* Zeroed, it is empty. */
struct instrumented_profile {
    uint32_t version;
    bool is_ir_level;     /* From -fprofile-generate or rustc, not -fprofile-instr-generate. */
    bool has_second_pass; /* Some functions may be `is_second_pass`. */
    bool is_entry_first;  /* A function's first counter is its entry count. */
    VEC(struct instrumented_function) functions; /* In the order of the file's hash table. */
    struct arena arena;
};

/* Whether a file that starts with these bytes is such a profile. */
bool instrumented_is_profile(whet_bytes start);

/* `out` starts zeroed, and is the caller's to free even after a failure. It borrows nothing. */
bool instrumented_read(const char *path, struct instrumented_profile *out, whet_error *err);
bool instrumented_parse(whet_bytes bytes, const char *name, struct instrumented_profile *out,
                        whet_error *err);

void instrumented_free(struct instrumented_profile *profile);
