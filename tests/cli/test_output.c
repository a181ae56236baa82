/* SPDX-License-Identifier: MIT
 * Output files appear whole or not at all. */
#include <signal.h>

#include "support/support.h"

#define CONVERT "whet convert --to folded "

/* Leaves an empty folder `d`, and inputs beside it. */
static void start(void)
{
    sh("rm -rf d; mkdir d; echo 'a;b 1' > small; seq -f 'main;function%%g 1' 50000 > large");
}

static void check_failure(struct outcome outcome, const char *message)
{
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, 1);
}

TEST(a_failure_leaves_the_old_file)
{
    start();
    sh("echo old > d/out");
    check_failure(attempt(CONVERT "small missing -o d/out"), "missing: No such file");
    check_failure(attempt("ulimit -f 8; " CONVERT "large -o d/out"),
                  "d/out: cannot write: File too");
    check_failure(attempt(CONVERT "small -o d/none/out"), "d/none/out: cannot write: No such");
    check_failure(attempt(CONVERT "small -o d"), "Is a directory");
    check_failure(attempt(CONVERT "small -o ''"), "cannot write");
    assert_string_equal(sh("ls -A d; cat d/out"), "out\nold\n");
}

TEST(a_full_disk_is_a_failure)
{
    start();
    check_failure(attempt(CONVERT "small > /dev/full"), "standard output: cannot write: No space");
    check_failure(attempt("whet flame large > /dev/full"), "No space left");
    check_failure(attempt("whet help > /dev/full"), "No space left");
}

TEST(a_closed_pipe_ends_quietly)
{
    start();
    struct outcome outcome = attempt(CONVERT "large | head -n 1");
    assert_string_equal(outcome.out, "main;function1 1\n");
    assert_string_equal(outcome.err, "");
    outcome = attempt("trap '' PIPE; " CONVERT "large | head -n 1");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.err, "");
}

TEST(links_are_followed_and_modes_kept)
{
    start();
    sh("cd d; mkdir sub; echo old > real; chmod 640 real; ln -s ../real sub/link; ln -s new loose");
    sh("umask 077; " CONVERT "small -o d/sub/link; umask 002; " CONVERT "small -o d/loose");
    assert_string_equal(sh("cd d; stat -c '%%a %%F' real new sub/link loose; cat real new"),
                        "640 regular file\n664 regular file\n777 symbolic link\n777 symbolic link\n"
                        "a;b 1\na;b 1\n");
    check_failure(attempt("ln -s loop d/loop; " CONVERT "small -o d/loop"), "Too many levels");
}

TEST(fifos_and_descriptors_are_written_directly)
{
    start();
    assert_string_equal(sh("mkfifo d/p; " CONVERT "small -o d/p & timeout 20 cat d/p; test -p d/p"),
                        "a;b 1\n");
    assert_string_equal(sh("echo old > d/log; " CONVERT "small -o /dev/fd/1 >> d/log; cat d/log"),
                        "old\na;b 1\n");
    assert_string_equal(sh(CONVERT "small -o -"), "a;b 1\n");
}

TEST(an_input_is_never_overwritten)
{
    start();
    sh("ln -s ../small d/soft; ln small d/hard");
    const char *const endings[] = {"small -o small", "large small -o d/soft", "small -o d/hard",
                                   "- -o small < small", "small >> small"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        check_failure(attempt("whet flame %s", endings[i]), "is also an input");
    assert_string_equal(sh("cat small"), "a;b 1\n");
}

/* The command opens its output and then its input, so it is mid-way once the FIFO has opened. */
TEST(a_signal_leaves_no_temporary_file)
{
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        start();
        struct outcome outcome =
            attempt("mkfifo d/in; env --default-signal " CONVERT "d/in -o d/out & exec 3> d/in; "
                    "ls -A d | wc -l; kill -%d $!; wait $!",
                    signals[i]);
        assert_string_equal(outcome.out, "2\n");
        assert_int_equal(outcome.status, 128 + signals[i]);
        assert_string_equal(sh("ls -A d"), "in\n");
    }
}
