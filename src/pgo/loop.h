/* SPDX-License-Identifier: MIT
 * The state of one PGO job, and its parts: building, training and comparing. */
#pragma once

#include "elf/build_id.h"
#include "pgo/files/products.h"
#include "pgo/toolchain.h"

struct loop {
    const struct pgo_options *options;
    struct pgo_result result;
    struct steps steps;
    struct products *products;
    struct toolchain toolchain;
    const char *binary;
    struct build_id contents; /* A hash of the binary as the latest build left it. */
    const char *profile;      /* The profile's path in the work folder. */
    bool was_rebuilt;         /* A command that should only have run the binary replaced it. */
};

/* Results gather in the work folder's "out" until all are published together. */
static inline const char *loop_result_path(struct loop *loop, const char *name)
{
    return steps_text(&loop->steps, "%s/out/%s", loop->steps.folder, name);
}

#define loop_say(loop, ...) warning(&(loop)->options->progress, __VA_ARGS__)

/* Sets `loop->binary`, if it is unknown and the training or measuring command names a program in
 * the current folder. */
void building_find_named_binary(struct loop *loop);

/* Builds with only the user's own flags. Afterwards the binary and its compiler are known. */
bool building_make_baseline(struct loop *loop, whet_error *err);

/* Builds with more flags, and checks that they reached the compiler. `name` names the log. */
bool building_make(struct loop *loop, const char *name, struct build_flags flags, whet_error *err);

/* Runs the user's build command after `prelude`, which is lines of shell. */
bool building_run(struct loop *loop, const char *name, const char *prelude, whet_error *err);

/* Runs the baseline build so that it compiles afresh. */
bool forcing_build(struct loop *loop, whet_error *err);

/* The last resort for a build that made no program, when none was named: backdates the programs in
 * the current folder, and builds again if there were any. */
bool forcing_build_programs(struct loop *loop, whet_error *err);

/* steps_call() for a step that runs the binary. It fails if the step replaced the binary. */
bool loop_run_program(struct loop *loop, const char *what, step_function *function,
                      const void *context, whet_error *err);

/* These two make the compiler's profile: by running the binary, or from recordings of `binary`. */
bool training_from_runs(struct loop *loop, whet_error *err);
bool training_convert(struct loop *loop, const char *binary, char *const *recordings, size_t count,
                      whet_error *err);

/* Records the binary, and has BOLT write an optimized copy to `path`. */
bool training_for_bolt(struct loop *loop, const char *path, whet_error *err);

/* Shell that sets $bolt. Debian installs llvm-bolt only with its version in the name. */
#define FIND_BOLT                                                                                  \
    "bolt=$(command -v llvm-bolt || ls -v /usr/bin/llvm-bolt-[0-9]* | tail -n 1) && [ \"$bolt\" ]"

/* Adds `binary` to the programs to compare, with the shared libraries that its build made. */
bool comparison_add(struct loop *loop, const char *binary, whet_error *err);

/* The program's file name in the output folder. */
const char *comparison_program_name(struct loop *loop, size_t program);

/* Measures the result's programs with the shell's `line`, and sets the result's `best`. */
bool comparison_run(struct loop *loop, const char *line, whet_error *err);

/* Puts one of the result's programs at the binary's path. */
bool comparison_swap_in(struct loop *loop, size_t program, whet_error *err);
