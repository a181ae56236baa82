/* SPDX-License-Identifier: MIT
 * Reads the variable-length integers of a Flight Recorder file. The format's only specification is
 * its reader in OpenJDK, the package jdk.jfr.internal.consumer.
 *
 * An integer has seven bits in each byte, lowest first, and a high bit if another byte follows. A
 * ninth byte has eight bits. These functions load whole vectors, so JFR_PADDING bytes must follow
 * whatever a cursor covers. */
#pragma once

#include <endian.h>

#include "base/cursor.h"

enum {
    JFR_PADDING = 64,
};

#define JFR_HIGH_BITS UINT64_C(0x8080808080808080)

static ALWAYS_INLINE struct cursor jfr_cursor(whet_bytes bytes)
{
    return (struct cursor){bytes.data, bytes.data + bytes.size, order_flip(true), false};
}

static ALWAYS_INLINE uint64_t jfr_word(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* The size of the integer that starts with this word. */
static ALWAYS_INLINE size_t jfr_integer_size(uint64_t word)
{
    uint64_t ends = ~word & JFR_HIGH_BITS;
    return likely(ends) ? (size_t)__builtin_ctzll(ends) / 8 + 1 : 9;
}

/* Given the high bits of some bytes, marks where eight in a row start: a nine-byte integer. */
static ALWAYS_INLINE uint64_t jfr_runs_of_eight(uint64_t high)
{
    high &= high >> 1;
    high &= high >> 2;
    return high & high >> 4;
}

/* Keys and line numbers have unpredictable sizes, so this decodes without branching on size. */
static ALWAYS_INLINE uint64_t jfr_integer(struct cursor *c)
{
    uint64_t word = jfr_word(c->pos), ends = ~word & JFR_HIGH_BITS;
    uint64_t bits = word & (ends ^ (ends - 1)) & ~JFR_HIGH_BITS;
    bits = (bits & 0x007f007f007f007f) | (bits & 0x7f007f007f007f00) >> 1;
    bits = (bits & 0x00003fff00003fff) | (bits & 0x3fff00003fff0000) >> 2;
    bits = (bits & 0x000000000fffffff) | (bits & 0x0fffffff00000000) >> 4;
    if (unlikely(!ends))
        bits |= (uint64_t)c->pos[8] << 56;
    return cursor_take(c, jfr_integer_size(word)).size ? bits : 0;
}

/* Faster for an integer that nearly always fits one byte. */
static ALWAYS_INLINE uint64_t jfr_small_integer(struct cursor *c)
{
    return likely(c->pos < c->end && *c->pos < 0x80) ? *c->pos++ : jfr_integer(c);
}

/* A count of items that follow. Each takes at least a byte, so a larger count fails the cursor. */
static ALWAYS_INLINE size_t jfr_count(struct cursor *c)
{
    uint64_t count = jfr_small_integer(c);
    if (likely(count <= cursor_left(c)))
        return (size_t)count;
    cursor_fail(c);
    return 0;
}

/* The end of the `count` integers at `pos`; NULL if that is past `end`. */
const uint8_t *jfr_end_of_integers(const uint8_t *pos, const uint8_t *end, uint64_t count);

static ALWAYS_INLINE void jfr_skip_integers(struct cursor *c, uint64_t count)
{
    if (count > 4) {
        const uint8_t *after = jfr_end_of_integers(c->pos, c->end, count);
        if (likely(after))
            c->pos = after;
        else
            cursor_fail(c);
        return;
    }
    for (; count > 0 && !c->failed; count--)
        cursor_take(c, jfr_integer_size(jfr_word(c->pos)));
}
