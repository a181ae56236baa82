/* SPDX-License-Identifier: MIT
 * What the commands that show a profile share: flags, and the steps from operands to output. */
#pragma once

#include "cli/command.h"
#include "formats/load.h"
#include "profile/reshape.h"

struct viewing_args {
    const char *event;
    struct numbers pids, tids;
    struct words processes, threads, cgroups, containers, states, focus, ignore, hide, languages;
    bool samples, idle, wakers;
    const char *symfs, *debug_dir;
    bool no_inline, no_stitch, no_runtimes;
    uint64_t jobs;
    const char *since, *until;
    bool classes;
};

extern const struct flag viewing_selection_flags[], viewing_loading_flags[], viewing_jfr_flags[];

/* The groups of a command whose arguments have a `struct viewing_args` at `offset`. */
#define VIEWING_GROUPS(offset)                                                                     \
    {"Choosing samples", viewing_selection_flags, offset},                                         \
        {"Reading perf.data", viewing_loading_flags, offset},                                      \
    {                                                                                              \
        "Reading Flight Recorder files", viewing_jfr_flags, offset                                 \
    }

/* For a field that is an `enum tree_root`. */
#define VIEWING_ROOT_FLAG(offset)                                                                  \
    {"root",                                                                                       \
     0,                                                                                            \
     ARG_CHOICE,                                                                                   \
     offset,                                                                                       \
     "process|thread|cgroup",                                                                      \
     .help = "Start each stack with this name"}

#define VIEWING_SOURCE_FLAG(offset)                                                                \
    {"source-dir", 0, ARG_TEXTS, offset, "DIR", .help = "Look here first for source files"}

/* Values of a table's --limit and --sort. */
#define LIMIT_NOT_GIVEN UINT64_MAX
#define SORT_TOTAL 2

/* A selection, and what it was made from. */
struct viewed {
    const struct selection *selection;
    struct words paths;
    const struct load_options *options;
    const struct filter *filter;
};

struct viewing {
    const struct command *command;
    const struct viewing_args *args;
    const char *output; /* NULL for standard output. */
    bool lists_events;  /* The output itself says which other events there are. */
    bool all_pprof_types;
    bool keeps_times;    /* The profile is loaded with its times. */
    bool keeps_binaries; /* Likewise. */
    bool keeps_idle;     /* Idle waits stay, whatever the flags. */
    bool finds_idle;     /* With `keeps_idle`: the selection lists them all the same. */
    /* Optional: changes the selection before it is written. */
    bool (*prepare)(const void *context, struct selection *selection, struct profile *profile,
                    whet_error *err);
    bool writes_addresses; /* Kernel addresses then make the output as private as the inputs. */
    bool (*write)(const void *context, const struct viewed *viewed, struct output *out,
                  whet_error *err);
    /* Replaces `write` for a command that loads its inputs itself. Returns the exit status. */
    int (*load_and_write)(const void *context, struct words paths,
                          const struct load_options *options, const struct filter *filter,
                          const struct reshaping *reshaping, struct output *out);
    const void *context;
};

/* `text` may be NULL, which leaves `out` as it is. `flag` is for the message. */
bool viewing_parse_moment(const char *flag, const char *text, struct load_moment *out,
                          whet_error *err);

/* The width for a table on standard output: `given`, or that of the terminal, or else 0. */
size_t viewing_width(uint64_t given);

/* Fails unless each value of --source-dir is a folder. */
bool viewing_check_folders(struct words folders, whet_error *err);

void viewing_mention_other_events(const struct selection *selection);

/* Loads the profiles, selects samples and writes them. Returns the exit status. */
int viewing_run(const struct viewing *viewing, struct words profiles);
