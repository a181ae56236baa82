/* SPDX-License-Identifier: MIT
 * Python's frames, with Debian's stripped and static build. test_versions.c has the others. */
#include "support/runtimes.h"

#define PYTHON "/usr/bin/python3.11"
#define NO_DEBUG_FILES "unshare -m sh -c 'mount -t tmpfs none /usr/lib/debug; exec \"$@\"' - "

static void write_waiter(void)
{
    build_known();
    write_file("waiter.py",
               bytes_of("import queue, threading, time\n"
                        "def spin():\n"
                        "    while True: sum(range(1000))\n"
                        "def consume(jobs):\n"
                        "    jobs.get()\n"
                        "def nap():\n"
                        "    open('ready', 'w').close(); time.sleep(60)\n"
                        "for f, a in (spin, ()), (spin, ()), (consume, (queue.Queue(),)):\n"
                        "    threading.Thread(target=f, args=a, daemon=True).start()\n"
                        "nap()\n"));
}

#define WITH_WAITER "rm -f ready; " PYTHON " waiter.py & trap 'kill $!' EXIT; %s; sleep 0.1; "

TEST(python_frames_lie_between_their_native_callers_and_callees)
{
    char *stacks = check_known("whet record -q -- " PYTHON " known.py");
    CHECK_SHARE(stacks,
                "Py_BytesMain;.*;drive;inward;.*ffi_call.*;native_call_back;.*;called_back;spin", 3,
                40);
    CHECK_SHARE(stacks, "_PyEval_EvalFrameDefault.*;spin", 0, 0);
    check_python_lines();
    CHECK_CONTAINS(sh(NO_DEBUG_FILES "whet report --callers spin"), "called_back");
}

TEST(an_ordinary_user_gets_them_through_ptrace)
{
    check_known(AS_NOBODY "./whet record -q -N -F 999 2>said -- " PYTHON " known.py");
    CHECK_CONTAINS(sh("cat said"), "sampling through ptrace");
    sh("printf '#!/bin/sh\\nexec " PYTHON " known.py \"$@\"\\n' >start; chmod +x start");
    check_known(AS_NOBODY "./whet record -q -N -F 999 -- ./start");
    struct outcome run =
        attempt(AS_NOBODY "./whet record -q -N -e cpu-clock -- " PYTHON " known.py 300");
    CHECK_CONTAINS(run.err, "are in Python, but have only native frames");
}

TEST(no_runtimes_shows_the_interpreter)
{
    build_known();
    sh("whet record -q -- " PYTHON " known.py 300");
    CHECK_SHARE(folded("--no-runtimes"), "_PyEval_EvalFrameDefault", 80, 100);
    CHECK_LACKS(folded("--no-runtimes"), "drive");
    CHECK_CONTAINS(sh("perf script | grep -w -m 1 -E 'descend|drive' || :"), "40000000");
    sh("whet record -q --no-runtimes -- " PYTHON " known.py 300");
    CHECK_LACKS(folded(""), "drive");
}

TEST(views_and_exports_keep_the_language)
{
    build_known();
    sh("whet record -q -- " PYTHON " known.py 300");
    const char *only = folded("--language python");
    CHECK_SHARE(only, "^<module> \\[known.py\\];drive;plain;spin$", 3, 50);
    CHECK_LACKS(only, "native_spin");
    CHECK_LACKS(folded("--language native"), "drive");
    CHECK_SHARE(folded("--language java"), "^\\[other languages\\]$", 95, 100);
    sh("whet convert --to pprof -o p.pprof; whet convert --to perf-script -o p.txt");
    CHECK_CONTAINS(sh("go tool pprof -raw p.pprof 2>&1"), "[python]");
    assert_string_equal(sh("whet convert --to folded --language python p.pprof | grep ';plain;'"),
                        sh("whet convert --to folded --language python | grep ';plain;'"));
    CHECK_SHARE(folded("--language python p.txt"), ";drive;plain;spin$", 3, 50);
    CHECK_CONTAINS(sh("whet flame -o f.svg; cat f.svg"), ">Python<");
    CHECK_CONTAINS(attempt("whet report --language cobol").err, "python, java, javascript");
}

