/* SPDX-License-Identifier: MIT
 * perf_event_open(2), "Overflow handling", and fcntl(2), "Managing signals". */
#include "record/trace/trigger.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "record/attributes.h"

int trigger_open(pid_t tid, uint64_t period)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = period,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    int fd = record_open_event(&attr, tid, -1, 0);
    if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) != 0 ||
                    fcntl(fd, F_SETSIG, SIGSTOP) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

void trigger_set(int trigger, uint64_t period)
{
    ioctl(trigger, PERF_EVENT_IOC_PERIOD, &period);
}

bool trigger_has_fired(pid_t tid, int signal)
{
    siginfo_t about;
    return signal == SIGSTOP && ptrace(PTRACE_GETSIGINFO, tid, NULL, &about) == 0 &&
           about.si_code == POLL_IN;
}
