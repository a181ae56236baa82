/* SPDX-License-Identifier: MIT
 * The recorder holds binaries for as long as their names may need it, and no longer. It runs as an
 * ordinary user, who cannot open a deleted library through the process that has it. */
#include "support/stacks.h"

/* Not the user of other tests, since a user's recordings share an allowance of locked memory. */
#define AS_OTHER "setpriv --reuid 65531 --regid 65531 --clear-groups "

/* Shell commands for the host, whose parent is the recorder. They list the recorder's files. */
#define RECORDERS_FILES                                                                            \
    "r=$(awk \"/PPid/ { print \\$2 }\" /proc/$PPID/status); { ls -l /proc/$r/fd; cat "             \
    "/proc/$r/maps; } 2>/dev/null"

static void prepare(void)
{
    sh("rm -rf user; chmod 755 .; mkdir -m 777 user; cd user; cp \"$(command -v whet)\" .; "
       "gcc -O2 -D_GNU_SOURCE -pthread \"$FIXTURES/plugin_host.c\" -o host -ldl; "
       "for name in idle busy last; do "
       "gcc -O2 -shared -fPIC -DWORK=${name}_work \"$FIXTURES/plugin.c\" -o $name.so; done");
}

/* Writes a script that waits until the recorder has a file, or no longer has it. A saved copy
 * has the file's path in the middle of its own. */
static void write_wait(const char *script, const char *pattern, bool is_held)
{
    write_file(text("user/%s", script), bytes_of(text("files() { %s; }; %s", RECORDERS_FILES,
                                                      until(text("[ $(files | grep -c '%s') %s 0 ]",
                                                                 pattern, is_held ? "!=" : "=")))));
}

static void record(const char *limits, const char *arguments)
{
    sh("cd user; %s HOME=$PWD " AS_OTHER "./whet record -q %s", limits, arguments);
}

static void check_busy_is_named(void)
{
    char *stacks = sh("cd user; HOME=$PWD " AS_OTHER "./whet convert --to folded --samples");
    CHECK(samples_matching(stacks, "call_plugin;busy_work") >
          samples_matching(stacks, "busy_work") / 2);
    CHECK_LACKS(stacks, "idle_work");
}

TEST(an_unloaded_library_is_let_go_while_the_program_runs)
{
    const char *const ways[] = {"", "--no-cache"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        prepare();
        write_wait("held", "user/idle.so", true);
        write_wait("free", "user/\\(idle\\|busy\\).so$", false);
        record("", text("%s ./host +./idle.so +./busy.so =busy_work '!exec bash held' - - "
                        "'!exec bash free'",
                        ways[i]));
        check_busy_is_named();
    }
}

/* The wait for the other library's release shows that the recorder has looked at what is in use. */
TEST(a_deleted_library_keeps_its_names_even_if_the_main_thread_has_exited)
{
    prepare();
    write_wait("held", "user/idle.so", true);
    write_wait("free", "user/idle.so$", false);
    record("", "./host +./busy.so +./idle.so '!exec bash held' '!rm busy.so' '&' - "
               "'!exec bash free' =busy_work");
    check_busy_is_named();
}

TEST(more_libraries_than_descriptors_keep_their_names)
{
    prepare();
    write_wait("held", "user/last.so", true);
    /* The recorder has had all the others once it holds the last, which is too large to be dropped.
     */
    sh("cd user; for i in {1..300}; do cp idle.so $i.so; done; "
       "truncate -s +1M last.so");
    record("ulimit -n 128;", "./host $(printf '+./%d.so ' {1..100}) +./busy.so "
                             "$(printf '+./%d.so ' {101..300}) +./last.so '!exec bash held' "
                             "'!rm *.so' $(printf -- '- %.0s' {1..201}) =busy_work");
    check_busy_is_named();
}

/* The recorder is stopped while the host overflows the ring with mappings, and swaps the libraries.
 * It runs as root here, since an ordinary user's rings are emptied by a second process. */
TEST(a_library_that_is_loaded_while_the_ring_is_full_has_no_other_ones_name)
{
    prepare();
    write_file("user/signal", bytes_of("kill -$1 $(awk '/PPid/ { print $2 }' /proc/$PPID/status)"));
    write_wait("held", "user/busy.so", true);
    sh("cd user; whet record -q ./host +./idle.so - '!exec bash signal STOP' '*20000' +./busy.so "
       "'!exec bash signal CONT' =busy_work '!exec bash held' =busy_work");
    struct outcome stacks = attempt("whet convert --to folded user/perf.data");
    CHECK_CONTAINS(stacks.err, "execs may have been lost");
    CHECK_CONTAINS(stacks.out, "call_plugin;busy_work");
    CHECK_LACKS(stacks.out, "idle_work");
}

/* The second library gets the path, the inode and the addresses of the first. */
static char *record_replacement(const char *link_flags, const char *mode, const char *first_step,
                                const char *step_between)
{
    prepare();
    sh("cd user; for name in busy last; do gcc -O2 -shared -fPIC %s -DWORK=${name}_work "
       "\"$FIXTURES/plugin.c\" -o $name.so; done; cp busy.so lib.so; "
       "./whet record -q %s -- ./host '!%s' +./lib.so =busy_work - '!cp last.so lib.so' +./lib.so "
       "'!%s' =last_work",
       link_flags, mode, first_step, step_between);
    return sh("whet convert --to folded user/perf.data");
}

static void check_milliseconds(const char *stacks, const char *pattern, uint64_t least)
{
    uint64_t time = samples_matching(stacks, pattern) / 1000000;
    if (time < least || time > 320)
        FAIL_SHARE("%s has %" PRIu64 " ms, not 200", pattern, time);
}

TEST(ptrace_notices_a_library_that_is_replaced_in_place)
{
    const char *const link_flags[] = {"", "-Wl,--build-id=none"};
    for (size_t i = 0; i < COUNT_OF(link_flags); i++) {
        char *stacks = record_replacement(link_flags[i], "--ptrace -F 1000", "true", "true");
        check_milliseconds(stacks, "busy_work", 0);
        check_milliseconds(stacks, "last_work", 100);
    }
}

TEST(a_late_recorder_does_not_take_a_library_s_successor_for_it)
{
    const char *recorder = "$(cut -d\" \" -f4 /proc/$PPID/stat)";
    const char *const link_flags[] = {"-Wl,--build-id=0x0123456789abcdef", "-Wl,--build-id=none"};
    for (size_t i = 0; i < COUNT_OF(link_flags); i++)
        check_milliseconds(record_replacement(link_flags[i], "-e cpu-clock -F 499",
                                              text("kill -STOP %s", recorder),
                                              text("kill -CONT %s", recorder)),
                           "last_work", 100);
}

TEST(a_library_in_a_memfd_is_not_taken_for_generated_code)
{
    prepare();
    record("", "--ptrace -- python3 -c 'import os; fd = os.memfd_create(\"busy\", 0); "
               "os.write(fd, open(\"busy.so\", \"rb\").read()); "
               "os.execv(\"host\", [\"host\", f\"+/proc/self/fd/{fd}\", \"=busy_work\"])'");
    char *stacks = sh("whet convert --to folded user/perf.data");
    CHECK_LACKS(stacks, "[jit]");
    CHECK(samples_matching(stacks, "memfd:busy|busy_work") > 0);
}
