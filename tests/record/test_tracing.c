/* SPDX-License-Identifier: MIT
 * What is recorded by running ahead and by --ptrace, and where those work. */
#include <stdlib.h>

#include "support/recording.h"
#include "support/traced.h"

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
    record_traced(RUN_AHEAD, "./workload threads 100");
    char *stacks = folded("--root thread");
    CHECK(samples_matching(stacks, "^left;[^;]*clone.*;worker;spin") > 0);
    CHECK(samples_matching(stacks, "^right;[^;]*clone.*;worker;spin") > 0);
    CHECK(threads_with_branches("perf.data") >= 2);
}

TEST(a_process_is_announced_once_however_its_threads_take_turns)
{
    record_traced("--ptrace", "./traced churn");
    assert_string_equal(sh("perf script --show-task-events | grep 'COMM exec' | "
                           "awk '{ print $NF }' | sort | uniq -d"),
                        "");
}

TEST(forks_and_execs_are_followed)
{
    build_workload("other", "gcc -O2 -Dthree_quarters=in_other");
    record_traced(RUN_AHEAD, "./workload family 100");
    char *stacks = folded("--root process");
    CHECK(samples_matching(stacks, "^workload;_start;.*;in_forked_child;spin") > 0);
    CHECK(samples_matching(stacks, "^other;_start;.*;shares;in_other;") > 0);
}

TEST(an_exec_from_another_thread_is_followed)
{
    record_traced(RUN_AHEAD, "./traced exec_from_thread ./workload shares 100");
    char *stacks = folded("--root process");
    CHECK(samples_matching(stacks, "^traced;.*;run_arguments;") > 0);
    CHECK(samples_matching(stacks, "^workload;_start;.*;three_quarters;") > 0);
}

TEST(a_thread_that_outlives_the_first_is_sampled)
{
    record_traced(RUN_AHEAD, "./traced leaderless");
    CHECK(samples_matching(folded(""), "clone.*;work_for_a_while;work") > 0);
}

TEST(threads_that_block_every_signal_are_sampled)
{
    record_traced(RUN_AHEAD, "./traced masked");
    CHECK(samples_matching(folded(""), "clone.*;work_for_a_while;work") > 0);
}

/* Each of the hundred children runs for 2 ms, and a period is 5 ms. */
TEST(processes_shorter_than_a_period_get_bursts)
{
    prepare_tracing();
    sh("whet record -F 200 %s -- ./workload brief 200", RUN_AHEAD);
    CHECK(threads_with_branches("perf.data") >= 10);
}

TEST(attaching_covers_threads_and_children_old_and_new)
{
    prepare_tracing();
    sh("rm -f ready go p.data; ./workload service 100 & %s; "
       "whet record -o p.data -F 1000 %s -p $! & %s; touch go; wait $!",
       until("test -e ready"), RUN_AHEAD, until("test -e p.data"));
    char *stacks = folded("p.data --root thread");
    CHECK(samples_matching(stacks, "^early;.*;await_go;worker;spin") > 0);
    CHECK(samples_matching(stacks, "^late;.*;worker;spin") > 0);
    CHECK(samples_matching(stacks, ";service;in_forked_child;spin") > 0);
}

TEST(a_duration_leaves_the_process_running_and_untraced)
{
    prepare_tracing();
    sh("rm -f ready go done; ./traced until_go & work=$!; "
       "trap 'test -e done || kill -KILL $work' EXIT; %s; "
       "whet record -F 2000 --duration 0.4 %s -p $work; "
       "grep -q 'TracerPid:.0' /proc/$work/status; touch go; %s && wait $work",
       until("test -s ready"), RUN_AHEAD, until("test -e done"));
    CHECK(threads_with_branches("perf.data") > 0);
}

