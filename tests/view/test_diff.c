/* SPDX-License-Identifier: MIT
 * whet diff, on profiles whose difference is known. */
#include <stdlib.h>

#include "support/support.h"

static void prepare(const char *before, const char *after)
{
    write_file("before", bytes_of(before));
    write_file("after", bytes_of(after));
}

static char *row(const char *flags, const char *function)
{
    return sh("whet diff --json %s before after | jq -jc '.rows[] | select(.function == \"%s\") | "
              ".self | [.before, .after, .change, .noise]'",
              flags, function);
}

TEST(a_stack_that_vanished_is_listed_and_drawn)
{
    prepare("main;old;leaf 2500\nmain;kept 7500\n", "main;kept 7500\nmain;<new> 2500\n");
    assert_string_equal(row("", "leaf"), "[2500,0,-0.25,false]");
    assert_string_equal(row("", "kept"), "[7500,7500,0,true]");
    char *table = sh("whet diff before after");
    CHECK_CONTAINS(table, "-25.00%  leaf (vanished)\n");
    CHECK_CONTAINS(table, "+25.00%  <new> (new)\n");
    CHECK_CONTAINS(table, "-25.00%  main > old\n");
    assert_string_equal(sh("whet diff --json before after | jq -c '.vanished | map(.stack)'"),
                        "[[\"main\",\"old\"]]\n");
    char *graph = sh("whet diff before after -o d.svg --width 1032 && xmllint --noout d.svg && "
                     "rsvg-convert d.svg -o d.png && cat d.svg");
    CHECK_CONTAINS(graph,
                   "old (2,500 samples, 25.00% before; 0 samples, 0.00% after; -25.00%, vanished)");
    CHECK_CONTAINS(graph, "75.00% after; +0.00%, within noise)");
    assert_string_equal(sh("sed 's/ xmlns=\"[^\"]*\"//' d.svg | xmllint --xpath "
                           "'string(//g[starts-with(title, \"old (\")]/rect/@width)' -"),
                        "199.25\n");
}

TEST(a_function_in_focus_may_vanish_or_be_new)
{
    prepare("a;b 100\n", "a;c 100\n");
    assert_string_equal(row("--absolute --focus b", "b"), "[100,0,-100,false]");
    assert_string_equal(row("--focus c", "c"), "[0,100,1,false]");
    CHECK_LACKS(sh("whet diff --focus b before after -o d.svg && cat d.svg"), "nan");
    assert_int_equal(attempt("whet diff --focus z before after").status, 1);
}

TEST(a_longer_run_changes_weights_but_not_shares)
{
    prepare("a 1000\nb 3000\n", "a 2000\nb 6000\n");
    assert_string_equal(row("", "b"), "[3000,6000,0,true]");
    assert_string_equal(row("--absolute", "b"), "[3000,6000,3000,false]");
}

TEST(a_stray_sample_is_noise)
{
    prepare("main;a 1000\n", "main;a 1000\nmain;stray 1\n");
    CHECK_CONTAINS(row("", "stray"), "true]");
    CHECK_CONTAINS(row("--absolute", "stray"), "true]");
    CHECK_CONTAINS(sh("whet diff before after"), "+0.10%~ stray");
}

/* `boost` more of every thousand samples go to f0. */
static char *draw_samples(uint64_t *seed, int count, uint64_t boost)
{
    unsigned counts[200] = {0};
    for (int i = 0; i < count; i++)
        counts[random_below(seed, 1000) < boost
                   ? 0
                   : random_below(seed, 1 + random_below(seed, 200))]++;
    char *stacks = "";
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        stacks = text("%sf%zu %u\n", stacks, i, counts[i]);
    return stacks;
}

TEST(chance_is_seldom_marked_and_a_real_change_always)
{
    uint64_t seed = 59;
    long marked = 0;
    const char *const query =
        "whet diff --json before after | jq -j '.rows | map(select(.self.noise | not))";
    for (int round = 0; round < 10; round++) {
        char *before = draw_samples(&seed, 20000, 0);
        prepare(before, draw_samples(&seed, 5000, 0));
        marked += strtol(sh("%s | length'", query), NULL, 10);
        prepare(before, draw_samples(&seed, 5000, 30));
        assert_string_equal(sh("%s[0].function'", query), "f0");
    }
    assert_in_range(marked, 0, 10); /* Of 2,000 rows. */
}

TEST(an_empty_side_and_unlike_units_are_named)
{
    prepare("a 1\n", "");
    struct outcome run = attempt("whet diff before after");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "after");
    assert_string_equal(run.out, "");
    prepare("a 1\n", "app 1 1.0: 1000 cpu-clock:\n\t1 a (/app)\n");
    CHECK_CONTAINS(attempt("whet diff --absolute before after").err,
                   "in samples and the other in nanoseconds");
    assert_string_equal(row("", "a"), "[1,1000,0,true]");
}

TEST(names_stay_text)
{
    prepare("\033[2J</title> 500\n", "other 500\n");
    CHECK_LACKS(sh("whet diff before after"), "\033");
    sh("whet diff before after -o d.svg && xmllint --noout d.svg");
}
