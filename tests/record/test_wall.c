/* SPDX-License-Identifier: MIT
 * record --wall, against the clocks of tests/fixtures/known_waits.c. */
#include <math.h>
#include <stdlib.h>

#include "support/traced.h"

#define WITH_TRACEFS "unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; exec \"$@\"' - "
#define AS_USER "HOME=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups "

/* Each is run in ./user. */
static const struct mode {
    const char *launcher, *flags;
} modes[] = {{"", ""}, {AS_USER, ""}, {AS_USER, "--ptrace"}};

static void prepare(void)
{
    sh("test -e user || { mkdir -m 777 user && cp $(command -v whet) user && "
       "gcc -O2 -g -D_GNU_SOURCE -pthread -o user/known_waits $FIXTURES/known_waits.c; }; rm -f "
       "user/{disk,*.data}");
}

/* Leaves the recording in ./perf.data, and returns the program's own times. */
static char *record(const struct mode *mode, const char *scenario)
{
    prepare();
    return sh("cd user; %s " IN_TIME "./whet record -q -N --wall %s -- ./known_waits %s; "
              "cp perf.data ..",
              mode->launcher, mode->flags, scenario);
}

static double total(const char *arguments)
{
    return strtod(sh("whet report --json %s | jq .total", arguments), NULL);
}

static double recorded(const char *thread, const char *what)
{
    const char *pattern = !strcmp(what, "life") ? "1"
                          : !strcmp(what, "running")
                              ? "!/\\[(blocked|runnable)\\] /"
                              : text("/;%s;.*\\[(blocked|runnable)\\] /", what);
    return strtod(
        sh("awk '/^%s;/ && %s { sum += $NF } END { print sum + 0 }' folded", thread, pattern),
        NULL);
}

static void check_against_clocks(char *clocks, const char *how)
{
    sh("whet convert --to folded --root thread -o folded");
    double life = 0;
    CHECK_CONTAINS(clocks, " life ");
    for (char *line; (line = next_line(&clocks));) {
        const char *thread = strsep(&line, " "), *what = strsep(&line, " ");
        double known = strtod(line, NULL), found = recorded(thread, what);
        bool is_state = !strcmp(what, "life") || !strcmp(what, "running");
        life = !strcmp(what, "life") ? known : life;
        if (fabs(found - known) > life * (is_state ? 0.08 : 0.15))
            FAIL_SHARE("%s: %s of %s is %.0f ns, not %.0f", how, what, thread, found, known);
    }
}

TEST(each_wait_gets_its_time_in_each_mode)
{
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        check_against_clocks(record(mode, "mixed 2000"), text("%s%s", mode->launcher, mode->flags));
        char *stacks = sh("cat folded");
        static const char *const ends[] = {"take_lock;.*futex", "read_pipe;.*read",
                                           "write_disk;.*fdatasync", "long_sleep;.*nanosleep"};
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            CHECK(samples_matching(stacks, text(";start_thread;run;.*%s];\\[blocked]", ends[i])) ||
                  (strstr(ends[i], "disk") && strstr(sh("stat -f -c %%T ."), "tmpfs")));
    }
}

TEST(threads_that_share_a_processor_are_runnable)
{
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        check_against_clocks(record(mode, "crowded 1500"), mode->flags);
        double share =
            total("--thread first --state runnable --focus work") / total("--thread first");
        if (share < 0.55)
            FAIL_SHARE("%s: runnable for %.2f of the time", mode->flags, share);
    }
}

TEST(a_wait_that_outlasts_the_recording_counts_and_is_not_disturbed)
{
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        prepare();
        char *said =
            sh("cd user; coproc { exec %s ./known_waits stuck; }; "
               "read -r _ <&${COPROC[0]}; pid=$COPROC_PID; exec 3<&${COPROC[0]}; %s; "
               "grep ctxt /proc/$pid/status >../before; "
               "%s ./whet record -q -N --wall %s -p $pid --duration 0.5; cp perf.data ..; "
               "grep ctxt /proc/$pid/status | cmp - ../before; echo >&${COPROC[1]}; cat <&3",
               *mode->launcher ? strchr(AS_USER, ' ') : "",
               until("grep -q '^0 ' /proc/$pid/syscall"), mode->launcher, mode->flags);
        assert_string_equal(said, "read 1\n");
        char *stacks = sh("whet convert --to folded --no-inline");
        CHECK(
            samples_matching(stacks, "^_start;.*;main;read_pipe;.*\\[syscall read];\\[blocked]") ==
            samples_matching(stacks, "."));
        double share = total("") / strtod(sh("whet report --json | jq .duration"), NULL);
        if (share < 0.8 || share > 1.2)
            FAIL_SHARE("the wait has %.2f of the duration", share);
    }
}

TEST(a_lock_s_waiters_lead_to_its_holder)
{
    record(&modes[0], "mixed 700");
    CHECK_SHARE(sh("whet convert --to folded --root thread --wakers --focus take_lock"),
                "^holder;.*;hold_lock;.*\\[syscall futex]", 80, 100);
    CHECK_SHARE(sh("whet convert --to folded --wakers --focus read_pipe"), ";feed_pipe;", 80, 100);
    CHECK_SHARE(sh("whet convert --to folded --wakers --focus long_sleep"), "^\\[interrupt]", 80,
                100);
    CHECK_CONTAINS(sh("whet report --wakers --focus take_lock"), "  holder    hold_lock < ");
    record(&modes[1], "mixed 100");
    CHECK_CONTAINS(attempt("whet report --wakers").err, "as root");
}

