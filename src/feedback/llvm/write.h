/* SPDX-License-Identifier: MIT
 * Writes a profile in one of LLVM's formats. */
#pragma once

#include "base/output.h"
#include "base/pool.h"
#include "feedback/feedback.h"

enum feedback_format {
    FEEDBACK_EXTENSIBLE, /* The only one that holds everything, and LLVM's default. */
    FEEDBACK_BINARY,     /* It refuses contexts and probes. */
    FEEDBACK_TEXT,
};

/* All but `format` concern only the extensible format. */
struct feedback_write_options {
    enum feedback_format format;
    bool md5;      /* Hashes for names. It is implied where they are all that the profile has. */
    bool compress; /* Every section. */
    bool vtables;  /* Keeps the counts of vtables, which compilers before LLVM 22 misread. */
    struct pool *pool; /* May be NULL. */
};

/* Leaves the symbol list sorted. */
bool feedback_write(struct feedback *f, const struct feedback_write_options *options,
                    struct output *out, whet_error *err);
