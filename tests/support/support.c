/* SPDX-License-Identifier: MIT
 * Checks, commands and files for tests. */
#include "support/support.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"

static struct arena kept;
static byte_buffer warnings;

void test_fail(const char *file, int line, const char *message)
{
    fprintf(stderr, "%s\n", message);
    _fail(file, line);
    abort();
}

void check_contains(const char *file, int line, const char *haystack, const char *needle, bool want)
{
    if ((strstr(haystack, needle) != NULL) != want)
        test_fail(
            file, line,
            text("%s \"%s\" in:\n%.6000s", want ? "expected" : "did not expect", needle, haystack));
}

void *lasting(size_t count, size_t size)
{
    whet_error err;
    void *block = arena_allocate(&kept, count, size, _Alignof(max_align_t), &err);
    if (!block)
        abort();
    return block;
}

char *format_list(const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *result = lasting(size, 1);
    vsnprintf(result, size, format, args);
    return result;
}

char *text(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *result = format_list(format, args);
    va_end(args);
    return result;
}

static whet_bytes read_whole(int fd)
{
    whet_error err;
    off_t end = lseek(fd, 0, SEEK_END);
    CHECK(end >= 0);
    size_t size = (size_t)end;
    uint8_t *data = lasting(size + 1, 1);
    CHECK_OK(file_read_at(fd, "file", data, size, 0, &size, &err));
    return (whet_bytes){data, size};
}

static struct outcome run(char *command)
{
    AUTO_CLOSE int out = memfd_create("out", MFD_CLOEXEC);
    AUTO_CLOSE int err = memfd_create("err", MFD_CLOEXEC);
    CHECK(out >= 0 && err >= 0);
    /* Processes that share a memfd do not take turns at its position. */
    CHECK(fcntl(out, F_SETFL, O_APPEND) == 0 && fcntl(err, F_SETFL, O_APPEND) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    pid_t child;
    char *argv[] = {"bash", "-e", "-o", "pipefail", "-O", "inherit_errexit", "-c", command, NULL};
    int failure = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status;
    CHECK(failure == 0 && waitpid(child, &status, 0) == child);
    return (struct outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                            (char *)read_whole(out).data, (char *)read_whole(err).data};
}

struct outcome attempt(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *command = format_list(format, args);
    va_end(args);
    return run(command);
}

char *sh(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *command = format_list(format, args);
    va_end(args);
    struct outcome outcome = run(command);
    if (outcome.status != 0)
        FAIL("status %d from: %s\n%.6000s", outcome.status, command, outcome.err);
    return outcome.out;
}

char *next_line(char **rest)
{
    return *rest && **rest ? strsep(rest, "\n") : NULL;
}

void write_file(const char *path, whet_bytes contents)
{
    whet_error err;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    CHECK(fd >= 0);
    CHECK_OK(file_write_at(fd, path, contents, 0, &err));
}

whet_bytes read_file(const char *path)
{
    whet_error err;
    AUTO_CLOSE int fd = file_open(path, &err);
    CHECK_OK(fd >= 0);
    return read_whole(fd);
}

static void keep_warning(void *context, const char *message)
{
    whet_error err;
    CHECK_OK(buffer_append(context, message, strlen(message), &err) &&
             buffer_append(context, "\n", 1, &err));
}

const whet_warnings test_warnings = {keep_warning, &warnings};

char *take_warnings(void)
{
    char *taken = text("%.*s", BYTES(((whet_bytes){warnings.data, warnings.count})));
    warnings.count = 0;
    return taken;
}

uint64_t random_next(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}
