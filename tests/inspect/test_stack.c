/* SPDX-License-Identifier: MIT
 * whet stack on x86-64 processes and cores, beside gdb. */
#include "support/debugger.h"
#include "support/stacks.h"

#define RELEASE "-D_GNU_SOURCE -O2 -g -fomit-frame-pointer -pthread $FIXTURES/stuck.c"

/* It runs until end_waiting() closes its input. */
static char *start_waiting(const char *program)
{
    sh("rm -f input said; mkfifo input; (sleep 300 >input & echo $! >holder) >/dev/null 2>&1");
    char *pid = sh("%s <input >said 2>&1 & printf $!", program);
    sh("%s", until("grep -q ready said"));
    return pid;
}

static void end_waiting(void)
{
    sh("kill $(cat holder); %s", until("grep -q done said"));
}

static void dump_core(const char *command)
{
    attempt("rm -f core core.*; ulimit -c unlimited -s 1024; %s", command);
    if (attempt("test -f core || mv core.* core").status)
        FAIL("the kernel left no core; set kernel.core_pattern to 'core'");
}

TEST(a_live_process_is_as_gdb_sees_it_and_goes_on)
{
    const char *const compilers[] = {"gcc", "clang-22"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s " RELEASE " -o stuck", compilers[i]);
        char *pid = start_waiting("./stuck");
        char *stacks = check_stacks_against_gdb(text("-p %s", pid), text("-p %s", pid));
        CHECK_CONTAINS(stacks, " on_signal:");
        char *shown = sh("whet stack -p %s", pid);
        CHECK_CONTAINS(shown, "  inner (inlined) at /");
        CHECK_CONTAINS(shown, " \"deep \\x1b[2J\"\n");
        CHECK_CONTAINS(shown, "more calls; --limit 0 shows all");
        CHECK_LACKS(sh("whet stack --no-inline -p %s", pid), "inner");
        end_waiting();
    }
}

TEST(a_stripped_program_that_was_deleted_is_named_from_its_debug_file)
{
    sh("gcc " RELEASE " -o stuck && id=$(readelf -n stuck | awk '/Build ID/ { print $3 }') && "
       "mkdir -p far/.build-id/${id:0:2} && objcopy --only-keep-debug stuck "
       "far/.build-id/${id:0:2}/${id:2}.debug && strip stuck -o 'bare one'");
    char *pid = start_waiting("'./bare one'");
    CHECK_LACKS(sh("whet stack -p %s", pid), "with_room");
    char *stacks = check_stacks_against_gdb(
        text("--debug-dir far -p %s", pid),
        text("-iex \"set debug-file-directory $PWD/far:/usr/lib/debug\" -p %s", pid));
    CHECK_CONTAINS(stacks, " with_room:");
    sh("rm 'bare one'");
    CHECK_CONTAINS(sh("whet stack --debug-dir far -p %s", pid), "with_room");
    end_waiting();
}

TEST(a_stopped_process_stays_stopped)
{
    sh("gcc " RELEASE " -o stuck");
    char *pid = start_waiting("./stuck");
    char *is_stopped = until(text("grep -q 'T (stopped)' /proc/%s/status", pid));
    sh("kill -STOP %s; %s", pid, is_stopped);
    CHECK_CONTAINS(sh("whet stack -p %s", pid), "with_room");
    sh("%s; kill -CONT %s", is_stopped, pid);
    end_waiting();
}

TEST(cores_of_the_kernel_and_of_gdb_are_as_gdb_sees_them)
{
    sh("gcc " RELEASE " -o stuck");
    dump_core("./stuck abort");
    CHECK_CONTAINS(check_stacks_against_gdb("core", "stuck core"), " finish:");
    CHECK_CONTAINS(sh("whet stack core"), "\"stuck\", by signal 6 (Aborted)\n");
    dump_core("./stuck null");
    CHECK_CONTAINS(check_stacks_against_gdb("core", "stuck core"), "0x0 finish:");
    dump_core("./stuck 'null, handled'");
    CHECK_CONTAINS(check_stacks_against_gdb("core", "stuck core"), " 0x0 finish:");
    dump_core("./stuck overflow");
    check_stacks_against_gdb("core", "stuck core");

    char *pid = start_waiting("./stuck");
    sh("gdb-multiarch -nx -batch -p %s -ex 'gcore taken'", pid);
    assert_string_equal(check_stacks_against_gdb("taken", "stuck taken"),
                        check_stacks_against_gdb(text("-p %s", pid), text("-p %s", pid)));
    end_waiting();
}

TEST(a_core_s_program_must_be_the_one_that_ran)
{
    sh("gcc " RELEASE " -o stuck");
    dump_core("./stuck abort");
    sh("mv stuck moved && gcc " RELEASE " -O1 -o stuck");
    struct outcome run = attempt("whet stack core");
    CHECK_CONTAINS(run.err, "--binary");
    CHECK_LACKS(run.out, "with_room");
    CHECK_CONTAINS(run.out, "[truncated]");
    assert_int_equal(attempt("whet stack --binary stuck core").status, 1);
    check_stacks_against_gdb("--binary moved core", "moved core");
}

TEST(a_damaged_core_gives_what_is_sound)
{
    sh("gcc " RELEASE " -o stuck");
    dump_core("./stuck abort");
    struct outcome run = attempt("head -c 100000 core >cut && whet stack cut");
    assert_int_equal(run.status, 0);
    CHECK_CONTAINS(run.err, "cut short");
    CHECK_CONTAINS(run.out, "[truncated]");
    whet_bytes core = read_file("cut");
    uint64_t seed = 8;
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < 6; i++)
            ((uint8_t *)core.data)[16 + random_below(&seed, 6000)] = (uint8_t)random_next(&seed);
        write_file("changed", core);
        assert_in_range(attempt("whet stack changed").status, 0, 1);
    }
}

TEST(wrong_targets_are_named)
{
    CHECK_CONTAINS(attempt("whet stack /bin/sh").err, "not a core file");
    CHECK_CONTAINS(attempt("whet stack -p 2147483647").err, "there is no process");
    assert_int_equal(attempt("whet stack").status, 2);
    CHECK_CONTAINS(attempt("strace -o /dev/null sh -c 'whet stack -p $$; true'").err,
                   "already traced");
}

TEST(threads_with_equal_stacks_are_printed_once)
{
    sh("gcc -O2 -g -D_GNU_SOURCE -pthread $FIXTURES/known_waits.c -o waits; ./waits pool 100000 & "
       "pid=$!; "
       "trap 'kill $pid' EXIT; for i in {1..400}; do "
       "test $(cat /proc/$pid/task/*/syscall | grep -c '^202 ') = 5 && break; sleep 0.05; done; "
       "whet stack -p $pid >grouped; whet stack --each -p $pid >each; whet stack --json -p $pid "
       ">json");
    assert_string_equal(sh("grep -c await_work grouped each"), "grouped:1\neach:5\n");
    sh("grep -E '^5 threads:( [0-9]+){5} \"idler\"$' grouped");
    assert_string_equal(sh("jq -c '[.threads[].group]' json"), "[0,1,1,1,1,1,2]\n");
}
