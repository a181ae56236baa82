/* SPDX-License-Identifier: MIT
 * The recorded command runs as it would without us, and the file survives what happens to either.
 */
#include <signal.h>

#include "support/recording.h"
#include "support/stacks.h"

static void need_workload(void)
{
    if (attempt("test -e workload").status != 0)
        build_workload("workload", "gcc -O2");
}

static char *has_samples(const char *path)
{
    return until(text("whet report %s 2>/dev/null | grep three_quarters >/dev/null", path));
}

TEST(status_and_streams_pass_through)
{
    struct outcome run = attempt("echo in | whet record -- sh -c 'cat; echo err >&2; exit 7'");
    assert_int_equal(run.status, 7);
    assert_string_equal(run.out, "in\n");
    CHECK(bytes_starts_with(bytes_of(run.err), "err\nwhet: "));
    assert_int_equal(attempt("whet record sh -c 'kill -SEGV $$'").status, 128 + SIGSEGV);
}

TEST(the_command_inherits_nothing_of_ours)
{
    const char *setting = "trap '' USR1 CHLD; ulimit -Sn 100;";
    const char *looks[] = {"grep -E '^Sig(Blk|Ign)' /proc/self/status", "ls /proc/self/fd",
                           "cat /proc/self/limits", "env -u _"};
    for (size_t i = 0; i < COUNT_OF(looks); i++)
        assert_string_equal(sh("%s whet record -q -- %s", setting, looks[i]),
                            sh("%s env %s", setting, looks[i]));
}

TEST(a_recording_that_cannot_start_runs_nothing_and_costs_no_file)
{
    sh("mkdir kept && cd kept && echo earlier > perf.data && touch plain");
    const struct {
        const char *arguments, *message;
        int status;
    } cases[] = {
        {"-- ./missing", "cannot run ./missing: No such file", 127},
        {"-- ./plain", "cannot run ./plain: Permission denied", 126},
        {"-e nonsense -- touch ran", "unknown event \"nonsense\"", 1},
        {"-e no:such -- touch ran", "no tracepoint \"no:such\"", 1},
        {"-F 1000000000 -- touch ran", "kernel.perf_event_max_sample_rate", 1},
        {"-o none/x -- touch ran", "none/x: No such file", 1},
        {"-o . -- touch ran", "needs a regular file", 1},
        {"--cgroup no-such -- touch ran", "there is no cgroup \"no-such\"", 1},
        {"-p 4194305", "there is no process 4194305", 1},
        {"", "name what to record", 2},
        {"-F 9 -c 9 true", "not both", 2},
        {"--call-graph dwarf,70000 true", "--call-graph takes", 2},
        {"--duration 0 true", "--duration", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome run = attempt("cd kept && whet record %s", cases[i].arguments);
        CHECK_CONTAINS(run.err, cases[i].message);
        assert_int_equal(run.status, cases[i].status);
        assert_string_equal(sh("cd kept; ls -A; cat perf.data"), "perf.data\nplain\nearlier\n");
    }
    assert_string_equal(sh("cd kept; whet record -q true; cat perf.data.old"), "earlier\n");
}

/* The terminal signals the whole job, so the command must not get a second one from us. */
TEST(ctrl_c_is_for_the_command_to_handle)
{
    need_workload();
    write_file("handles", bytes_of("trap 'echo interrupted >> log' INT\n./workload shares 60000\n"
                                   "./workload wide 300\nexit 5\n"));
    struct outcome run =
        attempt("(%s; printf '\\003') | script -qec 'exec whet record -o ctrl.data -- "
                "sh handles' /dev/null",
                has_samples("ctrl.data"));
    assert_int_equal(run.status, 5);
    assert_string_equal(sh("cat log"), "interrupted\n");
    CHECK(samples_matching(folded("ctrl.data"), ";wide;spin") > 200);
}

TEST(a_signal_to_us_alone_ends_the_command_too)
{
    need_workload();
    const char *signals[] = {"INT", "TERM"};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct outcome run =
            attempt("rm -f a.data; whet record -o a.data -- ./workload shares 60000 & "
                    "%s; kill -%s $!; wait $!",
                    has_samples("a.data"), signals[i]);
        assert_int_equal(run.status, 128 + SIGTERM); /* A background job ignores SIGINT. */
        CHECK_CONTAINS(run.err, "wrote a.data");
    }
}

