/* SPDX-License-Identifier: MIT
 * whet convert --to speedscope, turned back into folded stacks by jq. */
#include "support/support.h"

static char *stacks_of(const char *arguments, const char *prefix)
{
    return sh("whet convert --to speedscope %s | jq -r '.shared.frames as $frames | .profiles[] | "
              "if .endValue == (.weights | add) then . else error end | . as $p | "
              "range(.samples | length) | \"%s\\($p.samples[.] | map($frames[.].name) | "
              "join(\";\")) \\($p.weights[.])\"' | LC_ALL=C sort",
              arguments, prefix);
}

TEST(random_stacks_keep_their_weights)
{
    uint64_t seed = 4;
    char *stacks = "";
    for (int line = 0; line < 300; line++) {
        for (uint64_t depth = random_below(&seed, 6); depth > 0; depth--)
            stacks = text("%s\"é\\%" PRIu64 ";", stacks, random_below(&seed, 3));
        stacks = text("%send %" PRIu64 "\n", stacks, 1 + random_below(&seed, 1000));
    }
    write_file("in", bytes_of(stacks));
    assert_string_equal(stacks_of("in", ""), sh("whet convert --to folded in"));
}

TEST(each_thread_can_be_a_profile)
{
    write_file("in", bytes_of("one 1 1.0: 10 cpu-clock:\n\t1 a (/app)\n\t2 main (/app)\n\n"
                              "two 2 2.0: 30 cpu-clock:\n\t1 b (/app)\n"));
    assert_string_equal(stacks_of("--root thread in", "\\($p.name) \\($p.unit) "),
                        "one nanoseconds main;a 10\ntwo nanoseconds b 30\n");
}
