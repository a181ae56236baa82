/* SPDX-License-Identifier: MIT
 * Both sides of the launcher: first the calls that send it jobs, then its own process, which runs
 * one job after another until its channel closes. */
#include "bench/launcher.h"

#include <argz.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "bench/rounds.h"
#include "os/descendants.h"
#include "os/launch.h"
#include "os/watch.h"

#define LAUNCHER_NAME "whet bench launcher" /* The launcher's argv[0]. */
#define LAUNCHER_END_SIGNAL SIGUSR1

/* A request carries the job's three descriptors. The folder and the command's words follow it, each
 * with a NUL after it. The answer is a struct launcher_reply. */
struct request {
    size_t words_size, padding;
    struct counters counters;
};

union descriptors {
    struct cmsghdr header;
    uint8_t space[CMSG_SPACE(3 * sizeof(int))];
};

bool launcher_open(struct launcher *launcher, whet_error *err)
{
    *launcher = (struct launcher){0};
    int ends[2];
    AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, "cannot start commands");
    AUTO_CLOSE int theirs = ends[1];
    struct launch_options options = {.program = "/proc/self/exe",
                                     .standard_fds = (int[]){theirs, null, null}};
    struct launch launch;
    bool ok = launch_prepare(&launch, (char *[]){LAUNCHER_NAME, NULL}, &options, err) &&
              launch_release(&launch, err);
    if (launch.pid > 0)
        *launcher = (struct launcher){.pid = launch.pid, .channel = ends[0]};
    else
        file_close(&ends[0]);
    return ok || error_system(err, "cannot start commands: %s", options.program);
}

static bool send_all(int channel, const char *data, size_t size)
{
    for (ssize_t sent; size; data += sent, size -= (size_t)sent)
        if ((sent = TEMP_FAILURE_RETRY(send(channel, data, size, MSG_NOSIGNAL))) < 0)
            return false;
    return true;
}

bool launcher_start(struct launcher *launcher, const struct launcher_job *job, whet_error *err)
{
    struct request request = {.padding = job->padding};
    if (job->counters)
        request.counters = *job->counters;
    AUTO_FREE char *words = NULL;
    if (argz_create(job->argv, &words, &request.words_size) != 0 ||
        argz_insert(&words, &request.words_size, words, job->folder ? job->folder : ".") != 0)
        return error_no_memory(err);

    int fds[] = {job->input, job->output, job->errors};
    union descriptors control = {.space = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), fds, sizeof fds);
    struct iovec body = {.iov_base = &request, .iov_len = sizeof request};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return (TEMP_FAILURE_RETRY(sendmsg(launcher->channel, &message, MSG_NOSIGNAL)) ==
                sizeof request &&
            send_all(launcher->channel, words, request.words_size)) ||
           error_system(err, "cannot start %s", job->argv[0]);
}

bool launcher_wait(struct launcher *launcher, int milliseconds)
{
    return poll(&(struct pollfd){.fd = launcher->channel, .events = POLLIN}, 1, milliseconds) > 0;
}

bool launcher_finish(struct launcher *launcher, struct launcher_reply *reply, whet_error *err)
{
    if (TEMP_FAILURE_RETRY(recv(launcher->channel, reply, sizeof *reply, MSG_WAITALL)) !=
        sizeof *reply)
        return error_set(err, WHET_SYSTEM, "the process that starts the commands was killed");
    if (reply->error.status != WHET_OK)
        *err = reply->error;
    return reply->error.status == WHET_OK;
}

void launcher_close(struct launcher *launcher, bool was_group_asked)
{
    if (!launcher->pid)
        return;
    shutdown(launcher->channel, SHUT_RDWR); /* A server's supervisor holds our end too. */
    file_close(&launcher->channel);
    union sigval value = {.sival_int = was_group_asked};
    if (sigqueue(launcher->pid, LAUNCHER_END_SIGNAL, value) == 0)
        TEMP_FAILURE_RETRY(waitpid(launcher->pid, NULL, 0));
    launcher->pid = 0;
}

static volatile sig_atomic_t running; /* The command's process id, or 0. */
static volatile sig_atomic_t ending, was_group_asked;

static void on_signal(int number, siginfo_t *about, void *context)
{
    (void)context;
    if (number == LAUNCHER_END_SIGNAL) {
        ending = true;
        alarm(1);
        was_group_asked = about->si_code == SI_QUEUE && about->si_int;
        if (running && !(was_group_asked && getpgid(running) == getpgrp()))
            kill(running, SIGTERM);
    } else if (number == SIGALRM && ending && running) {
        kill(running, SIGKILL);
    }
}

