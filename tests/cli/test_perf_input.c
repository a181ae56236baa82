/* SPDX-License-Identifier: MIT
 * report, flame and convert on a recording that perf made. */
#include "support/support.h"

#define CONVERT "whet convert --to folded "

/* Leaves ./perf.data, and ./app as it was recorded. */
static void record(void)
{
    static bool done;
    if (!done)
        sh("gcc -O1 -g -D_GNU_SOURCE -pthread $FIXTURES/two_named_threads.c -o app.kept && "
           "cp app.kept app && perf record -q -N -F 499 -e cpu-clock:u,page-faults:u "
           "--call-graph dwarf,2048 ./app");
    done = true;
    sh("cp app.kept app");
}

TEST(counts_and_weights_are_those_of_perf_script)
{
    record();
    assert_string_equal(
        sh("whet report --json | jq -r '.events[] | \"\\(.name): \\(.samples)\"' | sort"),
        sh("perf script -G -F event | awk '{ n[$1]++ } END { for (e in n) print e, n[e] }' | "
           "sort"));
    assert_string_equal(
        sh(CONVERT "-e cpu-clock --thread helper | awk '{ s += $NF } END { print s }'"),
        sh("perf script -G -F comm,period,event | "
           "awk '/helper.*cpu-clock/ { s += $2 } END { print s }'"));
    CHECK_CONTAINS(attempt(CONVERT).err, "; --event chooses another: ");
    assert_string_equal(attempt(CONVERT "-e cpu-clock --thread helper --pid 1").out, "");
}

TEST(inline_frames_and_lines_are_shown)
{
    record();
    char *stacks = sh(CONVERT "-e cpu-clock --annotate --root thread");
    CHECK_CONTAINS(stacks, "app;_start;");
    CHECK_CONTAINS(stacks, ";main;work;spin_[i] ");
    CHECK_CONTAINS(stacks, ";help;work;spin_[i] ");
    CHECK_LACKS(sh(CONVERT "-e cpu-clock --no-inline"), "spin");
    CHECK_CONTAINS(sh("whet report -e cpu-clock -n 1"), "  app     spin (inlined)\n");
    CHECK_CONTAINS(sh("whet report -e cpu-clock --callers spin --lines"),
                   "two_named_threads.c:17  work\n");
}

TEST(output_is_the_same_from_any_source_with_any_threads)
{
    record();
    char *svg = sh("whet flame -j 1");
    assert_string_equal(sh("whet flame -j 5 perf.data"), svg);
    assert_string_equal(sh("gzip -1 < perf.data | whet flame -"), svg);
}

TEST(recordings_add_up_but_not_with_folded_stacks)
{
    record();
    assert_string_equal(
        sh("echo 'work 5' | whet report --json -e cpu-clock perf.data - perf.data | jq .total"),
        sh("whet report --json -e cpu-clock | jq '.total * 2'"));
}

TEST(binaries_and_debug_files_are_found_where_the_user_says)
{
    record();
    sh("mkdir -p root$PWD && mv app root$PWD/");
    CHECK_LACKS(sh(CONVERT "-e cpu-clock"), "spin");
    CHECK_CONTAINS(sh(CONVERT "-e cpu-clock --symfs root"), "work;spin ");
    sh("strip -o app app.kept && id=$(readelf -n app | awk '/Build ID/ { print $3 }') && "
       "mkdir -p dbg/.build-id/${id:0:2} && cp app.kept dbg/.build-id/${id:0:2}/${id:2}.debug");
    CHECK_LACKS(sh(CONVERT "-e cpu-clock"), "spin");
    CHECK_CONTAINS(sh(CONVERT "-e cpu-clock --debug-dir dbg"), "work;spin ");
}

/* Reading the lost part of a mapping raises SIGBUS. */
TEST(a_binary_that_shrinks_is_an_error)
{
    record();
    sh("gcc -D_GNU_SOURCE -shared -fPIC $FIXTURES/shrink_when_mapped.c -o shrink.so && mkdir out");
    struct outcome outcome = attempt("SHRINK=app LD_PRELOAD=./shrink.so whet flame -o out/f.svg");
    CHECK_CONTAINS(outcome.err, "/app: the file shrank");
    assert_int_equal(outcome.status, 1);
    assert_string_equal(sh("ls -A out"), "");
}
