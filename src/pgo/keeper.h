/* SPDX-License-Identifier: MIT
 * Runs a job so that what it started is ended and tidied away however the caller ends, SIGKILL
 * included.
 *
 *     caller ··· keeper ─► worker ─► commands
 *
 * The worker does the job, in the caller's process group, so the terminal treats its commands as
 * usual. The keeper waits for the worker or the caller to end. It has a process group and a name of
 * its own and is not the caller's child, so that killing the caller's group, name or tree spares
 * it. */
#pragma once

#include "base/error.h"

struct keeper_job {
    int (*work)(void *context); /* In the worker. Returns an exit status. */
    /* In the keeper, as soon as the worker has ended: the caller's parent may be going on already.
     */
    void (*hurry)(void *context);
    /* In the keeper, once the worker and all that it started have ended. It sees only what the
     * worker wrote to files or to shared memory. */
    bool (*tidy)(void *context, whet_error *err);
    void *context;
};

/* In the worker: ends what its commands have left running. */
void keeper_end_commands(void);

struct keeper_ending {
    int status; /* The worker's, unless there is a signal. */
    int signal; /* That which interrupted the caller or killed the worker, or 0. */
};

/* SIGINT, SIGTERM, SIGHUP and SIGQUIT end the job, unless they are ignored. The caller must have
 * one thread. `*out` is set after a failure to tidy too. */
bool keeper_run(const struct keeper_job *job, struct keeper_ending *out, whet_error *err);