TEST(forks_threads_and_containers_have_them)
{
    build_known();
    write_file("forks.py", bytes_of("import os, threading, time\n"
                                    "def burn():\n"
                                    "    while time.thread_time() < 0.25: sum(range(999))\n"
                                    "def größe(): burn()\n"
                                    "def child(): burn()\n"
                                    "if os.fork() == 0: child(); os._exit(0)\n"
                                    "threading.Thread(target=größe).start(); os.wait()\n"));
    sh("whet record -q -- unshare --pid --mount --fork " PYTHON " forks.py");
    const char *stacks = folded("--language python");
    CHECK_SHARE(stacks, "Thread.run;größe;burn$", 30, 55);
    CHECK_SHARE(stacks, "\\];child;burn$", 30, 55);
}

static char *record_awkward(const char *flags, const char *function)
{
    build_known();
    sh("gcc -shared awkward.s -o awkward.so; whet record -q %s -- " PYTHON
       " -c 'import ctypes, time\n"
       "def call(): ctypes.CDLL(\"./awkward.so\").%s(600000000)\ntime.sleep(0.1); call()'",
       flags, function);
    return folded(text("--focus '^%s$'", function));
}

TEST(the_red_zone_is_part_of_the_stack)
{
    CHECK_SHARE(record_awkward("", "in_red_zone"), "^_start;.*;call;.*;in_red_zone", 99, 100);
    CHECK_SHARE(record_awkward("--ptrace -F 999", "in_red_zone"), "^_start;.*;call;.*;in_red_zone",
                99, 100);
}

TEST(a_truncated_stack_still_has_them)
{
    CHECK_SHARE(record_awkward("", "hidden"), "^\\[truncated\\];<module>[^;]*;call;hidden", 99,
                100);
}

TEST(a_stack_of_too_many_frames_is_warned_of)
{
    struct outcome run =
        attempt("whet record -q -- " PYTHON " -c 'import sys; sys.setrecursionlimit(9999)\n"
                "def down(n): return down(n - 1) if n else sum(range(20000000))\ndown(5000)'");
    CHECK_CONTAINS(run.err, "in Python stacks of over 4,096 frames");
}

TEST(waits_have_them_and_the_gil_is_named)
{
    write_waiter();
    static const char *const flags[] = {"", "--ptrace"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        sh(WITH_WAITER "whet record -q --wall %s -p $! --duration 0.8; "
                       "whet convert --to folded --language python -o stacks",
           until("test -e ready"), flags[i]);
        const char *stacks = sh("cat stacks");
        CHECK_SHARE(stacks, ";nap;\\[syscall clock_nanosleep\\];\\[blocked\\]", 20, 26);
        CHECK_SHARE(stacks, ";consume;Queue.get;Condition.wait;\\[syscall futex\\]", 20, 26);
        CHECK_SHARE(stacks, ";spin;\\[GIL\\];", 10, 35);
    }
}

TEST(whet_stack_has_them_for_a_process_and_a_core)
{
    write_waiter();
    sh(WITH_WAITER
       "whet stack -p $! >live; whet stack --no-runtimes -p $! >native; "
       "gdb-multiarch -nx -batch -p $! -ex 'gcore core' &>/dev/null; whet stack core >dead",
       until("test -e ready"));
    const char *wanted = "<module> 10\nconsume 5\nnap 7\nspin 3\n";
    assert_string_equal(sh("awk -F '[ :]+' '/waiter.py/ { print $3, $NF }' live | sort -u"),
                        wanted);
    assert_string_equal(sh("awk -F '[ :]+' '/waiter.py/ { print $3, $NF }' dead | sort -u"),
                        wanted);
    CHECK_LACKS(sh("cat native"), "waiter.py");
}

TEST(an_unknown_version_has_native_frames_and_says_so)
{
    build_known();
    sh("cp " PYTHON " python3; at=$(nm -D python3 | awk '/ Py_Version/ { print $1 }'); "
       "printf '\\x63' | dd of=python3 bs=1 seek=$((0x$at - 0x400000 + 2)) conv=notrunc "
       "status=none");
    struct outcome run = attempt("whet record -q -- ./python3 known.py 200");
    CHECK_CONTAINS(run.err, "a build of Python 3.99, which whet cannot read");
    CHECK_LACKS(folded(""), "drive");
}
