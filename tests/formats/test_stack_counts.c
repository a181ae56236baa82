/* SPDX-License-Identifier: MIT
 * The stacks of bpftrace, bcc and DTrace: a real trace, and texts in the forms that their sources
 * print. */
#include <stdio.h>

#include "support/support.h"

#define CONVERT "whet convert --to folded "

static char *convert(const char *flags, const char *input)
{
    write_file("in", bytes_of(input));
    return sh(CONVERT "%s in 2>&1", flags);
}

/* Each thread of the program makes that call once. */
TEST(a_real_trace_has_the_calls_that_were_made)
{
    sh("gcc -O0 -g -no-pie -pthread $FIXTURES/oddly_named_threads.c -o program");
    sh("unshare -m sh -c 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none "
       "/sys/kernel/tracing; exec \"$@\"' - bpftrace -c './program one two one' -e '"
       "tracepoint:syscalls:sys_enter_getpgid /pid == cpid/ { @all[ustack, kstack, comm] = count();"
       " @[comm, tid, ustack(perf)] = sum(10); @total = count(); @names[comm] = count(); }' "
       ">trace");
    assert_string_equal(sh("whet report --json trace | jq -c '.events | map([.name, .samples])'"),
                        "[[\"@\",30],[\"@all\",3]]\n");
    const char *sums = "awk '{ n = $NF; sub(/;.*/, \"\"); sum[$0] += n } END { for (t in sum) "
                       "print t, sum[t] }' | sort";
    assert_string_equal(sh(CONVERT "-e @ --root thread trace | %s", sums), "one 20\ntwo 10\n");
    char *stacks = sh(CONVERT "-e @all --thread two --annotate trace");
    const char *kernel = strstr(stacks, "_[k]"), *last = strrchr(stacks, ' ');
    CHECK(kernel && kernel > strchr(stacks, ';') && memcmp(last - 4, "_[k] 1\n", 7) == 0);
}

TEST(bpftrace_joins_a_keys_stacks_in_either_order)
{
#define KERNEL "\n    vfs_read+647\n    entry_SYSCALL_64_after_hwframe+118\n"
#define USER "\n    read+13\n    main+17\n"
    const char *want = "app;main;read 2\n"
                       "app;main;read;entry_SYSCALL_64_after_hwframe_[k];vfs_read_[k] 5\n"
                       "swapper/0;[unknown] 1\nswapper/0;idle_[k] 7\n";
    assert_string_equal(convert("--annotate --root process",
                                "Attaching 2 probes...\n^C\n\n@[" KERNEL ", " USER ", app]: 5\n"
                                "@[\n, " USER ", app]: 2\n@[\n    idle+1\n, \n, swapper/0]: 7\n"
                                "@[, , swapper/0]: 1\n\n@n: 15\n"),
                        want);
    assert_string_equal(convert("--annotate --root process",
                                "@[swapper/0, 0, \n, \n    idle+1\n]: 7\n@[swapper/0, 0, , ]: 1\n"
                                "@[app, 42, " USER ", " KERNEL "]: 5\n@[app, 43, " USER ", \n]: 2"),
                        want);
}

