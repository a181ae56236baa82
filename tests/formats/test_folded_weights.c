/* SPDX-License-Identifier: MIT
 * Folded stacks whose weights have fractions or signs, or come in two columns. */
#include <stdio.h>

#include "support/support.h"

#define CONVERT "whet convert --to folded "
#define ROWS "jq -c '[.total, (.rows[] | [.function, .self])]'"

static char *convert(const char *input)
{
    write_file("in", bytes_of(input));
    return sh(CONVERT "in 2>&1");
}

TEST(fractions_are_kept_in_every_view)
{
    const char *stacks = "main;parse 1212.5\nmain;parse;lex 6.75\nmain;render 0.75\n";
    assert_string_equal(convert(stacks), stacks);
    assert_string_equal(
        sh("whet report --json in | " ROWS),
        "[1220,[\"parse\",1212.5],[\"lex\",6.75],[\"render\",0.75],[\"main\",0]]\n");
    CHECK_CONTAINS(sh("whet report in"), " 99.39%   1,212.5 ");
    CHECK_CONTAINS(sh("whet flame in"), "lex (6.75 samples, 0.55%)");
    assert_string_equal(sh("whet convert --to speedscope in | jq -c '.profiles[0] | "
                           "[.endValue, (.weights | sort)]'"),
                        "[1220,[0.75,6.75,1212.5]]\n");
    assert_string_equal(sh("whet convert --to pprof in | " CONVERT "-"), stacks);
    assert_string_equal(sh(CONVERT "--samples in"), stacks);
}

TEST(numbers_are_read_in_any_plain_spelling)
{
    assert_string_equal(
        convert("m;a 1e3\nm;b 2.5E-3\nm;c .5\nm;d 6.\nm;e +7\nm;f -0.25\nm;g 1.000\n"),
        "m;a 1000\nm;b 0.0025\nm;c 0.5\nm;d 6\nm;e 7\nm;f -0.25\nm;g 1\n");
    assert_string_equal(convert("m;a 1.250\nm;b 2.000\n"), "m;a 1.25\nm;b 2\n");
    /* Only decimals beyond the total's 18 digits are rounded. */
    assert_string_equal(convert("m;a 0.30000000000000004\nm;b 1234567.125\n"),
                        "m;a 0.3\nm;b 1234567.125\n");
}

TEST(random_fractions_add_up_and_merge_as_python_says)
{
    for (uint64_t round = 0, seed = 5; round < 6; round++) {
        for (int part = 0; part < 3; part++) {
            FILE *file = fopen(text("part%d", part), "w");
            CHECK(file);
            int decimals = (int)random_below(&seed, 3) * 2;
            for (int line = 0; line < 60; line++)
                fprintf(file, "main;f%" PRIu64 " %.*f\n", random_below(&seed, 20), decimals,
                        (double)random_below(&seed, 100000000) / 9973 - (round % 2 ? 3000 : 0));
            CHECK(fclose(file) == 0);
        }
        char *want =
            sh("cat part? | python3 -c 'import collections, decimal, sys\n"
               "sums = collections.defaultdict(decimal.Decimal)\n"
               "for stack, weight in map(str.split, sys.stdin):\n"
               "    sums[stack] += decimal.Decimal(weight)\n"
               "for stack in sums: print(stack, format(sums[stack].normalize(), \"f\"))' | "
               "LC_ALL=C sort");
        assert_string_equal(sh(CONVERT "part0 part1 part2"), want);
        assert_string_equal(sh("cat part? | " CONVERT "-"), want);
    }
}

TEST(fractions_compare_and_merge_with_whole_numbers_of_other_formats)
{
    write_file("whole", bytes_of("m;a 3\nm;b 1\n"));
    write_file("parts", bytes_of("m;a 1.5\nm;b 0.25\n"));
    write_file("text", bytes_of("app 1 1.0: 1000 cpu-clock:\n\t1 a (/app)\n\t2 m (/app)\n"));
    assert_string_equal(sh(CONVERT "--samples parts text"), "m;a 2.5\nm;b 0.25\n");
    assert_string_equal(sh("whet diff --absolute --json whole parts | jq -c '.rows[] | "
                           "select(.function == \"a\").self | [.before, .after, .change]'"),
                        "[3,1.5,-1.5]\n");
}

TEST(two_columns_are_before_and_after)
{
    assert_string_equal(convert("main 4 5\nmain;pool 1 120 30\nmain;render 0 210.5\n"),
                        "whet: showing after; --event chooses another: before (124 samples)\n"
                        "main 5\nmain;pool 1 30\nmain;render 210.5\n");
    assert_string_equal(sh(CONVERT "-e before in"), "main 4\nmain;pool 1 120\nmain;render 0\n");
    sh(CONVERT "-e before in >before; " CONVERT "-e after in >after");
    assert_string_equal(sh("whet diff --json - <in | jq -c .rows"),
                        sh("whet diff --json before after | jq -c .rows"));
    sh("whet diff in -o in.svg; xmllint --noout in.svg");
    struct outcome one = attempt("whet diff before");
    assert_int_equal(one.status, 2);
    CHECK_CONTAINS(one.err, "before holds only one");

    char *cut = convert("m 1 2\nm;a 3 4\nm;b 5 6\nm;c 7");
    CHECK_CONTAINS(cut, "dropped 1 line with one weight");
    CHECK_CONTAINS(cut, "m 2\nm;a 4\nm;b 6\n");
}

TEST(a_name_may_end_in_a_number)
{
    static const char *const files[] = {
        "pool;worker 1 30\npool;worker 2 40\n",
        "main 10;lex 31 5\nmain 12;parse 22 7\n",
        "main;idle 4\nmain;stage 1 30\nmain;step 2 40\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_file("in", bytes_of(files[i]));
        assert_string_equal(sh(CONVERT "in 2>&1 | grep -v '^# '"), files[i]);
    }
    /* What is left of the last would pass for two columns, so it is marked. */
    assert_string_equal(sh(CONVERT "--ignore idle in | whet report --json - | " ROWS),
                        "[70,[\"step 2\",40],[\"stage 1\",30],[\"main\",0]]\n");
}
