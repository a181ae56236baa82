/* SPDX-License-Identifier: MIT
 * Version 3 of GCC's profile, against the GCC 16 whose commands start with $WHET_GCC_16. */
#include "support/gcc_dump.h"
#include "support/gcov_files.h"
#include "support/reconstruction.h"

static char *compiler(const char *command)
{
    return text("%s%s", needed_variable("WHET_GCC_16"), command);
}

static char *dump_after(const char *name, const char *flags)
{
    trace_known_counts("program", compiler(text("%s -g %s", name, flags)));
    sh("whet profgen -b program program.script --to gcc -o profile");
    return gcc_dump(compiler(name), "profile");
}

/* GCC 16 scales all counts alike, and guesses that of ran(0). */
TEST(each_block_gets_its_count_and_static_namesakes_stay_apart)
{
    char *dump = dump_after("gcc", "");
    CHECK_CONTAINS(gcc_block_counts(dump, 100), KNOWN_COUNTS_LOW "13:13 " KNOWN_COUNTS_HIGH);
    CHECK_CONTAINS(dump, "  4: 30\n  4.1: 30\n"); /* The part's first line counts once. */
    CHECK_CONTAINS(dump, "rare_target:5  usual_target:95");
}

TEST(so_they_do_after_link_time_optimization)
{
    char *counts = gcc_block_counts(dump_after("gcc", "-flto"), 100);
    /* parted() was inlined whole, so its own copy never ran. */
    CHECK_CONTAINS(counts, KNOWN_COUNTS_LOW "13:13 17:0 " KNOWN_COUNTS_HIGH);
}

TEST(so_they_do_in_overloads_constructors_and_lambdas)
{
    assert_string_equal(gcc_block_counts(dump_after("g++", ""), 11), KNOWN_COUNTS_OF_CPP);
}

TEST(a_loop_that_is_entered_once_stays_hot)
{
    check_loop_stays_hot(compiler("gcc"));
}

TEST(a_vectorized_or_unrolled_line_counts_every_iteration)
{
    const char *build = compiler("gcc -O3 -g $FIXTURES/copied_loops.c");
    sh("%s -o copied", build);
    write_exact_branches("copied");
    char *dump = sh("whet profgen -b copied copied.script --to gcc -o copied.gcov;"
                    "%s -fauto-profile=copied.gcov -fdump-ipa-afdo-details=copied.afdo -o again; "
                    "cat copied.afdo",
                    build);
    CHECK_CONTAINS(dump, "count 1024 in stmt: numbers[");
    CHECK_CONTAINS(dump, "count 200 in stmt: *out");
}

TEST(a_package_from_elsewhere_gives_the_same_profile)
{
    trace_known_counts("program", compiler("gcc -gdwarf-4 -gsplit-dwarf"));
    sh("whet profgen -b program program.script --to gcc -o beside && "
       "llvm-dwp-22 *.dwo -o elsewhere.dwp && rm *.dwo && "
       "whet profgen -b program program.script --to gcc --dwp elsewhere.dwp -o packed && "
       "cmp beside packed");
}

TEST(notes_and_counts_are_read_with_conditions_and_paths)
{
    check_gcov_files(compiler(""), "-O2");
    check_gcov_files(compiler(""), "-fcondition-coverage -fpath-coverage");
}

TEST(counts_are_reconstructed_from_samples)
{
    check_reconstructed_for_gcc(needed_variable("WHET_GCC_16"));
}
