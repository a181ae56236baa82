/* SPDX-License-Identifier: MIT
 * The limits are wider than the benchmark's, since the runs are short. */
#include "support/runtimes.h"

#include <stdlib.h>

void build_known(void)
{
    sh("test -e native.node || { chmod 777 .; cp $(command -v whet) $FIXTURES/runtimes/* .; "
       "gcc -O2 -g -shared -fPIC native.c -o native.node; }; rm -f perf.data*");
}

char *check_known(const char *recorder)
{
    build_known();
    sh("%s 700 >times", recorder);
    char *stacks = folded("");
    write_file("stacks", bytes_of(stacks));
    struct outcome verdict = attempt("python3 judge.py times <stacks");
    char *rest = verdict.out;
    double samples = strtod(rest, &rest), wrong = strtod(rest, &rest), whole = strtod(rest, &rest);
    double error = strtod(rest, NULL);
    if (verdict.status || samples < 250 || wrong > 0.5 || whole < 97 || error > 7)
        FAIL_SHARE("%s: %s%s", recorder, verdict.out, verdict.err);
    return stacks;
}

int line_of(const char *path, const char *marker)
{
    return (int)strtol(sh("grep -n -m 1 -F '%s' %s", marker, path), NULL, 10);
}

void check_python_lines(void)
{
    const char *top = sh("whet report --by line --language python --focus '^plain$' --limit 2");
    int hot = line_of("known.py", "The hot line");
    CHECK_CONTAINS(top, text("known.py:%d ", hot));
    CHECK_CONTAINS(top, text("known.py:%d ", hot - 1));
}
