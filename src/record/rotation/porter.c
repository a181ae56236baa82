/* SPDX-License-Identifier: MIT
 * Both sides of the porter. Its socket carries the output's path, and then each file's stamp. */
#include "record/rotation/porter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "os/launch.h"

enum {
    CHANNEL = STDERR_FILENO + 1,
};

/* A pipe that the recorded command closes must not stay open here. */
static void keep_only_errors(int channel)
{
    if (channel != CHANNEL)
        dup2(channel, CHANNEL);
    fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
    int null = open("/dev/null", O_RDONLY);
    if (null >= 0)
        dup2(null, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    closefrom(CHANNEL + 1);
}

static bool receive(void *out, size_t size)
{
    return TEMP_FAILURE_RETRY(recv(CHANNEL, out, size, MSG_WAITALL)) == (ssize_t)size;
}

static bool tend_until_end(struct shelf *shelf, whet_error *err)
{
    sigset_t of_children;
    sigemptyset(&of_children);
    sigaddset(&of_children, SIGCHLD);
    AUTO_CLOSE int signals = signalfd(-1, &of_children, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        return error_system(err, "signalfd");
    struct pollfd watched[] = {{.fd = CHANNEL, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    for (;;) {
        shelf_tend(shelf);
        if (watched[0].fd < 0 && shelf->running == 0)
            return true;
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) < 0)
            return error_system(err, "poll");
        for (struct signalfd_siginfo about; read(signals, &about, sizeof about) > 0;)
            continue;
        char stamp[SHELF_STAMP_SIZE];
        if (!watched[0].revents)
            continue;
        if (!receive(stamp, sizeof stamp))
            watched[0].fd = -1;
        else if (!shelf_add(shelf, stamp, err))
            return false;
    }
}

static _Noreturn void serve(struct shelf *shelf, int channel)
{
    setsid();
    prctl(PR_SET_NAME, "rotation-porter");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    keep_only_errors(channel);
    static char output[PATH_MAX];
    shelf->output = output;
    whet_error err;
    if (receive(output, sizeof output) &&
        !(shelf_add_earlier(shelf, &err) && tend_until_end(shelf, &err)))
        warning(shelf->warnings, "finished files are no longer handed on or deleted: %s",
                err.message);
    shelf_free(shelf);
    _exit(EXIT_SUCCESS);
}

bool porter_start(struct porter *porter, const struct record_options *options,
                  const whet_warnings *warnings, whet_error *err)
{
    struct shelf shelf = {.options = options, .warnings = warnings};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &shelf.command_mask);
    pid_t pid = launch_fork(&porter->channel);
    if (pid == 0)
        serve(&shelf, porter->channel);
    porter->pid = MAX(pid, 0);
    bool ok = pid > 0 || error_system(err, "cannot start a process for the finished files");
    sigprocmask(SIG_SETMASK, &shelf.command_mask, NULL);
    return ok;
}

static bool tell(const struct porter *porter, const char *text, size_t size)
{
    return !porter->pid ||
           send(porter->channel, text, size, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
}

bool porter_begin(const struct porter *porter, const char output[static PATH_MAX])
{
    return tell(porter, output, PATH_MAX);
}

bool porter_give(const struct porter *porter, const char stamp[static SHELF_STAMP_SIZE])
{
    return tell(porter, stamp, SHELF_STAMP_SIZE);
}

void porter_end(struct porter *porter)
{
    if (!porter->pid)
        return;
    shutdown(porter->channel, SHUT_WR); /* Other children may have copies of the descriptor. */
    file_close(&porter->channel);
    TEMP_FAILURE_RETRY(waitpid(porter->pid, NULL, 0));
    porter->pid = 0;
}
