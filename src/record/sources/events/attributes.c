/* SPDX-License-Identifier: MIT
 * perf_event_open(2), and what its errors mean. */
#include "record/sources/events/attributes.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/setting.h"
#include "os/system.h"

int record_open_event(const struct perf_event_attr *attr, int thread, int cpu, unsigned long flags)
{
    struct perf_event_attr copy = *attr; /* The kernel may write its own size there. */
    return (int)syscall(SYS_perf_event_open, &copy, thread, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

struct reading record_read_event(int fd)
{
    struct reading reading = {0};
    return read(fd, &reading, sizeof reading) > 0 ? reading : (struct reading){0};
}

bool record_open_failed(const char *event, const char *subject, long paranoia_needed,
                        whet_error *err)
{
    int cause = errno;
    long paranoia = system_setting("perf_event_paranoid", paranoia_needed);
    errno = cause;
    error_system(err, "cannot sample %s in %s", event, subject);
    char other_way[128] = "";
    if (paranoia_needed == RECORD_PARANOIA_FOR_USER)
        snprintf(other_way, sizeof other_way,
                 "; or record a command with %s, which needs no perf event",
                 setting("ptrace sampling"));
    if ((cause == EACCES || cause == EPERM) && paranoia > paranoia_needed && geteuid() != 0)
        return error_set(err, WHET_SYSTEM,
                         "%s; run as root, or lower kernel.perf_event_paranoid from %ld with "
                         "`sysctl kernel.perf_event_paranoid=%ld`%s",
                         err->message, paranoia, paranoia_needed, other_way);
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return error_set(
            err, WHET_SYSTEM,
            "%s; it is not this user's to sample, or a seccomp filter or security module "
            "forbids perf_event_open; allow that call, with kernel.perf_event_paranoid "
            "at most %ld%s",
            err->message, paranoia_needed, other_way);
    const char *hint = NULL;
    if (cause == EMFILE)
        hint = "each thread needs a descriptor for each processor, so raise `ulimit -Hn`";
    else if (cause == EBUSY)
        hint = "another recording, such as one with Intel PT, has that hardware to itself; end it "
               "first";
    else if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV)
        hint = "this machine does not offer that event (most virtual machines have only software "
               "events, such as cpu-clock)";
    return hint && error_set(err, WHET_SYSTEM, "%s; %s", err->message, hint);
}

bool record_open_failed_in(const char *event, pid_t pid, whet_error *err)
{
    char subject[32];
    snprintf(subject, sizeof subject, "process %d", pid);
    return record_open_failed(event, subject, RECORD_PARANOIA_FOR_USER, err);
}
