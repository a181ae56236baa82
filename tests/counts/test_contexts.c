/* SPDX-License-Identifier: MIT
 * Compressing recursion, against the plainest way of doing it. */
#include "counts/contexts.h"
#include "support/support.h"

enum {
    LONGEST = 60,
};

/* For each length in turn, drops every stretch that repeats the one before it. */
static size_t compress_plainly(uint64_t *calls, size_t count, size_t longest_cycle)
{
    for (size_t length = 1; length <= MIN(count / 2, longest_cycle); length++) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            calls[kept++] = calls[i];
            if (kept >= 2 * length &&
                memcmp(calls + kept - length, calls + kept - 2 * length, length * 8) == 0)
                kept -= length;
        }
        count = kept;
    }
    return count;
}

TEST(random_contexts_shorten_as_they_plainly_would)
{
    uint64_t seed = 1;
    size_t dropped = 0;
    for (int round = 0; round < 50000; round++) {
        uint64_t calls[LONGEST];
        struct counts_frame frames[LONGEST];
        size_t count = random_below(&seed, LONGEST), period = 1 + random_below(&seed, 9);
        for (size_t i = 0; i < count; i++) {
            bool repeats = i >= period && random_below(&seed, 8);
            calls[i] = repeats ? calls[i - period] : random_below(&seed, 4);
            frames[i] = (struct counts_frame){calls[i] / 2, calls[i] % 2, (uint32_t)i};
        }
        struct context_limits limits = {round % 3 ? SIZE_MAX : random_below(&seed, 5),
                                        round % 5 ? SIZE_MAX : random_below(&seed, 9)};
        counts_path path = {frames, count, LONGEST};
        context_shorten(&path, limits);
        size_t kept = compress_plainly(calls, count, limits.longest_cycle);
        assert_int_equal(path.count, MIN(kept, limits.most_callers));
        for (size_t i = 0; i < path.count; i++)
            assert_int_equal(frames[i].site * 2 + frames[i].name, calls[kept - path.count + i]);
        dropped += count - kept;
    }
    CHECK(dropped > 500000);
}
