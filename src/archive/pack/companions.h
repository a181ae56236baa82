/* SPDX-License-Identifier: MIT
 * Packs the files that hold the rest of a file's DWARF: dwz's, a package, and .dwo files. */
#pragma once

#include "archive/pack/pack.h"

/* `described` is the binary that was mapped from `path`, or its debug file. Every split unit is
 * packed, since feedback for a compiler needs more than the sampled addresses. `*count` grows by
 * the number of files. */
bool companions_pack(struct archive_writer *w, struct elf *described, const char *path,
                     const struct archive_options *options, size_t *count, whet_error *err);
