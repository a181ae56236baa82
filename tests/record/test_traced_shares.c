/* SPDX-License-Identifier: MIT
 * --ptrace gives two functions that do the same work the same share, however the work is spread. */
#include <stdlib.h>

#include "support/recording.h"
#include "support/traced.h"

static void build_fixture(void)
{
    sh("test -e known_shares || gcc -O1 -g -pthread -o known_shares $FIXTURES/known_shares.c");
}

static void check_halves(const char *launcher, const char *scenario)
{
    build_fixture();
    sh(IN_TIME "%s whet record --ptrace -F 2000 -- ./known_shares %s", launcher, scenario);
    char *stacks = sh("whet convert --to folded");
    CHECK_SHARE(stacks, ";(first|second);", 40, 100);
    CHECK_SHARE(sh("whet convert --to folded | grep -E ';(first|second);'"), ";first;", 33, 67);
}

TEST(work_between_sleeps_counts_as_much_as_a_long_stretch)
{
    check_halves("", "event_loop 2000");
}

TEST(so_it_does_when_the_tracer_has_no_processor_of_its_own)
{
    check_halves("taskset -c 0", "event_loop 2000");
}

TEST(system_calls_do_not_draw_samples_from_the_code_after_them)
{
    check_halves("", "frequent_calls 2000");
}

/* A burst runs up to the next system call, so its sample does not show where it began. */
TEST(nor_do_they_take_the_place_of_bursts)
{
    build_fixture();
    sh("whet record -F 1000 " RUN_AHEAD " -- ./known_shares frequent_calls 500");
    struct recording recording = read_recording("perf.data");
    size_t without_branches = 0;
    for (size_t i = 0; i < recording.count; i++)
        without_branches += recording.records[i].kind == STREAM_SAMPLE &&
                            recording.records[i].sample.branch_count == 0;
    CHECK(without_branches < count_records(&recording, STREAM_SAMPLE) / 3);
}

TEST(short_threads_get_their_share)
{
    check_halves("", "short_threads 4000");
}

TEST(short_processes_get_their_share)
{
    check_halves("", "short_processes 3000");
    CHECK_LACKS(attempt("whet report").err, "build id");
}

TEST(the_file_has_the_cpu_time_that_the_program_counts)
{
    build_fixture();
    double used = strtod(sh("whet record --ptrace -- ./known_shares short_threads 1000"), NULL);
    double counted = strtod(sh("whet report --json | jq .cpu_time"), NULL);
    CHECK(counted > 0.8 * used && counted < 1.2 * used);
}
