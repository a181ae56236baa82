/* SPDX-License-Identifier: MIT
 * The work folder and the child processes of steps. A step stays in our process group, so
 * Ctrl-C reaches it too. */
#include "pgo/step.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/setting.h"
#include "os/descendants.h"
#include "os/launch.h"

const char *steps_quote(struct steps *steps, const char *word)
{
    if (*word && !word[strspn(word, STEPS_PLAIN "=,:")])
        return word;
    const char *quoted = "'";
    for (const char *mark; (mark = strchr(word, '\'')); word = mark + 1)
        quoted = steps_text(steps, "%s%.*s'\\''", quoted, (int)(mark - word), word);
    return steps_text(steps, "%s%s'", quoted, word);
}

bool steps_next_word(const char **rest, char word[PATH_MAX])
{
    static const char separators[] = " \t\n;&|()";
    const char *at = *rest + strspn(*rest, separators);
    size_t size = 0;
    bool found = *at != '\0';
    for (char quote = 0; *at && (quote || !strchr(separators, *at)); at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
            continue;
        }
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            at++;
        if (size < PATH_MAX - 1)
            word[size++] = *at;
    }
    word[size] = '\0';
    *rest = at;
    return found;
}

bool steps_start(struct steps *steps, whet_error *err)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : P_tmpdir;
    if (*parent != '/' || strspn(parent, STEPS_PLAIN) < strlen(parent))
        return error_set(err, WHET_UNSUPPORTED,
                         "TMPDIR must be an absolute path of letters, digits and ._+-, since it "
                         "goes into compilers' flags; it is %s",
                         parent);
    char *folder = arena_format(&steps->arena, err, "%s/whet-pgo-XXXXXX", parent);
    return folder &&
           ((steps->folder = mkdtemp(folder)) || error_system(err, "cannot make %s", folder));
}

int steps_shell(const void *line)
{
    execl("/bin/sh", "sh", "-c", line, NULL);
    return -errno;
}

/* `log` may be a standard descriptor itself, if whet was started with that one closed. */
static void redirect_to(int log)
{
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    if (log > STDERR_FILENO)
        close(log);
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
}

/* A kernel without pidfd_open(), before Linux 5.3, lets the step finish. */
static bool ends_in_time(const struct steps *steps, pid_t pid)
{
    AUTO_CLOSE int fd = steps->deadline ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    for (uint64_t now; fd >= 0 && (now = clock_now()) < steps->deadline;)
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1,
                 (int)MIN((steps->deadline - now) / 1000000 + 1, (uint64_t)INT_MAX)) > 0)
            return true;
    return fd < 0;
}

bool steps_call(struct steps *steps, const char *name, const char *what, step_function *function,
                const void *context, whet_error *err)
{
    const char *log = steps_text(steps, "%s/%s.log", steps->folder, name);
    if (steps->text_error.status)
        return error_no_memory(err);
    AUTO_CLOSE int fd = open(log, O_WRONLY | O_CREAT | O_APPEND, 0666);
    AUTO_CLOSE int channel = -1;
    off_t log_start = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    pid_t pid = fd < 0 ? -1 : launch_fork(&channel);
    if (pid < 0)
        return error_system(err, "cannot start %s", what);
    if (pid == 0) {
        redirect_to(fd);
        int result = function(context);
        send(channel, &result, sizeof result, MSG_NOSIGNAL);
        _exit(result);
    }
    int status = 0, result = 0;
    bool is_late = !ends_in_time(steps, pid);
    if (is_late)
        descendants_end(steps->keeper, 0);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_system(err, "cannot wait for %s", what);
    if (is_late)
        return error_set(err, WHET_OVER_LIMIT, "%s did not end within %s", what,
                         setting("the time budget"));
    if (recv(channel, &result, sizeof result, MSG_DONTWAIT) > 0 && result < 0) {
        errno = -result;
        return error_system(err, "cannot start %s", what);
    }
    if (status == 0)
        return true;
    steps->failed_log = log;
    steps->failed_log_start = log_start;
    return WIFSIGNALED(status)
               ? error_set(err, WHET_SYSTEM, "%s was killed: %s", what, strsignal(WTERMSIG(status)))
               : error_set(err, WHET_SYSTEM, "%s failed with status %d", what, WEXITSTATUS(status));
}

bool steps_succeeds(struct steps *steps, const char *line)
{
    whet_error ignored;
    const char *failed_log = steps->failed_log;
    bool ok = steps_call(steps, "checks", "a check", steps_shell, line, &ignored);
    steps->failed_log = failed_log;
    return ok;
}

bool steps_write(struct steps *steps, const char *name, const char *text, whet_error *err)
{
    const char *path = steps_path(steps, name);
    if (steps->text_error.status)
        return error_no_memory(err);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0777);
    return fd >= 0 ? file_write_at(fd, path, bytes_of(text), 0, err)
                   : error_system(err, "cannot write %s", path);
}
