/* SPDX-License-Identifier: MIT
 * Writes a profile in one of LLVM's formats. */
#pragma once

#include "base/output.h"
#include "base/pool.h"
#include "feedback/feedback.h"

enum feedback_format {
    FEEDBACK_EXTENSIBLE, /* The only format that holds everything; LLVM's default. */
    FEEDBACK_BINARY,     /* Cannot hold contexts or probes. */
    FEEDBACK_TEXT,
};

/* All but `format` concern only the extensible format. */
struct feedback_write_options {
    enum feedback_format format;
    bool md5;          /* Stores hashes for names. A hashed profile implies this. */
    bool compress;     /* Compresses every section. */
    bool vtables;      /* Keeps the counts of vtables, which compilers before LLVM 22 misread. */
    struct pool *pool; /* May be NULL. */
};

/* Leaves the symbol list sorted. */
bool feedback_write(struct feedback *f, const struct feedback_write_options *options,
                    struct output *out, whet_error *err);
