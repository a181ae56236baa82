/* SPDX-License-Identifier: MIT
 * The launcher: a small process that starts and times commands for us.
 *
 * A child's peak memory begins at its parent's size, and its exec takes as long as dropping that
 * memory does. So the launcher is a fresh exec of our own program, which never reaches main(). */
#pragma once

#include "bench/counters.h"

/* Zeroed, it is closed. */
struct launcher {
    pid_t pid;
    int channel; /* A socket, whose other end is the launcher's standard input. */
};

struct launcher_job {
    char *const *argv;
    const char *folder; /* NULL for ours. */
    int input, output, errors;
    size_t padding;                  /* Bytes to add to the environment. */
    const struct counters *counters; /* NULL for none. */
};

struct launcher_reply {
    whet_error error; /* WHET_OK if the command ran. */
    int status;       /* As from wait(). */
    bool has_orphans; /* Some process that this job or an earlier one started is still running. */
    double wall, user, system, memory;
    struct counter_reading readings[BENCH_MAX_EVENTS];
};

/* The launcher adopts the orphans of its jobs. Call launcher_close() after a failure too. */
bool launcher_open(struct launcher *launcher, whet_error *err);

bool launcher_start(struct launcher *launcher, const struct launcher_job *job, whet_error *err);

/* Whether the job ended within the time. A signal cuts the wait short. */
bool launcher_wait(struct launcher *launcher, int milliseconds);

bool launcher_finish(struct launcher *launcher, struct launcher_reply *reply, whet_error *err);

/* A job that is still running gets SIGTERM, and a second later SIGKILL, and then so does all that
 * the jobs left running. With `was_group_asked`, the caller's process group has had SIGTERM, so a
 * job in that group gets no second one. */
void launcher_close(struct launcher *launcher, bool was_group_asked);
