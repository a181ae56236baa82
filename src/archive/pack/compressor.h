/* SPDX-License-Identifier: MIT
 * Compresses a stream on its way to an output. */
#pragma once

#include "base/output.h"

enum archive_compression {
    ARCHIVE_GZIP,
    ARCHIVE_ZSTD,
    ARCHIVE_XZ,
    ARCHIVE_BZIP2,
    ARCHIVE_UNCOMPRESSED,
};

/* By the name's ending, as `tar -a` chooses. An unknown ending gives gzip. */
enum archive_compression archive_compression_of(const char *path);

struct compressor *compressor_open(enum archive_compression compression, struct output *out,
                                   whet_error *err);

/* Without compressor_finish(), the stream is left without its end, so readers see the cut. */
void compressor_close(struct compressor *c);

/* Both fail as soon as the output has. */
bool compressor_write(struct compressor *c, whet_bytes data, whet_error *err);
bool compressor_finish(struct compressor *c, whet_error *err);

/* How many bytes have gone to the output. */
uint64_t compressor_written(const struct compressor *c);
