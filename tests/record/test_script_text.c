/* SPDX-License-Identifier: MIT
 * `whet convert --to perf-script` beside `perf script`, on a recording without branches. */
#include "support/stacks.h"

#define CONVERT "whet convert --to perf-script"
#define PERF_SCRIPT "DEBUGINFOD_URLS= perf script -F comm,pid,tid,cpu,time,period,event,ip,sym,dso"

static void record(void)
{
    sh("test -e perf.data || { "
       "clang-22 -O1 -g -fno-omit-frame-pointer $FIXTURES/branch_contexts.c -o contexts && "
       "perf record -e cpu-clock:u -F 500 -g --sample-cpu ./contexts 200; }");
}

TEST(headings_and_frames_are_those_of_perf)
{
    record();
    const char *comparable =
        "sed -nE '/^[^\\t]/p; s/^\\t +[0-9a-f]+ ([a-z]+ .*contexts\\))$/\\1/p'";
    char *ours = sh(CONVERT " --no-inline | %s", comparable);
    CHECK_CONTAINS(ours, "\nleaf (");
    assert_string_equal(ours, sh(PERF_SCRIPT " --no-inline | %s", comparable));
    const char *leaves = "grep ' leaf ('";
    assert_string_equal(sh(CONVERT " | %s", leaves), sh(PERF_SCRIPT " --no-inline | %s", leaves));
}

static void check_collapses_to_folded(const char *arguments)
{
    assert_string_equal(
        sh(CONVERT " --samples %s | awk '/^\\t/ { stack = $2 (stack ? \";\" stack : \"\") } "
                   "/^[^\\t]/ { period = $(NF - 1) } /^$/ { sums[stack] += period; stack = \"\" } "
                   "END { for (s in sums) print s, sums[s] }' | LC_ALL=C sort",
           arguments),
        folded(arguments));
}

TEST(collapsed_it_is_the_folded_stacks)
{
    record();
    check_collapses_to_folded("perf.data");
    check_collapses_to_folded("--focus thrice --process contexts");
    check_collapses_to_folded("--ignore once -e cpu-clock");
}

TEST(inline_frames_are_marked_as_perf_marks_them)
{
    sh("sed 's/^SEPARATE static void leaf/static void leaf/' $FIXTURES/branch_contexts.c | "
       "clang-22 -O1 -g -x c - -o inlined && whet record -o inlined.data -- ./inlined 200");
    CHECK_CONTAINS(sh(CONVERT " inlined.data"), " leaf (inlined)\n\t");
    CHECK_LACKS(sh(CONVERT " inlined.data --no-inline"), "(inlined)");
}
