/* SPDX-License-Identifier: MIT
 * record --rotate, --keep and --on-rotate. Each recording lasts until the files that a test needs
 * are there, however long that takes. */
#include <stdlib.h>

#include "support/stacks.h"

#define RECORD "whet record -q -N "
#define ROTATING RECORD "--rotate 0.1 "
#define FINISHED "perf.data.2???????????????"

/* A command for whet to record. */
static char *lasting_until(const char *condition)
{
    write_file("wait.sh", bytes_of(until(condition)));
    return "-- bash wait.sh";
}

static void start_afresh(void)
{
    sh("rm -rf perf.data* log gate");
}

TEST(each_file_is_handed_on_once_and_the_last_are_kept)
{
    start_afresh();
    sh("mkdir -- '-a $(touch pasted)\"'; before=$(date -u +%%Y%%m%%d%%H%%M%%S00); "
       "TZ=XXX-12 " ROTATING "-o '-a $(touch pasted)\"/perf.data' --keep 2 "
       "--on-rotate 'cp \"$1\" . && echo \"${1##*/}\" >>log' %s; "
       "after=$(date -u +%%Y%%m%%d%%H%%M%%S99); test ! -e pasted; "
       "for name in $(cat log); do test $before -le ${name##*.} -a ${name##*.} -le $after; done",
       lasting_until("test -e log && test $(wc -l <log) -ge 4"));
    assert_string_equal(sh("sort log"), sh("ls " FINISHED));
    assert_string_equal(sh("ls -A ./-a*"), sh("sort log | tail -2"));
    sh("for name in $(cat log); do perf script -i $name >/dev/null; done");
    CHECK_LACKS(sh("whet report --json " FINISHED " | jq .unfinished"), "true");
}

/* The command makes a known number of system calls, over as many files as that takes. */
TEST(no_sample_is_lost_or_doubled)
{
    start_afresh();
    write_file("count.sh", bytes_of("count=0\n"
                                    "until set -- perf.data.2*; test $# -ge 4; do\n"
                                    "    umask 22; count=$((count + 1)); sleep 0.002\n"
                                    "done\n"
                                    "echo $count\n"));
    const char *made = sh("unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; " ROTATING
                          "-e syscalls:sys_enter_umask --call-graph none -- dash count.sh'");
    const char *found = sh("for name in " FINISHED "; do perf script -i $name -F comm; done | "
                           "grep -c dash");
    /* dash reads the mask by setting it twice, and then sets it. */
    assert_int_equal(strtoull(found, NULL, 10), 3 * strtoull(made, NULL, 10));
}

TEST(only_unchanged_files_of_a_rotation_are_deleted)
{
    start_afresh();
    sh(ROTATING "%s", lasting_until("set -- perf.data.2*; test $# -ge 3"));
    sh("set -- " FINISHED "; echo mine >>$1; echo $1 >changed; "
       "cp -a $2 perf.data.2000010100000000; echo mine >perf.data.2000010100000001; "
       "mv $2 saved; ln -s saved perf.data.2000010100000002; "
       "whet record -q -N -o perf.data.2000010100000003 -- true; "
       "ls perf.data.2000* $1 >others; ls " FINISHED " >earlier; echo mine >perf.data");
    sh(ROTATING "--keep 1 -- true");
    assert_string_equal(sh("ls " FINISHED " | grep -xFf earlier"), sh("cat others"));
    assert_string_equal(sh("ls " FINISHED " | grep -cvxFf earlier"), "1\n");
    assert_string_equal(sh("test -s saved; cat perf.data.old"), "mine\n");
}

/* The first command waits for the test, and so outlives its recorder. */
TEST(a_slow_command_holds_up_nothing_and_keeps_its_file_across_a_kill)
{
    start_afresh();
    write_file("slow.sh", bytes_of(text("echo $1 >>log; mkdir gate 2>/dev/null || exit 0; "
                                        "echo $1 >slow; %s; cp $1 copy; echo done >gate/done",
                                        until("test -e gate/open"))));
    sh("sleep 60 & sleeper=$!; trap 'kill $sleeper' EXIT; " ROTATING
       "--keep 1 --on-rotate 'bash slow.sh \"$1\"' -p $sleeper 2>/dev/null & %s; "
       "kill -KILL $!; wait $! || true",
       until("test -s slow && test $(wc -l <log) -ge 4"));
    sh(ROTATING "--keep 1 -- true; cp $(cat slow) kept; touch gate/open; %s; cmp copy kept",
       until("test -e gate/done"));
}

