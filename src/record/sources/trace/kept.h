/* SPDX-License-Identifier: MIT
 * Pieces of code and constants that are kept from one burst to the next, so that a pause need not
 * read them again.
 *
 * A kept piece is only lent to a burst. Once the thread runs again, each loan is checked against
 * the thread's memory, and the burst is dropped if one was wrong. A change that was undone in the
 * meantime shows too: only private mappings of files are kept, and a write to such a page turns it
 * into anonymous memory for good (Documentation/admin-guide/mm/pagemap.rst). */
#pragma once

#include <sys/types.h>

#include "runahead/overlay.h"

enum {
    KEPT_SETS = 64,
    KEPT_WAYS = 4,
    KEPT_MOST_USES = 256, /* In one burst. */
};

/* What a piece was read from. */
struct kept_key {
    uint64_t address, inode, offset;
};

/* It starts zeroed. */
struct kept {
    uint32_t clock;
    size_t use_count;
    struct kept_use {
        struct kept_key key;
        const uint8_t *loan; /* NULL if the piece was read from the thread. */
    } uses[KEPT_MOST_USES];
    struct kept_slot {
        struct kept_key key;
        uint32_t used; /* The `clock` at its latest use. */
    } slots[KEPT_SETS][KEPT_WAYS];
    uint8_t bytes[KEPT_WAYS][KEPT_SETS][OVERLAY_PIECE];
};

/* Call it before each burst. */
static inline void kept_start(struct kept *kept)
{
    kept->use_count = 0;
}

/* For a piece of a private mapping of a file that cannot be written. Copies it to `out` if it is
 * kept. */
bool kept_lend(struct kept *kept, struct kept_key key, uint8_t *out);

/* Checks the loans of the burst, and keeps the pieces that were asked for in vain. The
 * descriptors are of the process's "mem" and "pagemap". False if a loan was wrong. */
bool kept_settle(struct kept *kept, int memory, int pagemap);
