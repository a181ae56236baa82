/* SPDX-License-Identifier: MIT
 * A command stays in our process group, so Ctrl-C reaches it too. */
#include "pgo/step.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"

const char *steps_text(struct steps *steps, const char *format, ...)
{
    whet_error ignored;
    char *made = NULL;
    va_list args;
    va_start(args, format);
    bool ok = vasprintf(&made, format, args) >= 0;
    va_end(args);
    const char *kept = ok ? arena_string(&steps->arena, bytes_of(made), &ignored) : NULL;
    free(ok ? made : NULL);
    steps->failed |= !kept;
    return kept ? kept : "";
}

const char *steps_quote(struct steps *steps, const char *word)
{
    if (*word && !word[strspn(word, STEPS_PLAIN "=,:")])
        return word;
    const char *quoted = "'";
    for (const char *mark; (mark = strchr(word, '\'')); word = mark + 1)
        quoted = steps_text(steps, "%s%.*s'\\''", quoted, (int)(mark - word), word);
    return steps_text(steps, "%s%s'", quoted, word);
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

static bool spawn(const char *line, const char *log, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    if ((errno = posix_spawn_file_actions_init(&actions)) != 0)
        return false;
    char *argv[] = {"sh", "-c", (char *)line, NULL};
    int cause = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    cause = cause ? cause
                  : posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log,
                                                     O_WRONLY | O_CREAT | O_APPEND, 0666);
    cause =
        cause ? cause : posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    cause = cause ? cause : posix_spawn(pid, "/bin/sh", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return (errno = cause) == 0;
}

bool steps_run(struct steps *steps, const char *name, const char *what, const char *line,
               whet_error *err)
{
    const char *log = steps_text(steps, "%s/%s.log", steps->folder, name);
    pid_t pid;
    int status = 0;
    if (steps->failed)
        return error_no_memory(err);
    if (!spawn(line, log, &pid))
        return error_system(err, "cannot start %s", what);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_system(err, "cannot wait for %s", what);
    if (status == 0)
        return true;
    steps->failed_log = log;
    return WIFSIGNALED(status)
               ? error_set(err, WHET_SYSTEM, "%s was killed: %s", what, strsignal(WTERMSIG(status)))
               : error_set(err, WHET_SYSTEM, "%s failed with status %d", what, WEXITSTATUS(status));
}

bool steps_write(struct steps *steps, const char *name, const char *text, whet_error *err)
{
    const char *path = steps_path(steps, name);
    if (steps->failed)
        return error_no_memory(err);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0777);
    return fd >= 0 ? file_write_at(fd, path, bytes_of(text), 0, err)
                   : error_system(err, "cannot write %s", path);
}
