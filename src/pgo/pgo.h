/* SPDX-License-Identifier: MIT
 * Builds a program, gathers feedback from running it, builds it again with that, and measures both.
 */
#pragma once

#include "bench/bench.h"
#include "pgo/keeper.h"

enum {
    PGO_MAX_PROGRAMS = 3,
};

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
    whet_warnings news; /* Hears of each step. */
    const whet_warnings *warnings;
};

struct pgo_result {
    struct bench_results bench; /* Of no rounds if there was nothing to measure with. */
    /* Names in the output folder: baseline, optimized and after BOLT. */
    const char *programs[PGO_MAX_PROGRAMS];
    size_t program_count;
    size_t best;         /* The fastest program that was shown to beat the baseline, or else 0. */
    const char *profile; /* A name in the output folder too. */
    const char *binary;  /* In the tree, where the best program is left. */
    /* After a failure: the folder that has the logs, and the log of a command that failed. */
    const char *kept_folder, *failed_log;
};

/* Shows the result, or the failure if that is not NULL, and returns an exit status. */
typedef int pgo_conclusion(const void *context, const struct pgo_result *result,
                           const whet_error *failure);

/* The loop, its callbacks and `conclude` run in another process, as keeper_run() says. False means
 * that it could not start, or that the tree could not be tidied after it was cut short. */
bool pgo_run(const struct pgo_options *options, pgo_conclusion *conclude, const void *context,
             struct keeper_ending *ending, whet_error *err);
