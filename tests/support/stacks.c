/* SPDX-License-Identifier: MIT
 * Shares of folded stacks. */
#include "support/stacks.h"

#include <regex.h>
#include <stdlib.h>

void build_workload(const char *name, const char *compiler)
{
    sh("%s -g -D_GNU_SOURCE -pthread -o '%s' $FIXTURES/workload.c", compiler, name);
}

char *folded(const char *arguments)
{
    return sh("whet convert --to folded --samples %s", arguments);
}

uint64_t samples_matching(const char *stacks, const char *pattern)
{
    regex_t expression;
    CHECK(regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    uint64_t sum = 0;
    char *rest = text("%s", stacks);
    for (char *line, *count; (line = next_line(&rest)) && (count = strrchr(line, ' '));) {
        *count = 0;
        if (regexec(&expression, line, 0, NULL, 0) == 0)
            sum += strtoull(count + 1, NULL, 10);
    }
    regfree(&expression);
    return sum;
}

void check_share(const char *file, int line, const char *stacks, const char *pattern, double low,
                 double high)
{
    uint64_t all = samples_matching(stacks, "^");
    double share = 100.0 * (double)samples_matching(stacks, pattern) / (double)MAX(all, 1U);
    if (all >= 20 && share >= low && share <= high)
        return;
    const char *message = text("%s has %.1f%% of %" PRIu64 " samples, not %g to %g:\n%.6000s",
                               pattern, share, all, low, high, stacks);
    if (low == high) /* All or none is a rule, which no stall excuses. */
        test_fail(file, line, message);
    test_fail_share(file, line, message);
}

char *until(const char *condition)
{
    return text("( for try in {1..2000}; do %s && exit; sleep 0.01; done; false )", condition);
}
