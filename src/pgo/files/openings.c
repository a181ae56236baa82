/* SPDX-License-Identifier: MIT
 * Each watch ends at its first event, so the kernel's queue cannot overflow. */
#include "pgo/files/openings.h"

#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

int openings_start(void)
{
    return inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

int openings_watch(int openings, const char *path)
{
    return inotify_add_watch(openings, path, IN_OPEN | IN_ONESHOT);
}

void openings_read(int openings, void (*on_opened)(void *context, int number), void *context)
{
    char events[4096];
    for (ssize_t size; (size = read(openings, events, sizeof events)) > 0;) {
        struct inotify_event event;
        for (size_t at = 0; at < (size_t)size; at += sizeof event + event.len) {
            memcpy(&event, events + at, sizeof event);
            if (event.mask & IN_OPEN)
                on_opened(context, event.wd);
        }
    }
}
