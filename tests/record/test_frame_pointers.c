/* SPDX-License-Identifier: MIT
 * The frame-pointer line of whet check, held against what --call-graph fp finds. */
#include "support/stacks.h"

#define KEEP " -fno-omit-frame-pointer"
#define PROGRAM " $FIXTURES/descend.c"

static const char *verdict(const char *binary)
{
    return sh("whet check %s | awk '/Frame pointers/ { printf \"%%s\", $1 }'", binary);
}

/* Whether deep stacks reach main(), with nothing but the kernel's chain to go by. */
static bool chain_is_whole(const char *command, const char *deep, const char *main)
{
    sh("whet record -q -N --call-graph fp --no-stitch --no-runtimes -- %s", command);
    const char *stacks = folded("--no-inline perf.data");
    uint64_t all = samples_matching(stacks, deep);
    uint64_t whole = samples_matching(stacks, text("%s;.*%s", main, deep));
    if (all < 10 || (whole * 10 > all && whole * 10 < all * 9))
        FAIL("%" PRIu64 " of %" PRIu64 " deep stacks are whole:\n%s", whole, all, stacks);
    return whole * 2 > all;
}

/* `command` builds "app" but for its -o. A stripped copy must be judged alike, if it has CFI. */
static void check_build(const char *command, const char *wanted, const char *main)
{
    sh("%s -o app; strip app -o stripped", command);
    bool is_whole = chain_is_whole("./app", "descend", main);
    if (strcmp(verdict("app"), wanted) != 0 || is_whole != (strcmp(wanted, "gap") != 0) ||
        (!strstr(command, "-fno-asynchronous") && strcmp(verdict("stripped"), wanted) != 0))
        FAIL("%s: expected %s, and stacks are %swhole:\n%s", command, wanted,
             is_whole ? "" : "not ",
             sh("whet check app | grep Frame; whet check stripped | grep Frame"));
    assert_string_equal(sh("whet check --json app | jq -j '.frame_pointers | "
                           "[.ok, .count <= .of, has(\"found\"), has(\"remedy\")] | join(\" \")'"),
                        strcmp(wanted, "ok") == 0 ? "true true true false"
                                                  : "false true true true");
}

TEST(c_has_whole_chains_just_when_check_says_so)
{
    static const char *const builds[][2] = {
        {"-O0", "ok"},
        {"-O2", "gap"},
        {"-O2" KEEP, "ok"},
        {"-O2 -momit-leaf-frame-pointer -no-pie" KEEP, "ok"},
        {"-O2 -DJUMP", "gap"},
        {"-O2 -DJUMP" KEEP, "ok"},
        {"-O2 -DALIGNED", "gap"},
        {"-O2 -fno-asynchronous-unwind-tables", "gap"},
        {"-O2 -fno-asynchronous-unwind-tables" KEEP, "ok"},
        {"-O2 -static -DALIGNED", "gap"},
        {"-O2 -static" KEEP, "part"},
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        check_build(text("gcc %s" PROGRAM, builds[i][0]), builds[i][1], "run");
        check_build(text("clang-22 %s" PROGRAM, builds[i][0]), builds[i][1], "run");
    }
    check_build("gcc -O2 -pg -mfentry" KEEP " -c" PROGRAM "; echo 'void __fentry__(void) {}' | "
                "gcc -O2 -c -xc - -o hook.o; gcc descend.o hook.o",
                "ok", "run");
}

TEST(a_program_that_keeps_them_only_in_part_is_not_passed)
{
    sh("gcc -O2 -c -DONLY_MAIN" KEEP PROGRAM " -o main.o; gcc -O2 -DNO_MAIN" PROGRAM
       " main.o -o app");
    CHECK(!chain_is_whole("./app", "descend", "run"));
    assert_string_equal(verdict("app"), "part");
}

TEST(rust_is_judged_by_its_own_crate_and_go_keeps_them)
{
    check_build("rustc -O $FIXTURES/descend.rs", "gap", "descend::main");
    CHECK_CONTAINS(sh("whet check stripped"), "but not the program's own");
    check_build("rustc -O -C force-frame-pointers=yes $FIXTURES/descend.rs", "ok", "descend::main");
    sh("go build -o app $FIXTURES/descend.go");
    CHECK(chain_is_whole("./app", "descend", "main.main"));
    assert_string_equal(verdict("app"), "ok");
}

TEST(the_distribution_s_python_and_libc_are_judged_as_they_unwind)
{
    write_file("nested.py", bytes_of("def down(n):\n"
                                     "    if n == 0:\n"
                                     "        return sum(range(30000000))\n"
                                     "    return max(map(down, [n - 1]))\n"
                                     "down(12)\n"));
    bool is_whole =
        chain_is_whole("/usr/bin/python3 nested.py", "PyEval_EvalFrameDefault", "Py_BytesMain");
    assert_string_equal(verdict("/usr/bin/python3"), is_whole ? "ok" : "gap");

    /* Each level of the sort compares by sorting again. */
    write_file("sorting.c",
               bytes_of("#include <stdlib.h>\n#include <time.h>\n"
                        "static int depth;\n"
                        "static int compare(const void *a, const void *b) {\n"
                        "    int pair[2] = {0};\n"
                        "    if (depth++ < 20) qsort(pair, 2, sizeof *pair, compare);\n"
                        "    while (clock() < CLOCKS_PER_SEC / 10) for (int i = 99999; i; i--);\n"
                        "    return a == b;\n}\n"
                        "int main(void) { return compare(&depth, 0); }\n"));
    sh("gcc -O0 sorting.c -o sorting");
    is_whole = chain_is_whole("./sorting", "compare", "main");
    assert_string_equal(verdict("$(gcc -print-file-name=libc.so.6)"), is_whole ? "ok" : "gap");
}
