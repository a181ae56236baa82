/* SPDX-License-Identifier: MIT
 * Profiles for GCC: what GCC 12 itself makes of exact counts, and the versions of the file. */
#include "support/gcc_dump.h"

static void trace_once(void)
{
    if (attempt("test -e c").status)
        trace_known_counts("c", "gcc -g");
}

static struct outcome convert(const char *program, const char *flags)
{
    return attempt("whet profgen -b %s %s.script --to gcc -o %s.gcov %s", program, program, program,
                   flags);
}

static char *counts_for(const char *program, const char *compiler)
{
    assert_int_equal(convert(program, "").status, 0);
    return gcc_block_counts(gcc_dump(compiler, text("%s.gcov", program)), 0);
}

/* The colder namesake, with ran(13), has the other one's counts. */
static void check_known_counts(const char *program)
{
    assert_string_equal(counts_for(program, "gcc"),
                        "0:1 " KNOWN_COUNTS_LOW "13:96 " KNOWN_COUNTS_HIGH);
}

static unsigned version_of(const char *program, const char *flags)
{
    sh("whet profgen -b %1$s %1$s.script --to gcc -o %1$s.gcov %2$s", program, flags);
    return read_file(text("%s.gcov", program)).data[4];
}

TEST(each_block_gets_its_count_through_clones_parts_and_cold_pieces)
{
    trace_once();
    char *symbols = sh("nm c");
    CHECK_CONTAINS(symbols, "cloned.constprop.1");
    CHECK_CONTAINS(symbols, "parted.part.0");
    CHECK_CONTAINS(symbols, "splits.cold");
    check_known_counts("c");
}

TEST(so_it_does_after_link_time_optimization)
{
    trace_known_counts("lto", "gcc -g -flto -no-pie");
    CHECK_CONTAINS(sh("nm lto"), "namesake.lto_priv.1");
    check_known_counts("lto");
}

TEST(so_it_does_with_split_or_minimal_debug_information)
{
    trace_known_counts("split", "gcc -g -gsplit-dwarf");
    check_known_counts("split");
    trace_known_counts("minimal", "gcc -g1");
    check_known_counts("minimal");
}

TEST(so_it_does_in_overloads_constructors_and_lambdas)
{
    trace_known_counts("cpp", "g++ -g");
    assert_string_equal(counts_for("cpp", "g++"), KNOWN_COUNTS_OF_CPP);
}

TEST(a_loop_that_is_entered_once_stays_hot)
{
    check_loop_stays_hot("gcc");
}

/* GCC 16 reads the discriminator 0x8402 as 2, in a copy that stands for four runs. */
TEST(an_older_compilers_discriminator_is_one_number)
{
    sh("gcc -O1 -g -no-pie -S $FIXTURES/two_loops.c -o - | sed -E 's/discriminator "
       "[0-9]+/discriminator 33794/' >large.s;"
       "mkdir -p new; sed 's/\\(GNU C[0-9]*\\) 12/\\1 16/' large.s >new/large.s");
    const char *programs[] = {"large", "new/large"}, *counts[] = {"31", "124"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        sh("gcc -no-pie %1$s.s -o %1$s; echo branches first 1 1 | python3 "
           "$FIXTURES/write_branch_samples.py %1$s large.data;"
           "whet profgen -b %1$s large.data --to gcc --gcc 11 -o large.gcov",
           programs[i]);
        CHECK_CONTAINS(sh("dump_gcov -gcov_version=1 large.gcov 2>&1"),
                       text("  3: %s\n", counts[i]));
    }
}

/* The scan for callers is the same for every compiler, and the profile shows its result. */
TEST(unsampled_callers_of_a_static_function_are_found_on_aarch64)
{
    sh("aarch64-linux-gnu-gcc -O2 -g -static -nostdlib -e main -DWAY=THROUGH_CALLERS "
       "$FIXTURES/entered_once.c -o arm;"
       "llvm-objdump-22 -d arm | sed -n '/<count_steps>:/,/^$/p' | grep -oP '^ +\\w+(?=:)' | sed "
       "1,4d >arm.script");
    const char *names = "strings -n4 arm.gcov | grep -xE 'count_steps|inner|outer|main' | xargs";
    assert_int_equal(version_of("arm", "--gcc 16"), 3);
    assert_string_equal(sh("%s", names), "count_steps inner main outer\n");
    assert_int_equal(version_of("arm", "--gcc 15"), 2);
    assert_string_equal(sh("%s", names), "count_steps\n");
}

TEST(functions_that_gcc_cannot_tell_apart_are_named)
{
    trace_once();
    CHECK_CONTAINS(convert("c", "").err, "functions that share a name, such as namesake");
    CHECK_LACKS(convert("c", "--gcc 16").err, "share a name");
}

TEST(the_usual_target_of_an_indirect_call_is_promoted)
{
    trace_once();
    assert_int_equal(convert("c", "").status, 0);
    sh("gcc -O2 -c -fauto-profile=c.gcov -fdump-ipa-profile_estimate=dump.txt "
       "$FIXTURES/known_counts.c && "
       "grep 'calls_indirectly/[0-9]* => usual_target/[0-9]*, prob 0.95' dump.txt");
}

