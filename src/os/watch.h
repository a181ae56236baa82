/* SPDX-License-Identifier: MIT
 * Waits for processes to exit, and for signals. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "os/system.h"

struct watch {
    int fd; /* Readable when there is news. */

    /* Private. */
    int signals, last_ending;
    sigset_t earlier_mask;
    id_list processes;
    size_t running;
};

enum watch_signals {
    WATCH_ENDINGS,    /* Those that signal_asks_to_end() accepts. */
    WATCH_ALL_SIGNALS /* All that can be caught, but for SIGCHLD and those of faults. */
};

/* Blocks the signals in the calling thread and in the threads that it starts. Call watch_close()
 * after a failure too. */
bool watch_open(struct watch *watch, const pid_t *pids, size_t count, enum watch_signals which,
                whet_error *err);

/* Makes it news that `fd` is readable, until `fd` is closed. */
bool watch_add(struct watch *watch, int fd, whet_error *err);

/* Waits for news for up to `milliseconds`, or with -1 for as long as it takes. Returns whether all
 * the processes have exited, which is never so if none is watched. */
bool watch_wait(struct watch *watch, int milliseconds);

/* Takes the next signal, without waiting. */
bool watch_next_signal(struct watch *watch, struct signalfd_siginfo *out);

/* Takes any unread signals and restores the mask. Returns the last signal that asked the caller to
 * end, or 0. */
int watch_close(struct watch *watch);

bool signal_is_ignored(int number);

/* SIGINT, SIGTERM, SIGQUIT, and SIGHUP unless it is ignored, as it is under nohup. */
bool signal_asks_to_end(int number);
