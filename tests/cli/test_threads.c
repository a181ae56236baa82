/* SPDX-License-Identifier: MIT
 * Each job that uses the worker pool gives the same with any number of threads. This also runs
 * under ThreadSanitizer, with whet's own debug info as the input that has many units. */
#include "support/stacks.h"

static void check_same(const char *command)
{
    sh("whet %s -j 1 >one && whet %s -j 4 >four && test -s one && cmp one four", command, command);
}

TEST(symbolizing_and_feedback)
{
    sh("objcopy --compress-debug-sections $(command -v whet) subject && "
       "nm subject | awk '$2 ~ /[tT]/ { print $1 }' >addresses");
    sh("whet addr2line -fie subject <addresses >all && grep -q pool.c all && "
       "taskset -c 0 whet addr2line -fie subject <addresses | cmp - all");
    build_workload("workload", "clang-22 -O2");
    sh("ASAN_OPTIONS=detect_leaks=0 whet record -q --branches --overhead 50 -- sh -c "
       "'./workload shares 100; for i in 1 2 3 4; do ./subject dwarf --lines subject; done' "
       ">/dev/null");
    check_same("report --lines");
    check_same("profgen -b subject -c -o -");
    sh("whet profgen -b subject -o a.prof && whet profgen -b workload -o b.prof");
    check_same("profdata merge a.prof b.prof a.prof --compress-all-sections");
}

/* Some stacks are cut and stitched, and a pipe has its metadata among the records. */
TEST(stack_copies_are_walked_beside_the_rest)
{
    build_workload("workload", "clang-22 -O2");
    sh("record() { perf record -q -e cpu-clock:u -F 3000 --call-graph dwarf \"$@\" -- "
       "    sh -c './workload stairs 200; ./workload family 50; ./workload threads 20'; };"
       "record -o file.data; record -o - >pipe.data; head -c -100000 pipe.data >cut.data");
    CHECK_CONTAINS(folded("file.data"), ";main;stairs;stairs_down;");
    check_same("convert --to folded file.data");
    check_same("convert --to folded --no-stitch file.data");
    check_same("convert --to perf-script file.data");
    check_same("convert --to folded --root thread pipe.data");
    assert_string_equal(sh("whet report -j 1 cut.data 2>&1"), sh("whet report -j 4 cut.data 2>&1"));
}

TEST(flight_recorder_chunks)
{
    sh("java -XX:StartFlightRecording:filename=one.jfr,settings=profile "
       "$FIXTURES/SortedSums.java && "
       "cat one.jfr{,,,,} >five.jfr");
    check_same("convert --to folded five.jfr");
    check_same("jfr summary five.jfr");
}

/* The inputs span many blocks and runs of samples, in no order. awk sums what they hold. */
TEST(large_text_and_pprof)
{
    sh("awk 'BEGIN { srand(1); for (i = 0; i < 25000; i++) { s = \"main\"; t = \"\\t1 main "
       "(/a)\\n\";"
       "    for (d = int(rand() * 30); d > 0; d--) { f = \"function_\" int(rand() ^ 6 * 50);"
       "        s = s \";\" f; t = \"\\t\" d \" \" f \" (/a)\\n\" t };"
       "    w = 1 + int(rand() * 9); sums[s] += w; print s, w >\"in.folded\";"
       "    printf \"app 7 1.%%06d: %%d cycles:\\n%%s\\n\", i, w, t >\"in.txt\" };"
       "    for (s in sums) print s, sums[s] }' | LC_ALL=C sort >want;"
       "gzip -1 in.txt; gzip -1k in.folded;"
       "whet convert --to pprof -o in.pprof in.folded; split -n l/9 in.folded part;"
       "for part in part??; do whet convert --to pprof -o $part.pprof $part; done");
    static const char *const inputs[] = {"in.folded.gz", "in.txt.gz", "in.pprof", "part??.pprof"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        check_same(text("convert --to pprof %s", inputs[i]));
        sh("whet convert -j 3 --to folded %s | cmp - want", inputs[i]);
    }
}
