/* SPDX-License-Identifier: MIT
 * What the commands that show a profile share: flags, and the steps from operands to output. */
#pragma once

#include "cli/command.h"
#include "formats/load.h"
#include "profile/select.h"

struct viewing_args {
    const char *event;
    struct numbers pids, tids;
    struct words processes, threads, focus, ignore;
    bool samples;
    const char *symfs, *debug_dir;
    bool no_inline, no_stitch;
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
    {"root", 0, ARG_CHOICE, offset, "process|thread", .help = "Start each stack with this name"}

/* Values of a table's --limit and --sort. */
#define LIMIT_NOT_GIVEN UINT64_MAX
#define SORT_TOTAL 2

struct viewing {
    const struct command *command;
    const struct viewing_args *args;
    const char *output; /* NULL for standard output. */
    bool lists_events;  /* The output itself says which other events there are. */
    bool all_pprof_types;
    bool writes_addresses; /* Kernel addresses then make the output as private as the inputs. */
    bool (*write)(const void *context, const struct selection *selection, struct output *out,
                  whet_error *err);
    /* Replaces `write` for a command that loads its inputs itself. Returns the exit status. */
    int (*load_and_write)(const void *context, struct words paths,
                          const struct load_options *options, const struct filter *filter,
                          struct output *out);
    const void *context;
};

void viewing_mention_other_events(const struct selection *selection);

/* Loads the profiles, selects samples and writes them. Returns the exit status. */
int viewing_run(const struct viewing *viewing, struct words profiles);
