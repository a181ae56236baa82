/* SPDX-License-Identifier: MIT
 * One epoll set over a signalfd and a pidfd for each process. */
#include "os/watch.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

static bool add(struct watch *watch, int fd, bool is_process)
{
    struct epoll_event interest = {.events = EPOLLIN | (is_process ? EPOLLONESHOT : 0),
                                   .data.u32 = is_process};
    return fd >= 0 && epoll_ctl(watch->fd, EPOLL_CTL_ADD, fd, &interest) == 0;
}

static bool add_process(struct watch *watch, pid_t pid, whet_error *err)
{
    if (!vec_reserve(&watch->processes, 1, err))
        return false;
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && errno == ESRCH)
        return error_set(err, WHET_NOT_FOUND, "there is no process %d", pid);
    if (fd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_set(err, WHET_NOT_FOUND, "%d is a thread; name its process", pid);
    watch->processes.data[watch->processes.count++] = fd;
    watch->running++;
    return add(watch, fd, true) || error_system(err, "cannot watch process %d", pid);
}

bool signal_is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool signal_asks_to_end(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGQUIT ||
           (number == SIGHUP && !signal_is_ignored(SIGHUP));
}

static bool is_of_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

bool watch_open(struct watch *watch, const pid_t *pids, size_t count, enum watch_signals which,
                whet_error *err)
{
    sigset_t set;
    sigemptyset(&set);
    for (int number = 1; number < NSIG; number++)
        if (which == WATCH_ALL_SIGNALS ? number != SIGCHLD && !is_of_fault(number)
                                       : signal_asks_to_end(number))
            sigaddset(&set, number);
    *watch = (struct watch){.fd = epoll_create1(EPOLL_CLOEXEC),
                            .signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
    pthread_sigmask(SIG_BLOCK, &set, &watch->earlier_mask);
    if (watch->fd < 0 || !add(watch, watch->signals, false))
        return error_system(err, "cannot watch for signals");
    for (size_t i = 0; i < count; i++)
        if (!add_process(watch, pids[i], err))
            return false;
    return true;
}

bool watch_add(struct watch *watch, int fd, whet_error *err)
{
    return add(watch, fd, false) || error_system(err, "cannot watch for signals");
}

bool watch_wait(struct watch *watch, int milliseconds)
{
    struct epoll_event ready[16];
    int count = epoll_wait(watch->fd, ready, COUNT_OF(ready), milliseconds);
    for (int i = 0; i < count; i++)
        watch->running -= ready[i].data.u32;
    return watch->processes.count && watch->running == 0;
}

bool watch_next_signal(struct watch *watch, struct signalfd_siginfo *out)
{
    if (read(watch->signals, out, sizeof *out) != sizeof *out)
        return false;
    if (signal_asks_to_end((int)out->ssi_signo))
        watch->last_ending = (int)out->ssi_signo;
    return true;
}

int watch_close(struct watch *watch)
{
    for (struct signalfd_siginfo about; watch_next_signal(watch, &about);)
        continue;
    pthread_sigmask(SIG_SETMASK, &watch->earlier_mask, NULL);
    for (size_t i = 0; i < watch->processes.count; i++)
        file_close(&watch->processes.data[i]);
    vec_free(&watch->processes);
    file_close(&watch->signals);
    file_close(&watch->fd);
    return watch->last_ending;
}
