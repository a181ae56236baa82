/* SPDX-License-Identifier: MIT
 * Folded stacks and perf script text that other tools wrote, and their formats that are not read.
 */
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

/* Hides where whet means to differ from stackcollapse-perf.pl, which does not demangle, cuts a name
 * at its first parenthesis, and puts a second pair of brackets around "[kernel.kallsyms]". */
static const char comparable[] =
    "c++filt -p | sed -E 's/ ([0-9]+)$/\\t\\1/; s/\\(anonymous namespace\\)/{anonymous}/g; "
    "s/\\([^;\\t]*//g; s/\\[(\\[[^]]*\\])\\]/\\1/g; s/_\\[[kj]\\]//g' | "
    "awk -F '\\t' '{ sum[$1] += $2 } END { for (s in sum) printf \"%s %.0f\\n\", s, sum[s] }' | "
    "sort";

TEST(perf_script_files_give_their_expected_stacks)
{
    char *rest = cases("perf-script");
    for (char *samples; (samples = next_line(&rest));) {
        char *path = corpus_path(text("perf-script/%s", strsep(&samples, " ")));
        assert_string_equal(sh("whet report --json '%s' | jq -j '[.events[].samples] | add'", path),
                            samples);
        sh("whet flame '%s' | xmllint --noout -", path);
        if (strcmp(sh("cat '%s.expected'", path), text("samples %s\n", samples)) == 0)
            continue;
        sh("cat '%s.expected' | %s >want && test -s want", path, comparable);
        /* That tool also loses a last sample that no blank line follows. */
        sh("tac '%s' | sed '0,/^$/d' | tac | whet convert --to folded --annotate --root thread - | "
           "%s | cmp - want",
           path, comparable);
    }
}
