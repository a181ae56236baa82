/* SPDX-License-Identifier: MIT
 * Picks fields out of a thread's status by their labels. */
#include "os/thread_status.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "os/system.h"

int status_open_file(pid_t tid, const char *name)
{
    return open(system_thread_path(tid, tid, "%s", name).text, O_RDONLY | O_CLOEXEC);
}

static const char *after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

bool status_read(int fd, struct thread_status *out)
{
    char text[16384]; /* With room for long lists of groups and processors. */
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = '\0';
    *out = (struct thread_status){
        .state = *after(text, "\nState:\t"),
        .pid = (pid_t)strtol(after(text, "\nTgid:"), NULL, 10),
        .parent = (pid_t)strtol(after(text, "\nPPid:"), NULL, 10),
        .tracer = (pid_t)strtol(after(text, "\nTracerPid:"), NULL, 10),
        .threads = strtoull(after(text, "\nThreads:"), NULL, 10),
        .ignored = strtoull(after(text, "\nSigIgn:"), NULL, 16),
        .caught = strtoull(after(text, "\nSigCgt:"), NULL, 16),
        .sleeps = strtoull(after(text, "\nvoluntary_ctxt_switches:"), NULL, 10),
        .preemptions = strtoull(after(text, "\nnonvoluntary_ctxt_switches:"), NULL, 10),
        .library_code = strtoull(after(text, "\nVmLib:"), NULL, 10),
    };
    const char *name = after(text, "Name:\t");
    memcpy(out->name, name, MIN(strcspn(name, "\n"), sizeof out->name - 1));
    return out->pid > 0;
}

struct thread_status status_of(pid_t tid)
{
    struct thread_status status;
    AUTO_CLOSE int fd = status_open_file(tid, "status");
    status_read(fd, &status);
    return status;
}

uint64_t status_cpu_time(pid_t tid)
{
    char text[32] = "";
    AUTO_CLOSE int fd = status_open_file(tid, "schedstat");
    return fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strtoull(text, NULL, 10) : 0;
}

bool status_ignores(const struct thread_status *status, int signal)
{
    uint64_t by_default =
        signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
    return (status->ignored | (by_default & ~status->caught)) & signal_bit(signal);
}
