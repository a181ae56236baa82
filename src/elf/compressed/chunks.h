/* SPDX-License-Identifier: MIT
 * Inflates a zlib (RFC 1950) or zstd (RFC 8878) stream a chunk at a time, into a block that has
 * room for all of it. One thread at a time uses a handle, and one more may scout. */
#pragma once

#include "elf/compressed/inflate.h"

struct chunks;

/* `in` is part of `elf`, whose pages are released once they are read. */
struct chunks *chunks_open(const struct elf *elf, const struct elf_compressed *in, uint8_t *block,
                           size_t chunk_size, whet_error *err);

/* Inflates the next chunk, and may write a little past it. The DEFLATE_WINDOW bytes before the
 * chunk must be in place. With the last chunk, it verifies the stream's size and checksum. */
bool chunks_next(struct chunks *chunks, whet_error *err);

/* Inflates an earlier chunk again, into memory of its own, which lasts until the next call. A zstd
 * stream cannot be entered in the middle, so there `*index` becomes the first chunk that has not
 * been repeated yet, and the caller must keep what it is given. */
const uint8_t *chunks_repeat(struct chunks *chunks, size_t *index, whet_error *err);

/* As scout_step(), for chunks_next(). */
bool chunks_scout(struct chunks *chunks);

void chunks_close(struct chunks *chunks);
