/* SPDX-License-Identifier: MIT
 * The child waits for a byte on a socket, and answers with errno if its exec fails. */
#include "os/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static _Noreturn void run_child(int channel, char *const *argv, bool may_be_traced)
{
    char go;
    if (may_be_traced) /* Under Yama, by a tracer that is not our ancestor. */
        prctl(PR_SET_PTRACER, getppid());
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
        execvp(argv[0], argv);
        int cause = errno;
        send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

bool launch_prepare(struct launch *launch, char *const *argv, bool may_be_traced, whet_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, "cannot start %s", argv[0]);
    *launch = (struct launch){fork(), argv[0], false, ends[0]};
    if (launch->pid == 0) {
        close(ends[0]);
        run_child(ends[1], argv, may_be_traced);
    }
    if (launch->pid < 0) {
        error_system(err, "cannot start %s", argv[0]);
        file_close(&launch->channel);
    }
    close(ends[1]);
    return launch->pid > 0;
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
        return EXIT_FAILURE;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
