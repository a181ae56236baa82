/* SPDX-License-Identifier: MIT
 * Follows the code that the kernel loads beside its own image: modules, which a stream has as
 * mappings, and generated functions such as BPF programs and trampolines, which it has as
 * PERF_RECORD_KSYMBOL. */
#pragma once

#include "base/strings.h"
#include "perf/data/record.h"

enum perf_kernel_piece_kind {
    PERF_PIECE_MODULE,
    PERF_PIECE_BPF,
    PERF_PIECE_OTHER, /* Such as a kprobe's or ftrace's. */
};

struct perf_kernel_piece {
    uint64_t start, end;
    enum perf_kernel_piece_kind kind;
    whet_bytes name; /* A module's path, or else "[NAME]"; or a function's name. */
    struct build_id build_id;
};

/* Zeroed, it is empty. */
struct perf_kernel_code {
    VEC(struct perf_kernel_piece) pieces; /* By their starts. */
    struct strings names;
};

/* Takes in a module's mapping or a KSYMBOL record, and ignores other records. */
bool perf_kernel_code_apply(struct perf_kernel_code *code, const struct perf_record *record,
                            whet_error *err);

/* NULL if nothing is loaded there. Valid until the next perf_kernel_code_apply(). */
const struct perf_kernel_piece *perf_kernel_code_find(const struct perf_kernel_code *code,
                                                      uint64_t address);

void perf_kernel_code_free(struct perf_kernel_code *code);
