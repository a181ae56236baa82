/* SPDX-License-Identifier: MIT
 * Builds the fixtures for tracing, and records them. */
#include "support/traced.h"

#include <unistd.h>

const char *const tracing_methods[] = {RUN_AHEAD, "--ptrace", NULL};

void prepare_tracing(void)
{
    CHECK(geteuid() == 0);
    if (access("user", F_OK) == 0)
        return;
    build_workload("workload", "gcc -O2");
    sh("for name in traced refusing; do "
       "gcc -O2 -g -D_GNU_SOURCE -pthread -o $name $FIXTURES/$name.c || exit; done; "
       "mkdir -m 777 user && cp traced workload refusing $(command -v whet) user");
}

struct outcome record_traced(const char *flags, const char *command)
{
    prepare_tracing();
    struct outcome run = attempt(IN_TIME "whet record -F 2000 %s -- %s", flags, command);
    if (run.status != 0)
        FAIL("status %d from `%s` with %s:\n%.6000s", run.status, command, flags, run.err);
    return run;
}
