/* SPDX-License-Identifier: MIT
 * Runs a job so that its processes are ended and its files cleaned up however the caller ends,
 * SIGKILL included.
 *
 *     caller ··· keeper ─► worker ─► commands
 *
 * The worker does the job, in the caller's process group, so the terminal treats its commands as
 * usual. The keeper waits for the worker or the caller to end. It has a process group and a name of
 * its own and is not the caller's child, so that killing the caller's group, name or tree spares
 * the keeper. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct keeper_job {
    /* Runs in the worker, and returns an exit status. All that it starts descends from `keeper`. */
    int (*work)(void *context, pid_t keeper);
    /* Runs in the keeper as soon as the worker has ended, for what cannot wait: if the caller was
     * killed, the user's next command may be starting already. */
    void (*on_worker_end)(void *context);
    /* Runs in the keeper once the worker and all that it started have ended. It sees only what the
     * worker wrote to files or to shared memory. */
    bool (*clean_up)(void *context, whet_error *err);
    void *context;
};

struct keeper_ending {
    int status; /* The worker's exit status, unless there is a signal. */
    int signal; /* The signal that interrupted the caller or killed the worker, or 0. */
};

/* SIGINT, SIGTERM, SIGHUP and SIGQUIT end the job, unless they are ignored. The caller must have
 * one thread. `*out` is set after a failure to clean up too. */
bool keeper_run(const struct keeper_job *job, struct keeper_ending *out, whet_error *err);
