/* SPDX-License-Identifier: MIT
 * CPython's own tests get the same results under each way of recording as without whet. They need
 * root, and Debian's libpython3.11-testsuite. */
#include <stdlib.h>

#include "support/stacks.h"

#define PYTHON "/usr/bin/python3.11 -B"
/* No other test is this user, so none shares the memory that the user may lock. */
#define AS_USER "setpriv --reuid 65533 --regid 65533 --clear-groups "

static const struct run {
    const char *name, *prefix;
    const char *model; /* The run without whet; NULL in that run itself. */
} runs[] = {
    {.name = "root-alone", .prefix = ""},
    {.name = "user-alone", .prefix = AS_USER},
    {.name = "root", .prefix = "../whet record -N --", .model = "root-alone"},
    {.name = "user", .prefix = AS_USER "../whet record -N --", .model = "user-alone"},
    {.name = "ptrace", .prefix = AS_USER "../whet record -N --ptrace --", .model = "user-alone"},
    {.name = "run-ahead",
     .prefix = "../whet record -N --branches=run-ahead --",
     .model = "root-alone"},
};

static long count_passed(const char *run, const char *module)
{
    return strtol(sh("grep -c '^test.%s.* passed$' %s/results", module, run), NULL, 10);
}

TEST(cpythons_tests_get_the_same_results_under_every_source)
{
    const char *script = "chmod 755 .; cp $(command -v whet) $FIXTURES/conformance.py .; ";
    for (const struct run *run = runs; run < runs + COUNT_OF(runs); run++)
        script = text("%s (mkdir -m 777 %s; cd %s; HOME=$PWD timeout -s KILL 400 " PYTHON
                      " ../conformance.py isolate %s " PYTHON " ../conformance.py run 2>log | "
                      "sort >results && touch ended) &",
                      script, run->name, run->name, run->prefix);
    sh("%s wait", script);
    for (const struct run *run = runs; run < runs + COUNT_OF(runs); run++) {
        sh("test -e %s/ended || { tail -n 40 %s/log >&2; false; }", run->name, run->name);
        CHECK(count_passed(run->name, "test_signal") >= 30);
        CHECK(count_passed(run->name, "test_socket") >= 300);
        CHECK(count_passed(run->name, "test_subprocess") >= 150);
        CHECK(count_passed(run->name, "_test_eintr") >= 15);
        if (!run->model)
            continue;
        CHECK(samples_matching(folded(text("%s/perf.data", run->name)), "") > 0);
        struct outcome difference = attempt("diff %s/results %s/results", run->model, run->name);
        if (difference.status)
            FAIL_SHARE("%s differs:\n%s%s", run->name, difference.out,
                       sh("tail -n 40 %s/log %s/log", run->model, run->name));
    }
}
