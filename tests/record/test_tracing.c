/* SPDX-License-Identifier: MIT
 * What is recorded by running ahead and by --ptrace, and where those work. */
#include <stdlib.h>

#include "support/recording.h"
#include "support/traced.h"

#define SMALL_STACKS " --stack-size 8192" /* So that none is lost on a busy machine. */

/* Of perf.data's branches, those that are from an address in a span of time. */
struct branches {
    size_t count;
    size_t followed; /* By another in the same sample. */
};

static struct branches branches_between(uint64_t address, uint64_t start, uint64_t end)
{
    struct recording recording = read_recording("perf.data");
    struct branches found = {0};
    for (size_t i = 0; i < recording.count; i++) {
        const struct stream_record *record = &recording.records[i];
        if (record->kind != STREAM_SAMPLE || record->time < start || record->time >= end)
            continue;
        for (size_t k = 0; k < record->sample.branch_count; k++) {
            bool is_match = record->sample.branches[k].from == address;
            found.count += is_match;
            found.followed += is_match && k > 0;
        }
    }
    return found;
}

static struct branches branches_from(const char *printed_address)
{
    return branches_between(strtoull(printed_address, NULL, 16), 0, UINT64_MAX);
}

static size_t threads_with_branches(const char *path)
{
    struct recording recording = read_recording(path);
    uint32_t *seen = lasting(recording.count, sizeof *seen);
    size_t count = 0;
    for (size_t i = 0; i < recording.count; i++) {
        const struct stream_record *record = &recording.records[i];
        if (record->kind != STREAM_SAMPLE || record->sample.branch_count == 0)
            continue;
        size_t at = 0;
        while (at < count && seen[at] != record->tid)
            at++;
        if (at == count)
            seen[count++] = record->tid;
    }
    return count;
}

TEST(new_threads_are_followed_and_named)
{
    FOR_EACH_METHOD(flags)
    {
        record_traced(flags, "./workload threads 100");
        char *stacks = folded("--root thread");
        CHECK(samples_matching(stacks, "^left;[^;]*clone.*;worker;spin") > 0);
        CHECK(samples_matching(stacks, "^right;[^;]*clone.*;worker;spin") > 0);
        CHECK(threads_with_branches("perf.data") >= 2);
    }
}

TEST(forks_and_execs_are_followed)
{
    build_workload("other", "gcc -O2 -Dthree_quarters=in_other");
    FOR_EACH_METHOD(flags)
    {
        record_traced(flags, "./workload family 100");
        char *stacks = folded("--root process");
        CHECK(samples_matching(stacks, "^workload;_start;.*;in_forked_child;spin") > 0);
        CHECK(samples_matching(stacks, "^other;_start;.*;shares;in_other;") > 0);
    }
}

TEST(an_exec_from_another_thread_is_followed)
{
    FOR_EACH_METHOD(flags)
    {
        record_traced(flags, "./traced exec_from_thread ./workload shares 100");
        char *stacks = folded("--root process");
        CHECK(samples_matching(stacks, "^traced;.*;run_arguments;") > 0);
        CHECK(samples_matching(stacks, "^workload;_start;.*;three_quarters;") > 0);
    }
}

TEST(a_thread_that_outlives_the_first_is_sampled)
{
    FOR_EACH_METHOD(flags)
    {
        record_traced(flags, "./traced leaderless");
        CHECK(samples_matching(folded(""), "clone.*;work_for_a_while;work") > 0);
    }
}

TEST(threads_that_block_every_signal_are_sampled)
{
    FOR_EACH_METHOD(flags)
    {
        record_traced(flags, "./traced masked");
        CHECK(samples_matching(folded(""), "clone.*;work_for_a_while;work") > 0);
    }
}

/* Each of the hundred children runs for 2 ms, and a period is 5 ms. */
TEST(processes_shorter_than_a_period_get_bursts)
{
    prepare_tracing();
    FOR_EACH_METHOD(flags)
    {
        sh("whet record -F 200 %s -- ./workload brief 200", flags);
        CHECK(threads_with_branches("perf.data") >= 10);
    }
}