TEST(ptrace_gives_whole_stacks_in_their_shares)
{
    record_traced("--ptrace", "./workload shares 600");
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
    CHECK_CONTAINS(record_traced(RUN_AHEAD, "./workload shares 40").err, "found by running ahead");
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
        {RUN_AHEAD " -e page-faults", "running ahead samples only cpu-clock", 1},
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

#define DENIED IN_USER_FOLDER "./refusing perf_event_open "
#define FALLBACK "so whet is sampling through ptrace\n"

TEST(where_perf_events_are_denied_ptrace_stands_in)
{
    prepare_tracing();
    static const struct {
        const char *flags;
        bool says_so, has_branches;
    } cases[] = {
        {"", true, false},
        {"-F 1000 --branches", true, true},
        {"-F 1000 --ptrace", false, false},
        {"-F 1000 " RUN_AHEAD, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome run =
            attempt(DENIED "./whet record %s -- ./workload shares 300", cases[i].flags);
        assert_int_equal(run.status, 0);
        assert_int_equal(strstr(run.err, FALLBACK) != NULL, cases[i].says_so);
        CHECK(samples_matching(folded("user/perf.data"), "^_start;.*;three_quarters;") > 0);
        assert_int_equal(threads_with_branches("user/perf.data"), cases[i].has_branches);
    }
}

TEST(ptrace_does_not_stand_in_for_another_event)
{
    prepare_tracing();
    struct outcome run = attempt(DENIED "./whet record -e page-faults -- true");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "kernel.perf_event_paranoid");
    CHECK_LACKS(run.err, FALLBACK);
}

/* LeakSanitizer needs ptrace too. */
TEST(where_both_are_denied_the_error_names_both)
{
    prepare_tracing();
    struct outcome run = attempt(
        DENIED "env ASAN_OPTIONS=detect_leaks=0 ./refusing ptrace ./whet record -- touch ran");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "kernel.perf_event_paranoid");
    CHECK_CONTAINS(run.err, "kernel.yama.ptrace_scope");
    sh("! test -e user/ran");
}

/* The stacks are 1 MiB deep, and most of their pages are never touched. */
TEST(deep_stacks_are_whole)
{
    FOR_EACH_METHOD(flags)
    {
        prepare_tracing();
        CHECK_LACKS(sh("whet record -F 250 %s -- ./traced deep_stacks 2>&1", flags), "lost");
        char *stacks = sh(
            "whet convert --to folded | grep ';at_the_bottom' | sed -E 's/(descend;){128}/DEEP;/'");
        CHECK(samples_matching(stacks, "^_start;.*;deep_stacks;go_deep;DEEP;at_the_bottom") > 0);
        CHECK(samples_matching(stacks, ";start_thread;go_deep;DEEP;at_the_bottom") > 0);
        CHECK(samples_matching(stacks, ";start_thread;.*;DEEP;.*;in_handler;at_the_bottom") > 0);
        CHECK_SHARE(stacks, "^(_start|[^;]*clone[^;]*);.*;go_deep;DEEP;", 100, 100);
    }
}

TEST(an_orphan_is_sampled_and_reaped)
{
    record_traced("--ptrace", "./traced orphan");
    CHECK(samples_matching(folded(""), ";orphan;.*work_for_a_while;work") > 0);
}

TEST(under_yama_the_tracer_is_a_thread_of_the_commands_parent)
{
    prepare_tracing();
    CHECK_CONTAINS(sh(AS_UNDER_YAMA "whet record --ptrace -- sh -c 'cat /proc/$PPID/task/*/comm'"),
                   "sample-tracer");
    sh(AS_UNDER_YAMA "whet record -F 2000 " RUN_AHEAD " -- ./workload threads 100");
    CHECK(threads_with_branches("perf.data") >= 2);
    sh(AS_UNDER_YAMA "whet record -F 2000 --ptrace -- ./traced orphan");
    CHECK(samples_matching(folded(""), ";orphan;.*work_for_a_while;work") > 0);
}

TEST(an_ordinary_user_runs_ahead)
{
    prepare_tracing();
    sh(IN_USER_FOLDER "./whet record -F 1000 " RUN_AHEAD " -- ./workload shares 100");
    assert_int_equal(threads_with_branches("user/perf.data"), 1);
}

static struct branches branches_before_access(const char *launcher, const char *kind)
{
    prepare_tracing();
    struct branches found = branches_from(
        sh("%s whet record -F 4000 " RUN_AHEAD " -- ./traced accesses %s", launcher, kind));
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
    sh("./refusing map_query whet record -F 1000 " RUN_AHEAD " -- ./workload threads 100");
    CHECK(samples_matching(folded(""), "clone.*;worker;spin") > 0);
}

TEST(rewritten_code_has_its_new_branches)
{
    char *rest = record_traced(RUN_AHEAD, "./traced rewritten").out;
    uint64_t code = strtoull(rest, &rest, 16), changed = strtoull(rest, NULL, 10);
    CHECK(branches_between(code + 2, 0, changed).count > 0);
    CHECK(branches_between(code + 5, 0, changed).count == 0);
    CHECK(branches_between(code + 2, changed, UINT64_MAX).count == 0);
    CHECK(branches_between(code + 5, changed, UINT64_MAX).count > 0);
}

TEST(no_burst_starts_in_a_restartable_sequence)
{
    struct outcome run = record_traced("-v " RUN_AHEAD, "./traced restartable");
    CHECK_CONTAINS(run.err, " pauses of ");
    assert_int_equal(branches_from(run.out).count, 0);
}

TEST(bursts_end_in_a_spin_wait)
{
    CHECK_CONTAINS(record_traced("-v " RUN_AHEAD, "./traced spin_wait").err,
                   "in a loop that waits for another thread");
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
