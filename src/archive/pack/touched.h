/* SPDX-License-Identifier: MIT
 * What the samples of a recording touch: with a frame or a branch, of any event. */
#pragma once

#include "perf/data/reader.h"
#include "symbolize/module.h"

/* Zeroed, it is empty. */
struct touched {
    uint64_t samples;
    VEC(const struct stream_binary *) binaries; /* In the order in which they were mapped. */
    bool has_kernel;
    struct recorded_kernel kernel;
    VEC(struct recorded_module) modules;
    VEC(uint32_t) unnamed_pids; /* Their generated code is named only by their perf maps. */

    /* Private. */
    struct perf_metadata metadata;
    struct stream_tasks tasks;
    VEC(bool) is_touched; /* By the binaries' numbers. */
    struct table module_index, pid_index;
    struct arena arena;
};

/* Reads the whole recording, which must be perf.data. Free `touched` even after a failure. */
bool touched_find(struct touched *touched, struct input *in, const struct elf_search *search,
                  const whet_warnings *warnings, whet_error *err);

void touched_free(struct touched *touched);
