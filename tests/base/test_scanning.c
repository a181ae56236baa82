/* SPDX-License-Identifier: MIT
 * The quick ways to compare and search text, against plain ones. */
#include "base/scan.h"
#include "base/vector.h"
#include "support/support.h"

enum {
    ROUNDS = 5000,
    LONGEST = 300,
};

/* Of exactly this size, so that ASan sees any read beyond it. */
static uint8_t *random_text(uint64_t *seed, size_t size, uint64_t rarity)
{
    uint8_t *bytes = malloc(MAX(size, 1));
    assert_non_null(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = random_below(seed, rarity) ? 'a' : 'b';
    return bytes;
}

TEST(common_prefixes_and_suffixes_end_at_the_first_difference)
{
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        size_t a_size = random_below(&seed, LONGEST), b_size = random_below(&seed, LONGEST);
        uint8_t *a = random_text(&seed, a_size, LONGEST), *b = random_text(&seed, b_size, LONGEST);
        size_t size = MIN(a_size, b_size), prefix = 0, suffix = 0;
        while (prefix < size && a[prefix] == b[prefix])
            prefix++;
        while (suffix < size && a[a_size - 1 - suffix] == b[b_size - 1 - suffix])
            suffix++;
        assert_int_equal(vector_common_prefix(a, b, size), prefix);
        assert_int_equal(vector_common_suffix((whet_bytes){a, a_size}, (whet_bytes){b, b_size}),
                         suffix);
        free(a);
        free(b);
    }
}

TEST(a_mark_is_found_where_memmem_finds_it)
{
    static const char *const marks[] = {"a", "b", "ab", "aab", "bab", "bbba"};
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = random_below(&seed, 12);
        uint8_t *bytes = random_text(&seed, size, 2);
        const char *mark = marks[random_below(&seed, COUNT_OF(marks))];
        const uint8_t *found = memmem(bytes, size, mark, strlen(mark));
        whet_bytes rest = {bytes, size};
        CHECK(scan_past(&rest, mark) == (found != NULL));
        CHECK(rest.data == (found ? found + strlen(mark) : bytes));
        free(bytes);
    }
}
