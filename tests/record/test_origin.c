/* SPDX-License-Identifier: MIT
 * What a recording says about itself, and what its views make of that. */
#include <sys/utsname.h>

#include "perf/data/trailer.h"
#include "support/recording.h"
#include "support/stacks.h"

/* Spends nearly all its time in the kernel. */
#define IN_KERNEL "dd if=/dev/urandom of=/dev/null bs=1M count=200 status=none"

static void need_workload(void)
{
    if (attempt("test -e workload").status)
        build_workload("workload", "gcc -O2");
}

static void need_warned_recording(void)
{
    need_workload();
    sh("test -e warned.data || whet record -e cpu-clock:u -o warned.data -- "
       "sh -c '" IN_KERNEL "; ./workload shares 30' 2>warned.log");
}

static char *member(const char *inputs, const char *filter)
{
    return sh("whet report --json %s | jq -j '%s'", inputs, filter);
}

static void check_sample_times(const char *path)
{
    assert_string_equal(
        sh("perf report --header-only -i %s | awk '/time of (first|last) sample/ { print $NF }'",
           path),
        sh("perf script -i %s -G -F time | tr -d ' :' | sed -n '1p;$p'", path));
    CHECK_CONTAINS(sh("perf report -i %s --stdio --time 10%%/1", path), "time slices: 10%/1");
}

/* In seconds, from the output of bash's `times`. */
static double time_by_shell(void)
{
    return strtod(sh("tr -c '0-9.\\n' ' ' <times | awk '{ s += $2 + $4 } END { print s }'"), NULL);
}

TEST(a_report_opens_with_what_was_recorded)
{
    need_workload();
    struct utsname system;
    uname(&system);
    sh("whet record -e cpu-clock -- bash -c 'sleep 0.5; ./workload shares 300; times >times'");
    check_sample_times("perf.data");
    assert_string_equal(sh("whet report | sed -n 1,5p | cut -c1-11"),
                        "Command    \nHost       \nDuration   \nCPU time   \nEvent      \n");
    CHECK_CONTAINS(sh("whet report"), text("; times >times\nHost       %s\n", system.nodename));
    assert_string_equal(member("", ".host"), system.nodename);
    CHECK_CONTAINS(member("", ".command"), "whet record -e cpu-clock -- bash -c sleep 0.5;");
    double by_shell = time_by_shell();
    double counted = strtod(member("", ".cpu_time / 1e9"), NULL);
    if (counted < by_shell / 2 || counted > by_shell * 2)
        FAIL_SHARE("%f s of CPU time, but the shell says %f s", counted, by_shell);
    CHECK(strtod(member("", ".duration / 1e9"), NULL) > 0.4 + by_shell / 2);
    assert_string_equal(member("", ".unfinished"), "false");
}

/* An event stops counting before the kernel frees a process's memory. */
TEST(the_cpu_time_includes_the_exits_of_processes)
{
    sh("whet record -q -e cpu-clock -- bash -c 'for i in {1..1500}; do (:); done; times >times'");
    double by_shell = time_by_shell(), counted = strtod(member("", ".cpu_time / 1e9"), NULL);
    if (counted < by_shell * 0.98 || counted > by_shell * 2)
        FAIL_SHARE("%f s of CPU time, but the shell says %f s", counted, by_shell);
}

TEST(a_killed_recorder_leaves_the_times_so_far)
{
    need_workload();
    sh("whet record -o killed.data -- sh -c 'echo $$ >pid; exec ./workload shares 30000' "
       ">/dev/null 2>&1 & %s; kill -STOP $!; "
       /* A recorder that is stopped in the middle of a flush gets to finish that. */
       "until whet report killed.data 2>&1 | grep -c '^Host' >/dev/null; do kill -CONT $!; sleep "
       "0.01; kill -STOP $!; done; "
       "kill -KILL $! $(cat pid)",
       until("[ \"$(whet report --json killed.data 2>/dev/null | jq '.samples > 50')\" = true ]"));
    check_sample_times("killed.data");
    CHECK_CONTAINS(sh("whet report killed.data"), "; the recorder had not finished\n");
    assert_string_equal(member("killed.data", ".unfinished and .cpu_time == .total"), "true");
}

