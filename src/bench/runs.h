/* SPDX-License-Identifier: MIT
 * The runner for real processes: each timed run, with the commands and the server around it. */
#pragma once

#include "bench/launcher.h"
#include "bench/metric.h"
#include "bench/page_cache.h"
#include "bench/rounds.h"
#include "bench/server.h"

/* Set the first five members, and zero the rest. */
struct runs {
    const struct bench_command *commands;
    const struct bench_options *options;
    struct bench_results *results;
    const volatile sig_atomic_t *interruption;
    struct counters counters;

    struct runner runner;
    /* Untimed commands have their own launcher, so that a timeout spares what they left running. */
    struct launcher timed, untimed;
    struct server server;
    int output, server_output; /* Transcripts. */
    struct page_cache page_cache;
    const struct bench_command *set_up;   /* The command whose cleanup is due, or NULL. */
    const struct bench_command *prepared; /* The command whose conclude step is due, or NULL. */
    regex_t pattern;
    bool has_pattern, has_orphans;
    struct printed first_printed; /* Its scale is NULL until a run has printed a number. */
    uint64_t start;
};

/* Runs the builds, and fills `runner`. Call runs_close() after a failure too. */
bool runs_open(struct runs *runs, whet_error *err);

/* Ends whatever is running, such as a run that timed out. See launcher_close() for
 * `was_group_asked`. */
void runs_halt(struct runs *runs, bool was_group_asked);

/* Runs the conclude and cleanup commands that are due. */
bool runs_clean_up(struct runs *runs, whet_error *err);

void runs_close(struct runs *runs);