TEST(attaching_covers_threads_and_children_old_and_new)
{
    prepare_tracing();
    FOR_EACH_METHOD(flags)
    {
        sh("rm -f ready go p.data; ./workload service 100 & %s; "
           "whet record -o p.data -F 1000 %s -p $! & %s; touch go; wait $!",
           until("test -e ready"), flags, until("test -e p.data"));
        char *stacks = folded("p.data --root thread");
        CHECK(samples_matching(stacks, "^early;.*;await_go;worker;spin") > 0);
        CHECK(samples_matching(stacks, "^late;.*;worker;spin") > 0);
        CHECK(samples_matching(stacks, ";service;in_forked_child;spin") > 0);
    }
}

TEST(a_duration_leaves_the_process_running_and_untraced)
{
    prepare_tracing();
    FOR_EACH_METHOD(flags)
    {
        sh("rm -f ready go done; ./traced until_go & work=$!; "
           "trap 'test -e done || kill -KILL $work' EXIT; %s; "
           "whet record -F 2000 --duration 0.4 %s -p $work; "
           "grep -q 'TracerPid:.0' /proc/$work/status; touch go; %s && wait $work",
           until("test -s ready"), flags, until("test -e done"));
        CHECK(threads_with_branches("perf.data") > 0);
    }
}

/* The timer ticks on the wall, so only periods, and not counts, are shares of CPU time. */
TEST(the_timer_gives_whole_stacks_in_their_shares)
{
    record_traced("--ptrace" SMALL_STACKS, "./workload shares 600");
    char *stacks = sh("whet convert --to folded");
    CHECK_SHARE(stacks, "^_start;.*;main;shares;three_quarters;inlined_part;spin", 68, 82);
    CHECK_SHARE(stacks, "^_start;.*;main;shares;one_quarter;spin", 18, 32);
    assert_int_equal(threads_with_branches("perf.data"), 0);
}

TEST(a_late_library_is_known_as_soon_as_it_is_among_the_callers)
{
    sh("echo 'void through(void (*f)(void)) { f(); }' | gcc -shared -fPIC -o late.so -xc -");
    record_traced("--ptrace", "./traced late_library ./late.so");
    char *stacks = folded("");
    CHECK(samples_matching(stacks, "^_start;.*;late_library;through;called_back") > 0);
    assert_int_equal(samples_matching(stacks, "^.truncated.;([^;]*;)?called_back"), 0);
}

TEST(the_summary_says_how_branches_were_found)
{
    CHECK_CONTAINS(record_traced(BY_TRIGGER, "./workload shares 40").err, "found by running ahead");
    bool has_hardware = attempt("whet record --branches=hardware true").status == 0;
    CHECK_CONTAINS(record_traced("--branches", "./workload shares 40").err,
                   has_hardware ? "from the hardware" : "found by running ahead");
}

TEST(flags_that_do_not_fit_are_refused_before_the_command_runs)
{
    static const struct {
        const char *flags, *message;
        int status;
    } cases[] = {
        {"--branches=guess", "--branches takes no value, or hardware or run-ahead", 2},
        {"--branches=hardware --ptrace", "--ptrace does not go with", 2},
        {"--ptrace --overhead 5 -F 99", "does not go with -F or -c", 2},
        {"--overhead 5", "--overhead is for --branches and --ptrace", 2},
        {"--ptrace --overhead 101", "--overhead", 2},
        {"--ptrace -e page-faults", "--ptrace samples only cpu-clock", 1},
        {BY_TRIGGER " -e page-faults", "running ahead samples only cpu-clock", 1},
        {"--ptrace --cgroup whet-test-absent", "needs a command or -p", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome run = attempt("whet record %s -- touch ran", cases[i].flags);
        CHECK_CONTAINS(run.err, cases[i].message);
        assert_int_equal(run.status, cases[i].status);
    }
    sh("! test -e ran");
    assert_int_equal(attempt("whet record --ptrace -- ./absent").status, 127);
}

#define DENIED IN_USER_FOLDER "./refusing perf_event_open ./whet record "

TEST(a_denial_names_both_ways_out)
{
    prepare_tracing();
    static const char *const commands[] = {"./refusing perf_event_open whet record", DENIED,
                                           DENIED "--branches", DENIED BY_TRIGGER};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct outcome run = attempt("%s -- true", commands[i]);
        assert_int_equal(run.status, 1);
        CHECK_CONTAINS(run.err, "kernel.perf_event_paranoid");
        CHECK_CONTAINS(run.err, "--ptrace");
    }
}

