/* SPDX-License-Identifier: MIT
 * A ring of blocks, with one writer and one reader. Copying tokens is about three times as fast as
 * making them, so the decoder catches up with the scout, which then leaps ahead again. */
#include "elf/compressed/scout.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "elf/compressed/tokens.h"

enum {
    RING_SIZE = 32,
    LEAP_BLOCKS = 20, /* While the decoder gets that far, the ring must not fill. */
    LEAST_BLOCK_BITS = 1 << 12,
    MOST_BLOCK_BITS = 1 << 19,
};

struct scout {
    struct token_block *ring; /* Made by the first step, as most streams never get one. */
    atomic_size_t written, read;
    _Atomic uint64_t position;   /* Of the block that the decoder began last. */
    _Atomic uint64_t block_bits; /* The size of the one before. */
    size_t used;

    /* The scout's own. */
    struct deflate decoder;
    uint64_t next;     /* Where the next block starts, or where to search for one. */
    bool is_searching; /* The latter. */
    uint64_t previous; /* Where the block before `next` starts, or where the search began. */
};

struct scout *scout_open(whet_bytes stream, whet_error *err)
{
    struct scout *s = heap_new(struct scout, 1, err);
    if (s)
        s->decoder.stream = stream;
    return s;
}

bool scout_step(struct scout *s)
{
    uint64_t position = s->position, bits = s->block_bits;
    bits = MIN(MAX(bits, (uint64_t)LEAST_BLOCK_BITS), (uint64_t)MOST_BLOCK_BITS);
    if (s->previous <= position) {
        s->previous = s->next = MAX(s->next, position + LEAP_BLOCKS * bits);
        s->is_searching = true;
    }
    /* Without memory, the decoder simply gets no help. */
    if (s->written - s->read == RING_SIZE || s->next / 8 >= s->decoder.stream.size ||
        s->next > position + (uint64_t)(LEAP_BLOCKS + RING_SIZE) * MOST_BLOCK_BITS ||
        (!s->ring && !(s->ring = malloc(RING_SIZE * sizeof *s->ring))))
        return false;
    if (s->is_searching) {
        uint64_t found = tokens_find_block(&s->decoder, s->next, s->next + bits);
        s->is_searching = found == UINT64_MAX;
        s->previous = s->next = s->is_searching ? s->next + bits : found;
        return true;
    }
    struct token_block *block = &s->ring[s->written % RING_SIZE];
    s->previous = s->next;
    s->is_searching = !tokens_read(&s->decoder, s->next, block);
    s->next = s->is_searching ? s->next + 1 : block->end;
    if (!s->is_searching)
        s->written++;
    return true;
}

/* Passes over the blocks before `start`, and returns the one that is there, if any. */
static const struct token_block *find_block(struct scout *s, uint64_t start)
{
    for (; s->read < s->written; s->read++) {
        const struct token_block *block = &s->ring[s->read % RING_SIZE];
        if (block->start >= start)
            return block->start == start ? block : NULL;
    }
    return NULL;
}

/* A block that passes the goal is left to the decoder, which can stop inside it. */
static bool use_block(struct scout *s, struct deflate *d, struct deflate_output *out, size_t goal)
{
    if (d->at.block > s->position)
        s->block_bits = d->at.block - s->position;
    s->position = d->at.block;
    const struct token_block *block = find_block(s, d->at.block);
    if (!block || out->count < DEFLATE_WINDOW || block->output_size > goal - out->count ||
        block->output_size + DEFLATE_OVERRUN > out->capacity - out->count)
        return false;
    tokens_copy(block, out->data + out->count);
    out->count += block->output_size;
    d->at = (struct deflate_position){.block = block->end, .next = block->end};
    s->used++;
    return true;
}

bool scout_run(struct scout *s, struct deflate *d, struct deflate_output *out, size_t goal)
{
    while (!d->has_ended && out->count < goal)
        if (!(d->at.next == d->at.block && use_block(s, d, out, goal)) &&
            !deflate_run_block(d, out, goal))
            return false;
    return true;
}

size_t scout_blocks_used(const struct scout *s)
{
    return s->used;
}

void scout_close(struct scout *s)
{
    if (s)
        free(s->ring);
    free(s);
}