/* Closing a terminal signals only its session's leader. */
TEST(a_hang_up_reaches_the_command)
{
    need_workload();
    sh("script -qc 'exec whet record -o hup.data -- sh -c \"echo \\$\\$ > pid; exec ./workload "
       "shares 60000\"' "
       "/dev/null & %s; kill -KILL $!; %s",
       has_samples("hup.data"), until("! kill -0 $(cat pid) 2>/dev/null"));
}

TEST(stock_perf_reads_a_tracepoint)
{
    sh("unshare -m sh -c 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none "
       "/sys/kernel/tracing; "
       "whet record -q -e sched:sched_switch -c 1 -- sleep 0.01'");
    CHECK_CONTAINS(sh("perf script"), "sched:sched_switch");
    CHECK_CONTAINS(folded(""), "nanosleep");
}

TEST(duration_ends_the_recording_but_not_the_command)
{
    need_workload();
    struct outcome run =
        attempt("whet record --duration 0.3 -- sh -c './workload shares 1000; echo done; exit 3'");
    assert_int_equal(run.status, 3);
    assert_string_equal(run.out, "done\n");
    CHECK_SHARE(folded(""), ";three_quarters;", 90, 100);
}

/* perf 6.1 refuses longer attributes, a data size of 0, and compressed records without their
 * feature. */
TEST(stock_perf_reads_our_files_even_after_a_kill)
{
    need_workload();
    sh("whet record -q -e cpu-clock,page-faults -- ./workload deep 200");
    struct recording ours = read_recording("perf.data");
    assert_int_equal(ours.attrs[0].size, 128);
    assert_int_equal(count_records(&ours, STREAM_SAMPLE),
                     strtoull(sh("perf script -G -F tid | wc -l"), NULL, 10));
    struct outcome report = attempt("perf report --stdio --no-children -g none");
    assert_string_equal(report.err, "");
    CHECK_CONTAINS(report.out, "of event 'page-faults'");
    CHECK_CONTAINS(sh("perf script --no-inline -F ip,sym | awk '{ printf \"%%s;\", $2 }'"),
                   "descend;first_half;deep;main;__libc_start_call_main;");

    sh("./workload shares 60000 & work=$!; whet record -o killed.data -p $work & %s; "
       "kill -KILL $! $work; wait",
       has_samples("killed.data"));
    assert_string_equal(attempt("whet report killed.data").err, "");
    CHECK_CONTAINS(sh("perf script -i killed.data"), "three_quarters");
}

TEST(a_full_disk_keeps_what_was_written_and_lets_the_command_finish)
{
    need_workload();
    struct outcome run =
        attempt("ulimit -f 16; whet record -N -e cpu-clock:u -F 5000 -o full.data -- "
                "sh -c './workload shares 1500; exit 3'");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "full.data: File too large");
    assert_string_equal(attempt("whet report full.data").err, "");
    CHECK_CONTAINS(sh("perf script -i full.data"), "three_quarters");
}

TEST(lost_samples_are_counted_and_reported)
{
    need_workload();
    struct outcome run = attempt(
        "whet record -e cpu-clock --ring-size 512 --stack-size 60000 -- sh -c 'kill -STOP $PPID;"
        " ./workload shares 500; kill -CONT $PPID'");
    CHECK_CONTAINS(run.err, "were lost; lower -F, lower --stack-size, or raise --ring-size");
    assert_string_equal(sh("whet report --json | jq '.events[0] | .lost > 350 and .samples < 100'"),
                        "true\n");
    CHECK_CONTAINS(sh("whet report"), "lost");
}

/* A virtual machine takes longer than this period to serve an interrupt. */
TEST(a_loss_is_not_blamed_on_rings_that_had_room)
{
    need_workload();
    struct outcome run = attempt("whet record -e cpu-clock -c 10000 --call-graph none "
                                 "--ring-size 8192 ./workload shares 20");
    assert_int_equal(run.status, 0);
    CHECK_LACKS(run.err, "--ring-size");
    CHECK_LACKS(run.err, "lost; lower -F");
}

