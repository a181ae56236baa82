/* SPDX-License-Identifier: MIT
 * The keeper and the worker. A socket joins the caller and the keeper. When the caller's side
 * closes, by shutdown() or by death, the keeper ends the job and answers with one report. */
#include "pgo/keeper.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "os/descendants.h"
#include "os/launch.h"
#include "os/watch.h"
#include "os/witness.h"

struct keeper_report {
    int wait_status;
    bool ok;
    whet_error error;
};

/* SIGQUIT's default action would leave a core file in the user's folder. */
static void quit_without_core(int number)
{
    _exit(128 + number);
}

static _Noreturn void be_worker(const struct keeper_job *job, pid_t keeper, const sigset_t *mask)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper)
        _exit(EXIT_FAILURE);
    if (!signal_is_ignored(SIGQUIT))
        signal(SIGQUIT, quit_without_core);
    sigprocmask(SIG_SETMASK, mask, NULL);
    _exit(job->work(job->context, keeper));
}

/* Returns the worker's wait status, and kills it if the caller closes `channel`. Orphans are reaped
 * meanwhile, since a script may be waiting for one to vanish. */
static int wait_for_worker(pid_t worker, int channel, int children)
{
    struct pollfd events[] = {{.fd = channel, .events = POLLIN},
                              {.fd = children, .events = POLLIN}};
    int status = 0;
    while (TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) > 0 && !events[0].revents) {
        struct signalfd_siginfo ignored;
        if (read(children, &ignored, sizeof ignored) < 0)
            break;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == worker)
                return status;
    }
    kill(worker, SIGKILL);
    waitpid(worker, &status, 0);
    return status;
}

static _Noreturn void be_keeper(const struct keeper_job *job, int channel, const sigset_t *mask,
                                struct witness *witness)
{
    sigset_t signals;
    pid_t keeper = getpid(), group = getpgrp();
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    int children = signalfd(-1, &signals, SFD_CLOEXEC);
    pid_t worker = children >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? fork() : -1;
    if (worker == 0) {
        close(channel);
        file_close(&witness->channel);
        be_worker(job, keeper, mask);
    }
    struct keeper_report report = {.ok = worker > 0};
    if (report.ok) {
        setpgid(0, 0);
        prctl(PR_SET_NAME, "pgo keeper");
        report.wait_status = wait_for_worker(worker, channel, children);
        job->on_worker_end(job->context);
        descendants_end(keeper, witness_has_seen(witness, SIGTERM) ? group : 0);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    } else {
        error_format_errno(&report.error, "cannot start a process");
    }
    report.ok &= job->clean_up(job->context, &report.error);
    send(channel, &report, sizeof report, MSG_NOSIGNAL);
    _exit(EXIT_SUCCESS);
}

/* Forks twice, so that the keeper is not the caller's child. The first child exits with errno. */
static bool start_keeper(const struct keeper_job *job, const sigset_t *mask,
                         struct witness *witness, int *channel, whet_error *err)
{
    signal(SIGCHLD, SIG_DFL);
    pid_t parent = launch_fork(channel);
    if (parent == 0) {
        pid_t keeper = fork();
        if (keeper == 0)
            be_keeper(job, *channel, mask, witness);
        _exit(keeper < 0 ? errno : 0);
    }
    int status = 0;
    if (parent > 0 && TEMP_FAILURE_RETRY(waitpid(parent, &status, 0)) > 0)
        errno = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return !errno || error_system(err, "cannot start a process");
}

static bool await_report(const struct keeper_job *job, int channel, int signals,
                         const struct witness *witness, struct keeper_ending *out, whet_error *err)
{
    struct pollfd events[] = {{.fd = channel, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1));
    if (events[1].revents) /* The sender may be about to signal the commands itself. */
        witness_await(witness);
    shutdown(channel, SHUT_WR);
    struct keeper_report report;
    if (TEMP_FAILURE_RETRY(recv(channel, &report, sizeof report, MSG_WAITALL)) != sizeof report)
        return job->clean_up(job->context, err) &&
               error_set(err, WHET_SYSTEM, "the process that watches the commands was killed");
    if (WIFSIGNALED(report.wait_status))
        out->signal = WTERMSIG(report.wait_status);
    else
        out->status = WEXITSTATUS(report.wait_status);
    *err = report.error;
    return report.ok;
}

bool keeper_run(const struct keeper_job *job, struct keeper_ending *out, whet_error *err)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t caught, mask;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (!signal_is_ignored(endings[i]))
            sigaddset(&caught, endings[i]);
    *out = (struct keeper_ending){.status = EXIT_FAILURE};
    AUTO_CLOSE int signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        return error_system(err, "cannot wait for signals");
    sigprocmask(SIG_BLOCK, &caught, &mask);
    AUTO_CLOSE int channel = -1;
    struct witness witness = witness_start(WITNESS_IN_GROUP);
    bool ok = start_keeper(job, &mask, &witness, &channel, err) &&
              await_report(job, channel, signals, &witness, out, err);
    witness_end(&witness);
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;)
        out->signal = (int)info.ssi_signo;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return ok;
}
