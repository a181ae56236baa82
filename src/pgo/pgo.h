/* SPDX-License-Identifier: MIT
 * Profile-guided optimization as one job: builds a program, gathers feedback from running it,
 * builds it again with the feedback, and measures both builds. */
#pragma once

#include "bench/bench.h"
#include "pgo/keeper.h"
#include "profgen/profgen.h"
#include "record/job.h"

struct selection;

enum {
    PGO_MAX_PROGRAMS = 3, /* The baseline, the optimized program, and BOLT's. */
};

enum pgo_mode {
    PGO_SAMPLE,
    PGO_INSTRUMENT,
};

/* What a sample profile counts. */
enum pgo_counting {
    PGO_BEST, /* Pseudo probes where the compiler has them, and otherwise lines. */
    PGO_LINES,
    PGO_PROBES,
    PGO_CONTEXTS, /* Probes, or rustc's lines, in their calling contexts. */
};

struct pgo_result {
    struct bench_results bench; /* It has no rounds if there was no command to measure with. */
    const char *programs[PGO_MAX_PROGRAMS]; /* File names in the output folder. */
    size_t program_count;
    size_t best;         /* The fastest program that was shown to beat the baseline, or else 0. */
    const char *profile; /* A name in the output folder. */
    const char *binary;  /* The path in the user's tree at which the best program is left. */
    /* After a failure: the folder that has the logs, and the log of the step that failed. */
    const char *kept_folder, *failed_log;
};

/* What the caller supplies to the steps that record and that make profiles. Each function is
 * required, and is called in the step's own process, whose standard error is the step's log. */
struct pgo_hooks {
    /* Adds the command line for the recording's header, and an `on_end` that reports. */
    void (*complete_job)(struct record_job *job);
    void (*on_loaded)(const struct profgen_result *result);
    void (*on_converted)(const struct profgen_result *result);
    /* Sees Go's profile before it is written, and may restrict who can read `out`. */
    void (*on_selected)(const struct selection *selection, struct output *out,
                        char *const *recordings, size_t count);
    struct elf_search (*search)(const char *debug_dir); /* Where to look for debug files. */
    struct output *(*open_output)(const char *path, whet_error *err);
    /* Finishes or discards `out`, which may be NULL, and returns the step's exit status. */
    int (*close_output)(struct output *out, bool ok, const whet_error *err);
};

struct pgo_options {
    const char *build;   /* A line of shell, as are `run` and `measure`. */
    const char *run;     /* May be NULL if there are recordings. */
    const char *measure; /* NULL to measure with `run`. */
    const char *binary;  /* NULL to find the binary from the commands or the build. */
    char *const *recordings;
    size_t recording_count;
    const char *recorded_binary; /* NULL for the file at `binary` before the first build. */
    const char *output;          /* A folder. */
    enum pgo_mode mode;
    enum pgo_counting counting;
    bool bolt, ptrace;
    double training_seconds; /* No further training run starts after this long. */
    struct bench_options bench;
    whet_warnings progress; /* Gets a sentence for each step. */
    const whet_warnings *warnings;
    const struct pgo_hooks *hooks;
    /* Shows the result, or `failure` if that is not NULL, and returns an exit status. */
    int (*conclude)(const void *context, const struct pgo_result *result,
                    const whet_error *failure);
    const void *context;
};

/* The job and its callbacks run in other processes (see keeper.h), so its failures go to
 * `conclude`. False means that the job could not start, or that the user's tree could not be
 * restored after the job was cut short. */
bool pgo_run(const struct pgo_options *options, struct keeper_ending *ending, whet_error *err);
