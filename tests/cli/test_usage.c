/* SPDX-License-Identifier: MIT
 * Help, flags and diagnostics. */
#include "support/support.h"

static void check_misuse(const char *arguments, const char *message)
{
    struct outcome outcome = attempt("whet %s", arguments);
    CHECK_CONTAINS(outcome.err, message);
    CHECK_CONTAINS(outcome.err, "(see 'whet help");
    assert_int_equal(outcome.status, 2);
    assert_string_equal(outcome.out, "");
}

TEST(every_command_has_help_that_fits_a_terminal)
{
    char *overview = sh("whet");
    assert_string_equal(sh("whet --help"), overview);
    assert_string_equal(sh("whet help"), overview);
    char *names = sh("whet | awk '/^  [a-z]/ { print $1 }'");
    CHECK_CONTAINS(names, "report\nannotate\nflame\ndiff\nconvert\n");
    for (char *name; (name = next_line(&names));) {
        char *help = sh("whet help %s", name);
        CHECK_CONTAINS(help, text("Usage: whet %s ", name));
        assert_string_equal(sh("whet %s --help", name), help);
        assert_string_equal(sh("whet %s -h | awk 'length > 100'", name), "");
    }
    sh("whet --version | grep -Ex 'whet [0-9]+\\.[0-9]+\\.[0-9]+'");
}

TEST(the_docs_name_every_flag_of_the_views)
{
    char *docs = sh("cd $SOURCE/docs && cat reports.md formats.md viewer.md jfr.md inspecting.md "
                    "waiting.md annotate.md");
    char *flags =
        sh("for c in report annotate flame diff convert stack check; do whet help $c; done | grep "
           "-o -e '--[a-z-]*'");
    CHECK_CONTAINS(flags, "--callers");
    for (char *flag; (flag = next_line(&flags));)
        CHECK_CONTAINS(docs, flag);
}

TEST(near_misses_get_a_suggestion)
{
    check_misuse("reprot", "did you mean 'report'?");
    check_misuse("help flamegraph", "did you mean 'flame'?");
    check_misuse("report --calers=main", "unknown flag '--calers'; did you mean '--callers'?");
    check_misuse("xylophone", "unknown command 'xylophone' (");
    check_misuse("report -Z", "unknown flag '-Z'");
}

TEST(wrong_values_are_refused_by_name)
{
    check_misuse("report --callers", "--callers needs a value: NAME");
    check_misuse("report --json=yes", "--json takes no value");
    check_misuse("report -j 0", "--jobs takes a whole number from 1 to 1024, not '0'");
    check_misuse("report -n -1", "not '-1'");
    check_misuse("report -n 5x", "not '5x'");
    check_misuse("report -n 18446744073709551617", "not '18446744073709551617'");
    check_misuse("report --pid 1,,2", "--pid takes a whole number");
    check_misuse("report -e a -e b", "--event may be given only once");
    check_misuse("report --focus '('", "--focus '(' is not a regular expression");
    check_misuse("report --sort tot", "--sort takes self|total, not 'tot'");
    check_misuse("convert", "--to folded");
    check_misuse("flame -o f.png", "end its name in .html or .svg");
}

TEST(failures_have_status_1_and_show_control_bytes)
{
    struct outcome outcome = attempt("whet report $'a\\e[2J\\n\\xffé'");
    assert_int_equal(outcome.status, 1);
    assert_string_equal(outcome.err, "whet: a\\x1b[2J\\x0a\\xffé: No such file or directory\n");
    outcome = attempt("whet report");
    assert_int_equal(outcome.status, 1);
    CHECK_CONTAINS(outcome.err, "there is no perf.data here");
    outcome = attempt("echo 'a 1' | whet report - --symfs nowhere");
    assert_int_equal(outcome.status, 1);
    assert_string_equal(outcome.err, "whet: --symfs nowhere: No such file or directory\n");
}

TEST(flags_may_follow_operands_until_two_dashes)
{
    sh("echo 'a 1' > ./--json");
    assert_string_equal(sh("whet convert ./--json --to folded -- --json"), "a 2\n");
}

TEST(colour_follows_the_terminal)
{
    sh("echo 'a;b 1' > in");
    const char *on_terminal = "script -qec 'whet report in' /dev/null";
    CHECK_CONTAINS(sh("NO_COLOR= TERM=xterm %s", on_terminal), "\033[1m");
    CHECK_LACKS(sh("NO_COLOR=1 TERM=xterm %s", on_terminal), "\033");
    CHECK_LACKS(sh("NO_COLOR= TERM=dumb %s", on_terminal), "\033");
    CHECK_LACKS(sh("NO_COLOR= TERM=xterm whet report in"), "\033");
    assert_int_equal(attempt("script -qec 'whet flame in' /dev/null").status, 2);
}
