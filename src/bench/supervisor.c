/* SPDX-License-Identifier: MIT
 * The supervisor is a subreaper, so the server lives exactly as long as the supervisor has children
 * other than a ready or stop command. It has a session of its own: signals to the caller's group
 * spare it, and every process group in reach is one that the commands made. */
#include "bench/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/setting.h"
#include "os/descendants.h"

/* For a ready command that itself waits for the server, and for a stop that nobody awaits. */
#define BRIEF_SECONDS 2.0
#define DYING_SECONDS 0.5

enum {
    NOT_ENDED = -1,     /* In place of a wait status. */
    SHELL_SIGNAL = 128, /* A shell adds this to the signal that killed its command. */
    SHELL_CANNOT_RUN = 126,
    SHELL_NOT_FOUND = 127,
};

struct supervisor {
    const struct server_commands *commands;
    const struct server_options *options;
    int channel, signals, null;
    int said;           /* A file in memory: the output of the latest ready or stop command. */
    pid_t first, asker; /* The server's first process, and the running ready or stop command. */
    int asker_status;
    int status;     /* Of the first process, or of a daemon that it left. */
    bool is_daemon; /* The first process has exited with status 0. */
    bool has_children, is_abandoned, was_ready, was_asked_to_stop;
};

struct phrase {
    char text[256];
};

static double now(void)
{
    return (double)clock_now() / 1e9;
}

