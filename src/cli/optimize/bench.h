/* SPDX-License-Identifier: MIT
 * The arguments of whet bench, the commands that they stand for, and where the results go. */
#pragma once

#include "bench/bench.h"
#include "bench/revisions.h"
#include "cli/command.h"

enum bench_export {
    EXPORT_JSON,
    EXPORT_CSV,
    EXPORT_MARKDOWN,
    EXPORT_COUNT
};

struct bench_args {
    struct words names, inputs, outputs, events;
    struct words prepares, concludes, setups, cleanups, builds;
    struct words serves, readies, stops, loads;
    struct words scans, lists, revisions; /* Three words for each scan, and two for each list. */
    struct bench_options options;
    uint64_t rounds, min_rounds, max_rounds; /* 0 if not given. */
    double precision_percent, ready_seconds, stop_seconds;
    const char *tolerance, *metric, *step, *shell_program, *exports[EXPORT_COUNT];
    bool shell, no_shell, json, markdown;
};

/* Zeroed, it is empty. */
struct bench_plan {
    struct bench_command *commands;
    size_t count;
    struct revisions revisions;
    struct arena arena;
};

/* Functions that return an int print any error, and return an exit status. */

/* Makes a command of each operand or server, with each combination of parameters. */
int bench_plan_make(struct bench_plan *plan, const struct bench_args *args, struct words operands);

/* Gives the commands their revisions' folders, if there are revisions. */
int bench_plan_check_out(struct bench_plan *plan, const struct bench_args *args);

void bench_plan_free(struct bench_plan *plan);

/* Whether the exports could be written, and would overwrite nothing that the commands use. */
int bench_check_exports(const struct bench_args *args, const struct bench_plan *plan);

int bench_write_results(const struct bench_args *args, const struct bench_results *results);
