/* SPDX-License-Identifier: MIT
 * A traced program behaves as it would untraced. Most of the checks are in the fixture, traced.c.
 */
#include <signal.h>

#include "support/recording.h"
#include "support/traced.h"

/* Without whet first, to show that the scenario expects what the kernel does. */
static void check_scenario(const char *name)
{
    prepare_tracing();
    sh(IN_TIME "./traced %s", name);
    FOR_EACH_METHOD(flags)
    {
        record_traced(flags, text("./traced %s", name));
    }
}

TEST(input_output_and_exit_status_are_the_programs_own)
{
    FOR_EACH_METHOD(flags)
    {
        struct outcome run = attempt("seq 100000 | whet record -q -F 2000 %s -- sh -c "
                                     "'sort -r | cksum; echo complaint >&2; exit 42'",
                                     flags);
        assert_int_equal(run.status, 42);
        assert_string_equal(run.out, sh("seq 100000 | sort -r | cksum"));
        CHECK_CONTAINS(run.err, "complaint\n");
    }
}

TEST(a_program_inherits_the_same_signals_descriptors_and_limits)
{
    const char *show = "sh -c 'grep -E \"^Sig(Blk|Ign)\" /proc/self/status; ls /proc/self/fd; "
                       "cat /proc/self/limits /proc/self/timerslack_ns'";
    FOR_EACH_METHOD(flags)
    {
        assert_string_equal(record_traced(flags, show).out, sh(IN_TIME "%s", show));
    }
}

TEST(a_signal_kills_as_it_would)
{
    static const int signals[] = {SIGTERM, SIGSEGV, SIGTRAP, SIGKILL};
    FOR_EACH_METHOD(flags)
    {
        for (size_t i = 0; i < COUNT_OF(signals); i++)
            assert_int_equal(
                attempt("ulimit -c 0; whet record %s -- sh -c 'kill -%d $$'", flags, signals[i])
                    .status,
                128 + signals[i]);
    }
}

TEST(queued_signals_arrive_once_each_and_in_order)
{
    check_scenario("queued_signals");
}

TEST(a_parent_stops_and_continues_its_child)
{
    check_scenario("job_control");
}

/* As Ctrl-Z and `fg` do, to the whole job. A program is still once it gains no CPU time. */
TEST(a_shell_stops_and_continues_the_recording)
{
    prepare_tracing();
    FOR_EACH_METHOD(flags)
    {
        sh("rm -f ready go done; set -m; whet record -F 2000 %s -- ./traced until_go & job=$!; "
           "set +m; trap 'test -e done || kill -KILL -- -$job' EXIT; %s; "
           "stat=/proc/$(<ready)/schedstat; "
           "is_still() { local before=$(<$stat); sleep 0.1; [[ $(<$stat) == $before ]]; }; "
           "kill -TSTP -- -$job; %s; %s; touch go; is_still; test ! -e done; "
           "kill -CONT -- -$job; %s; wait $job",
           flags, until("test -s ready"), until("grep -q stopped /proc/$job/status"),
           until("grep -q stop /proc/$(<ready)/status && is_still"),
           until("test -e done && ! test -e /proc/$job"));
    }
}

TEST(threads_and_processes_start_and_end_fast)
{
    check_scenario("churn");
}

TEST(waits_neither_fail_nor_end_early)
{
    check_scenario("wait_loop");
}

TEST(timeouts_expire_under_a_stream_of_ignored_signals)
{
    check_scenario("timeouts");
}

TEST(a_handled_signal_still_interrupts_a_wait)
{
    check_scenario("interruptions");
}

/* A few can get through, if a stop meets the fork of a child that ends at once. */
TEST(a_child_s_end_does_not_wake_another_thread)
{
    prepare_tracing();
    assert_string_equal(sh("./traced forks_beside_a_wait"), "0");
    long wakings =
        strtol(sh("whet record -q --ptrace -F 2000 ./traced forks_beside_a_wait"), NULL, 10);
    if (wakings > 15)
        FAIL_SHARE("%ld of 1500 children woke a thread", wakings);
}

TEST(large_writes_to_a_pipe_are_whole)
{
    check_scenario("large_write");
}

TEST(large_reads_of_zeros_and_random_bytes_are_whole)
{
    check_scenario("large_reads");
}

TEST(a_sleeping_thread_is_not_traced)
{
    check_scenario("untraced_asleep");
}

TEST(an_exec_may_end_threads_that_are_being_sampled)
{
    check_scenario("exec_among_threads 100");
}

TEST(calls_that_move_much_data_move_all_of_it)
{
    sh("gcc -O2 -D_GNU_SOURCE -o whole_calls $FIXTURES/whole_calls.c && ./whole_calls");
    sh(IN_TIME "whet record -F 5000 --ptrace -- ./whole_calls");
}

TEST(a_process_may_serve_its_own_page_faults)
{
    check_scenario("own_faults");
}

