/* SPDX-License-Identifier: MIT
 * whet flame, read back by an XML parser, a renderer and a DOM. */
#include "support/support.h"

/* With its margins of 16, this gives the frames 1,000 pixels. */
static void draw(const char *folded, const char *flags)
{
    write_file("in", bytes_of(folded));
    sh("whet flame in -o f.svg --width 1032 %s && xmllint --noout f.svg", flags);
}

/* `part` is relative to the box of the first frame with this name. */
static char *box_part(const char *name, const char *part)
{
    return sh("sed 's/ xmlns=\"[^\"]*\"//' f.svg | "
              "xmllint --xpath 'string(//g[starts-with(title, \"%s (\")]/%s)' - | tr -d '\\n'",
              name, part);
}

TEST(boxes_are_as_wide_as_their_weight_and_sorted_by_name)
{
    draw("main;zeta 500\nmain 100\nmain;alpha;leaf 300\nother 100\n", "--title 'A & <B>'");
    assert_string_equal(box_part("main", "title"), "main (900 samples, 90.00%)");
    assert_string_equal(box_part("alpha", "rect/@x"), "16.00");
    assert_string_equal(box_part("zeta", "rect/@x"), "316.00");
    assert_string_equal(box_part("zeta", "rect/@width"), "499.25");
    assert_string_equal(box_part("other", "rect/@x"), "916.00");
    assert_string_equal(box_part("leaf", "rect/@y"), "68");
    assert_string_equal(box_part("zeta", "rect/@y"), "86");
    assert_string_equal(sh("xmllint --xpath 'string(//*[@id=\"heading\"])' f.svg"), "A & <B>\n");
    sh("rsvg-convert f.svg -o f.png");
    assert_string_equal(sh("grep -o 'http[^\"]*' f.svg"), "http://www.w3.org/2000/svg\n");
}

TEST(kinds_of_code_look_different_and_always_the_same)
{
    const char *const stacks[] = {"f 1\n", "f_[i] 1\n", "f_[k] 1\n", "f_[j] 1\n"};
    char *fills = "";
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        draw(stacks[i], "");
        char *fill = box_part("f", "rect/@fill");
        CHECK_LACKS(fills, fill);
        fills = text("%s%s", fills, fill);
    }
    draw("[truncated];g_[i];f 1\nb;a 2\n", "");
    CHECK_CONTAINS(fills, box_part("f", "rect/@fill"));
    CHECK_LACKS(fills, box_part("[truncated]", "rect/@fill"));
    assert_string_equal(box_part("g", "title"), "g (1 sample, 33.33%, inlined)");
    assert_string_equal(box_part("g", "@class"), "inline");
    CHECK_CONTAINS(sh("cat f.svg"), "33.33% truncated");
    sh("tac in | whet flame - --width 1032 -j 1 | cmp - f.svg");
}

TEST(narrow_frames_are_left_out_but_keep_their_room)
{
    draw(sh("seq -f 'a%%g;b 1' 20000; echo 'z 20000'"), "");
    assert_string_equal(sh("grep -c '<title>' f.svg"), "2\n");
    assert_string_equal(box_part("z", "rect/@x"), "516.00");
    draw(sh("seq -f 'a%%g;b;c 1' 2000; echo 'z 2000'"), "");
    assert_string_equal(sh("grep -c '<title>' f.svg"), "6002\n");
    draw(sh("seq -f 'a%%g;b;c;d;e;f;g;h;i;j;k 1' 2000; echo 'z 2000'"), "");
    assert_string_equal(sh("grep -c '<title>' f.svg"), "2\n");
}

/* A control byte makes XML invalid, and so does a label that is cut inside an entity or a
 * character. Widths that step by less than a character cut the labels everywhere. */
TEST(names_cannot_break_the_markup)
{
    char *name = sh("printf '\\033]]>\\377\\357\\277\\277'; printf '<&>é\"%%.0s' {1..300}");
    char *folded = "";
    for (int weight = 30; weight < 90; weight += 5)
        folded = text("%s%s%d %d\n", folded, name, weight, weight);
    draw(folded, "--title $'\\e</text>'");
    assert_string_equal(sh("grep -c '…</text>' f.svg"), "12\n");
    draw("</title><script>x</script> 1\n", "");
    assert_string_equal(sh("xmllint --xpath 'count(//*[local-name()=\"script\"])' f.svg"), "1\n");
    assert_string_equal(box_part("</title><script>x</script>", "text"),
                        "</title><script>x</script>");
}

