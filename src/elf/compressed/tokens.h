/* SPDX-License-Identifier: MIT
 * Decodes a DEFLATE block in two steps. The first, from codes to tokens, is most of the work, and
 * needs nothing that comes before the block. The second copies the bytes. */
#pragma once

#include "elf/compressed/deflate.h"

enum {
    TOKENS_MAX_COUNT = 1 << 16, /* zlib ends a block after at most half as many symbols. */
};

struct token_block {
    uint64_t start, end; /* In bits. */
    size_t count, output_size;
    uint32_t tokens[TOKENS_MAX_COUNT];
};

/* The first position in [`from`, `to`) that reads as the header of a block with its own codes, or
 * UINT64_MAX. Other bits may look like one by chance. It uses `d`'s stream, and its tables as room.
 */
uint64_t tokens_find_block(struct deflate *d, uint64_t from, uint64_t to);

/* False if the block at `start` is damaged, stored or too long, or is at the stream's end. */
bool tokens_read(struct deflate *d, uint64_t start, struct token_block *out);

/* `to` has a whole window behind it, and DEFLATE_OVERRUN bytes of room after the block's output. */
void tokens_copy(const struct token_block *block, uint8_t *to);
