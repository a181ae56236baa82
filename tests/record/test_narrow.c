/* SPDX-License-Identifier: MIT
 * 32-bit x86 programs: recorded in each way, in perf's recordings, and as processes and cores. */
#include "support/debugger.h"
#include "support/stacks.h"

#define GCC "gcc -m32 -O2 -D_GNU_SOURCE -pthread -idirafter /usr/include/x86_64-linux-gnu"
#define WITHOUT_CFI " -fno-asynchronous-unwind-tables -g0"
#define AS_NOBODY "HOME=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups "

static char *record(const char *recorder, const char *scenario)
{
    sh("rm -f perf.data*; %s -- ./narrow %s 200", recorder, scenario);
    return folded("");
}

TEST(every_way_of_sampling_gives_whole_stacks)
{
    static const char *const recorders[] = {
        "whet record -q", "whet record -q --ptrace -F 999",
        "perf record -q -e cpu-clock:u -F 999 --call-graph dwarf", AS_NOBODY "./whet record -q -N"};
    build_workload("narrow", "gcc -O2 -m32");
    sh("chmod 777 .; cp $(command -v whet) .");
    for (size_t i = 0; i < COUNT_OF(recorders); i++)
        CHECK_SHARE(record(recorders[i], "signalled"),
                    "^_start;.*;main;signalled;raise;.*;__kernel_sigreturn;handler;spin", 90, 100);
    CHECK_SHARE(record(recorders[0], "deep"),
                "^_start;.*;deep;(first|second)_half(;descend){100};spin", 90, 100);
    CHECK_SHARE(record(recorders[2], "clock"), "^_start;.*;clock_reader;.*;__vdso_clock_gettime",
                40, 100);
}

TEST(code_without_cfi_unwinds_with_frame_pointers_and_without)
{
    static const char *const flags[] = {" -fno-omit-frame-pointer", " -fomit-frame-pointer",
                                        " -static"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        sh(GCC WITHOUT_CFI "%s $FIXTURES/workload.c -o narrow", flags[i]);
        CHECK_SHARE(record("whet record -q", "shares"),
                    "^_start;.*;main;shares;three_quarters;spin", 65, 85);
    }
}

TEST(tracing_cuts_no_call_short)
{
    sh(GCC " $FIXTURES/whole_calls.c -o calls; whet record -q --ptrace -F 2000 -- ./calls");
    CHECK(samples_matching(folded(""), "^_start;.*;main;") > 0);
}

TEST(a_core_is_as_gdb_sees_it)
{
    sh(GCC " -g $FIXTURES/stuck.c -o stuck");
    attempt("ulimit -c unlimited; ./stuck abort");
    sh("mv core* dumped");
    CHECK_CONTAINS(check_stacks_against_gdb("dumped", "stuck dumped"), " on_signal:");
    CHECK_CONTAINS(sh("whet stack dumped"), "__kernel_vsyscall");
}

TEST(waiting_threads_have_their_stacks_and_their_calls)
{
    sh(GCC " -g $FIXTURES/sleepers.c -o sleepers; mkfifo input; ./sleepers <>input >said & "
           "trap 'kill $!' EXIT; %s; whet stack --json -p $! >stacks; whet record -q --wall -p $! "
           "--duration 0.3",
       until("grep -q ready said"));
    assert_string_equal(sh("jq '[.threads[].complete] | all' stacks"), "true\n");
    CHECK_CONTAINS(folded(""),
                   ";in_socket_with_timeout;recv;__kernel_vsyscall;[syscall recvfrom];[blocked]");
}