TEST(the_script_zooms_and_searches)
{
    draw("main;big;big 790\nmain;f (int);tiny 10\nmain;f (int) 10\nrest 190\n", "");
    char *seen = sh("NODE_PATH=/usr/share/nodejs node $FIXTURES/flame_visitor.js f.svg "
                    "'click:f (int)' reset 'search:big|tiny' 'search:(' hover:rest key:Escape");
    assert_string_equal(next_line(&seen),
                        "all@16+999 main@16+999 f (int)@16+999 tiny@16+499 | Search|Reset zoom|");
    const char *whole = "all@16+999 main@16+809 rest@826+189 big@16+789 @806+19 big@16+789 @806+9";
    assert_string_equal(next_line(&seen), text("%s | Search||", whole));
    CHECK_CONTAINS(next_line(&seen),
                   "big*@16+789 @806+19 big*@16+789 *@806+9 | Search: 80.00% matched");
    CHECK_CONTAINS(next_line(&seen), "Invalid regular expression");
    CHECK_CONTAINS(next_line(&seen), "|rest (190 samples, 19.00%)");
    CHECK_CONTAINS(next_line(&seen), text("%s | Search|", whole));
}

static char *search(const char *regex)
{
    return sh("NODE_PATH=/usr/share/nodejs node $FIXTURES/flame_visitor.js f.svg 'search:%s'",
              regex);
}

TEST(the_search_counts_frames_that_are_not_drawn)
{
    draw(sh("seq -f 'main;a%%g;lock 1' 15000; echo 'other;lock 5000'; echo 'z 30000'"), "");
    char *seen = search("^lock$");
    CHECK_CONTAINS(seen, "Search: 40.00% matched");
    CHECK_CONTAINS(seen, "all@16+999 main~@16+299 other@316+99 z@416+599 lock*@316+99 |");
}

TEST(the_search_reads_the_end_of_a_long_name)
{
    /* Escaped, it is longer than the longest text that libxml2 takes. */
    sh("{ head -c 3000000 /dev/zero | tr '\\0' '&'; printf 'éend 1\\nother 3\\n'; } >in\n"
       "whet flame in -o f.svg; xmllint --noout f.svg; rsvg-convert f.svg -o f.png");
    CHECK_CONTAINS(search("^&{3000000}éend$"), "Search: 25.00% matched");
}

static char *random_stacks(uint64_t *seed)
{
    char *folded = "";
    for (int line = 0; line < 150; line++) {
        char *stack = text("f%d", (int)random_below(seed, 3));
        for (uint64_t depth = random_below(seed, 8); depth > 0; depth--)
            stack = text("%s;f%d", stack, (int)random_below(seed, 40));
        folded = text("%s%s %" PRIu64 "\n", folded, stack,
                      1001 * (1 + random_below(seed, UINT64_C(1) << random_below(seed, 36))));
    }
    return folded;
}

static char *share_by_awk(const char *file, const char *regex)
{
    return sh("awk '{ all += $2 } $1 ~ /(^|;)%s(;|$)/ { matched += $2 } "
              "END { printf \"%%.2f%%%%\", 100 * matched / all }' %s",
              regex, file);
}

TEST(the_search_gives_the_share_of_each_run)
{
    for (uint64_t round = 0, seed = 1; round < 3; round++) {
        const char *regex = text("f[12]?%d", (int)random_below(&seed, 10));
        write_file("after", bytes_of(random_stacks(&seed)));
        draw(random_stacks(&seed), "");
        char *before = share_by_awk("in", regex), *after = share_by_awk("after", regex);
        CHECK_CONTAINS(search(text("^%s$", regex)), text("Search: %s matched|", before));
        sh("tac in | whet flame - --width 1032 | cmp - f.svg");
        sh("whet diff in after -o f.svg %s", round % 2 ? "--absolute" : "");
        CHECK_CONTAINS(search(text("^%s$", regex)),
                       text("Search: %s matched before, %s after|", before, after));
    }
}
