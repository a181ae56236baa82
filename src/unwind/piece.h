/* SPDX-License-Identifier: MIT
 * A piece of a stack's memory. */
#pragma once

#include "base/bytes.h"

struct stack_piece {
    uint64_t address; /* That the bytes were copied from. */
    whet_bytes bytes;
};

static inline bool piece_holds(const struct stack_piece *piece, uint64_t address, size_t size)
{
    uint64_t offset = address - piece->address;
    return offset < piece->bytes.size && size <= piece->bytes.size - offset;
}

/* Where the piece has `address`, which must be in the piece or just past its end. */
static inline const uint8_t *piece_at(const struct stack_piece *piece, uint64_t address)
{
    return piece->bytes.data + (address - piece->address);
}
