/* SPDX-License-Identifier: MIT
 * Text that is no profile is refused, and folded stacks that look odd are not. */
#include "support/support.h"

#define CONVERT "whet convert --to folded "
#define NOT_STACKS "not a profile or folded stacks"

static void check_refused(const char *command, const char *cause)
{
    sh("{ %s; } >in", command);
    struct outcome outcome = attempt(CONVERT "in");
    if (outcome.status != 1 || !strstr(outcome.err, cause))
        FAIL("%s: expected \"%s\", and got\n%s%.300s", command, cause, outcome.err, outcome.out);
}

TEST(other_tools_output_is_refused_by_name)
{
    sh("gcc -O0 -g -pthread $FIXTURES/oddly_named_threads.c -o program; "
       "perf record -q -N -e cpu-clock -g -o perf.data ./program a");
    check_refused("whet report", "'whet report'");
    check_refused("whet diff perf.data perf.data", "'whet diff'");
    check_refused("whet report --json", "JSON");
    check_refused("perf report --stdio -n", "'perf report'");
    check_refused("perf stat -e task-clock true 2>&1", "'perf stat'");
    check_refused(
        "gdb-multiarch -nx -batch -ex 'break add' -ex 'run a' -ex bt -ex 'gcore dumped' program",
        "a backtrace");
    check_refused("whet stack dumped", "a backtrace");
    check_refused("cat $FIXTURES/workload.c", "source code");
    check_refused("cat /proc/vmstat", "the kernel's counters");
    check_refused("printf 'main:120:1\\n 1: 10\\n 2: 30 f:30\\n'", "a profile for LLVM");
    check_refused("printf '[\\n  1,\\n  2\\n]\\n'", "JSON");
    check_refused("printf '# tracer: nop\\n  sh-7 [001] d... 5.000001: sched_switch: a=1\\n'",
                  "ftrace");
}

TEST(lines_that_happen_to_end_in_a_number_are_no_stacks)
{
    static const char *const commands[] = {
        "ps aux",
        "ps -o comm,pid,rss",
        "cat /proc/self/status",
        "cat /proc/self/io",
        "cat /proc/stat",
        "cat /proc/meminfo",
        "cat /proc/loadavg",
        "cat /proc/uptime",
        "cat /proc/self/maps",
        "nm /proc/self/exe -D",
        "seq 20 | paste - -",
        "seq -f '2026-01-31 12:00:%02g INFO served; status 200' 30",
        "seq -f 'Jan 31 12:00:01 host sshd[7]: closed by port %g' 30",
        "seq -f 'request was served in %g' 30",
        "seq -f 'alice,admin, %g' 30",
        "seq -f 'alice;admin; %g' 30",
        "seq -f 'limit = %g' 30",
        "seq -f 'a = 1; b = %g' 30",
        "seq -f '  - size: %g' 30",
        "seq -f '#define LIMIT %g' 30",
        "seq -f '/usr/include/file%g.h 140' 30",
        "du $SOURCE/src | awk '{ print $2, $1 }'",
        "printf '%-16s %6d\\n' bash 4891 sshd 256 cron 12",
        "printf '%s %d\\n' pgfault 91 pgrefill 0 pgreuse 7 pgscan 0 pgsteal 0",
        "seq -f 'processed item %g' 30",
        "printf 'Alice Smith 31\\nBob Jones 45\\n'",
        "seq -f 'requests{code=\"%g\"} 7' 30",
        "seq -f '[INFO] connected;port %g' 30",
        "seq -f 'error: refused; retry %g' 30",
        "printf 'values:\\n  alpha\\n  12\\n  beta\\n  13\\n'",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        check_refused(commands[i], NOT_STACKS);
}

TEST(odd_stacks_still_read)
{
    static const char *const files[] = {
        "main 3\n",
        "operator delete 2\noperator new 3\n",
        "/usr/lib/libz.so 4\nVM Thread 9\nmain;run 2\n",
        "Error handler;run 2\n",
        "[unknown] 1\noperator new 3\nstd::map<int, int>::find(int const&) const 4\n",
        "<module> (app.py:1);run (app.py:12) 3\nidle (a b.py:7) 9\n",
        "VM Periodic Task Thread;non-virtual thunk to A::f() 2\n",
        "ThreadId(1)-main; outer; inner:src/a.rs:12 250\n",
        "main;<[u8; 8] as core::fmt::Debug>::fmt 5\n",
        "1234;-[View drawRect:] 5\n",
        "-[View drawRect:] 5\n0x7f9c2fcb69cd 1\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_file("in", bytes_of(files[i]));
        assert_string_equal(sh(CONVERT "in 2>&1"), files[i]);
    }
}

TEST(a_title_and_a_total_are_no_stacks)
{
    static const char *const titles[] = {"Stacks", "Profile of run 12", "Version 1.2.3"};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        write_file("in", bytes_of(text("%s\nmain 1\nmain;f 2\nTotal: 3\n", titles[i])));
        struct outcome outcome = attempt(CONVERT "in");
        assert_string_equal(outcome.out, "main 1\nmain;f 2\n");
        CHECK_CONTAINS(outcome.err, "lines 1, 4\n");
    }
}
