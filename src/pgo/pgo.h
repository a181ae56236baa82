/* SPDX-License-Identifier: MIT
 * Profile-guided optimization as one job: builds a program, gathers feedback from running it,
 * builds it again by one or more recipes, and measures the builds. */
#pragma once

#include "bench/server.h"
#include "pgo/keeper.h"
#include "profgen/profgen.h"
#include "record/job.h"

struct selection;

enum {
    PGO_MAX_PROGRAMS = 3, /* The baseline, the optimized program, and BOLT's. */
    PGO_MAX_TRIALS = 12,
    PGO_MAX_STALE = 10,
    /* The default budget is this many builds' time, and this many seconds. */
    PGO_BUDGET_BUILDS = 8,
    PGO_BUDGET_SECONDS = 180,
};

enum pgo_mode {
    PGO_AUTO,
    PGO_SAMPLE,
    PGO_INSTRUMENT,
};

/* What a sample profile counts. */
enum pgo_counting {
    PGO_BEST, /* The compiler's instrumentation counts, reconstructed where that can be done. */
    PGO_LINES,
    PGO_PROBES,
    PGO_CONTEXTS, /* Probes, or rustc's lines, in their calling contexts. */
};

enum pgo_outcome {
    PGO_WON,
    PGO_LED, /* It was the fastest until a later recipe beat it. */
    PGO_LOST,
    PGO_FAILED,
    PGO_SKIPPED,
};

/* A recipe that was considered. */
struct pgo_trial {
    const char *name;
    enum pgo_outcome outcome;
    const char *reason; /* Why it failed, was skipped or lost without a race; or NULL. */
    double speed; /* As a multiple of the baseline's: the winner's fresh figure, times the races'. 0
                     if it ran in none. */
    double seconds;
};

struct pgo_stale_function {
    const char *name;
    double share; /* Of the profile. */
};

/* How well saved feedback fits the program that was built with it. */
struct pgo_fit {
    enum {
        PGO_FIT_UNKNOWN,
        PGO_FIT_BY_NAMES,    /* A function matches if the program still has it. */
        PGO_FIT_BY_BRANCHES, /* Its flow of control must be the same too. */
    } test;
    double share;                                   /* Of the profile, in matching functions. */
    struct pgo_stale_function stale[PGO_MAX_STALE]; /* The hottest that do not match. */
    size_t stale_count;                             /* Of all that do not; it may be more. */
};

struct pgo_result {
    struct bench_results bench; /* It has no rounds if there was no command to measure with. */
    const char
        *programs[PGO_MAX_PROGRAMS]; /* Those measured, by their names in the output folder. */
    size_t program_count;
    size_t best;         /* The fastest program that was shown to beat the baseline, or else 0. */
    bool has_same_code;  /* No program's code differs from the baseline's. */
    const char *recipe;  /* The name of the recipe that the results are of. */
    const char *profile; /* A name in the output folder. */
    const char *binary;  /* The path in the user's tree at which the best program is left. */
    struct pgo_trial trials[PGO_MAX_TRIALS];
    size_t trial_count;
    bool has_raced;     /* There was a choice of recipes. */
    struct pgo_fit fit; /* Only after building from saved feedback. */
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

struct path_list {
    char *const *paths;
    size_t count;
};

struct pgo_options {
    const char *build;   /* A line of shell, as are `run` and `measure`. */
    const char *run;     /* May be NULL if there are recordings. With a server, it is the load. */
    const char *measure; /* NULL to measure with `run`. */
    struct server_commands server; /* `serve` is NULL if there is none. */
    const char *binary;            /* NULL to find the binary from the commands or the build. */
    struct path_list recordings;
    /* What they recorded. The default is the files in the tree before the first build. */
    struct path_list recorded_binaries;
    const char *output; /* A folder. */
    const char
        *saved; /* An earlier job's output folder to build from, with nothing run; or NULL. */
    enum pgo_mode mode;
    enum pgo_counting counting;
    bool bolt, no_bolt, ptrace;
    bool ignores_output;     /* A recipe may print something other than the baseline does. */
    double training_seconds; /* No further training run starts after this long. */
    double budget_seconds;   /* Of the whole job in PGO_AUTO; 0 for the default. */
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
