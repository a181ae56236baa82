/* SPDX-License-Identifier: MIT
 * Stands in on the architectures that have no interpreter. */
#include "runahead/runahead.h"

struct runahead *runahead_open(const whet_warnings *warnings, whet_error *err)
{
    (void)warnings;
    error_format(
        err, WHET_UNSUPPORTED,
        "this processor records no branches, and whet can run ahead only on x86-64 and AArch64");
    return NULL;
}

void runahead_warm(const struct runahead *runahead)
{
    (void)runahead;
}

void runahead_start(struct runahead *runahead, const struct runahead_thread *thread)
{
    (void)runahead, (void)thread;
}

void runahead_run(struct runahead *runahead, struct runahead_burst *burst)
{
    (void)runahead, (void)burst;
}

void runahead_close(struct runahead *runahead)
{
    (void)runahead;
}
