/* SPDX-License-Identifier: MIT
 * whet report on folded stacks. */
#include <stdio.h>

#include "support/support.h"
#include "view/quantity.h"

static void write_example(void)
{
    write_file("in", bytes_of("main;parse;ns::next_[i] 600\n"
                              "main;eval;eval;eval;ns::next 250\n"
                              "main;eval;io::read;read_[k] 100\n"
                              "main;net::read 1000\n"
                              "[truncated];eval 50\n"));
}

static void check_failure(const char *flags, const char *message)
{
    struct outcome outcome = attempt("whet report in %s", flags);
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, 1);
    assert_string_equal(outcome.out, "");
}

TEST(the_table_gives_self_and_total)
{
    write_example();
    assert_string_equal(
        sh("whet report in -n 4"),
        "Event      folded\n"
        "Samples    2,000, 0 lost\n"
        "Total      2,000 samples\n"
        "Truncated  2.50% of the stacks\n"
        "\n"
        "  Self%   Self   Total%  Total  Module             Function\n"
        " 50.00%  1,000   50.00%  1,000                     net::read\n"
        " 42.50%    850   42.50%    850                     ns::next (partly inlined)\n"
        "  5.00%    100    5.00%    100  [kernel.kallsyms]  read\n"
        "  2.50%     50   20.00%    400                     eval\n"
        "\n"
        "4 of 8 rows; --limit 0 shows all\n");
    CHECK_CONTAINS(sh("whet report in --sort total -n 1"), "97.50%  1,950  main\n");
}

TEST(callers_share_the_callee)
{
    write_example();
    char *table = sh("whet report in --callers next");
    CHECK_CONTAINS(table, "Callers of ns::next (partly inlined): 850 samples, 42.50% of the total");
    CHECK_CONTAINS(table, "Caller\n 70.59%    600   70.59%    600  parse\n"
                          " 29.41%    250   29.41%    250  eval\n");
    CHECK_CONTAINS(sh("whet report in --callers main"), "100.00%  1,950  [root]\n");
    CHECK_CONTAINS(sh("whet report in --callers read"), "io::read\n");
}

TEST(a_name_that_is_unknown_or_ambiguous_gets_candidates)
{
    write_example();
    check_failure("--callers PARS",
                  "no sampled function is named 'PARS'; names that contain it: 'parse'");
    check_failure("--callers zebra", "--limit 0");
    check_failure("--callers read --ignore '^read$' --focus eval", "no sampled function is named");
    sh("echo 'main;io::read 1' >> in");
    check_failure("--callers read --ignore '^read$'",
                  "'read' names 2 functions; choose one: 'io::read', 'net::read'");
}

TEST(expressions_keep_and_drop_stacks)
{
    write_example();
    const char *total = "--json | jq -c '[.total, .events[].samples]'";
    assert_string_equal(sh("whet report in --focus 'next$' %s", total), "[850,2000]\n");
    assert_string_equal(sh("whet report in --focus eval --focus ^p %s", total), "[1000,2000]\n");
    assert_string_equal(sh("whet report in --focus eval --ignore 'read|trunc' %s", total),
                        "[250,2000]\n");
    CHECK_CONTAINS(sh("whet report in --focus parse"), "Samples    600 of 2,000");
    check_failure("--focus zebra", "no stack has a function that matches --focus 'zebra'");
    check_failure("--focus parse --ignore main", "--ignore 'main' drops every stack");
    check_failure("--pid 0", "does not say which process or thread");
    check_failure("--event cycles", "no event 'cycles'; the profile has folded (2000 samples)");
    check_failure("--lines", "no sample has a source line");
}

/* Overlong forms, surrogates and cut characters each make JSON invalid for strict readers. */
TEST(names_stay_text)
{
    write_file("in",
               bytes_of("\"\\\033[2J\302\233é😀\300\257\355\240\200\364\220\200\200\342\202 1\n"));
    assert_string_equal(
        sh("whet report in --json | iconv -f UTF-8 -t UTF-16 | iconv -f UTF-16 -t UTF-8 | "
           "jq -j '.rows[].function'"),
        "\"\\\033[2J\302\233é😀\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD");
    CHECK_CONTAINS(sh("whet report in"), "  \"\\\\x1b[2J\\xc2\\x9bé😀\\xc0\\xaf\\xed");
}

/* With few names, most stacks recurse, directly or through others. */
TEST(random_profiles_match_a_count_by_awk)
{
    const char *count = "{ n = split($1, f, \";\"); split(\"\", seen); "
                        "for (i = 1; i <= n; i++) { "
                        "  if (callee && f[i] != callee) continue; "
                        "  row = !callee ? f[i] : i > 1 ? f[i - 1] : \"[root]\"; "
                        "  if (i == n) self[row] += $2; "
                        "  if (!seen[row]++) total[row] += $2 } } "
                        "END { for (row in total) print row, self[row] + 0, total[row] }";
    const char *rows = "--json | jq -r '.rows[] | \"\\(.function) \\(.self) \\(.total)\"'";
    for (uint64_t round = 0, seed = 1; round < 10; round++) {
        FILE *file = fopen("in", "w");
        CHECK(file);
        for (int line = 0; line < 300; line++) {
            for (uint64_t depth = 1 + random_below(&seed, 12); depth > 0; depth--)
                fprintf(file, "f%" PRIu64 "%s%c", random_below(&seed, 2 + 3 * round),
                        random_below(&seed, 4) ? "" : "_[i]", depth > 1 ? ';' : ' ');
            fprintf(file, "%" PRIu64 "\n", 1 + random_below(&seed, 9));
        }
        CHECK(fclose(file) == 0);
        sh("sed 's/_\\[i\\]//g' in > plain");
        assert_string_equal(sh("whet report in %s", rows),
                            sh("awk '%s' plain | sort -k2,2nr -k3,3nr -k1,1", count));
        assert_string_equal(sh("whet report in --callers f1 %s", rows),
                            sh("awk -v callee=f1 '%s' plain | sort -k3,3nr -k2,2nr -k1,1", count));
    }
}

TEST(quantities_round_to_the_nearest)
{
    struct weight_unit ns = weight_unit_of(UNIT_NANOSECONDS);
    assert_string_equal(quantity_with_unit(999, ns).text, "999 ns");
    assert_string_equal(quantity_with_unit(1005, ns).text, "1.01 us");
    assert_string_equal(quantity_with_unit(999996, ns).text, "1.00 ms");
    assert_string_equal(quantity_with_unit(UINT64_MAX, ns).text, "18,446,744,073.71 s");
    assert_string_equal(quantity_with_unit(1, weight_unit_of(UNIT_EVENTS)).text, "1 event");
    assert_string_equal(quantity_share(2, 3).text, "66.67%");
    assert_string_equal(quantity_share(UINT64_MAX - 1, UINT64_MAX).text, "100.00%");
}
