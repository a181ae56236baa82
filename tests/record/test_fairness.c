/* SPDX-License-Identifier: MIT
 * Perf events give each function its share and each stack its own callers, on programs that are
 * built to mislead a sampler. These tests need root, and a kernel that allows BPF. */
#include <stdlib.h>

#include "support/fake_machine.h"
#include "support/stacks.h"

#define AS_USER "HOME=$PWD/user setpriv --reuid 65534 --regid 65534 --clear-groups "
#define ON_BARE_METAL ON_FAKE_MACHINE "FAKE_CPU=zen2 "

static void prepare(void)
{
    sh("[ -e user ] || { mkdir -m 777 user; cp $(command -v whet) user; "
       "gcc -O2 -g -D_GNU_SOURCE -pthread $FIXTURES/hard_to_sample.c -o hard; }");
}

/* `who` starts the command. Returns what record said. */
static char *record(const char *who, const char *arguments)
{
    prepare();
    struct outcome run =
        attempt("rm -f user/*.data; %s user/whet record -o user/p.data %s", who, arguments);
    if (run.status)
        FAIL("%s", run.err);
    return run.err;
}

/* Folded stacks by weight, of only the two functions that get equal time. */
static char *work(void)
{
    return sh("whet convert --to folded user/p.data | grep -E ';(first|second)[; ]'");
}

/* In milliseconds. */
static uint64_t time_in(const char *stacks, const char *pattern)
{
    return samples_matching(stacks, pattern) / 1000000;
}

static void check_time(const char *stacks, const char *pattern, uint64_t least, uint64_t most)
{
    uint64_t time = time_in(stacks, pattern);
    if (time < least || time > most)
        FAIL_SHARE("%s has %" PRIu64 " ms, not %" PRIu64 " to %" PRIu64, pattern, time, least,
                   most);
}

TEST(a_stack_of_a_mebibyte_has_its_own_callers_wherever_it_lies)
{
    const char *scenarios[] = {"deep",        "deep-thread",  "deep-coroutine",
                               "deep-holes",  "deep-handler", "deep-handler-thread",
                               "holes-thread"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        /* At the usual rate, a recorder with sanitizers cannot keep up with such stacks. */
        record("", text("--no-stitch -F 250 --ring-size 65536 ./hard %s 400", scenarios[i]));
        /* Without the recursion, which is too long for a pattern. */
        char *stacks = sh("whet convert --to folded --samples user/p.data | "
                          "sed -nE 's/(descend;)+//; /;(first|second)[; ]/p'");
        assert_int_equal(samples_matching(stacks, ";for_first;.*;second|;for_second;.*;first"), 0);
        CHECK_SHARE(stacks, ";take_turns;for_(first|second);", 90, 100);
    }
    assert_string_equal(sh("whet convert --to folded user/p.data | grep -c '^.truncated.;.*first' "
                           "|| true"),
                        "0\n");
}

TEST(a_deep_goroutine_is_whole)
{
    prepare();
    sh("go build -o deep_go $FIXTURES/deep_goroutine.go");
    record("", "--no-stitch ./deep_go");
    char *stacks = sh("whet convert --to folded --samples user/p.data | "
                      "sed -nE 's/(main.descend;)+//; /main.spin/p'");
    CHECK_SHARE(stacks, "^runtime.goexit[^;]*;runtime.main;main.main;main.spin", 90, 100);
}

/* A fixed period gives nearly all of each recording to one half, whichever that is. */
TEST(work_in_step_with_the_rate_gets_its_share)
{
    for (int run = 0; run < 4; run++) {
        record(run % 2 ? AS_USER : "", "-e cpu-clock ./hard periodic 500");
        CHECK_SHARE(work(), ";first[; ]|;first$", 40, 60);
    }
    CHECK(strtol(sh("perf script -f -i user/p.data -G -F period | sort -u | wc -l"), NULL, 10) > 1);
}

/* Each half has 500 ms. An ordinary user's samples leave out the reading of the clock. The
 * made-up processor runs at 1 GHz, so its threads need longer for as many cycles. */
