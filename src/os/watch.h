/* SPDX-License-Identifier: MIT
 * What ends a recording: the exit of its processes, or a signal to us. */
#pragma once

#include <signal.h>

#include "os/system.h"

struct watch {
    int fd; /* Readable when there is news. */

    /* Private. */
    int signals;
    id_list processes;
    size_t running;
};

struct watch_news {
    bool all_exited;
    int signal;         /* 0 for none. */
    bool from_terminal; /* Then the rest of the foreground job has had the signal too. */
};

/* Blocks SIGINT, SIGTERM, SIGHUP and SIGQUIT in the calling thread and those it starts, for good.
 * Close it after a failure too. */
bool watch_open(struct watch *watch, const pid_t *pids, size_t count, whet_error *err);

/* Waits up to `milliseconds`, or with -1 for as long as it takes. */
struct watch_news watch_read(struct watch *watch, int milliseconds);

void watch_close(struct watch *watch);
