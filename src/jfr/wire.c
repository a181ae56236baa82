/* SPDX-License-Identifier: MIT
 * Skips runs of integers, of which stack traces are made. */
#include "jfr/wire.h"

/* Counts the bytes without a high bit, each of which ends an integer. It stops before an integer
 * of nine bytes, whose last byte may have the high bit. */
const uint8_t *jfr_skip_words(const uint8_t *pos, const uint8_t *end, uint64_t *count)
{
    uint64_t left = *count;
    size_t begun = 0; /* Bytes of the integer that the last word left unfinished. */
    for (; end - pos >= 8; pos += 8) {
        uint64_t word = jfr_word(pos), ends = ~word & JFR_HIGH_BITS;
        uint64_t found = (ends >> 7) * UINT64_C(0x0101010101010101) >> 56;
        if (found >= left || begun + jfr_integer_size(word) > 8)
            break;
        left -= found;
        begun = (size_t)__builtin_clzll(ends) / 8;
    }
    *count = left;
    return pos - begun;
}