TEST(threads_and_processes_shorter_than_a_period_get_their_share)
{
    const char *ways[][2] = {{"", "./hard short 2000"},
                             {"", "./hard short-forks 2000"},
                             {"", "-e cpu-clock,page-faults ./hard short 2000"},
                             {AS_USER, "./hard short 2000"},
                             {AS_USER, "./hard short-forks 2000"},
                             {AS_USER, "--call-graph fp ./hard short 2000"},
                             {ON_BARE_METAL AS_USER, "./hard short-slow 700"}};
    fake_machine_reset();
    sh("install -m 666 /dev/null opened");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        record(ways[i][0], ways[i][1]);
        char *stacks = work();
        /* The fixture has no frame pointers, and its stack is deeper than the copy of `fp`. */
        CHECK_SHARE(stacks, strstr(ways[i][1], " fp ") ? ";second" : ";for_second;", 38, 62);
        check_time(stacks, "^", 600, 1400);
    }
}

/* The fine clock is open throughout, and copies too little for these stacks. */
TEST(deep_stacks_count_once_beside_short_threads)
{
    record(AS_USER, "sh -c './hard short 3000 & ./hard holes 500; ./hard plain 500; wait'");
    char *stacks = sh("whet convert --to folded user/p.data");
    check_time(stacks, "leave_holes;(first|second)", 450, 900);
    check_time(stacks, ";take_turns;.*call_work;(first|second)", 450, 900);
}

TEST(only_the_command_s_own_processes_are_in_the_recording)
{
    prepare();
    sh("cp hard outsider; ./outsider plain 100000 & trap \"kill $!\" EXIT; "
       "whet record -q -e cpu-clock -- ./hard plain 200");
    assert_string_equal(sh("perf script -G -F comm | sort -u | tr -d ' '"), "hard\n");
}

/* The kernel stops reporting its mappings, so a sample could only be misnamed. */
TEST(a_setuid_program_is_not_sampled)
{
    prepare();
    sh("cp hard privileged; chown 65534 privileged; chmod u+s privileged");
    record("", "sh -c './privileged plain 200; ./hard plain 100'");
    char *stacks = folded("user/p.data --root process");
    CHECK(samples_matching(stacks, "^hard;.*;first") > 0);
    assert_int_equal(samples_matching(stacks, "^privileged;.*;(first|second)"), 0);
}

TEST(a_crowd_of_busy_threads_costs_no_samples)
{
    CHECK_LACKS(record("", "-e cpu-clock ./hard crowd 3"), "raise --ring-size");
    check_time(work(), "^", 1600, 2400);
}

/* The recorder is stopped during the last cluster, as if it had not been woken in time. */
TEST(a_tracepoint_counts_every_hit)
{
    write_file("calls.c", bytes_of("#include <signal.h>\n#include <unistd.h>\n"
                                   "int main(void) {\n"
                                   "    int recorder = getppid();\n"
                                   "    for (int i = 1; i < 600; i++) {\n"
                                   "        getppid();\n"
                                   "        if (i % 10 == 0) usleep(5000);\n"
                                   "    }\n"
                                   "    kill(recorder, SIGSTOP);\n"
                                   "    for (int i = 0; i < 1400; i++) getppid();\n"
                                   "    kill(recorder, SIGCONT);\n"
                                   "}\n"));
    sh("gcc calls.c -o calls; unshare -m sh -c 'mountpoint -q /sys/kernel/tracing || "
       "mount -t tracefs none /sys/kernel/tracing; "
       "whet record -q -e syscalls:sys_enter_getppid ./calls'");
    assert_string_equal(sh("whet report --json | jq -c '[.samples, .total]'"), "[2000,2000]\n");
}

/* A stopped recorder stands for one that gets no processor. Its ring holds about 60 samples. */
TEST(an_ordinary_user_s_rings_are_emptied_from_another_session)
{
    record(AS_USER, "-e cpu-clock sh -c 'sleep 0.1; kill -STOP $PPID; ./hard plain 400; "
                    "kill -CONT $PPID'");
    check_time(work(), "^", 350, 700);
}

TEST(a_killed_recorder_leaves_no_process_behind)
{
    prepare();
    sh("sleep 60 & work=$!; trap \"kill $work\" EXIT; rm -f user/*; cp $(command -v whet) user;"
       "setpriv --bounding-set -sys_nice user/whet record -o user/p.data -p $work & recorder=$!; "
       "%s; "
       "kill -KILL $recorder; %s",
       until("ps -o pid= --ppid $recorder >helper"),
       until("! ps -o stat= -p $(cat helper) | grep -qv Z"));
}
