/* SPDX-License-Identifier: MIT
 * whet annotate, against perf annotate, objdump, the report and a program with known counts. */
#include <stdlib.h>

#include "support/traced.h"

static void record(const char *compiler, const char *flags)
{
    sh("rm -rf src other; mkdir -p src other/src; cp $FIXTURES/annotated.c src; "
       "%s -O1 -g $PWD/src/annotated.c -o app; whet record -q -N %s -- ./app",
       compiler, flags);
}

static char *query(const char *arguments, const char *filter)
{
    return sh("whet annotate --json %s | jq -jc '%s'", arguments, filter);
}

TEST(instructions_and_their_samples_are_those_of_objdump_and_perf)
{
    record("gcc", "-e cpu-clock:u --call-graph none");
    assert_string_equal(query("--asm spin", ".instructions[] | .address[2:] + \"\\n\""),
                        sh("objdump --disassemble=spin --no-show-raw-insn app | "
                           "sed -nE 's/^ +([0-9a-f]+):.*/\\1/p'"));
    char *theirs = sh("perf annotate --stdio -n -s spin | "
                      "sed -nE 's/^ +([1-9][0-9]*) +: +([0-9a-f]+):.*/0x\\2 \\1/p'");
    CHECK(*theirs);
    assert_string_equal(query("--asm spin", ".instructions[] | select(.self_samples > 0) | "
                                            "\"\\(.address) \\(.self_samples)\\n\""),
                        theirs);
    assert_string_equal(query("--asm spin", "[.instructions[].target | values]"), "[\"rare\"]");
    char *shown = sh("whet annotate --asm --all spin");
    CHECK_CONTAINS(shown, "stir (inlined) annotated.c:9  sink = sink * 31 + value;");
    CHECK_CONTAINS(shown, "┌");
    CHECK_CONTAINS(shown, " <rare>\n");
    CHECK_CONTAINS(sh("whet annotate --asm --syntax intel spin"), "[rsp+");
}

TEST(lines_are_those_of_the_report)
{
    record("gcc", "");
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "stir" : "spin";
        assert_string_equal(
            query(name, "[.lines[] | [.line, .self, .total]]"),
            sh("whet report --lines --json | jq -jc '[.rows[] | select(.function == "
               "\"%s\") | [.line, .self, .total]] | sort'",
               name));
    }
    char *shown = sh("whet annotate spin");
    CHECK_CONTAINS(shown, "    20  void spin(unsigned count)\n");
    CHECK_CONTAINS(shown, "% stir (inlined)\n");
    CHECK_CONTAINS(shown, "    27  }\n");
    CHECK_LACKS(shown, "int main");
    CHECK_CONTAINS(sh("whet annotate --asm stir"), "inlined into spin\n");
    assert_string_equal(query("--asm stir", "[.instructions[].frames[-1].function] | unique"),
                        "[\"stir\"]");
}

TEST(branch_records_give_executions_and_how_often_a_branch_is_taken)
{
    record("gcc", RUN_AHEAD " --overhead 30");
    const char *lines =
        "[.lines[] | select(.text | test(\"ALWAYS|SELDOM\")).executions] | .[1] / .[0]";
    double seldom = strtod(query("spin", lines), NULL);
    CHECK(seldom > 0.24 && seldom < 0.26);
    double taken =
        strtod(query("--asm spin", ".instructions[] | select(.taken and .frames[-1].line == 24) | "
                                   ".taken / .executions - 0.5 | fabs"),
               NULL);
    CHECK(taken > 0.24 && taken < 0.26);
    long early = strtol(query("spin --until 0.15", ".branch_records"), NULL, 10);
    long late = strtol(query("spin --since 0.15", ".branch_records"), NULL, 10);
    CHECK(early && late && early + late == strtol(query("spin", ".branch_records"), NULL, 10));
    CHECK_CONTAINS(attempt("whet annotate spin --focus main").err, "no execution counts");
}

static void check_fit(const char *change, const char *flags, const char *fit)
{
    sh("cp $FIXTURES/annotated.c src; touch -r app src/annotated.c; %s", change);
    assert_string_equal(query(text("spin %s", flags), ".files[0].fit"), fit);
    struct outcome shown = attempt("whet annotate spin %s", flags);
    CHECK(!strstr(shown.err, "annotated.c") == (!strcmp(fit, "same") || !strcmp(fit, "unchecked")));
    CHECK(!strstr(shown.out, "stir(i); /* ALWAYS */\n") == !strcmp(fit, "missing"));
}

#define LATER "; touch -d '+1 hour' src/annotated.c"

TEST(a_source_that_was_not_compiled_is_noticed)
{
    record("clang-22", "");
    check_fit(":" LATER, "", "same");
    check_fit("sed -i 's/$/\\r/' src/annotated.c", "", "same");
    check_fit("sed -i 's/31/33/' src/annotated.c; touch -r app src/annotated.c", "", "different");
    check_fit("cp src/annotated.c other/src; echo >>src/annotated.c", "--source-dir other", "same");
    record("gcc", "");
    check_fit(":", "", "unchecked");
    check_fit(":" LATER, "", "newer");
    check_fit("sed -i '1i\\\\' src/annotated.c", "", "different");
    check_fit("mv src/annotated.c other", "", "missing");
    check_fit("mv src/annotated.c other", "--source-dir other", "unchecked");
}

TEST(what_cannot_be_annotated_is_named)
{
    sh("gcc -O1 $FIXTURES/annotated.c -o app; whet record -q -N -- ./app");
    CHECK_CONTAINS(attempt("whet annotate spin").err, "--asm needs none");
    CHECK_CONTAINS(sh("whet annotate --asm spin"), " <rare>\n");
    CHECK_CONTAINS(attempt("whet annotate spi").err, "'spin'");
    CHECK_CONTAINS(attempt("whet convert --to folded | whet annotate --asm spin -").err,
                   "cannot disassemble");
    CHECK_CONTAINS(attempt("whet annotate spin --source-dir nowhere").err, "no such folder");
    CHECK(attempt("whet annotate").status == 2);
}
