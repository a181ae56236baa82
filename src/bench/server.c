/* SPDX-License-Identifier: MIT
 * The caller's side of a server: requests to the supervisor, and what /proc says of its processes.
 */
#include "bench/server.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "bench/supervisor.h"
#include "os/descendants.h"
#include "os/launch.h"

enum {
    POLL_MILLISECONDS = 250,
    STAT_CHILDREN_USER_TIME = 16, /* A field of proc_pid_stat(5). The system time follows. */
};

static bool request(struct server *server, enum supervisor_request what, whet_error *err)
{
    struct pollfd answer = {.fd = server->channel, .events = POLLIN};
    bool was_sent = send(server->channel, &(uint8_t){(uint8_t)what}, 1, MSG_NOSIGNAL) == 1;
    while (was_sent && poll(&answer, 1, POLL_MILLISECONDS) <= 0)
        if (server->interruption && *server->interruption)
            return error_set(err, WHET_SYSTEM, "interrupted while waiting for the server");
    struct supervisor_reply reply;
    if (TEMP_FAILURE_RETRY(recv(server->channel, &reply, sizeof reply, MSG_WAITALL)) !=
        sizeof reply)
        return error_set(err, WHET_SYSTEM, "the process that watches the server was killed");
    server->group = reply.group;
    if (reply.error.status != WHET_OK)
        *err = reply.error;
    return reply.error.status == WHET_OK;
}

bool server_start(struct server *server, const struct server_commands *commands,
                  const struct server_options *options, whet_error *err)
{
    *server = (struct server){.interruption = options->interruption};
    pid_t caller = getpid(), pid = launch_fork(&server->channel);
    if (pid == 0)
        supervisor_run(server->channel, caller, commands, options);
    if (pid < 0)
        return error_system(err, "cannot start the server");
    server->supervisor = pid;
    /* Waiting for an exec would not do: the kernel may grant that to a ready command alone. */
    server->counter_count = options->counters ? options->counters->count : 0;
    for (size_t i = 0; i < server->counter_count; i++)
        server->counters[i] = counter_open(&options->counters->attrs[i], pid, false);
    return request(server, SUPERVISOR_START, err);
}

bool server_check(struct server *server, whet_error *err)
{
    return request(server, SUPERVISOR_CHECK, err);
}

bool server_stop(struct server *server, whet_error *err)
{
    bool ok = request(server, SUPERVISOR_STOP, err);
    server_close(server);
    return ok;
}

void server_close(struct server *server)
{
    if (!server->supervisor)
        return;
    shutdown(server->channel, SHUT_RDWR);
    file_close(&server->channel);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(server->supervisor, &status, 0));
    if (WIFSIGNALED(status) && server->group > 0)
        kill(-server->group, SIGKILL);
    for (size_t i = 0; i < server->counter_count; i++)
        file_close(&server->counters[i]);
    *server = (struct server){0};
}

/* The time of the children that a process has waited for, from its file "stat". */
static double children_seconds(const char *stat)
{
    const char *at = strrchr(stat, ')'); /* The end of the second field. */
    for (int field = 2; at && field < STAT_CHILDREN_USER_TIME; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    char *rest;
    double user = strtod(at, &rest);
    return (user + strtod(rest, NULL)) / (double)sysconf(_SC_CLK_TCK);
}

/* Unlike the times in "stat", this has nanoseconds. It includes threads that have ended. */
static double own_seconds(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    bool is_there = clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0;
    return is_there ? (double)nanoseconds_of(time) / 1e9 : 0;
}

bool server_usage(const struct server *server, struct server_usage *out, whet_error *err)
{
    static const char peak_label[] = "\nVmHWM:";
    *out = (struct server_usage){0};
    AUTO_FREE id_list pids = {0};
    AUTO_FREE byte_buffer text = {0};
    if (!vec_push(&pids, err, server->supervisor))
        return false;
    for (size_t i = 0; i < pids.count; i++) {
        pid_t pid = pids.data[i];
        const char *file = system_thread_file(pid, pid, "stat", &text, err);
        if (!file || !descendants_children(pid, &pids, err))
            return false;
        out->cpu += children_seconds(file);
        if (pid == server->supervisor)
            continue;
        out->cpu += own_seconds(pid);
        if (!(file = system_thread_file(pid, pid, "status", &text, err)))
            return false;
        const char *peak = strstr(file, peak_label);
        double bytes = peak ? strtod(peak + strlen(peak_label), NULL) * 1024 : 0;
        out->memory = MAX(out->memory, bytes);
    }
    for (size_t i = 0; i < server->counter_count; i++)
        out->readings[i] = counter_read(server->counters[i]);
    return true;
}