TEST(bpftrace_frames_lose_only_their_offsets)
{
    static const char *const cases[][2] = {
        {"    a::operator+(int, char)+16", "a::operator+"},
        {"    0x7f9c2fcb69cd", "0x7f9c2fcb69cd"},
        {"7f9c2fcb69cd\nffffffff81000010", "ffffffff81000010_[k];7f9c2fcb69cd"},
        {"\t55ba03828172 f(int (*)())+4 (/a (b)/app)", "f"},
        {"\t401136 g+0 (inlined)\n\t401136 f+4 (/app)", "f;g_[i]"},
        {"    [inlined] g+0@/src/a.c:3\n    f+4@/src/a.c:9", "f;g_[i]"},
        {"    f+4\n    <unwind failure>", "[truncated];f"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(convert("--annotate", text("@[\n%s\n]: -3\n", cases[i][0])),
                            text("%s -3\n", cases[i][1]));
}

TEST(a_stack_without_a_number_is_dropped_and_told)
{
    const char *histogram = "@h[\n    f+1\n]:\n[0]    1 |@@@@|\n\n";
    assert_string_equal(convert("", text("%s@[\n    g+1\n]: 2\n@[\n    h+1\n", histogram)),
                        "whet: warning: in: dropped 2 stacks without a whole number for a value: "
                        "lines 1, 9\ng 2\n");
    write_file("in", bytes_of(histogram));
    CHECK_CONTAINS(attempt(CONVERT "in").err, "not a histogram");
    CHECK_CONTAINS(convert("", "  f\n  main\n\n  g\n  main\n    2\n"), "line 1\nmain;g 2\n");
}

TEST(each_of_bccs_forms_reads)
{
    static const char *const texts[] = {
        "Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.\n^C\n"
        "    vfs_read\n    --\n    read\n    main\n    -                my app (42)\n        3\n\n"
        "WARNING: 1 stack traces could not be displayed.\n",
        "    0xffffffff81000010 vfs_read+0x10 [kernel]\n    0x00007f0000000010 read+0xd "
        "[libc.so.6]\n"
        "    0x0000000000401136 main+0x11 [app]\n    -                my app (42)\n        3\n\n",
        "    #0  0xffffffff81000010 vfs_read+0x10\n    #1  0x00007f0000000010 read+0xd "
        "(libc.so.6+0x10)\n"
        "    #2  0x0000000000401136 main+0x11 (/app+0x1136)\n    -                my app (42)\n    "
        "    3\n",
        "Tracing 1 functions for \"vfs_read\"... Hit Ctrl-C to end.\n\n12:00:01\n"
        "  ffffffff81000010 vfs_read+0x10\n  7f0000000010     read\n  401136           main\n"
        "    b'my app' [42]\n    3\n\nDetaching...\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(convert("--root process --pid 42", texts[i]),
                            "my app;main;read;vfs_read 3\n");
    assert_string_equal(convert("--root process",
                                "    waker:           sshd 7\n    write\n    --               --\n"
                                "    schedule\n    main\n    target:          bash 9\n        8\n"),
                        "bash;main;schedule;--;write;sshd 8\n");
}

TEST(time_off_the_processor_is_in_microseconds)
{
    convert("", "Tracing off-CPU time (us) of PID 42 by user + kernel stack for 5 secs.\n\n"
                "    schedule\n    main\n    -                app (42)\n        1500000\n\n");
    CHECK_CONTAINS(sh("whet report in"),
                   "Event      offcpu\nSamples    not counted in the input\nTotal      1.50 s\n");
    assert_string_equal(sh("whet convert --to pprof in | whet report - | sed -n 1,3p"),
                        sh("whet report in | sed -n 1,3p"));
}

#define DTRACE_BANNER                                                                              \
    "CPU     ID                    FUNCTION:NAME\n  1  64091                        :tick-10s "    \
    "\n\n"
#define DTRACE_KERNEL "\n              zfs`zfs_read+0x5d\n              unix`sys_syscall+0x17d\n"
#define DTRACE_USER                                                                                \
    "\n              libc.so.1`read+0xa\n              app`A::run(int)\n              0x8050a1c\n"

TEST(dtrace_keys_come_in_any_order)
{
    static const char *const texts[] = {
        DTRACE_BANNER "  app                   " DTRACE_KERNEL DTRACE_USER "               30\n",
        "       42  app" DTRACE_USER DTRACE_KERNEL "               30\n",
        DTRACE_BANNER DTRACE_KERNEL DTRACE_USER "  app                               30\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_CONTAINS(convert("--root process", texts[i]),
                       "app;0x8050a1c;A::run;read;sys_syscall;zfs_read 30\n");
    assert_string_equal(sh("whet report --json in | jq -r '.rows[0].module'"), "zfs\n");
    assert_string_equal(convert("--root process", "       42" DTRACE_KERNEL "                5\n"
                                                  "        0\n                2\n"),
                        "0;[unknown] 2\n42;sys_syscall;zfs_read 5\n");
}

TEST(random_stacks_read_alike_in_each_form_however_saved)
{
    static const char *const forms[][3] = {
        {"@[\n", "    %s+12\n", "]: %d\n"},
        {"", "    %s\n", "    -                app (1)\n        %d\n\n"},
        {"\n", "              app`%s+0xc\n", "%17d\n"},
    };
    static const char *const names[] = {"main", "add", "f2", "a::b<int, 3>", "x y"};
    static const char *const changes[] = {"cat",  "sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
                                          "gzip", "sed 's/$/ /'",   "sed '1i A title'"};
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        char *stacks = "", *folded = "";
        for (uint64_t seed = form, entry = 0; entry < 40; entry++) {
            char *line = "";
            stacks = text("%s%s", stacks, forms[form][0]);
            for (uint64_t depth = 1 + random_below(&seed, 5); depth > 0; depth--) {
                const char *name = names[random_below(&seed, COUNT_OF(names))];
                stacks = text("%s%s", stacks, text(forms[form][1], name));
                line = text("%s%s%s", name, *line ? ";" : "", line);
            }
            int count = 1 + (int)random_below(&seed, 100000);
            stacks = text("%s%s", stacks, text(forms[form][2], count));
            folded = text("%s%s %d\n", folded, line, count);
        }
        char *want = convert("", folded);
        write_file("clean", bytes_of(stacks));
        for (size_t i = 0; i < COUNT_OF(changes); i++)
            assert_string_equal(sh("%s <clean | " CONVERT "- 2>&1", changes[i]), want);
    }
}
