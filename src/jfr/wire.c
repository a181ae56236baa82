/* SPDX-License-Identifier: MIT
 * Skips runs of integers, of which stack traces are made. */
#include "jfr/wire.h"

#include "base/vector.h"

/* The position of set bit number `count`, from 1. The word has that many. */
static ALWAYS_INLINE unsigned select_bit(uint64_t bits, uint64_t count)
{
    unsigned position = 0;
    for (unsigned width = 32; width >= 4; width /= 2) {
        uint64_t below = count_bits(bits >> position & ((UINT64_C(1) << width) - 1));
        uint64_t is_beyond = -(uint64_t)(below < count);
        position += width & (unsigned)is_beyond;
        count -= below & is_beyond;
    }
    bits >>= position;
    for (unsigned i = 1; i < 4; i++)
        bits &= bits - (i < count);
    return position + (unsigned)__builtin_ctzll(bits);
}

/* Counts the bytes without a high bit, each of which ends an integer. That fails where eight bytes
 * in a row have it, as the ninth then ends an integer regardless. Each step looks at eight bytes
 * more than it passes, so that it sees any such run that starts within it. */
static ALWAYS_INLINE const uint8_t *find_end(const uint8_t *pos, const uint8_t *end, uint64_t count)
{
    const unsigned step = 56;
    while (count > 0 && pos < end) {
        uint64_t high = vector_high_bits_64(pos);
        uint64_t runs = jfr_runs_of_eight(high) & ((UINT64_C(1) << step) - 1);
        uint64_t ends = ~high & ((UINT64_C(1) << step) - 1) & (runs - 1) & ~runs;
        unsigned found = count_bits(ends);
        if (found >= count) {
            pos += select_bit(ends, count) + 1;
            return pos <= end ? pos : NULL;
        }
        count -= found;
        if (likely(!runs)) {
            pos += step;
        } else {
            pos += __builtin_ctzll(runs) + 9;
            count--;
        }
    }
    return count == 0 && pos <= end ? pos : NULL;
}

#ifdef __x86_64__
/* The compiler turns count_bits() into one instruction where it may. */
__attribute__((target("popcnt"))) static const uint8_t *
find_end_with_popcnt(const uint8_t *pos, const uint8_t *end, uint64_t count)
{
    return find_end(pos, end, count);
}
#endif

const uint8_t *jfr_end_of_integers(const uint8_t *pos, const uint8_t *end, uint64_t count)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("popcnt"))
        return find_end_with_popcnt(pos, end, count);
#endif
    return find_end(pos, end, count);
}
