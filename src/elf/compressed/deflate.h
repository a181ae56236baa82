/* SPDX-License-Identifier: MIT
 * A decoder of DEFLATE (RFC 1951) that can stop after any symbol, and resume there later. */
#pragma once

#include "base/bytes.h"

enum {
    DEFLATE_WINDOW = 32768, /* How far back a match can reach. */
    DEFLATE_OVERRUN = 512,  /* A run writes less than this past its goal. */
    DEFLATE_MAIN_BITS = 11,
    DEFLATE_DISTANCE_BITS = 9,
    DEFLATE_MAX_CODE_BITS = 15,
    DEFLATE_MAX_SYMBOLS = 288,
};

/* With the last DEFLATE_WINDOW bytes of output, this is all that resuming needs. In bits. */
struct deflate_position {
    uint64_t block; /* Of the current block's header. */
    uint64_t next;  /* Of the next symbol or stored byte; equal to `block` between blocks. */
};

/* A canonical Huffman code (section 3.2.2). */
struct deflate_code {
    uint16_t counts[DEFLATE_MAX_CODE_BITS + 1]; /* By length. */
    uint16_t symbols[DEFLATE_MAX_SYMBOLS];      /* In the order of their codes. */
    uint16_t indexes[DEFLATE_MAX_SYMBOLS];      /* Those codes, as they lie in the stream. */
    uint8_t lengths[DEFLATE_MAX_SYMBOLS];       /* And their lengths. */
    /* The first code that is too long for its table, and how many come before it. */
    uint32_t first_long_code, short_count;
};

/* What some bits of a stream start with: one or two literals, a short match, or something rare.
 * A rare entry has only `code_bits` and `symbol`, which are 0 if the code is too long for the
 * table. The table of distances has only rare entries. */
struct deflate_entry {
    uint8_t bits;      /* All that it takes. */
    uint8_t code_bits; /* All but the extra bits of the distance. */
    uint8_t length;    /* Of the output. */
    uint8_t literal_count;
    uint16_t distance; /* The least. It is harmless for literals, and 0 if the entry is rare. */
    union {
        uint8_t literals[2];
        uint16_t symbol;
    };
};

/* Large: it is for the heap. */
struct deflate {
    whet_bytes stream;
    struct deflate_position at;
    bool has_ended; /* `at.next` is the end of the last block. */

    /* Private: the current block. */
    bool is_last, is_stored, has_fixed_tables;
    uint64_t stored_end;
    struct deflate_code main_code, distance_code;
    struct deflate_entry main[1 << DEFLATE_MAIN_BITS], distances[1 << DEFLATE_DISTANCE_BITS];
    /* Each lookup waits for the `bits` of the one before, and an array of bytes is quicker. */
    uint8_t main_bits[1 << DEFLATE_MAIN_BITS];
};

/* The output so far is the first `count` bytes. Any of the others may be overwritten. */
struct deflate_output {
    uint8_t *data;
    size_t count, capacity;
};

/* `at` is zero, or a position that a decoder of the same stream reached. */
bool deflate_start(struct deflate *d, whet_bytes stream, struct deflate_position at);

/* Appends to `out` until it has at least `goal` bytes, or the stream ends. False if the stream is
 * damaged, is cut short, or does not fit. */
bool deflate_run(struct deflate *d, struct deflate_output *out, size_t goal);

/* As deflate_run(), but it also stops at the end of a block. The stream must not have ended. */
bool deflate_run_block(struct deflate *d, struct deflate_output *out, size_t goal);
