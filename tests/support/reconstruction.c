/* SPDX-License-Identifier: MIT
 * reconstruction.h */
#include "support/reconstruction.h"

#include <stdlib.h>

void reconstruct_known_branches(const char *compiler)
{
    pgo_project_start();
    sh(IN_PROJECT
       "cp $FIXTURES/known_branches.cpp app.cpp; " PGO
       " --mode sample --build '%s -O2 -Werror app.cpp -o app' --run ./app --measure true",
       compiler);
}

static double count_at(const char *source)
{
    return strtod(sh(IN_PROJECT "grep -F '%s' lines.txt | head -n 1 | tr -d '*#'", source), NULL);
}

void check_reconstructed_for_gcc(const char *prefix)
{
    /* A relocated GCC must be found through PATH. */
    const char *name = basename(prefix);
    setenv("PATH", text("%s:%.*s", getenv("PATH"), (int)(name - prefix), prefix), true);
    prefix = name;
    reconstruct_known_branches(text("%sg++", prefix));
    sh(IN_PROJECT "%sgcov -t whet-pgo/profile.gcda/*.gcda >lines.txt", prefix);
    double seldom = count_at("sink = x + 1"), often = count_at("sink = x + 2");
    double turns = count_at("if (i > turns)");
    if (!(seldom > 0.2 * turns && seldom < 0.3 * turns && often > 0.7 * turns &&
          often < 0.8 * turns))
        FAIL_SHARE("of %.0f turns, %.0f called seldom and %.0f often", turns, seldom, often);
    CHECK(count_at("never(i)") == 0);
    CHECK(count_at("Square square") > 0);
    CHECK_CONTAINS(
        sh(IN_PROJECT
           "eval \"%sg++ -O2 -Werror app.cpp -o app -fopt-info $(cat whet-pgo/flags)\" 2>&1",
           prefix),
        "Square::area");
    CHECK_CONTAINS(sh(IN_PROJECT PGO " --use whet-pgo --build '%sg++ -O2 app.cpp -o app'", prefix),
                   "100.0% of the profile still matches.");
}
