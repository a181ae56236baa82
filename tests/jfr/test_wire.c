/* SPDX-License-Identifier: MIT
 * The vector code that skips integers, against decoding them one by one. */
#include "base/vector.h"
#include "jfr/wire.h"
#include "support/support.h"

TEST(skipping_ends_where_decoding_does)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[400 + JFR_PADDING];
        uint64_t high_share = random_below(&seed, 17);
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(random_below(&seed, 16) < high_share ? 0x80 | i : i & 0x7f);
        assert_int_equal(vector_high_bits(bytes), vector_high_bits_portable(bytes));
        size_t size = random_below(&seed, 400), at = 0;
        uint64_t count = random_below(&seed, 1 + size / (1 + high_share / 4));
        for (uint64_t i = 0; i < count && at <= size; i++, at++)
            for (size_t first = at; at - first < 8 && bytes[at] & 0x80;)
                at++;
        CHECK(jfr_end_of_integers(bytes, bytes + size, count) == (at <= size ? bytes + at : NULL));
    }
}
