/* SPDX-License-Identifier: MIT
 * The search for the best recipe. Waits that depend on a program's flags settle each race. */
#include "support/pgo_project.h"

#define AUTO HASTY_PGO " --run ./app"

/* A --measure that is slow unless the program's text has each of the words. */
static const char *favouring(const char *words)
{
    return text(" --measure 'for word in %s; do grep -qF -e $word app || sleep 0.06; done'", words);
}

static char *outcomes(const char *arguments)
{
    return sh(IN_PROJECT AUTO " %s --json >../result.json; "
                              "jq -r '.recipes[] | \"\\(.name): \\(.outcome)\"' ../result.json",
              arguments);
}

TEST(the_winner_is_built_on_and_confirmed_and_its_flags_make_it_again)
{
    pgo_project_start();
    const char *measure = " --measure 'grep -qF .GCC.command.line app || sleep 0.1; "
                          "grep -qF fno-plt app || sleep 0.1; ! grep -qE "
                          "\"LLD|ext-tsp|sample-use|bolt_info\" app || sleep 0.2'";
    char *table = outcomes(text("--build 'clang-22 -O2 app.c -o app' %s", measure));
    CHECK_CONTAINS(table,
                   "instrumentation: led\ninstrumentation + LTO: lost\ninstrumentation + no PLT: ");
    CHECK_CONTAINS(table, "instrumentation + no PLT + block placement: lost\n"
                          "instrumentation + no PLT + second pass: ");
    CHECK_CONTAINS(table, "sample profile + no PLT: lost\n");
    CHECK_CONTAINS(table, " + BOLT: lost\n");
    assert_string_equal(sh("jq -c '[.gain, .best, .rounds >= 10, [.commands[].name]]' result.json"),
                        "[true,\"app.pgo\",true,[\"app.baseline\",\"app.pgo\"]]\n");
    sh(IN_PROJECT "cmp app whet-pgo/app.pgo; ! ls whet-pgo | grep -E 'bolt|fdata|prof$'; "
                  "eval \"clang-22 -O2 app.c -o again $(cat whet-pgo/flags)\"; "
                  "for name in app again; do objcopy -O binary -j .text $name ../$name.text; done; "
                  "cmp ../app.text ../again.text");
}

TEST(bolts_program_may_win_and_is_stripped_like_the_baseline)
{
    pgo_project_start();
    char *out = sh(IN_PROJECT AUTO " --build 'make CC=gcc' %s", favouring("bolt_info"));
    CHECK_CONTAINS(out, "\nGain: app.bolt is ");
    CHECK_CONTAINS(out, " s  won\nEach recipe");
    CHECK_LACKS(sh(IN_PROJECT "readelf -S whet-pgo/app.*"), ".symtab");
    sh(IN_PROJECT "cmp app whet-pgo/app.bolt; cmp <(./app) <(whet-pgo/app.baseline)");
}

/* The build removes a file that the runs need, and fails before it makes that again. */
TEST(a_recipe_that_fails_is_dropped_with_its_reason)
{
    pgo_project_start();
    CHECK_CONTAINS(
        outcomes("--no-bolt --measure 'cat data' --build 'rm -f data; gcc -O2 app.c -o app; "
                 "! grep -qE \"fno-plt|auto-profile\" app || { echo error: refused; exit 1; }; "
                 "touch data'"),
        "no PLT: failed\n");
    CHECK_CONTAINS(sh("jq -r '.recipes[].reason' result.json"),
                   "the optimized build failed with status 1 (error: refused)");
}

TEST(recipes_past_the_budget_are_skipped_or_ended)
{
    pgo_project_start();
    const char *table = outcomes("--build 'make CC=gcc' --measure true --budget 0.1");
    CHECK_CONTAINS(table, "instrumentation: won\ninstrumentation + LTO: skipped\n");
    CHECK_LACKS(table, "lost");
    CHECK_CONTAINS(outcomes("--build 'make CC=gcc; ! grep -q gnu.lto app.o || sleep 100' "
                            "--measure true --no-bolt --budget 8"),
                   "instrumentation + LTO: failed\n");
    CHECK_CONTAINS(sh("jq -r '.recipes[1].reason' result.json"), "did not end within --budget");
}

TEST(samples_stand_in_where_instrumentation_leaves_no_counts)
{
    pgo_project_start();
    sh(IN_PROJECT "sed -i 's/return 0;/fflush(stdout); _exit(0);/; 1i #include <unistd.h>' app.c");
    CHECK_CONTAINS(outcomes("--build 'make CC=clang-22' --measure true --budget 0.1"),
                   "instrumentation: failed\nsamples as counts: won\n");
}

#define PRINTING(line) " --mode instrument --build 'make CC=gcc' --measure '" line "'"

TEST(a_program_that_prints_something_else_is_refused)
{
    const char *arguments = PRINTING("echo took $$ ms; grep -cF .GCC.command.line app; true");
    pgo_project_start();
    struct outcome run = attempt(IN_PROJECT AUTO "%s", arguments);
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "its line 2 is \"1\" where the baseline prints \"0\"");
    sh(IN_PROJECT "! grep -qF .GCC.command.line app");
    sh(IN_PROJECT AUTO "%s --ignore-output", arguments);
}

TEST(output_may_vary_by_run_or_by_build)
{
    pgo_project_start();
    sh(IN_PROJECT AUTO PRINTING("echo took $$ ms; ./app"));
    sh(IN_PROJECT AUTO PRINTING("mktemp -u"));
    sh(IN_PROJECT AUTO
       " --mode instrument --build 'make CC=gcc; date +%%N >built' --measure 'cat built'");
}

TEST(no_gain_can_fail_and_a_printed_number_can_judge)
{
    pgo_project_start();
    const char *line = IN_PROJECT AUTO " --fail-if-no-gain --ignore-output" PRINTING(
        "echo score 1$(grep -cF .GCC.command.line app)");
    struct outcome run = attempt("%s --metric 'lower:score ([0-9]+)'", line);
    assert_int_equal(run.status, 3);
    CHECK_CONTAINS(run.out, "\nNo gain: app.pgo is 10.0% worse.\n");
    CHECK_CONTAINS(sh("%s --metric 'higher:score ([0-9]+)'", line),
                   "\nGain: app.pgo is 1.100 times as good");
}

TEST(the_same_code_is_never_a_gain)
{
    pgo_project_start();
    CHECK_CONTAINS(sh(IN_PROJECT "echo 'int main(void) { return 0; }' >app.c; " AUTO
                                 " --mode instrument --build 'gcc -O0 app.c -o app'" SLOW_BASELINE),
                   "\nNo gain: app.pgo has the same code as the baseline.\n");
}
