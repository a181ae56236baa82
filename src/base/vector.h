/* SPDX-License-Identifier: MIT
 * Looks at 16 bytes at once: with SSE2, which every x86-64 processor has, or else in two words. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

static ALWAYS_INLINE uint32_t vector_high_bits_portable(const uint8_t *at)
{
    const uint64_t high = 0x8080808080808080;
    const uint64_t gather = 0x0002040810204081; /* Each byte's high bit goes to the top byte. */
    uint64_t words[2];
    memcpy(words, at, sizeof words);
    return (uint32_t)((le64toh(words[0]) & high) * gather >> 56 |
                      (le64toh(words[1]) & high) * gather >> 56 << 8);
}

/* Bit i of the result is the high bit of byte i. */
static ALWAYS_INLINE uint32_t vector_high_bits(const uint8_t *at)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)at));
#else
    return vector_high_bits_portable(at);
#endif
}

static ALWAYS_INLINE uint64_t vector_high_bits_64(const uint8_t *at)
{
    return vector_high_bits(at) | vector_high_bits(at + 16) << 16 |
           (uint64_t)(vector_high_bits(at + 32) | vector_high_bits(at + 48) << 16) << 32;
}

typedef uint8_t vector_bytes __attribute__((vector_size(16)));

static ALWAYS_INLINE vector_bytes vector_load(const uint8_t *at)
{
    vector_bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Bit i of the result tells whether byte i at `a` equals byte i at `b`. */
static ALWAYS_INLINE uint32_t vector_equal_bits(const uint8_t *a, const uint8_t *b)
{
    vector_bytes equal = (vector_bytes)(vector_load(a) == vector_load(b));
    return vector_high_bits((const uint8_t *)&equal);
}

/* How many of the 16 bytes, from the first on, are digits or the letters a to f. */
static ALWAYS_INLINE unsigned vector_hex_prefix(const uint8_t *at)
{
    vector_bytes bytes = vector_load(at);
    vector_bytes is_hex = (vector_bytes)((bytes - '0' < 10) | (bytes - 'a' < 6));
    return (unsigned)__builtin_ctz(~vector_high_bits((const uint8_t *)&is_hex));
}

/* As memcmp() == 0. For names and lines, the call to that would cost as much as comparing. */
static ALWAYS_INLINE bool vector_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    if (size >= sizeof(vector_bytes)) {
        size_t last = size - sizeof(vector_bytes);
        vector_bytes equal = (vector_bytes)(vector_load(a + last) == vector_load(b + last));
        for (size_t i = 0; i < last; i += sizeof equal)
            equal &= (vector_bytes)(vector_load(a + i) == vector_load(b + i));
        return vector_high_bits((const uint8_t *)&equal) == UINT16_MAX;
    }
    if (size >= 8)
        return (memcmp(a, b, 8) == 0) & (memcmp(a + size - 8, b + size - 8, 8) == 0);
    if (size >= 4)
        return (memcmp(a, b, 4) == 0) & (memcmp(a + size - 4, b + size - 4, 4) == 0);
    return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

/* How many bytes at the ends of `a` and `b` are equal. */
static ALWAYS_INLINE size_t vector_common_suffix(whet_bytes a, whet_bytes b)
{
    const size_t step = sizeof(vector_bytes), size = MIN(a.size, b.size);
    size_t same = 0;
    for (; same + step <= size; same += step) {
        uint32_t equal =
            vector_equal_bits(a.data + a.size - same - step, b.data + b.size - same - step);
        if (equal != UINT16_MAX)
            return same + (size_t)__builtin_clz(~equal << 16);
    }
    while (same < size && a.data[a.size - same - 1] == b.data[b.size - same - 1])
        same++;
    return same;
}

/* How many of the first `size` bytes at `a` and `b` are equal, up to the first that differs. */
static ALWAYS_INLINE size_t vector_common_prefix(const uint8_t *a, const uint8_t *b, size_t size)
{
    const size_t line = 64, ahead = 2048;
    size_t same = 0;
    for (; same + line <= size; same += line) {
        prefetch(a + MIN(same + ahead, size));
        uint64_t equal = 0;
        for (size_t i = 0; i < line; i += sizeof(vector_bytes))
            equal |= (uint64_t)vector_equal_bits(a + same + i, b + same + i) << i;
        if (equal != UINT64_MAX)
            return same + (size_t)__builtin_ctzll(~equal);
    }
    while (same < size && a[same] == b[same])
        same++;
    return same;
}

/* x86-64's own instruction for this is optional, and the compiler would call a function. */
static ALWAYS_INLINE unsigned count_bits(uint64_t bits)
{
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (unsigned)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}
