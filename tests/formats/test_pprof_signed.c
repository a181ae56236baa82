/* SPDX-License-Identifier: MIT
 * pprof files with negative values, against what `go tool pprof` shows of them. */
#include "support/support.h"

#define PPROF "go tool pprof -symbolize=none "

static void make_profiles(void)
{
    sh("test -e marked.pb || { go run $FIXTURES/two_heaps.go && " PPROF
       "-proto -base before.pb after.pb >delta.pb && " PPROF
       "-proto -diff_base before.pb after.pb >marked.pb; }");
}

/* The total, and then "NAME SELF TOTAL" for each function that has either. */
static char *rows_by_pprof(const char *path, const char *type)
{
    return sh(
        PPROF
        "-top -unit=B -nodefraction=0 -sample_index=%s %s | sed 's/ (.*inline)$//' | "
        "awk '/ total$/ { print $(NF - 1) + 0 } "
        "rows && ($1 != 0 || $4 != 0) { print $6, $1 + 0, $4 + 0 } /flat%%/ { rows = 1 }' | sort",
        type, path);
}

static char *rows_by_whet(const char *path, const char *type)
{
    return sh("whet report --json -e %s %s | jq -r '.total, (.rows[] | select(.self != 0 or "
              ".total != 0) | \"\\(.function) \\(.self) \\(.total)\")' | sort",
              type, path);
}

TEST(rows_and_totals_are_pprofs_also_after_converting)
{
    make_profiles();
    static const char *const paths[] = {"delta.pb", "marked.pb"};
    static const char *const types[] = {"inuse_space", "inuse_objects", "alloc_space"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        sh("whet convert --to pprof %s -o again.pb", paths[i]);
        for (size_t t = 0; t < COUNT_OF(types); t++) {
            char *want = rows_by_pprof(paths[i], types[t]);
            CHECK_CONTAINS(want, t < 2 ? "main.warm -5" : "main.grow 3");
            assert_string_equal(rows_by_whet(paths[i], types[t]), want);
            assert_string_equal(rows_by_pprof("again.pb", types[t]), want);
        }
    }
}

TEST(every_view_shows_the_signs)
{
    make_profiles();
    const char *own = "--focus '^main.(warm|grow)$' delta.pb";
    char *table = sh("whet report -n 2 %s", own);
    CHECK_CONTAINS(table, "8.39 MB; the net change is -2.10 MB\n");
    CHECK_CONTAINS(table, "-62.50%  -5.24 MB  -62.50%  -5.24 MB");
    CHECK(strstr(table, "main.warm") < strstr(table, "main.grow"));
    CHECK_CONTAINS(sh("whet report --callers main.warm %s", own), "-100.00%  -5.24 MB");
    char *graph = sh("whet flame %s -o delta.svg; xmllint --noout delta.svg; cat delta.svg", own);
    CHECK_CONTAINS(graph, "main.warm (-5.24 MB, -62.50%");
    CHECK_CONTAINS(graph, "main.main (-2.10 MB, -25.00%");
    assert_string_equal(sh("whet convert --to speedscope %s | jq -r '.profiles[] | "
                           "\"\\(.name) \\(.endValue / 1048576 | round)\"'",
                           own),
                        "increases in inuse_space 3\ndecreases in inuse_space 5\n");
    char *stacks = sh("whet convert --to folded %s", own);
    CHECK_CONTAINS(stacks, "main.main;main.warm -524");
    assert_string_equal(sh("whet convert --to folded %s | whet convert --to folded -", own),
                        stacks);
}

TEST(diff_takes_a_marked_base_apart)
{
    make_profiles();
    assert_string_equal(
        sh("whet diff --json --absolute marked.pb | jq -c '.rows[] | [.function, .self]' | sort"),
        sh("whet diff --json --absolute before.pb after.pb | jq -c '.rows[] | [.function, .self]' "
           "| sort"));
    assert_string_equal(sh("whet diff --json --absolute before.pb delta.pb | jq -c '.rows[] | "
                           "select(.function == \"main.warm\").self | "
                           "[.before, .after, .change] | map(. / 1048576 | round)'"),
                        "[5,-5,-10]\n");
    sh("whet diff delta.pb after.pb -o d.svg; xmllint --noout d.svg");
}
