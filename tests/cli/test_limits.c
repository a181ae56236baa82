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

TEST(an_input_that_is_replaced_is_read_as_it_was_and_one_that_shrinks_in_part)
{
    const char *const changes[] = {"echo 'other 1' >new; mv new in", "truncate -s 0 in"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        /* whet stops itself at its third read of the input. */
        sh("rm -f trace; seq 1000000 | sed 's/.*/main;work 1/' >in; "
           "strace -o trace -P in -e read -e inject=read:signal=STOP:when=3 "
           "sh -c 'echo $$ >pid; ASAN_OPTIONS=detect_leaks=0 exec whet convert --to folded in' "
           ">out 2>err & "
           "%s; %s; kill -CONT $(cat pid); wait $!",
           until("grep -q stopped trace"), changes[i]);
        char *count = sh("awk '$1 == \"main;work\" { printf $2 }' out");
        CHECK(*count && (strcmp(count, "1000000") == 0) == (i == 0));
    }
}