TEST(the_timer_needs_neither_perf_events_nor_privilege)
{
    prepare_tracing();
    for (int branches = 0; branches < 2; branches++) {
        sh(DENIED "-F 1000 --ptrace %s -- ./workload shares 100", branches ? "--branches" : "");
        CHECK(samples_matching(folded("user/perf.data"), "^_start;.*;three_quarters;") > 0);
        assert_int_equal(threads_with_branches("user/perf.data"), branches);
    }
}

TEST(an_ordinary_user_runs_ahead)
{
    prepare_tracing();
    sh(IN_USER_FOLDER "./whet record -F 1000 " BY_TRIGGER " -- ./workload shares 100");
    assert_int_equal(threads_with_branches("user/perf.data"), 1);
}

static struct branches branches_before_access(const char *launcher, const char *kind)
{
    prepare_tracing();
    struct branches found = branches_from(
        sh("%s whet record -F 4000 " BY_TRIGGER " -- ./traced accesses %s", launcher, kind));
    if (found.count == 0)
        FAIL("no burst reached the access of kind %s", kind);
    return found;
}

static void check_accesses(const char *launcher)
{
    CHECK(branches_before_access(launcher, "writable").followed > 0);
    CHECK(branches_before_access(launcher, "none").followed == 0);
    CHECK(branches_before_access(launcher, "read-only").followed == 0);
    CHECK(branches_before_access(launcher, "vvar").followed == 0);
}

TEST(bursts_end_at_protected_memory_and_the_kernels_clock)
{
    check_accesses("");
}

TEST(an_older_kernel_gives_the_same_from_the_text_of_the_maps)
{
    check_accesses("./refusing map_query");
    sh("./refusing map_query whet record -F 1000 " BY_TRIGGER " -- ./workload threads 100");
    CHECK(samples_matching(folded(""), "clone.*;worker;spin") > 0);
}

TEST(rewritten_code_has_its_new_branches)
{
    FOR_EACH_METHOD(flags)
    {
        char *rest = record_traced(flags, "./traced rewritten").out;
        uint64_t code = strtoull(rest, &rest, 16), changed = strtoull(rest, NULL, 10);
        CHECK(branches_between(code + 2, 0, changed).count > 0);
        CHECK(branches_between(code + 5, 0, changed).count == 0);
        CHECK(branches_between(code + 2, changed, UINT64_MAX).count == 0);
        CHECK(branches_between(code + 5, changed, UINT64_MAX).count > 0);
    }
}

TEST(no_burst_starts_in_a_restartable_sequence)
{
    FOR_EACH_METHOD(flags)
    {
        struct outcome run = record_traced(text("-v %s", flags), "./traced restartable");
        CHECK_CONTAINS(run.err, " pauses of ");
        assert_int_equal(branches_from(run.out).count, 0);
    }
}

TEST(bursts_end_in_a_spin_wait)
{
    FOR_EACH_METHOD(flags)
    {
        CHECK_CONTAINS(record_traced(text("-v %s", flags), "./traced spin_wait").err,
                       "in a loop that waits for another thread");
    }
}

/* Its trigger is opened anew for each period. */
TEST(a_thread_that_switches_often_keeps_its_share_while_its_trigger_rests)
{
    sh("gcc -O1 -fno-inline -pthread $FIXTURES/switching.c -o switching");
    sh("whet record " BY_TRIGGER " -F 200 -- ./switching");
    CHECK_SHARE(folded("perf.data"), ";restless", 30, 70);
    /* How often the tracer has fewer events open than it has threads to watch. */
    char *counts =
        sh("whet record " BY_TRIGGER " -F 200 -- bash -c './switching & tracer=$(pgrep -P "
           "$PPID sample-tracer); while kill -0 $!; do sleep 0.02; ls -l /proc/$tracer/fd >fds; "
           "echo $(grep -c perf_event fds) $(grep -c status fds); done' | "
           "awk '$1 < $2' | wc -l");
    CHECK(strtol(counts, NULL, 10) >= 5);
}

/* The copy is too small to unwind far, so the rest must come from the frame pointers. */
TEST(frame_pointers_are_followed_as_the_kernel_would)
{
    build_workload("with_pointers", "gcc -O2 -fno-omit-frame-pointer");
    FOR_EACH_METHOD(flags)
    {
        sh("whet record %s -F 200 --call-graph fp --no-stitch -- ./with_pointers stairs 400",
           flags);
        CHECK_SHARE(folded("perf.data"), ";main;(.*;)?stairs;(stairs_down;)+spin", 80, 100);
    }
}
