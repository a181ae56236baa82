/* SPDX-License-Identifier: MIT
 * The state of one PGO job, and its parts: building, running, trying recipes and comparing. */
#pragma once

#include "elf/build_id.h"
#include "pgo/files/products.h"
#include "pgo/printed.h"
#include "pgo/toolchain/toolchain.h"

/* The programs and libraries that one recipe made. The work folder has a copy of each. */
struct candidate {
    struct recipe recipe;
    const char *name;    /* Of the recipe, for the user. */
    const char *tag;     /* Names the copies; see products_copy_path(). */
    const char *profile; /* The path of the compiler's profile. */
    uint64_t code;       /* A hash of the machine code. */
    double build_seconds;
    double speed;                  /* As a multiple of the first recipe's, by the races. */
    const struct candidate *input; /* What BOLT laid out, or NULL. */
};

/* How long steps took last, in seconds, to tell whether another recipe fits the budget. */
struct durations {
    double baseline, fastest_build, latest_build;
    double run; /* Of the measuring command, with its server. */
    double training;
};

struct loop {
    const struct pgo_options *options;
    struct pgo_result result;
    struct steps steps;
    struct products *products;
    struct toolchain toolchain;
    const char *binary;
    uint64_t start; /* By clock_now(). */
    struct durations durations;
    struct candidate baseline;
    struct printed printed;               /* By the baseline. */
    struct place_counts *from_production; /* What the user's recordings show, or NULL. */
    const char *production_profile;       /* The same as a sample profile. */
    unsigned next_tag;

    struct build_id contents; /* A hash of the binary as the latest build left it. */
    bool keeps_notes;         /* The build leaves the sections in which compilers describe it. */
    bool has_reached;         /* Flags have been seen to reach the compiler. */
    bool is_half_built;       /* The latest build failed, and may have removed what runs need. */
    bool was_rebuilt;         /* A command that should only have run the binary replaced it. */
    bool is_hopeless;         /* The latest failure would be that of every recipe. */
    bool has_control;         /* A second plain build has been compared with the baseline. */
};

/* Results gather in the work folder's "out" until all are published together. */
static inline const char *loop_result_path(struct loop *loop, const char *name)
{
    return steps_text(&loop->steps, "%s/out/%s", loop->steps.folder, name);
}

/* A path in the work folder that has not been used yet, and that ends in `name`. */
const char *loop_new_path(struct loop *loop, const char *name);

/* The command to compare builds with, or NULL. */
static inline const char *loop_measuring_line(const struct loop *loop)
{
    return loop->options->measure ? loop->options->measure : loop->options->run;
}

#define loop_say(loop, ...) warning(&(loop)->options->progress, __VA_ARGS__)

/* building.c */

/* Sets `loop->binary`, if it is unknown and a command names a program in the current folder. */
void building_find_named_binary(struct loop *loop);

/* Builds with only the user's own flags. Afterwards the binary, its compiler and what it prints are
 * known. */
bool building_make_baseline(struct loop *loop, whet_error *err);

/* Builds with more flags, and checks that they reached the compiler. `name` names the log. */
bool building_make(struct loop *loop, const char *name, struct build_flags flags, whet_error *err);

/* Builds as for the baseline again. */
bool building_make_plain(struct loop *loop, whet_error *err);

/* Runs the user's build command after `prelude`, which is lines of shell. */
bool building_run(struct loop *loop, const char *name, const char *prelude, whet_error *err);

/* Adds the machine code of an ELF file to a hash. */
bool building_hash_code(const char *path, uint64_t *hash, whet_error *err);

/* forcing.c */

/* Runs the first build, after `prelude`, so that it compiles afresh. */
bool forcing_build(struct loop *loop, const char *name, const char *prelude, whet_error *err);

/* The last resort for a build that made no program, when none was named: backdates the programs in
 * the current folder, and builds again if there were any. */
bool forcing_build_programs(struct loop *loop, whet_error *err);

/* workload.c */

/* One run of the user's program: of a line of shell, or of the server under that load. */
struct workload {
    const char *what; /* For an error. */
    const char *line;
    const char *output; /* A file for the line's standard output, or NULL for the log. */
    /* If not NULL, this runs the line, or else the server's, and returns the exit status. */
    int (*run)(const void *context, const char *line);
    const void *context;
    bool is_training; /* The products that it opens get `was_run`. */
};

/* Fails if the run does, or if it replaced the binary. */
bool workload_run(struct loop *loop, struct workload workload, whet_error *err);

/* Finds faults in the commands that do not take a build to find. */
bool workload_check_commands(struct loop *loop, whet_error *err);

/* search.c */

/* Tries the recipes that the options ask for. `*out` is the fastest, which may be BOLT's. */
bool search_run(struct loop *loop, const struct candidate **out, whet_error *err);

/* Refuses options that the compiler cannot follow, and settles the kind of sample profile. */
bool search_check(struct loop *loop, whet_error *err);

/* comparison.c */

/* Copies what the latest build made, and sets the candidate's `tag` and `code`. */
bool comparison_keep(struct loop *loop, struct candidate *candidate, whet_error *err);

/* Sets the candidate's `code` anew, from its copies. */
bool comparison_hash(struct loop *loop, struct candidate *candidate, whet_error *err);

/* Puts the candidate's files in the tree. */
bool comparison_swap_in(struct loop *loop, const struct candidate *candidate, whet_error *err);

/* Runs the baseline, which must be in the tree, and notes what it prints. */
bool comparison_run_baseline(struct loop *loop, whet_error *err);

/* Runs the candidate once. Fails unless that succeeds and prints what the baseline does. */
bool comparison_check(struct loop *loop, const struct candidate *candidate, whet_error *err);

/* Sets `*ratio` to the challenger's speed over the leader's. It measures for at most about
 * `seconds`, and only until it is clear which is faster or that neither is. */
bool comparison_race(struct loop *loop, const struct candidate *leader,
                     const struct candidate *challenger, double seconds, double *ratio,
                     whet_error *err);

/* Measures the result's programs afresh, and sets its `best`. The first is the baseline. */
bool comparison_confirm(struct loop *loop, const struct candidate *const *programs, double seconds,
                        whet_error *err);

/* delivery.c */

/* Fails if a result would harm a file of the user's. */
bool delivery_check(struct loop *loop, struct recipe recipe, whet_error *err);

/* Confirms the winner, leaves the best program in the tree, and publishes the results. */
bool delivery_run(struct loop *loop, const struct candidate *winner, whet_error *err);

/* How long a fresh measurement may take now. */
double search_seconds_to_confirm(const struct loop *loop);

/* reuse.c */

/* Builds once, from the options' saved feedback. */
bool reuse_run(struct loop *loop, whet_error *err);
