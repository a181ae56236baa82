/* SPDX-License-Identifier: MIT
 * Prints one sample, in either of two shapes of `perf script` text. */
#pragma once

#include "base/output.h"
#include "formats/perf_data.h"

struct timed_sample {
    uint64_t time, period;
    uint32_t cpu;
    uint32_t event;         /* The recording's. */
    uint32_t stack, labels; /* The profile's. */
};

/* The default shape: a heading, and a line for each frame. The profile must be symbolized. */
void perf_text_sample(struct output *out, const struct profile *profile,
                      const struct profile_event *event, const struct timed_sample *sample);

struct branch_printer {
    struct output *out;
    /* The mappings that were printed last, and their process. The caller frees `shown`. */
    VEC(struct stream_map) shown;
    uint32_t pid;
};

/* The shape of `--show-mmap-events -F ip,brstack`, with absolute addresses throughout. llvm-profgen
 * keeps one load address, so the process's mappings come first unless they were the last shown.
 * The sample counts `copies` times. */
bool perf_text_branches(struct branch_printer *printer, const struct import_sample *sample,
                        uint64_t copies, whet_error *err);
