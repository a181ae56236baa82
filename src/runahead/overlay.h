/* SPDX-License-Identifier: MIT
 * A private copy of a stopped thread's memory, in aligned pieces of OVERLAY_PIECE bytes. Each piece
 * is read from the thread when it is first touched, and stores change only the copy. */
#pragma once

#include "base/error.h"

enum {
    OVERLAY_READ = 1,
    OVERLAY_WRITE = 2,
    OVERLAY_EXECUTE = 4,

    OVERLAY_PIECE = 4096, /* No more than a page. Reading less would take as long. */
    OVERLAY_MAX_PIECES = 2048,
    OVERLAY_SLOT_BITS = 12,
};

struct overlay_source {
    /* Copies the piece at `address` to `out`. Returns the thread's access, or 0 if unreadable. */
    unsigned (*read)(void *context, uint64_t address, uint8_t *out);
    void *context;
};

struct overlay_piece {
    uint64_t address;
    uint32_t number; /* The index of its contents in the overlay's `bytes`. */
    uint8_t access;
    bool used;
};

struct overlay {
    struct overlay_source source;
    size_t count;
    struct overlay_piece slots[1 << OVERLAY_SLOT_BITS];
    uint16_t used_slots[OVERLAY_MAX_PIECES];
    uint8_t bytes[OVERLAY_MAX_PIECES][OVERLAY_PIECE];
    uint8_t spare[16]; /* So that any byte can be accessed as the first of a vector. */
};

/* Drops every piece and sets the source. Call it before the first use of a zeroed overlay too. */
void overlay_reset(struct overlay *overlay, struct overlay_source source);

/* Resets the overlay, and reads the first few of the pieces that it had. */
void overlay_read_again(struct overlay *overlay, struct overlay_source source);

/* The piece that contains `address`, read from the source if needed. NULL if there is no room. */
struct overlay_piece *overlay_piece(struct overlay *overlay, uint64_t address);

static inline struct overlay_piece *overlay_home_slot(struct overlay *overlay, uint64_t address)
{
    return &overlay
                ->slots[address / OVERLAY_PIECE * 0x9e3779b97f4a7c15 >> (64 - OVERLAY_SLOT_BITS)];
}

/* The fast path. NULL unless the bytes lie in one piece that has already been read, is in the first
 * slot that its hash gives, and allows `access`. */
static inline uint8_t *overlay_find_fast(struct overlay *overlay, uint64_t address, size_t size,
                                         unsigned access)
{
    const struct overlay_piece *piece = overlay_home_slot(overlay, address);
    uint64_t offset = address - piece->address;
    if (likely(offset <= OVERLAY_PIECE - size && (piece->access & access)))
        return &overlay->bytes[piece->number][offset];
    return NULL;
}

/* Lays the pieces that have been read so far, with their stores, over a copy of the memory. */
void overlay_patch(const struct overlay *overlay, uint64_t address, uint8_t *copy, size_t size);

/* Each returns how many leading bytes are accessible. A write changes nothing unless all are. */
size_t overlay_read(struct overlay *overlay, uint64_t address, void *out, size_t size);
size_t overlay_write(struct overlay *overlay, uint64_t address, const void *data, size_t size);