TEST(the_next_recorder_hands_on_what_a_failure_or_a_kill_has_left)
{
    start_afresh();
    struct outcome failed = attempt(RECORD "--rotate 1000 --on-rotate 'exit 3' -- true");
    assert_int_equal(failed.status, 0);
    CHECK_CONTAINS(failed.err, "--on-rotate failed for /");
    CHECK_CONTAINS(failed.err, "with status 3");
    sh(RECORD "--rotate 1000 -- sh -c '%s; kill -KILL $PPID' || true; ls -i perf.data >killed",
       "until test -e perf.data; do sleep 0.01; done");
    for (int runs = 0; runs < 2; runs++)
        sh(RECORD "--rotate 1000 --on-rotate 'echo \"${1##*/}\" >>log' -- true");
    assert_string_equal(sh("sort log"), sh("ls perf.data*"));
    assert_string_equal(sh("wc -l <log"), "4\n");
    sh("test -n \"$(find . -name '" FINISHED "' -inum $(cut -d' ' -f1 killed))\"");
}

TEST(a_signal_to_the_group_leaves_the_last_file_to_be_handed_on)
{
    start_afresh();
    sh("sleep 60 & sleeper=$!; trap 'kill $sleeper' EXIT; set -m; " RECORD "--rotate 1000 "
       "--on-rotate 'nice >log; exec grep SigBlk /proc/self/status >>log' -p $sleeper & %s; "
       "kill -TERM -$!; wait $!",
       until("test -e perf.data"));
    assert_string_equal(sh("cat log"), sh("nice; echo -e 'SigBlk:\\t0000000000000000'"));
}

/* Each program spins across the ends of two files, and prints the number of the next. */
TEST(later_files_have_the_names_of_a_runtime)
{
    write_file("spin.py", bytes_of("import glob, time\n"
                                   "def spin(seconds):\n"
                                   "    end = time.process_time() + seconds\n"
                                   "    while time.process_time() < end: sum(range(10**4))\n"
                                   "spin(0.1); first = len(glob.glob('perf.data.2*'))\n"
                                   "while len(glob.glob('perf.data.2*')) < first + 2: spin(0.01)\n"
                                   "spin(0.2); print(first + 3)\n"));
    write_file("spin.js",
               bytes_of("function spin(seconds) {\n"
                        "  const end = process.cpuUsage().user + seconds * 1e6;\n"
                        "  while (process.cpuUsage().user < end) for (let i = 0; i < 1e6; i++);\n"
                        "}\n"
                        "const count = () => require('fs').readdirSync('.')\n"
                        "  .filter(name => name.startsWith('perf.data.2')).length;\n"
                        "spin(0.1); const first = count();\n"
                        "while (count() < first + 2) spin(0.01);\n"
                        "spin(0.2); console.log(String(first + 3));\n"));
    static const char *const programs[] = {"/usr/bin/python3 spin.py", "node spin.js"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        start_afresh();
        sh(RECORD "--rotate 0.3 -- %s >third", programs[i]);
        CHECK_SHARE(folded("$(ls " FINISHED " | tail -n +$(cat third))"), ";spin(;|$)", 50, 100);
    }
}

TEST(wrong_use_is_refused_before_anything_runs)
{
    static const struct {
        const char *flags, *message;
    } cases[] = {
        {"--keep 2", "are for the files of --rotate"},
        {"--on-rotate true", "are for the files of --rotate"},
        {"--rotate 0.01", "at least 0.1"},
        {"--rotate 1 --keep 0", "--keep"},
        {"--rotate 1 --keep 1 -o /dev/null", "--rotate needs a regular file"},
        {"--rotate 1 -o $(printf %0245d 1)", "no room for a timestamp"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome refused = attempt("whet record %s -- touch ran", cases[i].flags);
        CHECK(refused.status != 0);
        CHECK_CONTAINS(refused.err, cases[i].message);
        sh("test ! -e ran");
    }
}
