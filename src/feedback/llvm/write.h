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

/* Walks a body's call targets along with its lines. Start it zeroed for each body, apart from
 * `ranked`, which may be kept and must be freed. */
struct target_walk {
    size_t next;
    VEC(struct feedback_target) ranked;
};

/* Sets `walk->ranked` to the targets of the next line, in the order that LLVM lists them in every
 * format: most frequent first and then by name. */
bool target_walk_next(struct target_walk *walk, const struct feedback_body *body, uint64_t site,
                      whet_error *err);
