/* SPDX-License-Identifier: MIT
 * The experiment: which command runs when, and when there have been enough rounds. */
#pragma once

#include "bench/bench.h"

enum {
    ROUNDS_PADDING_LIMIT = 4096, /* A page, so that the stack may start anywhere in one. */
};

#define ROUNDS_PADDING_PREFIX "WHET_BENCH_PADDING="

struct padding {
    char variable[sizeof ROUNDS_PADDING_PREFIX + ROUNDS_PADDING_LIMIT];
};

/* The variable that adds `size` bytes to the environment. */
static inline struct padding rounds_padding(size_t size)
{
    struct padding padding = {ROUNDS_PADDING_PREFIX};
    memset(padding.variable + strlen(ROUNDS_PADDING_PREFIX), 'x', size);
    return padding;
}

enum run_outcome {
    RUN_DONE,
    RUN_FAILED,
    RUN_INTERRUPTED
};

/* Runs the commands: as real processes, or in tests as a simulation. */
struct runner {
    /* Runs a command with `padding` more bytes of environment, and sets each metric's value. */
    enum run_outcome (*run)(void *context, size_t command, size_t padding, double *values,
                            whet_error *err);
    double (*seconds)(void *context); /* Since the start. */
    void *context;

    struct bench_progress progress; /* rounds_measure() keeps this up to date. */
};

/* Fills `results`, whose commands and metrics are named already. */
bool rounds_measure(struct runner *runner, const struct bench_options *options,
                    struct bench_results *results, whet_error *err);

/* Calls the options' `progress`. A runner calls this during a long run. */
void rounds_report(struct runner *runner, const struct bench_options *options);
