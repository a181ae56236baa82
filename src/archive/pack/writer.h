/* SPDX-License-Identifier: MIT
 * Writes a tar archive in the layout of perf's build-id cache. Each name is written once, and so is
 * each file's contents: further names become hard links. Only the owner may read a member. */
#pragma once

#include <time.h>

#include "archive/pack/compressor.h"
#include "base/strings.h"

/* Set `out`, which the writer then owns, and `time`. Zero the rest. */
struct archive_writer {
    struct compressor *out;
    time_t time;            /* Of every member. */
    uint64_t content_bytes; /* So far, before compression. */

    /* Private. */
    struct strings texts;  /* Members' names, hashes of contents, and build ids' links. */
    VEC(uint32_t) answers; /* By text: a hash's first member, a link's path, or a name itself. */
};

/* Copies the first `size` bytes of a file. `source` is for messages. */
bool archive_writer_copy(struct archive_writer *w, const char *name, int fd, const char *source,
                         uint64_t size, whet_error *err);

bool archive_writer_add(struct archive_writer *w, const char *name, whet_bytes contents,
                        whet_error *err);

/* A file in the cache's layout: each of `members` is a name for it in the folder PATH/ID. */
struct archive_file {
    const char *path;
    whet_bytes id, contents;
    const char *members[2]; /* The second may be NULL. */
    bool is_unlinked;       /* perf has no use for the file, so .build-id need not lead to it. */
};

bool archive_writer_add_cached(struct archive_writer *w, struct archive_file file, whet_error *err);

/* Ends the archive. */
bool archive_writer_finish(struct archive_writer *w, whet_error *err);

void archive_writer_free(struct archive_writer *w);
