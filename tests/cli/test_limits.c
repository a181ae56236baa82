/* SPDX-License-Identifier: MIT
 * Input past a limit is refused within 1 GB of memory, and odd files do not hold a command up. */
#include "support/stacks.h"

/* ASan reserves far more addresses than that. */
#define CAP "grep -q __asan_init $(command -v whet) || ulimit -v 1000000; "

TEST(each_limit_is_named_within_the_cap)
{
    char *cases = sh("$FIXTURES/past-limits");
    CHECK(*cases);
    for (char *line; (line = next_line(&cases));) {
        strsep(&line, "\t");
        const char *message = strsep(&line, "\t");
        struct outcome run = attempt(CAP "whet %s >/dev/null", line);
        CHECK_CONTAINS(run.err, message);
        assert_in_range(run.status, 0, 1);
    }
}

TEST(a_recorded_path_may_have_become_a_fifo_or_a_device)
{
    build_workload("workload", "gcc -O2");
    sh("whet record --no-cache -- ./workload shares 100 && objcopy --only-keep-debug workload "
       "w.debug && "
       "objcopy -g --add-gnu-debuglink w.debug workload stripped");
    const char *const makers[] = {"mkfifo", "ln -s /dev/zero"};
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        sh("rm workload w.debug && %s workload && %s w.debug", makers[i], makers[i]);
        struct outcome run = attempt("timeout 20 whet report");
        assert_int_equal(run.status, 0);
        CHECK_CONTAINS(run.err, "not a regular file");
        CHECK_CONTAINS(sh("timeout 20 whet check stripped"), "w.debug was not found");
    }
}

/* Converts so many lines. whet stops itself at that `call` on its input, until it is changed. */
static struct outcome convert_during(unsigned lines, const char *call, unsigned when,
                                     const char *change)
{
    return attempt("rm -f trace; seq %u | sed 's/.*/main;work 1/' >in; "
                   "strace -o trace -P in -e %s -e inject=%s:signal=STOP:when=%u "
                   "sh -c 'echo $$ >pid; ASAN_OPTIONS=detect_leaks=0 exec whet convert --to folded "
                   "in' & "
                   "%s; %s; kill -CONT $(cat pid); wait $!",
                   lines, call, call, when, until("grep -qs stopped trace"), change);
}

TEST(an_input_that_is_replaced_is_read_as_it_was)
{
    const char *replace = "echo 'other 1' >new; mv new in";
    assert_string_equal(convert_during(500000, "read", 3, replace).out, "main;work 500000\n");
    assert_string_equal(convert_during(1000000, "pread64", 1, replace).out, "main;work 1000000\n");
}

TEST(a_small_input_that_shrinks_is_read_in_part_and_a_large_one_is_an_error)
{
    struct outcome small = convert_during(500000, "read", 3, "truncate -s 0 in");
    CHECK_CONTAINS(small.out, "main;work ");
    CHECK_LACKS(small.out, "500000");
    struct outcome large = convert_during(1000000, "pread64", 1, "truncate -s 0 in");
    assert_int_equal(large.status, 1);
    CHECK_CONTAINS(large.err, "whet: in: the file shrank");
}
