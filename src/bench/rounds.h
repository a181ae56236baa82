/* SPDX-License-Identifier: MIT
 * The experiment: which command runs when, and when there have been enough rounds. */
#pragma once

#include "bench/bench.h"

enum {
    ROUNDS_PADDING_LIMIT = 4096, /* A page, so that the stack may start anywhere in one. */
};

enum run_outcome {
    RUN_DONE,
    RUN_FAILED,
    RUN_INTERRUPTED
};

/* Processes, or a simulation of them. */
struct runner {
    /* Runs a command with `padding` more bytes of environment, and fills a value for each metric.
     */
    enum run_outcome (*run)(void *context, size_t command, size_t padding, double *values,
                            whet_error *err);
    double (*seconds)(void *context); /* Since the start. */
    void *context;

    struct bench_progress progress; /* Kept by rounds_measure(). */
};

/* Fills `results`, which has its commands and metrics named. */
bool rounds_measure(struct runner *runner, const struct bench_options *options,
                    struct bench_results *results, whet_error *err);

/* Tells the options' callback how far it is. For a runner to call during a long run. */
void rounds_report(struct runner *runner, const struct bench_options *options);
