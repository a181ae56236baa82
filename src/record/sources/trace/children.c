/* SPDX-License-Identifier: MIT
 * A stop is shorter than it takes a grown process to exit. So only two kinds of children matter:
 * those that are exiting, and those that have hardly begun, which have little to take apart. */
#include "record/sources/trace/children.h"

#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "os/blocked.h"
#include "os/system.h"
#include "os/thread_status.h"
#include "record/sources/trace/activity.h"

enum {
    YOUTH_NANOSECONDS = 2000000, /* Of CPU time. */
};

static bool may_end_soon(pid_t child)
{
    CLEANUP(activity_close) struct activity activity = activity_of(child);
    struct thread_state state;
    struct run_counts counts;
    if (!activity_read_state(&activity, &state) || state.has_ended)
        return false;
    return state.is_exiting || (state.is_runnable && activity_read_counts(&activity, &counts) &&
                                counts.cpu_time < YOUTH_NANOSECONDS);
}

static bool has_ending_child(pid_t tid)
{
    char list[4096], *rest = list;
    AUTO_CLOSE int fd = status_open_file(tid, "children");
    ssize_t size = fd < 0 ? 0 : read(fd, list, sizeof list - 1);
    list[MAX(size, 0)] = '\0';
    for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) && *rest;)
        if (may_end_soon(child))
            return true;
    return false;
}

/* A thread that runs may enter any call. */
static bool has_fragile_thread(pid_t pid, pid_t except)
{
    whet_error ignored;
    AUTO_FREE id_list threads = {0};
    system_threads_if_present(pid, &threads, &ignored);
    struct blocked_thread blocked;
    for (size_t i = 0; i < threads.count; i++)
        if (threads.data[i] != except &&
            !(blocked_read(threads.data[i], &blocked) && blocked_call_resumes(&blocked)))
            return true;
    return false;
}

bool children_forbid_stop(pid_t pid, pid_t tid)
{
    if (!has_ending_child(tid))
        return false;
    struct thread_status status = status_of(tid);
    return !((status.caught | status.ignored) & signal_bit(SIGCHLD)) &&
           has_fragile_thread(pid, tid);
}
