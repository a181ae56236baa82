/* SPDX-License-Identifier: MIT
 * Makes profiles, by building for training and running that build, or from the user's recordings.
 * Each `profile` is a path in the work folder. */
#pragma once

#include "pgo/loop.h"

/* counting.c */

/* By the compiler's instrumentation. */
bool counting_train(struct loop *loop, struct recipe recipe, const char *profile, whet_error *err);

/* Adds counts taken after inlining to the candidate's, in a build by its recipe. */
bool counting_train_again(struct loop *loop, const struct candidate *candidate, const char *profile,
                          whet_error *err);

/* recording.c */

enum {
    RECORDING_MOST_RUNS = 1000,
    RECORDING_MOST_BINARIES = 256,
};

struct recordings {
    char *paths[RECORDING_MOST_RUNS];
    size_t count;
    /* The products that they have samples of. */
    const struct product *sampled[RECORDING_MOST_BINARIES];
    size_t sampled_count;
};

/* Records the training command until there are enough samples, or for about `seconds`. */
bool recording_make(struct loop *loop, bool needs_stacks, double seconds, struct recordings *out,
                    whet_error *err);

/* sampling.c */

/* From samples, by the recipe's source. */
bool sampling_train(struct loop *loop, struct recipe recipe, double seconds, const char *profile,
                    whet_error *err);

/* Reads the user's recordings, before any build can replace what they recorded. Sets the loop's
 * `production_profile`, and its `from_production` if the recordings allow. */
bool sampling_read_production(struct loop *loop, whet_error *err);

/* Writes BOLT's profile of one binary. */
bool sampling_write_for_bolt(struct loop *loop, const struct recordings *recordings,
                             const char *binary, const char *profile, whet_error *err);

/* bolt.c */

/* Why BOLT cannot be used on this build, or NULL. */
const char *bolt_obstacle(struct loop *loop);

/* Fails if BOLT is not installed. */
bool bolt_find(struct loop *loop, whet_error *err);

/* Makes `out` from its `input`, which was built for BOLT and is in the tree. */
bool bolt_train(struct loop *loop, double seconds, struct candidate *out, whet_error *err);

/* Where bolt_train() left the profile of a product, if it had samples. */
struct product_copy bolt_profile_path(const struct loop *loop, const struct product *product);

/* What a baseline lacks, and so BOLT's program must. */
enum bolt_stripping {
    BOLT_KEEP_ALL,
    BOLT_STRIP_DEBUG_INFO,
    BOLT_STRIP,
};

enum bolt_stripping bolt_stripping_of(struct loop *loop, const struct product *product);

/* Writes the file `input`, laid out by `profile`, to `output` with the owner and mode of `as`. */
bool bolt_apply(struct loop *loop, const char *input, const char *profile,
                enum bolt_stripping stripping, const char *output, const struct stat *as,
                whet_error *err);