static struct phrase ending_of(int status)
{
    struct phrase p;
    if (WIFSIGNALED(status))
        snprintf(p.text, sizeof p.text, "was killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(p.text, sizeof p.text, "exited with status %d", WEXITSTATUS(status));
    return p;
}

/* ": " and the last line of the latest ready or stop command, or nothing. */
static struct phrase last_words(const struct supervisor *s)
{
    char tail[200];
    off_t size = lseek(s->said, 0, SEEK_END), start = MAX(size - (off_t)sizeof tail + 1, 0);
    ssize_t end = pread(s->said, tail, sizeof tail - 1, start);
    for (end = MAX(end, 0); end && strchr("\r\n ", tail[end - 1]);)
        end--;
    tail[end] = '\0';
    const char *line = strrchr(tail, '\n');
    struct phrase p;
    snprintf(p.text, sizeof p.text, "%s%s", end ? ": " : "", line ? line + 1 : tail);
    return p;
}

static bool is_crash(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - SHELL_SIGNAL;
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

static void reap(struct supervisor *s)
{
    pid_t pid;
    for (int status; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == s->asker) {
            s->asker_status = status;
        } else if (pid == s->first) {
            s->status = status;
            s->is_daemon = status == 0;
        } else if ((s->is_daemon || s->was_asked_to_stop) && !is_crash(s->status) && status) {
            s->status = status;
        }
    }
    s->has_children = pid == 0;
}

static bool has_ended(const struct supervisor *s)
{
    return !s->has_children || (s->is_daemon ? is_crash(s->status) : s->status != NOT_ENDED);
}

/* Sleeps until a child ends, the caller speaks or goes, or the time is up. Returns whether the
 * channel is readable. Negative seconds are no limit. */
static bool await_news(struct supervisor *s, double seconds)
{
    struct pollfd events[] = {{.fd = s->is_abandoned ? -1 : s->channel, .events = POLLIN},
                              {.fd = s->signals, .events = POLLIN}};
    poll(events, COUNT_OF(events), seconds < 0 ? -1 : (int)(MIN(seconds, 60.0) * 1000) + 1);
    for (struct signalfd_siginfo news; read(s->signals, &news, sizeof news) == sizeof news;)
        s->is_abandoned |= news.ssi_signo == SIGTERM;
    reap(s);
    return events[0].revents != 0;
}

/* The caller is silent while it awaits a reply, so a readable channel is a closed one. */
static void pause_until(struct supervisor *s, double deadline)
{
    double left = deadline - now();
    if (await_news(s, MAX(left, 0.0)))
        s->is_abandoned = true;
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old;
        if (sigaction(number, NULL, &old) == 0 && (old.sa_handler != SIG_IGN || number == SIGTERM))
            signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Runs `run`, or else the line, in a new process group. */
static pid_t spawn(struct supervisor *s, const char *line, int (*run)(const void *), int output)
{
    pid_t pid = s->null >= 0 && output >= 0 ? fork() : -1;
    if (pid >= 0)
        setpgid(pid, pid);
    s->has_children |= pid > 0;
    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(s->channel);
    close(s->signals);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(s->null, STDIN_FILENO);
    reset_signals();
    if (run)
        _exit(run(s->options->context));
    execl("/bin/sh", "sh", "-c", line, (char *)NULL);
    _exit(SHELL_NOT_FOUND);
}

/* Runs a ready or stop command, and sets `asker_status`. It stays NOT_ENDED if the command is cut
 * short: by the deadline, by the caller's going, or with `needs_server` by the server's failure. */
static bool ask(struct supervisor *s, const char *line, double deadline, bool needs_server,
                whet_error *err)
{
    bool was_abandoned = s->is_abandoned;
    s->asker_status = NOT_ENDED;
    if (ftruncate(s->said, 0) != 0 || (s->asker = spawn(s, line, NULL, s->said)) < 0)
        return error_system(err, "cannot run '%.600s'", line);
    while (s->asker_status == NOT_ENDED && now() < deadline && s->is_abandoned == was_abandoned &&
           !(needs_server && has_ended(s)))
        pause_until(s, deadline);
    if (s->asker_status == NOT_ENDED) {
        kill(-s->asker, SIGKILL);
        while (waitpid(-s->asker, NULL, 0) > 0)
            continue;
    }
    s->asker = 0;
    reap(s);
    return true;
}

static bool check(const struct supervisor *s, const char *when, whet_error *err)
{
    if (!has_ended(s))
        return true;
    return error_set(err, WHET_SYSTEM, "the server '%.500s' %s %s%s", s->commands->serve,
                     ending_of(s->status).text, when,
                     s->status || s->was_ready
                         ? ""
                         : ", and left no process; it must keep running until it is stopped, "
                           "and not be handed to a service manager");
}

/* A dying server's sockets close before its end shows, so its client may fail first. */
static bool blame(struct supervisor *s, whet_error *err)
{
    for (double deadline = now() + DYING_SECONDS;
         !has_ended(s) && !s->is_abandoned && now() < deadline;)
        pause_until(s, deadline);
    return check(s, "during the load", err);
}

static bool check_absence(struct supervisor *s, whet_error *err)
{
    const char *ready = s->commands->ready;
    if (!ask(s, ready, now() + BRIEF_SECONDS, false, err))
        return false;
    if (s->asker_status == 0)
        return error_set(err, WHET_SYSTEM,
                         "'%.600s' succeeds before the server has started, so another server "
                         "would get the load; stop that one, or give %s a stricter test",
                         ready, setting("the ready command"));
    if (s->asker_status == W_EXITCODE(SHELL_NOT_FOUND, 0) ||
        s->asker_status == W_EXITCODE(SHELL_CANNOT_RUN, 0))
        return error_set(err, WHET_NOT_FOUND, "cannot run the ready command '%.600s'%s", ready,
                         last_words(s).text);
    return !s->is_abandoned || error_set(err, WHET_SYSTEM, "interrupted");
}

static bool await_readiness(struct supervisor *s, whet_error *err)
{
    const struct server_commands *c = s->commands;
    double limit = c->ready_seconds > 0 ? c->ready_seconds : SERVER_READY_SECONDS, start = now();
    struct phrase reason = {""};
    while (!s->is_abandoned && now() < start + limit) {
        if (!ask(s, c->ready, start + limit, true, err) || !check(s, "before it was ready", err))
            return false;
        if ((s->was_ready = s->asker_status == 0))
            return true;
        if (s->asker_status != NOT_ENDED)
            reason = last_words(s);
        double pause = (now() - start) / 8;
        pause_until(s, now() + MIN(pause, 0.25));
    }
    return error_set(err, WHET_SYSTEM,
                     "the server '%.300s' was not ready within %g s; '%.300s' did not succeed%s",
                     c->serve, limit, c->ready, reason.text);
}

static bool start(struct supervisor *s, whet_error *err)
{
    const struct server_options *o = s->options;
    if (s->signals < 0 || s->null < 0 || s->said < 0 || fcntl(s->said, F_SETFL, O_APPEND) != 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || (o->variable && putenv((char *)o->variable) != 0))
        return error_system(err, "cannot start the server");
    if (o->folder && chdir(o->folder) != 0)
        return error_system(err, "%s", o->folder);
    if (s->commands->ready && !check_absence(s, err))
        return false;
    pid_t first = spawn(s, s->commands->serve, o->run, o->output > 0 ? o->output : s->null);
    if (first < 0)
        return error_system(err, "cannot start the server");
    s->first = first;
    return !s->commands->ready || await_readiness(s, err);
}

/* Sends SIGTERM, once, to the process group of each child. A daemon is such a child. The processes
 * below are left to their parents, which may want to stop them in some order. */
static bool terminate_groups(id_list *done, whet_error *err)
{
    AUTO_FREE id_list all = {0};
    if (!descendants_children(getpid(), &all, err))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        pid_t group = getpgid(all.data[i]);
        bool is_new = group > 0 && group != getpgrp();
        for (size_t j = 0; j < done->count; j++)
            is_new &= done->data[j] != group;
        if (!is_new)
            continue;
        if (!vec_push(done, err, group))
            return false;
        kill(-group, SIGTERM);
        kill(-group, SIGCONT);
    }
    return true;
}

static bool stop(struct supervisor *s, whet_error *err)
{
    const struct server_commands *c = s->commands;
    double limit = c->stop_seconds > 0 ? c->stop_seconds : SERVER_STOP_SECONDS;
    double deadline = now() + limit;
    if (!check(s, "during the load", err))
        return false;
    s->was_asked_to_stop = true;
    if (c->stop && !ask(s, c->stop, deadline, false, err))
        return false;
    /* A client that asks for a shutdown may fail because the server hangs up on it. */
    bool has_failed = c->stop && s->asker_status != 0;
    if (has_failed)
        deadline = MIN(deadline, now() + BRIEF_SECONDS);
    AUTO_FREE id_list terminated = {0};
    while (s->has_children && !s->is_abandoned && now() < deadline) {
        if (!c->stop && !terminate_groups(&terminated, err))
            return false;
        pause_until(s, MIN(deadline, now() + 0.1)); /* No signal tells of an adoption. */
    }
    if (s->has_children && has_failed && s->asker_status != NOT_ENDED)
        return error_set(err, WHET_SYSTEM, "the stop command '%.400s' %s%s", c->stop,
                         ending_of(s->asker_status).text, last_words(s).text);
    if (s->has_children)
        return error_set(err, WHET_SYSTEM, "the server '%.600s' did not stop within %g s of %s",
                         c->serve, limit, c->stop ? "its stop command" : "SIGTERM");
    return !is_crash(s->status) || error_set(err, WHET_SYSTEM, "the server '%.600s' %s at its end",
                                             c->serve, ending_of(s->status).text);
}

/* The stop command may reach what no signal does, such as a container. After a server has failed,
 * though, it could reach only somebody else's. */
static void end_everything(struct supervisor *s)
{
    whet_error ignored;
    s->is_abandoned = true;
    reap(s);
    if (s->first && s->commands->stop && !s->was_asked_to_stop && (!has_ended(s) || !s->status))
        ask(s, s->commands->stop, now() + BRIEF_SECONDS, false, &ignored);
    if (s->has_children)
        descendants_end(getpid(), 0);
    reap(s);
}

void supervisor_run(int channel, pid_t caller, const struct server_commands *commands,
                    const struct server_options *options)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "server keeper");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    struct supervisor s = {.commands = commands,
                           .options = options,
                           .channel = channel,
                           .signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                           .null = open("/dev/null", O_RDWR | O_CLOEXEC),
                           .said = memfd_create("said", MFD_CLOEXEC),
                           .status = NOT_ENDED,
                           .is_abandoned = getppid() != caller};
    while (!s.is_abandoned) {
        uint8_t request;
        if (!await_news(&s, -1))
            continue;
        if (recv(channel, &request, 1, 0) != 1)
            break;
        struct supervisor_reply reply = {0};
        bool ok = request == SUPERVISOR_START  ? start(&s, &reply.error)
                  : request == SUPERVISOR_STOP ? stop(&s, &reply.error)
                                               : blame(&s, &reply.error);
        reply.group = s.has_children ? s.first : 0;
        send(channel, &reply, sizeof reply, MSG_NOSIGNAL);
        if (!ok && request != SUPERVISOR_CHECK)
            break;
    }
    end_everything(&s);
    _exit(EXIT_SUCCESS);
}
