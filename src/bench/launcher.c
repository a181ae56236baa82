/* SPDX-License-Identifier: MIT
 * Our side of the launcher. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "bench/launcher_protocol.h"

enum {
    COMPLAINT_SIZE = 2048,
};

/* Returns 0 or an errno. */
static int spawn(struct launcher *launcher, int channel)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t settings;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO);
    if (!cause)
        cause = posix_spawn_file_actions_adddup2(&files, launcher->errors, STDERR_FILENO);
    if (!cause)
        cause = posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    if (!cause)
        cause = posix_spawn(&launcher->pid, "/proc/self/exe", &files, &settings,
                            (char *[]){(char *)launcher_name, NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&settings);
    return cause;
}

bool launcher_open(struct launcher *launcher, whet_error *err)
{
    *launcher = (struct launcher){.channel = -1, .errors = -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, "cannot start commands");
    launcher->channel = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    /* Unlike a pipe, a file wakes nobody while the command is being timed. */
    launcher->errors = memfd_create("errors", MFD_CLOEXEC);
    if (launcher->errors < 0 || fcntl(launcher->errors, F_SETFL, O_APPEND) != 0)
        return error_system(err, "cannot start commands");
    errno = spawn(launcher, theirs);
    return !errno || error_system(err, "cannot start commands: /proc/self/exe");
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
    struct launcher_request request = {.padding = job->padding};
    if (job->counters)
        request.counters = *job->counters;
    for (; job->argv[request.word_count]; request.word_count++)
        request.words_size += strlen(job->argv[request.word_count]) + 1;
    AUTO_FREE char *words = heap_new(char, request.words_size, err);
    if (!words)
        return false;
    char *end = words;
    for (size_t i = 0; i < request.word_count; i++)
        end = stpcpy(end, job->argv[i]) + 1;

    int fds[] = {job->input, job->output};
    union launcher_descriptors control = {.space = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), fds, sizeof fds);
    struct msghdr message = {.msg_iov = &(struct iovec){&request, sizeof request},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return (ftruncate(launcher->errors, 0) == 0 &&
            TEMP_FAILURE_RETRY(sendmsg(launcher->channel, &message, MSG_NOSIGNAL)) ==
                sizeof request &&
            send_all(launcher->channel, words, request.words_size)) ||
           error_system(err, "cannot start %s", job->argv[0]);
}

static off_t complaint_start(const struct launcher *launcher)
{
    off_t size = lseek(launcher->errors, 0, SEEK_END);
    return MAX(size - COMPLAINT_SIZE, 0);
}

bool launcher_wait(struct launcher *launcher, int milliseconds)
{
    if (poll(&(struct pollfd){.fd = launcher->channel, .events = POLLIN}, 1, milliseconds) > 0)
        return true;
    /* A command that writes errors without end must not fill the memory. */
    off_t unwanted = complaint_start(launcher);
    if (unwanted)
        fallocate(launcher->errors, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, unwanted);
    return false;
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

const char *launcher_complaint(const struct launcher *launcher, struct arena *arena)
{
    char text[COMPLAINT_SIZE];
    off_t start = complaint_start(launcher);
    ssize_t size = pread(launcher->errors, text, sizeof text, start);
    if (size <= 0)
        return NULL;
    for (ssize_t i = 0; i < size; i++)
        if (!text[i])
            text[i] = ' ';
    const char *cut = start ? memchr(text, '\n', (size_t)size - 1) : NULL;
    whet_bytes all = {(const uint8_t *)text, (size_t)size};
    whet_error ignored;
    return arena_string(arena, bytes_from(all, cut ? (size_t)(cut + 1 - text) : 0), &ignored);
}

void launcher_close(struct launcher *launcher)
{
    file_close(&launcher->channel);
    file_close(&launcher->errors);
    if (launcher->pid > 0 && kill(launcher->pid, LAUNCHER_END_SIGNAL) == 0)
        TEMP_FAILURE_RETRY(waitpid(launcher->pid, NULL, 0));
    launcher->pid = 0;
}