static char *ring_size_with(const char *flags)
{
    return sh(
        "whet record -q -e cpu-clock --call-graph fp %s sh -c 'cat /proc/$PPID/maps' >maps;"
        "echo $(($(sed -n '/perf_event/ { s/^\\(\\w*\\)-\\(\\w*\\).*/0x\\2 - 0x\\1/p; q }' maps)))",
        flags);
}

TEST(rings_follow_the_period_of_a_clock)
{
    char *by_frequency = ring_size_with("-F 10000");
    assert_string_not_equal(by_frequency, ring_size_with("-F 1000"));
    assert_string_equal(by_frequency, ring_size_with("-c 100000"));
}

TEST(a_period_samples_every_nth_event)
{
    const char *count = "whet record -q --call-graph none -e page-faults -c %d -- dd if=/dev/zero "
                        "of=/dev/null bs=1M "
                        "count=1 status=none && whet report --json | jq .%s";
    long faults = strtol(sh(count, 1, "samples"), NULL, 10);
    assert_in_range(strtol(sh(count, 10, "total"), NULL, 10), faults - 50, faults + 50);
    assert_in_range(faults, 256, 1000);
}

TEST(a_profile_outlives_its_binary)
{
    build_workload("rebuilt", "gcc -O2");
    sh("whet record -q -o before.data -- ./rebuilt shares 100; "
       "HOME=$PWD/empty whet record -q -N -o unsaved.data -- ./rebuilt shares 100");
    build_workload("next", "gcc -O1 -Dthree_quarters=renamed");
    sh("cat next > rebuilt; whet record -q -o after.data -- ./rebuilt shares 100");
    CHECK_SHARE(folded("before.data"), ";three_quarters;inlined_part;spin", 65, 85);
    CHECK_SHARE(folded("after.data"), ";renamed;inlined_part;spin", 65, 85);
    CHECK_CONTAINS(sh("perf script -i before.data"), "three_quarters");

    struct outcome unsaved = attempt("HOME=$PWD/empty whet report unsaved.data");
    CHECK_LACKS(unsaved.out, "leaf");
    CHECK_CONTAINS(unsaved.err, "build id");
}

TEST(a_binary_without_a_build_id_is_known_by_its_contents)
{
    build_workload("bare", "gcc -O2 -Wl,--build-id=none");
    sh("whet record -q -- ./bare shares 100");
    CHECK_CONTAINS(sh("perf script"), "three_quarters");
    CHECK_CONTAINS(sh("HOME=$PWD/empty whet report"), "three_quarters");
    build_workload("bare", "gcc -O2 -Wl,--build-id=none -Dthree_quarters=renamed");
    CHECK_SHARE(folded(""), ";three_quarters;inlined_part;spin", 65, 85);
    struct outcome unsaved = attempt("HOME=$PWD/empty whet report");
    CHECK_LACKS(unsaved.out, "renamed");
    CHECK_CONTAINS(unsaved.err, "rebuilt or replaced");
}

TEST(an_unsaved_binary_may_be_overwritten_meanwhile)
{
    build_workload("kept_whole", "gcc -O2");
    write_file("overwrite",
               bytes_of("cp kept_whole shrinks; ./shrinks shares 100; sleep 0.1; : > shrinks\n"
                        "mv shrinks gone; cp kept_whole shrinks; ./shrinks deep 100\n"));
    CHECK_CONTAINS(attempt("whet record -N -- sh overwrite").err, "wrote perf.data");
}

TEST(binaries_are_let_go_when_their_processes_exit)
{
    write_file("many", bytes_of("for i in $(seq 60); do cp /bin/true true$i; ./true$i; done\n"
                                "for i in $(seq 30); do sleep 0.3; ls -l /proc/$PPID/fd >held\n"
                                "grep -q /true held || break; done; cat held\n"));
    char *held = sh("whet record -q -F 10 -- sh many");
    CHECK_CONTAINS(held, "perf_event");
    CHECK_LACKS(held, "/true");
}

TEST(a_separate_debug_file_is_saved_too)
{
    build_workload("split", "gcc -O2 -Dshares=split_shares");
    sh("objcopy --only-keep-debug split split.debug && "
       "objcopy --strip-all --add-gnu-debuglink=split.debug split && "
       "whet record -q -- ./split shares 100 && rm split split.debug");
    CHECK_SHARE(folded(""), ";split_shares;three_quarters;inlined_part;spin", 65, 85);
}