/* AutoFDO's dump_gcov reads only this version. */
TEST(version_1_has_entry_counts_and_targets)
{
    trace_once();
    assert_int_equal(version_of("c", "--gcc 11"), 1);
    char *dump = sh("dump_gcov -gcov_version=1 c.gcov 2>&1");
    CHECK_CONTAINS(dump, "usual_target:95  rare_target:5");
    CHECK_LACKS(dump, "constprop");
    assert_string_equal(sh("dump_gcov -gcov_version=1 c.gcov 2>&1 | "
                           "awk '/^(cloned|parted|splits|recurses) / { print $1, $3 }' | sort"),
                        "cloned head:160\nparted head:100\nrecurses head:13\nsplits head:100\n");
}

TEST(gcc_12_is_spared_the_zero_that_it_divides_by)
{
    trace_once();
    static const char compile[] = "gcc -O2 -c -fauto-profile=c.gcov $FIXTURES/known_counts.c";
    assert_int_equal(version_of("c", "--gcc 13"), 2);
    CHECK_CONTAINS(attempt("%s", compile).err, "internal compiler error");
    assert_int_equal(version_of("c", "--gcc 12"), 2);
    CHECK_CONTAINS(sh("%s -fopt-info-vec 2>&1", compile), "loop vectorized");
}

TEST(the_version_follows_the_binary_or_the_named_compiler)
{
    trace_once();
    assert_int_equal(version_of("c", ""), 2);
    assert_int_equal(version_of("c", "--gcc 'env gcc'"), 2);
    assert_int_equal(version_of("c", "--gcc 15.2.0"), 2);
    assert_int_equal(version_of("c", "--gcc 16"), 3);
    CHECK_CONTAINS(convert("c", "--gcc 17").err, "newer than");
    sh("printf '#!/bin/sh\\necho \"#define __GNUC__ 9\"\\n' >old-gcc && chmod +x old-gcc");
    assert_int_equal(version_of("c", "--gcc ./old-gcc"), 1);
    CHECK_CONTAINS(attempt("gcc -c -fauto-profile=c.gcov $FIXTURES/known_counts.c").err,
                   "version 1 does not match 2");
}

TEST(the_unit_that_ran_outranks_other_compilers_comments)
{
    trace_once();
    sh("printf 'GCC: (GNU) 11.5.0\\0GCC: (Some 1.0-2) 16.1.0 20260101\\0' >comment && "
       "objcopy --update-section .comment=comment c mixed && sed 's,/c$,/mixed,' c.script "
       ">mixed.script");
    assert_int_equal(version_of("mixed", ""), 2);
}

static void check_refusal(const char *program, const char *flags, const char *message)
{
    sh("echo kept >%s.gcov", program);
    struct outcome outcome = convert(program, flags);
    assert_int_not_equal(outcome.status, 0);
    CHECK_CONTAINS(outcome.err, message);
    assert_string_equal(sh("cat %s.gcov", program), "kept\n");
}

TEST(what_cannot_give_a_profile_is_refused)
{
    trace_once();
    check_refusal("c", "--gcc 4.9", "GCC 4 has no -fauto-profile");
    check_refusal("c", "--gcc clang-22", "clang-22 is not GCC");
    check_refusal("c", "--gcc no-such-gcc", "no-such-gcc failed");
    check_refusal("c", "--context-sensitive", "does not apply to --to gcc");
    CHECK_CONTAINS(attempt("whet profgen -b c --to bolt --gcc 12").err, "only to --to gcc");
    trace_known_counts("bare", "gcc");
    check_refusal("bare", "", "build it with -g");
    trace_known_counts("clang", "clang-22 -w -g");
    check_refusal("clang", "", "compiled by LLVM");
}

TEST(plain_samples_give_a_profile_too)
{
    trace_once();
    sh("(head -1 c.script; tail -1 c.script | grep -o '/0x[0-9a-f]*' | sed 's,/0x, ,') "
       ">plain.script; whet profgen -b c plain.script --to gcc -o plain.gcov");
    /* A sample is at each target of a branch, so these blocks have at least one for each run. */
    char *counts = gcc_block_counts(gcc_dump("gcc", "plain.gcov"), 0);
    write_file("counts", bytes_of(counts));
    assert_string_equal(sh("tr ' ' '\\n' <counts | awk -F: '$1 >= 20 && $2 < $1'"), "");
    CHECK_CONTAINS(counts, " 160:");
}

TEST(the_file_depends_on_neither_threads_nor_the_order_of_inputs)
{
    trace_once();
    sh("(head -1 c.script; tail -1 c.script | cut -d' ' -f1-600) >end.script; "
       "whet profgen -b c c.script end.script --to gcc --gcc 16 -j1 -o one && "
       "whet profgen -b c end.script c.script --to gcc --gcc 16 -j4 -o two && cmp one two");
}

/* A few bytes change anywhere: in code, jump tables, symbols or DWARF. */
TEST(a_damaged_binary_gives_a_profile_or_an_error)
{
    trace_once();
    sh("whet profgen -b c c.script --to counts -o c.counts");
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        whet_bytes image = read_file("c");
        for (int i = 0; i < 60; i++)
            ((uint8_t *)image.data)[0x1000 + random_below(&seed, image.size - 0x1a00)] =
                (uint8_t)random_next(&seed);
        write_file("damaged", image);
        static const char *const formats[] = {"gcc", "gcc --gcc 16", "bolt"};
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            struct outcome outcome =
                attempt("whet profgen -b damaged c.counts -o out --to %s", formats[i]);
            assert_in_range(outcome.status, 0, 1);
            CHECK_LACKS(outcome.err, "Sanitizer");
            CHECK_LACKS(outcome.err, "runtime error");
        }
    }
}