TEST(a_wait_before_an_exec_stays_with_its_program)
{
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        prepare();
        sh("cd user; %s ./whet record -q -N --wall %s -- sh -c 'sleep 0.3; exec ./known_waits pool "
           "1'; "
           "cp perf.data ..",
           mode->launcher, mode->flags);
        CHECK_SHARE(sh("whet convert --to folded --root process --focus 'syscall wait4'"),
                    "^sh;[^;]*;__libc_start_main;", 90, 100);
    }
}

TEST(a_wait_for_a_spawned_child_has_its_callers)
{
    write_file(
        "spawn.c",
        bytes_of("#include <fcntl.h>\n#include <spawn.h>\n#include <unistd.h>\n"
                 "int main(void) {\n"
                 "if (!vfork()) usleep(200000), _exit(0);\n"
                 "posix_spawn_file_actions_t slow; posix_spawn_file_actions_init(&slow);\n"
                 "posix_spawn_file_actions_addopen(&slow, 0, \"fifo\", O_RDONLY, 0);\n"
                 "return posix_spawn(0, \"/bin/true\", &slow, 0, (char *[]){\"\", 0}, 0); }\n"));
    sh("gcc -O2 spawn.c -o spawn; mkfifo fifo; whet record -q -N --wall -- "
       "sh -c '(sleep 0.4; : >fifo) & exec ./spawn'");
    char *stacks = sh("whet convert --to folded --state blocked --focus 'syscall (vfork|clone)'");
    CHECK_SHARE(stacks, "^_start;.*;main;.*syscall vfork", 20, 80);
    CHECK_SHARE(stacks, "^_start;.*;main;.*syscall clone", 20, 80);
}

TEST(idle_threads_are_left_out_unless_asked_for)
{
    record(&modes[1], "pool 600");
    char *report = sh("whet report -n 0 2>&1");
    CHECK_CONTAINS(report, "in which 5 threads wait for work, ");
    CHECK_CONTAINS(report, " of it in await_work");
    CHECK_CONTAINS(report, "long_sleep");
    double idle = strtod(sh("whet report --json | jq .idle"), NULL);
    CHECK(idle > 2 * total("") && idle + total("") == total("--idle"));
    CHECK_LACKS(sh("whet report -q --by process"), " whet ");
    CHECK(total("--by thread,state") == total("--idle"));
    CHECK_CONTAINS(sh("whet convert --to folded"), "await_work");
    CHECK_LACKS(sh("whet flame --state blocked --to svg | grep '<title>'"), "pthread_cond_wait (");
    char *tid = sh("whet report --json --by thread --thread idler | jq -j .rows[0].labels.tid");
    CHECK(total(text("--tid %s", tid)) > idle / 10);
}

TEST(ranges_and_slices_add_up_to_the_whole)
{
    char *before = sh("date -u +%%FT%%T.%%NZ | tr -d '\\n'");
    record(&modes[0], "mixed 500");
    double whole = total(""), early = total("--until 0.2345");
    CHECK(early > 0 && early < whole && early + total("--since 0.2345") == whole);
    CHECK(total("--by time --slice 0.03") == whole && total(text("--since %s", before)) == whole);
    CHECK_CONTAINS(attempt("whet report --until %s", before).err, "no sample is within");
    /* The main thread is in one wait all along. */
    double middle = total("--thread known_waits --since 0.25 --until 0.3");
    if (fabs(middle - 50e6) > 5e6)
        FAIL_SHARE("50 ms of a wait became %.0f ns", middle);
    CHECK(total("-e cpu") == total("--state running"));
}

TEST(exported_text_and_pprof_keep_the_states)
{
    record(&modes[0], "mixed 300");
    sh("whet convert --to perf-script -o text; whet convert --to pprof -o pprof");
    const char *table = "whet report -q --by thread,state,syscall -n 0";
    assert_string_equal(sh("%s text", table), sh("%s", table));
    assert_string_equal(sh("%s pprof", table), sh("%s", table));
    CHECK(total("text --thread known_waits --since 0.1 --until 0.15") > 40e6);
    CHECK(attempt("whet report --since 2 --until 1").status == 2);
}

TEST(perf_reads_the_recording)
{
    record(&modes[0], "mixed 300");
    char *sum = sh("perf script -F event,period | awk '$2 == \"blocked:\" { sum += $1 } "
                   "END { printf \"%%.0f\", sum }'");
    CHECK(strtod(sum, NULL) == total("--state blocked"));
    CHECK_CONTAINS(sh("perf script --no-inline -F comm,ip,sym | sort -u"), "read_pipe");
}

TEST(the_switches_that_perf_records_give_the_same_view)
{
    prepare();
    char *clocks =
        sh("cd user; " WITH_TRACEFS "perf record -q -N --no-bpf-event -m 8M -o ../perf.data "
           "-e sched:sched_switch,sched:sched_waking --switch-events "
           "--call-graph dwarf,1024 -- ./known_waits mixed 600");
    check_against_clocks(clocks, "perf");
    CHECK_SHARE(sh("whet convert --to folded --root thread --wakers --focus take_lock"), "^holder;",
                80, 100);
    CHECK_CONTAINS(sh("whet report -e sched:sched_switch"), " events\n");
    sh("cd user; " WITH_TRACEFS "perf record -q -N --no-bpf-event -o ../perf.data "
       "-e sched:sched_switch -g -- ./known_waits pool 100");
    CHECK_CONTAINS(attempt("whet report").err, "--switch-events");
}

TEST(what_does_not_go_together_is_refused)
{
    CHECK(attempt("whet record --wall -e page-faults -- true").status == 2);
    CHECK(attempt("whet record --wall --branches -- true").status == 2);
    CHECK_CONTAINS(attempt("whet report --state asleep").err, "running, runnable or blocked");
}
