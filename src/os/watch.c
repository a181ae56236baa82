/* SPDX-License-Identifier: MIT
 * One epoll set over a signalfd and a pidfd for each process. */
#include "os/watch.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

static bool add(struct watch *watch, int fd, uint32_t flags)
{
    struct epoll_event interest = {.events = EPOLLIN | flags, .data.fd = fd};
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
    return add(watch, fd, EPOLLONESHOT) || error_system(err, "cannot watch process %d", pid);
}

bool signal_is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool watch_open(struct watch *watch, const pid_t *pids, size_t count, whet_error *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGQUIT);
    if (!signal_is_ignored(SIGHUP)) /* As it is under nohup. */
        sigaddset(&set, SIGHUP);
    *watch = (struct watch){.fd = epoll_create1(EPOLL_CLOEXEC),
                            .signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
    pthread_sigmask(SIG_BLOCK, &set, &watch->earlier_mask);
    if (watch->fd < 0 || !add(watch, watch->signals, 0))
        return error_system(err, "cannot watch for signals");
    for (size_t i = 0; i < count; i++)
        if (!add_process(watch, pids[i], err))
            return false;
    return true;
}

struct watch_news watch_read(struct watch *watch, int milliseconds)
{
    struct watch_news news = {0};
    struct epoll_event ready;
    struct signalfd_siginfo about;
    if (watch->processes.count && watch->running == 0)
        milliseconds = 0;
    if (epoll_wait(watch->fd, &ready, 1, milliseconds) == 1) {
        if (ready.data.fd != watch->signals) {
            watch->running--;
        } else if (read(watch->signals, &about, sizeof about) == sizeof about) {
            news.signal = watch->last_signal = (int)about.ssi_signo;
            /* A hang-up goes to the session's leader alone, which the caller may be. */
            news.from_terminal = about.ssi_code == SI_KERNEL && news.signal != SIGHUP;
        }
    }
    news.all_exited = watch->processes.count && watch->running == 0;
    return news;
}

int watch_close(struct watch *watch)
{
    for (struct signalfd_siginfo about; read(watch->signals, &about, sizeof about) > 0;)
        watch->last_signal = (int)about.ssi_signo;
    pthread_sigmask(SIG_SETMASK, &watch->earlier_mask, NULL);
    for (size_t i = 0; i < watch->processes.count; i++)
        file_close(&watch->processes.data[i]);
    vec_free(&watch->processes);
    file_close(&watch->signals);
    file_close(&watch->fd);
    return watch->last_signal;
}