/* The launcher must outlive Ctrl-C. It catches the signals, since commands would inherit a setting
 * that ignores or blocks them. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    sigaction(LAUNCHER_END_SIGNAL, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    static const int outlived[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(outlived); i++)
        if (!signal_is_ignored(outlived[i]))
            sigaction(outlived[i], &action, NULL);
    signal(SIGCHLD, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, LAUNCHER_END_SIGNAL);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool time_command(struct launch *launch, struct launcher_reply *reply)
{
    struct rusage usage = {0};
    uint64_t start = clock_now();
    if (!launch_release(launch, &reply->error))
        return false;
    for (pid_t ended = 0; ended != launch->pid;) /* Others are orphans. */
        if ((ended = (pid_t)TEMP_FAILURE_RETRY(wait4(-1, &reply->status, 0, &usage))) < 0)
            return error_system(&reply->error, "cannot wait for %s", launch->program);
    reply->wall = (double)(clock_now() - start) / 1e9;
    reply->user = seconds_of(usage.ru_utime);
    reply->system = seconds_of(usage.ru_stime);
    reply->memory = (double)usage.ru_maxrss * 1024;
    return true;
}

/* The fork and the opening of counters are over before the clock starts. */
static void run_job(const struct request *request, const char *folder, char *const *argv,
                    struct launcher_reply *reply)
{
    struct launch launch;
    static struct padding padding;
    padding = rounds_padding(request->padding);
    bool moves = strcmp(folder, ".") != 0;
    if (putenv(padding.variable) != 0 || (moves && setenv("PWD", folder, true) != 0)) {
        error_format_errno(&reply->error, "cannot start %s", argv[0]);
        return;
    }
    struct launch_options options = {.folder = moves ? folder : NULL};
    if (!launch_prepare(&launch, argv, &options, &reply->error))
        return;
    running = launch.pid;
    int counters[BENCH_MAX_EVENTS];
    size_t count = request->counters.count;
    for (size_t i = 0; i < count; i++)
        counters[i] = counter_open(&request->counters.attrs[i], launch.pid, true);
    if (ending || !time_command(&launch, reply))
        launch_wait(&launch);
    running = 0;
    if (ending)
        descendants_end(getpid(), was_group_asked ? getpgrp() : 0);
    for (size_t i = 0; i < count; i++) {
        reply->readings[i] = counter_read(counters[i]);
        file_close(&counters[i]);
    }
    pid_t orphan;
    while ((orphan = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    reply->has_orphans = orphan == 0;
}

/* The request's descriptors become our standard ones. */
static bool receive_request(int channel, struct request *request)
{
    union descriptors control;
    struct iovec body = {.iov_base = request, .iov_len = sizeof *request};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int fds[3];
    if (recvmsg(channel, &message, MSG_WAITALL) != sizeof *request ||
        message.msg_controllen < CMSG_LEN(sizeof fds))
        return false;
    memcpy(fds, CMSG_DATA(&control.header), sizeof fds);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(fds[fd], fd) < 0 || close(fds[fd]) != 0)
            return false;
    return true;
}

static bool serve(int channel)
{
    struct request request;
    struct launcher_reply reply = {0};
    if (!receive_request(channel, &request))
        return false;
    AUTO_FREE char *words = heap_new(char, request.words_size, &reply.error);
    if (!words ||
        recv(channel, words, request.words_size, MSG_WAITALL) != (ssize_t)request.words_size)
        return false;
    size_t count = argz_count(words, request.words_size);
    AUTO_FREE char **argv = heap_new(char *, count + 1, &reply.error);
    if (!argv)
        return false;
    argz_extract(words, request.words_size, argv);
    run_job(&request, argv[0], argv + 1, &reply);
    /* The last close of a file may start writing it to disk, which must not slow the next run. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return send(channel, &reply, sizeof reply, MSG_NOSIGNAL) == sizeof reply;
}

/* A constructor, so that any program that links the library can serve as its own launcher. */
__attribute__((constructor)) static void become_launcher(void)
{
    if (strcmp(program_invocation_name, LAUNCHER_NAME) != 0)
        return;
    catch_signals();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    while (channel >= 0 && serve(channel))
        continue;
    _exit(EXIT_SUCCESS);
}
