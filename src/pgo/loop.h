/* SPDX-License-Identifier: MIT
 * What the parts of the loop share. Results are made in the steps' folder, under "out". */
#pragma once

#include "elf/build_id.h"
#include "pgo/files/products.h"
#include "pgo/toolchain.h"

struct loop {
    const struct pgo_options *options;
    struct pgo_result *result;
    struct steps steps;
    struct products *products;
    struct toolchain toolchain;
    const char *binary;
    struct build_id contents; /* Of the binary, after the last build. */
    const char *profile;
    bool was_rebuilt; /* By a command that should only have run the binary. */
};

static inline const char *loop_result_path(struct loop *loop, const char *name)
{
    return steps_text(&loop->steps, "%s/out/%s", loop->steps.folder, name);
}

#define loop_say(loop, ...) warning(&(loop)->options->news, __VA_ARGS__)

/* Runs a line that must run the binary as it is, and neither build nor replace it. */
bool loop_run_program(struct loop *loop, const char *what, const char *line, whet_error *err);

/* Each makes the profile: by running the binary, or from the user's recordings of another. */
bool training_from_runs(struct loop *loop, whet_error *err);
bool training_from_recordings(struct loop *loop, const char *recorded_binary, whet_error *err);

/* Records the binary, and writes it to `path` as BOLT lays it out. */
bool training_for_bolt(struct loop *loop, const char *path, whet_error *err);

/* Sets $bolt. Debian has it only under its version's number. */
#define FIND_BOLT                                                                                  \
    "bolt=$(command -v llvm-bolt || ls -v /usr/bin/llvm-bolt-[0-9]* | tail -n 1) && [ \"$bolt\" ]"

#define BOLT_FLAGS                                                                                 \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"
