/* SPDX-License-Identifier: MIT
 * The launcher's side: runs one job after another until its channel closes. */
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "bench/launcher_protocol.h"
#include "bench/rounds.h"
#include "os/launch.h"

#define PADDING_VARIABLE "WHET_BENCH_PADDING="

const char launcher_name[] = "whet bench launcher";

static volatile sig_atomic_t running, ending; /* `running` is a pid, or 0. */

static void on_signal(int number)
{
    if (number == LAUNCHER_END_SIGNAL) {
        ending = true;
        alarm(1);
    }
    if (running && (number == LAUNCHER_END_SIGNAL || (number == SIGALRM && ending)))
        kill(running, number == SIGALRM ? SIGKILL : SIGTERM);
}

/* Handlers, unlike ignoring and blocking, do not pass to the commands. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, old;
    sigaction(LAUNCHER_END_SIGNAL, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    static const int outlived[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(outlived); i++)
        if (sigaction(outlived[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(outlived[i], &action, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, LAUNCHER_END_SIGNAL);
}

static bool pad_environment(size_t padding, whet_error *err)
{
    static char variable[sizeof PADDING_VARIABLE + ROUNDS_PADDING_LIMIT];
    char *value = stpcpy(variable, PADDING_VARIABLE);
    memset(value, 'x', padding);
    value[padding] = '\0';
    return putenv(variable) == 0 || error_no_memory(err);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool time_command(struct launch *launch, struct launcher_reply *reply)
{
    struct rusage usage;
    uint64_t start = clock_now();
    if (!launch_release(launch, &reply->error))
        return false;
    if (TEMP_FAILURE_RETRY(wait4(launch->pid, &reply->status, 0, &usage)) < 0)
        return error_system(&reply->error, "cannot wait for %s", launch->program);
    reply->wall = (double)(clock_now() - start) / 1e9;
    reply->cpu = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    reply->memory = (double)usage.ru_maxrss * 1024;
    return true;
}

/* The fork and the opening of counters are over before the clock starts. */
static void run_job(const struct launcher_request *request, char *const *argv,
                    struct launcher_reply *reply)
{
    struct launch launch;
    if (!pad_environment(request->padding, &reply->error) ||
        !launch_prepare(&launch, argv, false, &reply->error))
        return;
    running = launch.pid;
    int counters[BENCH_MAX_EVENTS];
    size_t count = request->counters.count;
    for (size_t i = 0; i < count; i++)
        counters[i] = counter_open(&request->counters.attrs[i], launch.pid);
    if (ending || !time_command(&launch, reply))
        launch_wait(&launch);
    running = 0;
    for (size_t i = 0; i < count; i++) {
        struct counter_reading reading;
        if (counters[i] >= 0 && read(counters[i], &reading, sizeof reading) == sizeof reading)
            reply->readings[i] = reading;
        file_close(&counters[i]);
    }
}

/* Makes the descriptors that come with it our standard input and output. */
static bool receive_request(int channel, struct launcher_request *request)
{
    union launcher_descriptors control;
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int fds[2];
    if (recvmsg(channel, &message, MSG_WAITALL) != sizeof *request ||
        message.msg_controllen < CMSG_LEN(sizeof fds))
        return false;
    memcpy(fds, CMSG_DATA(&control.header), sizeof fds);
    return dup2(fds[0], STDIN_FILENO) >= 0 && dup2(fds[1], STDOUT_FILENO) >= 0 &&
           close(fds[0]) == 0 && close(fds[1]) == 0;
}

static bool serve(int channel)
{
    struct launcher_request request;
    struct launcher_reply reply = {0};
    if (!receive_request(channel, &request))
        return false;
    AUTO_FREE char *words = heap_new(char, request.words_size, &reply.error);
    AUTO_FREE char **argv = heap_new(char *, request.word_count + 1, &reply.error);
    if (!words || !argv ||
        recv(channel, words, request.words_size, MSG_WAITALL) != (ssize_t)request.words_size)
        return false;
    for (size_t i = 0, offset = 0; i < request.word_count; offset += strlen(argv[i++]) + 1)
        argv[i] = words + offset;
    run_job(&request, argv, &reply);
    /* The last close of a file may start writing it to disk, which must not fall in the next run.
     */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return send(channel, &reply, sizeof reply, MSG_NOSIGNAL) == sizeof reply;
}

/* As a constructor, it works in any program that links the library. */
__attribute__((constructor)) static void become_launcher(void)
{
    if (strcmp(program_invocation_name, launcher_name) != 0)
        return;
    catch_signals();
    int channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    while (channel >= 0 && serve(channel))
        continue;
    _exit(EXIT_SUCCESS);
}
