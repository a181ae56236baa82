/* SPDX-License-Identifier: MIT
 * Waits for processes to exit, and for the signals that ask the caller to end: SIGINT, SIGTERM,
 * SIGHUP and SIGQUIT. */
#pragma once

#include <signal.h>

#include "os/system.h"

struct watch {
    int fd; /* Readable when there is news. */

    /* Private. */
    int signals, last_signal;
    sigset_t earlier_mask;
    id_list processes;
    size_t running;
};

struct watch_news {
    bool all_exited;    /* Never, if no process is watched. */
    int signal;         /* 0 for none. */
    bool from_terminal; /* Then the rest of the foreground job has had the signal too. */
};

/* Blocks the signals in the calling thread and in the threads that it starts. Call watch_close()
 * after a failure too. */
bool watch_open(struct watch *watch, const pid_t *pids, size_t count, whet_error *err);

/* Waits up to `milliseconds`, or with -1 for as long as it takes. */
struct watch_news watch_read(struct watch *watch, int milliseconds);

/* Takes any unread signals and restores the mask. Returns the last signal that arrived, or 0. */
int watch_close(struct watch *watch);

bool signal_is_ignored(int number);
