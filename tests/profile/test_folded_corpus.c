/* SPDX-License-Identifier: MIT
 * Folded stacks that other tools wrote, and their formats that are not read. */
#include "support/support.h"

static char *cases(const char *format)
{
    char *names = sh("awk -F '\\t' '$2 == \"%s\" { print $1, $4 }' '%s'", format,
                     corpus_path("perf-script/cases.tsv"));
    CHECK(*names);
    return names;
}

TEST(folded_files_give_their_expected_stacks)
{
    char *rest = cases("folded");
    for (char *samples; (samples = next_line(&rest));) {
        char *path = corpus_path(text("perf-script/%s", strsep(&samples, " ")));
        sh("whet convert --to folded '%s' | cmp - '%s.expected'", path, path);
        assert_string_equal(sh("whet report --json '%s' | jq -j '.events[].samples'", path),
                            samples);
        sh("whet flame '%s' | xmllint --noout -", path);
    }
}

static void check_refused(const char *path, const char *message)
{
    struct outcome outcome = attempt("whet report '%s'", path);
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, 1);
}

TEST(other_formats_are_not_mistaken_for_folded_stacks)
{
    char *rest = cases("perf-script");
    for (char *line; (line = next_line(&rest));)
        check_refused(corpus_path(text("perf-script/%s", strsep(&line, " "))), "perf script text");
    const char *const folders[][2] = {{"jfr", "(JFR)"}, {"pprof", "this is pprof"}};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *folder = corpus_path(folders[i][0]);
        rest = sh("grep -v '^#' '%s/cases.tsv' | cut -f 1 | sort -u", folder);
        CHECK(*rest);
        for (char *name; (name = next_line(&rest));)
            check_refused(text("%s/%s", folder, name), folders[i][1]);
    }
}