TEST(every_view_repeats_what_record_warned_of)
{
    need_warned_recording();
    char *said = sh("sed -n 's/^whet: warning: \\(samples cover\\)/\\1/p' warned.log");
    CHECK_CONTAINS(said, "cpu-clock:u leaves out time in the kernel");
    CHECK_LACKS(said, "short");
    const char *const views[] = {"report",
                                 "flame -o flame.svg",
                                 "convert --to folded",
                                 "convert --to perf-script",
                                 "diff warned.data",
                                 "profgen -b workload --to counts -o counts"};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        CHECK_CONTAINS(attempt("whet %s warned.data", views[i]).err, text("warned.data: %s", said));
    CHECK_CONTAINS(member("warned.data", ".warnings[] + \"\\n\""), said);
    CHECK_CONTAINS(sh("whet report warned.data"), "; the samples leave out the part in the kernel");
    assert_string_equal(member("warned.data", ".omits_kernel and .cpu_time > 2 * .total"), "true");
    assert_string_equal(attempt("perf script -i warned.data").err, "");
}

TEST(samples_by_ptrace_do_not_leave_out_the_kernels_time)
{
    sh("whet record --ptrace -o traced.data -- " IN_KERNEL);
    assert_string_equal(member("traced.data", ".omits_kernel"), "false");
}

TEST(merged_inputs_add_up_what_they_tell)
{
    need_warned_recording();
    sh("perf record -q -e cpu-clock:u -o perfs.data ./workload shares 50; echo 'f 1' >stacks; "
       "whet convert --to pprof perfs.data -o cpu.pb");
    assert_string_equal(member("perfs.data", ".cpu_time == .total and .duration > 0"), "true");
    assert_string_equal(member("cpu.pb", ".cpu_time"), member("perfs.data", ".total"));
    CHECK_CONTAINS(member("perfs.data", ".command"), "-o perfs.data ./workload shares 50");
    assert_string_equal(member("warned.data perfs.data", ".cpu_time"),
                        sh("printf $((%s + %s))", member("warned.data", ".cpu_time"),
                           member("perfs.data", ".cpu_time")));
    assert_string_equal(member("warned.data perfs.data", "[.command, .host != null] | tojson"),
                        "[null,true]");
    char *mixed = sh("whet report --samples perfs.data warned.data stacks");
    CHECK_CONTAINS(mixed, "shares 50, and others\n");
    CHECK_CONTAINS(mixed, " in 2 of 3 inputs\n");
    assert_string_equal(member("--samples perfs.data stacks", ".duration"), "null");
    CHECK(bytes_starts_with(bytes_of(sh("whet report stacks")), "Event "));
}

TEST(a_command_stays_text)
{
    need_workload();
    sh("whet record -q -o odd.data -- sh -c './workload shares 50' $'\\e[2J\\n\\xff' $(seq 200)");
    char *report = sh("whet report odd.data");
    CHECK_CONTAINS(report, "\\x1b[2J\\x0a\\xff 1 2 3");
    CHECK_CONTAINS(report, "…\nHost");
    CHECK_CONTAINS(member("odd.data", ".command"), " 199 200");
}

TEST(a_loss_in_perfs_file_warns_of_wrong_names)
{
    need_workload();
    sh("perf record -q -e cpu-clock:u -m 1 -o lossy.data -- sh -c 'kill -STOP $PPID; "
       "./workload shares 200; kill -CONT $PPID; ./workload shares 100'; "
       "perf script -i lossy.data --show-lost-events >lossy.txt 2>/dev/null");
    CHECK_CONTAINS(attempt("whet flame lossy.data -o flame.svg").err, "may have wrong names");
    CHECK_CONTAINS(attempt("whet flame lossy.txt -o flame.svg").err, "may have wrong names");
}

TEST(a_damaged_trailer_costs_no_sample)
{
    need_warned_recording();
    whet_bytes file = read_file("warned.data");
    uint8_t *data = (uint8_t *)file.data;
    const uint8_t *trailer =
        memmem(data, file.size, PERF_TRAILER_MAGIC, strlen(PERF_TRAILER_MAGIC));
    CHECK(trailer != NULL);
    size_t start = (size_t)(trailer - data), records = read_recording("warned.data").count;
    take_warnings();
    for (size_t at = start; at < MIN(file.size, start + 100); at++) {
        write_file("cut.data", (whet_bytes){data, at});
        assert_int_equal(read_recording("cut.data").count, records);
        if (at >= start + strlen(PERF_TRAILER_MAGIC))
            CHECK_CONTAINS(take_warnings(), "the trailer is damaged");
        data[at] ^= 0x9b;
        write_file("changed.data", file);
        data[at] ^= 0x9b;
        assert_int_equal(read_recording("changed.data").count, records);
        CHECK_LACKS(take_warnings(), "\n\n");
    }
}
