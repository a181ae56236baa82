/* SPDX-License-Identifier: MIT
 * For the files that define the public functions of whet/dwarf.h. */
#pragma once

#include "base/cursor.h"
#include "whet/dwarf.h"

/* The WHET_PRIVATE part of a public struct, as the type that it holds. */
#define PRIVATE(type, public)                                                                      \
    ({                                                                                             \
        _Static_assert(sizeof(type) <= sizeof(public)->private_, "no room for " #type);            \
        (type *)&(public)->private_;                                                               \
    })

/* Inline functions read only little-endian data, on a little-endian processor. */
static inline bool has_fast_order(bool swap)
{
    return !swap && !order_flip(swap);
}

/* The `limit` of an inline iterator: `room` more bytes follow any position below it. If the data
 * has no fast path, no position from the cursor's on is below it. */
static inline const uint8_t *fast_path_limit(const struct cursor *c, size_t room)
{
    return has_fast_order(c->swap) && cursor_left(c) > room ? c->end - room : c->pos;
}
