/* SPDX-License-Identifier: MIT
 * Builds a program, gathers feedback from running it, builds it again with that, and measures both.
 */
#pragma once

#include <signal.h>

#include "bench/bench.h"

enum pgo_mode {
    PGO_SAMPLE,
    PGO_INSTRUMENT,
};

/* What a sample profile counts. */
enum pgo_counting {
    PGO_BEST, /* Probes where the compiler has them, and otherwise lines. */
    PGO_LINES,
    PGO_PROBES,
    PGO_CONTEXTS, /* Probes, or rustc's lines, in their calling contexts. */
};

struct pgo_options {
    /* Lines of shell. `run` may be NULL if there are recordings, and `measure` for the same as it.
     */
    const char *build, *run, *measure;
    const char *binary; /* NULL to find it. */
    char *const *recordings;
    size_t recording_count;
    const char *recorded_binary; /* Theirs; NULL for what is at `binary` before the first build. */
    const char *output;          /* A folder. */
    const char *whet;            /* The command's path. */
    enum pgo_mode mode;
    enum pgo_counting counting;
    bool bolt, ptrace;
    double training_seconds; /* After these, no more runs are recorded. */
    struct bench_options bench;
    const volatile sig_atomic_t *interrupted;
    whet_warnings news; /* Hears of each step. */
    const whet_warnings *warnings;
};

/* Zeroed at first. Its text lasts until it is freed, which it must be also after a failure. */
struct pgo_result {
    struct bench_results bench; /* Of no rounds if there was nothing to measure with. */
    const char *programs[3]; /* Names in the output folder: baseline, optimized and after BOLT. */
    size_t program_count;
    const char *profile; /* Likewise. */
    const char *binary;  /* In the tree, where the last of the programs is left. */
    /* After a failure: the folder that has the logs, and the log of a command that failed. */
    const char *kept_folder, *failed_log;
    bool was_restored;
    struct arena arena;
};

/* After a failure the current folder is as it was, unless `was_restored` is false. */
bool pgo_run(const struct pgo_options *options, struct pgo_result *result, whet_error *err);

void pgo_result_free(struct pgo_result *result);
