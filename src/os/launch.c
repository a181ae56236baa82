/* SPDX-License-Identifier: MIT
 * The child waits for a byte on a socket, and answers with errno if it cannot run its program. */
#include "os/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

/* Each descriptor is first copied out of the way, since it may be a standard one itself. */
static bool redirect(const int *standard_fds, int *channel)
{
    int copies[STDERR_FILENO + 1];
    *channel = fcntl(*channel, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if ((copies[fd] = fcntl(standard_fds[fd], F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
            return false;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(copies[fd], fd);
    return true;
}

static _Noreturn void run_child(int channel, char *const *argv, struct launch_options options)
{
    char go;
    if (options.environment)
        environ = (char **)options.environment;
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
        if ((!options.folder || chdir(options.folder) == 0) &&
            (!options.standard_fds || redirect(options.standard_fds, &channel)))
            execvp(options.program, argv);
        int cause = errno;
        send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

pid_t launch_fork(int *channel)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    *channel = ends[pid == 0 ? 1 : 0];
    if (pid < 0)
        file_close(channel);
    return pid;
}

bool launch_prepare(struct launch *launch, char *const *argv, const struct launch_options *options,
                    whet_error *err)
{
    struct launch_options how = options ? *options : (struct launch_options){0};
    if (!how.program)
        how.program = argv[0];
    *launch = (struct launch){.program = how.program, .channel = -1};
    if ((launch->pid = launch_fork(&launch->channel)) == 0)
        run_child(launch->channel, argv, how);
    return launch->pid > 0 || error_system(err, "cannot start %s", how.program);
}

bool launch_release(struct launch *launch, whet_error *err)
{
    int cause = 0;
    launch->released = true;
    if (send(launch->channel, "", 1, MSG_NOSIGNAL) != 1 ||
        TEMP_FAILURE_RETRY(read(launch->channel, &cause, sizeof cause)) < 0)
        cause = errno;
    file_close(&launch->channel);
    if (cause == 0)
        return true;
    errno = cause;
    error_system(err, "cannot run %s", launch->program);
    if (cause == ENOENT)
        err->status = WHET_NOT_FOUND;
    return false;
}

int launch_wait(struct launch *launch)
{
    file_close(&launch->channel);
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, 0)) < 0)
        return W_EXITCODE(EXIT_FAILURE, 0);
    return status;
}