static void check_same_output(const char *command)
{
    const char *expected = sh("%s", command);
    CHECK(*expected);
    FOR_EACH_METHOD(flags)
    {
        struct outcome run = attempt(IN_TIME "whet record --overhead 30 %s -- %s", flags, command);
        if (run.status != 0)
            FAIL("status %d with %s: %s", run.status, flags, run.err);
        assert_string_equal(run.out, expected);
        struct recording recording = read_recording("perf.data");
        CHECK(count_records(&recording, STREAM_SAMPLE) > 0);
    }
}

TEST(a_parallel_make_builds_the_same)
{
    write_file("Makefile", bytes_of("all: 1.o 2.o 3.o 4.o 5.o 6.o ; cksum $^\n"
                                    "%.o: ; echo 'int n = $*;' | gcc -c -x c -o $@ -\n"));
    check_same_output("make -r -s -B -j4");
}

/* Its runtime preempts goroutines with a signal that others ignore. */
TEST(a_go_program_gives_the_same_output)
{
    sh("go build -o gopher $FIXTURES/sorted_sums.go");
    check_same_output("./gopher");
}

TEST(a_jvm_gives_the_same_output)
{
    sh("javac -d . $FIXTURES/SortedSums.java");
    check_same_output("java -XX:-UsePerfData -cp . SortedSums");
}

/* Kills `victim` at a random moment, in which $! is the recorder. The program must go on. */
static void kill_at_random(const char *victim, const char *afterwards, uint64_t seed)
{
    prepare_tracing();
    for (int round = 0; round < 30; round++)
        sh("rm -f ready go done; whet record -F 2000 %s -- ./traced until_go 2>log & "
           "trap 'test -e done || { cat log >&2; kill -KILL $(<ready); }' EXIT; %s; "
           "victim=%s; sleep 0.%03d; kill -KILL $victim; touch go; %s && %s",
           round % 3 ? RUN_AHEAD : "--ptrace", until("test -s ready"), victim,
           (int)random_below(&seed, 30), until("test -e done"), afterwards);
}

TEST(a_program_outlives_the_recorder)
{
    kill_at_random("$!", "true", 1);
}

TEST(a_program_outlives_the_tracer)
{
    kill_at_random("$(pgrep -P $! -x sample-tracer)",
                   "! wait $! && grep -q \"tracer's process ended early\" log", 2);
}

/* These moments are before, while and after it attaches. */
TEST(a_running_process_outlives_one_recorder_after_another)
{
    prepare_tracing();
    sh("rm -f ready go done; ./traced until_go & work=$!; "
       "trap 'test -e done || kill -KILL $work' EXIT; %s; for delay in {000..024}; do "
       "whet record -F 2000 " RUN_AHEAD
       " -p $work & sleep 0.$delay; kill -KILL $!; wait $! || (($? == 137)); "
       "%s; done; touch go; %s && wait $work",
       until("test -s ready"), until("grep -q 'TracerPid:.0' /proc/$work/status"),
       until("test -e done"));
}

TEST(a_program_that_checks_for_leaks_is_left_alone_with_a_warning)
{
    sh("echo '#include <time.h>\nint main(void) { while (clock() < 200000); return 7; }' | "
       "gcc -fsanitize=address -x c -o checked -");
    struct outcome run = attempt("whet record -F 1000 --ptrace -- ./checked");
    assert_int_equal(run.status, 7);
    CHECK_CONTAINS(run.err, "checked has LeakSanitizer");
    run = attempt("whet record -F 1000 --ptrace -- env ASAN_OPTIONS=detect_leaks=0 ./checked");
    assert_int_equal(run.status, 7);
    CHECK_LACKS(run.err, "LeakSanitizer");
}

/* The long argument makes each exec slow to begin, so that many meet a sample. */
TEST(a_setuid_program_keeps_its_privilege)
{
    prepare_tracing();
    sh("install -m 4755 traced user/privileged");
    sh(IN_USER_FOLDER
       "./whet record -F 5000 --ptrace -- sh -c 'long=$(printf %%0100000d 0); "
       "for round in $(seq 200); do ./privileged privileged $long $long || exit; done'");
}

TEST(a_process_that_is_traced_already_is_refused)
{
    prepare_tracing();
    char *message =
        sh("rm -f ready; ./traced debugger & trap 'kill $!' EXIT; %s; status=0; "
           "whet record -o second.data --ptrace -p $(<ready) 2>&1 || status=$?; ((status == 1))",
           until("test -s ready"));
    CHECK_CONTAINS(message, "perhaps a debugger, does already");
    sh("! test -e second.data");
}

/* The recorder is then both the command's parent and its tracer. */
TEST(all_this_holds_under_yama_too)
{
    prepare_tracing();
    static const char *const scenarios[] = {"job_control", "churn", "large_write",
                                            "exec_among_threads 30"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        sh(IN_TIME AS_UNDER_YAMA "whet record -F 2000 --ptrace -- ./traced %s", scenarios[i]);
    for (int round = 0; round < 10; round++)
        assert_int_equal(
            attempt(AS_UNDER_YAMA "whet record -F 20000 --ptrace -- sh -c 'exit 42'").status, 42);
}
