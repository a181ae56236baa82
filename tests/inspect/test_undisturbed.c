/* SPDX-License-Identifier: MIT
 * whet stack leaves the system calls of a live process alone, and still finds whole stacks. */
#include "support/debugger.h"
#include "support/stacks.h"

#define SLEEPERS "-D_GNU_SOURCE -g -pthread $FIXTURES/sleepers.c -o sleepers"
#define AS_USER "setpriv --reuid 65534 --regid 65534 --clear-groups "

/* It runs until finish() closes its input. */
static char *start(const char *command)
{
    sh("rm -f input said disturbed; mkfifo input; "
       "(sleep 300 >input & echo $! >holder) >/dev/null 2>&1");
    char *pid = sh("%s <input >said 2>&1 & printf $!", command);
    sh("%s", until("grep -q ready said"));
    return pid;
}

static void await_sleep(const char *pid)
{
    sh("%s", until(text("! grep -q 'State:.[^S]' /proc/%s/task/*/status", pid)));
}

static void finish(void)
{
    sh("kill $(cat holder); %s", until("grep -q done said"));
}

static void check_undisturbed(void)
{
    assert_string_equal(sh("cat disturbed 2>/dev/null || true"), "");
}

/* A line for each thread: its functions, innermost first, and whether they are all. */
static char *functions(const char *whet, const char *pid)
{
    return sh("%s stack --json --no-inline -p %s | jq -r '.threads[] | "
              "[.frames[].function, if .complete then \"whole\" else \"cut\" end] | join(\" \")'",
              whet, pid);
}

TEST(blocked_threads_are_read_as_they_sleep)
{
    const char *const compilers[] = {
        "gcc -O2",
        "gcc -O0",
        "gcc -O2 -fno-omit-frame-pointer -fstack-clash-protection",
        "clang-22 -O0 -static",
        "clang-22 -O2 -fno-omit-frame-pointer -fstack-clash-protection",
    };
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s " SLEEPERS, compilers[i]);
        char *pid = start("./sleepers");
        await_sleep(pid);
        char *switches = sh("grep -h ctxt /proc/%s/task/*/status", pid);
        char *stacks = functions("whet", pid);
        CHECK_LACKS(stacks, " cut\n");
        /* The first thread reads a FIFO, which is no anonymous pipe, so it too is never stopped. */
        assert_string_equal(sh("grep -h ctxt /proc/%s/task/*/status", pid), switches);
        check_undisturbed();
        check_stacks_against_gdb(text("-p %s", pid), text("-p %s", pid));
        finish();
    }
}

TEST(what_earlier_calls_left_on_the_stack_is_not_taken_for_callers)
{
    const char *const compilers[] = {"gcc -O0", "gcc -O2 -fno-omit-frame-pointer", "clang-22 -O2"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s " SLEEPERS, compilers[i]);
        char *pid = start("./sleepers stale");
        await_sleep(pid);
        char *stacks = functions("whet", pid);
        CHECK_LACKS(stacks, "earlier");
        CHECK_LACKS(stacks, "has_returned");
        CHECK_CONTAINS(stacks, " over_leftovers sleep_over_leftovers start_thread ");
        CHECK_CONTAINS(stacks, " twin_over_leftovers cut\n");
        finish();
        check_undisturbed();
    }
}

TEST(calls_that_a_stop_races_with_are_mended)
{
    sh("gcc -O2 " SLEEPERS "; cp $(command -v whet) .; touch log; chmod 777 .");
    const char *const users[] = {"", AS_USER};
    for (size_t i = 0; i < COUNT_OF(users); i++) {
        char *pid = start(text("%s./sleepers busy", users[i]));
        for (int round = 0; round < 8; round++)
            CHECK_CONTAINS(functions(text("HOME=$PWD %s./whet", users[i]), pid),
                           " keep_busy start_thread ");
        finish();
        check_undisturbed();
    }
}

TEST(a_go_programs_poller_is_unwound_without_a_stop)
{
    write_file("main.go",
               bytes_of("package main\n"
                        "import (\"fmt\"; \"os\"; \"syscall\")\n"
                        "//go:noinline\n"
                        "func waits() {\n"
                        "    poller, _ := syscall.EpollCreate1(0)\n"
                        "    syscall.EpollWait(poller, make([]syscall.EpollEvent, 1), -1)\n"
                        "}\n"
                        "func main() {\n"
                        "    go waits(); fmt.Println(\"ready\")\n"
                        "    os.Stdin.Read(make([]byte, 1)); fmt.Println(\"done\")\n"
                        "}\n"));
    sh("go build -o full main.go && go build -ldflags=-w -o bare main.go");
    const char *const programs[] = {"./full", "./bare"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        char *pid = start(programs[i]);
        sh("%s", until(text("grep -qE '^(232|281) .* 0xffffffffffffffff ' /proc/%s/task/*/syscall",
                            pid)));
        for (int look = 0; look < 2; look++) /* After EINTR, the goroutine would be gone. */
            CHECK_CONTAINS(functions("whet", pid), " main.waits runtime.goexit");
        finish();
    }
}
