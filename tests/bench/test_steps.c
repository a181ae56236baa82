/* SPDX-License-Identifier: MIT
 * What whet bench shares with hyperfine: parameters, untimed steps, failures and exports. */
#include "support/support.h"

#define ONCE "whet bench -w 0 -r 1"

static void check_failure(int status, const char *arguments, const char *message)
{
    struct outcome outcome = attempt("whet bench %s", arguments);
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, status);
}

TEST(parameters_and_exports_agree_with_hyperfine)
{
    static const char *const cases[] = {
        "-L a 1,2 -L b 'x,y\\,z,' 'true {a} {b}' 'echo {b}{a}{c}'",
        "-L a '{b},a\\\\b,c\\d' -L b 1 'true {a}{b}'",
        "-P d 0.1 0.7 -D 0.20 'true {d}'",
        "-P d 1 2.20 -D 0.5 'true {d}'",
        "'true {n}' -P n 1 70 -D 1",
        "-L a 1,2 --command-name 'n\"{a}' -i 'false {a}'",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sh("for tool in hyperfine 'whet bench'; do\n"
           "    $tool -N -w 0 -r 1 --export-json out.json --export-csv out.csv %s >table 2>&1\n"
           "    jq -cS '.results[] | [keys, .command, .parameters, .exit_codes]' out.json\n"
           "    sed -E 's/,(metric,|wall-time,).*//; s/(,[0-9.e-]*){7}//' out.csv\n"
           "    echo; done >both",
           cases[i]);
        char *theirs = sh("sed '/^$/,$d' both");
        CHECK_CONTAINS(theirs, "command,mean,");
        assert_string_equal(sh("sed '1,/^$/d; /^$/d' both"), theirs);
    }
}

TEST(a_scan_may_be_negative_and_names_show_every_parameter)
{
    assert_string_equal(sh(ONCE " --json -P x -0.5 0.5 -D 0.5 true | jq -r '.commands[].name'"),
                        "true (x = -0.5)\ntrue (x = 0.0)\ntrue (x = 0.5)\n");
}

TEST(a_long_scan_gets_enough_rounds_for_verdicts)
{
    assert_string_equal(sh("whet bench -w 0 -t 0.001 -P n 1 19 true --json | "
                           "jq -c '[.rounds, any(.commands[]; .verdict == \"undecided\")]'"),
                        "[11,false]\n");
}

TEST(each_run_sees_its_own_setup)
{
    sh("whet bench -r 6 -L v a,b,c -s 'test ! -e state && echo {v} >state' "
       "-c 'grep {v} state && rm state' 'grep {v} state'; ! test -e state");
}

TEST(steps_run_in_order_and_a_shared_setup_only_once)
{
    assert_string_equal(sh(ONCE " --show-output -s 'printf s' -p 'printf p' --conclude 'printf o' "
                                "-c 'echo c' 'printf r' 'printf r' | sed -n 1p"),
                        "sproproc\n");
}

TEST(cleanup_follows_a_failure_and_its_own_failure_keeps_the_results)
{
    check_failure(1, "-c 'touch cleaned' false", "'false' failed with status 1");
    sh("test -e cleaned");
    struct outcome outcome = attempt(ONCE " -c 'exit 3' true");
    CHECK_CONTAINS(outcome.err, "the cleanup command of 'true' failed with status 3");
    CHECK_CONTAINS(outcome.out, "wall-time");
    assert_int_equal(outcome.status, 1);
}

TEST(a_failed_run_is_concluded_and_a_failed_cleanup_is_reported_too)
{
    check_failure(1, "-C 'echo conclude >>steps' -c 'echo cleanup >>steps; exit 3' false",
                  "the cleanup command of 'false' failed with status 3");
    assert_string_equal(sh("cat steps"), "conclude\ncleanup\n");
}

TEST(a_command_that_leaves_a_process_is_named)
{
    assert_string_equal(sh("whet bench -r 2 --shell -c 'kill $(cat left)' true "
                           "'sleep 100 & echo $! >>left' | grep -o '.* left processes'"),
                        "Command 2 left processes\n");
}

TEST(likely_slips_get_a_warning)
{
    check_failure(0, "-r 1 --shell bash true", "'bash' is measured as a command");
    check_failure(0, "-r 1 -L level 1,9 'true {levle}'", "no command has {level}");
    assert_string_equal(attempt(ONCE " -L v 1,9 -p ': {v}' true").err, "");
}

TEST(ignored_failures_are_in_the_results)
{
    CHECK_CONTAINS(sh(ONCE " -i --shell --export-json out.json true 'exit 7' 'kill -9 $$'"),
                   "Command 2 failed in 1 of 1 runs");
    assert_string_equal(sh("jq -c '[.commands[].exit_codes[]]' out.json"), "[0,7,137]\n");
}

TEST(a_timeout_ends_the_whole_tree_but_not_what_the_setup_started)
{
    check_failure(1,
                  "--timeout 0.3 -s 'sleep 100 & echo $! >kept' "
                  "-c 'grep -q sleep /proc/$(cat kept)/cmdline && touch alive; kill $(cat kept)' "
                  "--shell '(setsid sleep 100 & echo $! >orphan); sleep 100'",
                  "did not finish within 0.3 s");
    sh("test -e alive; ! test -s orphan || ! grep -qs sleep /proc/$(cat orphan)/cmdline");
}

TEST(a_printed_number_decides_everywhere)
{
    struct outcome outcome =
        attempt("whet bench -r 6 --metric 'higher:n=.*' --fail-if-slower 5 --export-csv out.csv "
                "--export-markdown out.md --stdout '' --stdout kept "
                "-n =a -n 'b|' 'echo n=4' 'echo n=2'");
    assert_int_equal(outcome.status, 3);
    CHECK_CONTAINS(outcome.out, "b|: worse, 0.500× as high");
    CHECK_CONTAINS(sh("cat out.md"), "| b\\| | 2 ± 0 | 2 | 2 | 0.500× (0.500 … 0.500) | slower |");
    assert_string_equal(
        sh("cut -d, -f1,9,10,14 out.csv"),
        "command,metric,metric_mean,verdict\n'=a,printed,4,\nb|,printed,2,slower\n");
    check_failure(1, "--metric lower:n= 'echo other'", "nothing that matches 'n='\nwhet:   other");
}

TEST(misuse_is_found_before_anything_runs)
{
    static const char *const cases[][2] = {
        {"-P n 1", "needs NAME MIN MAX"},
        {"-P n 2 1", "is empty"},
        {"-P n 1 x", "not 'x'"},
        {"-P n 0.5 1", "needs --parameter-step-size"},
        {"-P n 1 2 -D 0", "above zero"},
        {"-P n 1 99999", "at most 4096"},
        {"-P n 1 100 -P m 1 100", "more than 4096"},
        {"-L n 1 -L n 2", "two parameters are named 'n'"},
        {"--metric speed", "--metric takes"},
        {"--metric 'lower:('", "bad pattern"},
        {"--metric 'lower:\\d+'", "write [0-9]"},
        {"--ready true", "need --serve"},
        {"--build make", "needs --revision"},
        {"--json --show-output", "only one of"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_failure(2, text("'touch ran' %s", cases[i][0]), cases[i][1]);
    check_failure(1, "--export-csv absent/x 'touch ran'", "absent/x: No such file");
    check_failure(1, "--export-csv . 'touch ran'", "Is a directory");
    check_failure(1, "--export-csv x --export-json ./x 'touch ran'", "two exports");
    check_failure(1, "--export-csv x --input x 'touch ran'", "input or output");
    sh("test ! -e ran -a ! -e x");
}
