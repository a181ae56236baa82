/* SPDX-License-Identifier: MIT
 * The viewer against `report`, on recordings in which methods are interpreted, compiled and
 * inlined. */
#include "support/support.h"

TEST(its_figures_are_the_reports_for_java)
{
    char *names = sh("cd '%s'; awk '$4 == \"ok\" { print $1 }' cases.tsv", corpus_path("jfr"));
    const char *pages = "";
    for (char *name; (name = next_line(&names));) {
        const char *path = corpus_path(text("jfr/%s", name));
        struct outcome report = attempt("whet report --json '%s' >%s.json", path, name);
        if (report.status != 0) {
            CHECK_CONTAINS(report.err, "no samples");
            continue;
        }
        sh("whet flame '%s' -o %s.html", path, name);
        pages = text("%s %s", pages, name);
    }
    CHECK_CONTAINS(sh("jq -s 'any(.[].rows[]; .interpreted and .compiled)' ./*.json"), "true");
    sh("timeout 200 node $FIXTURES/viewer_visitor.js figures %s", pages);
}
