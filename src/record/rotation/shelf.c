/* SPDX-License-Identifier: MIT
 * A command inherits a descriptor with a read lock on its file (fcntl(2), "Open file description
 * locks"). So the lock lasts as long as any process of the command, whatever becomes of whet. */
#include "record/rotation/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/setting.h"
#include "record/rotation/mark.h"

enum {
    EXIT_NO_SHELL = 127,
    PATH_SIZE = PATH_MAX + 1 + SHELF_STAMP_SIZE,
};

struct shelved_file {
    char stamp[SHELF_STAMP_SIZE];
    struct stat status; /* As whet left the file. */
    bool is_waiting;    /* For its command to start. */
    pid_t command;      /* 0 unless it is running. */
};

static void path_of(const struct shelf *shelf, const struct shelved_file *file,
                    char path[static PATH_SIZE])
{
    snprintf(path, PATH_SIZE, "%s.%.*s", shelf->output, SHELF_STAMP_SIZE, file->stamp);
}

/* -1 if the file is gone, or is not as whet left it. */
static int open_unchanged(const struct shelved_file *file, const char *path)
{
    struct stat now;
    const struct stat *then = &file->status;
    int fd = mark_open(AT_FDCWD, path, &now);
    if (fd >= 0 &&
        (now.st_dev != then->st_dev || now.st_ino != then->st_ino || now.st_size != then->st_size ||
         memcmp(&now.st_mtim, &then->st_mtim, sizeof now.st_mtim) != 0))
        file_close(&fd);
    return fd;
}

static bool is_locked(int fd)
{
    struct flock other = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK;
}

/* A file that `is_new` needs no mark, since its file system may have none. */
static bool add(struct shelf *shelf, const char *stamp, bool is_new, whet_error *err)
{
    struct shelved_file file = {0};
    char path[PATH_SIZE];
    memcpy(file.stamp, stamp, sizeof file.stamp);
    path_of(shelf, &file, path);
    AUTO_CLOSE int fd = mark_open(AT_FDCWD, path, &file.status);
    if (fd < 0)
        return true;
    enum mark mark = is_new ? MARK_DUE : mark_read(fd, &file.status);
    file.is_waiting = mark == MARK_DUE && shelf->options->on_rotate;
    return (mark != MARK_DUE && mark != MARK_SETTLED) || vec_push(&shelf->files, err, file);
}

static int by_stamp(const void *a, const void *b)
{
    return memcmp(((const struct shelved_file *)a)->stamp, ((const struct shelved_file *)b)->stamp,
                  SHELF_STAMP_SIZE);
}

bool shelf_add_earlier(struct shelf *shelf, whet_error *err)
{
    const char *base = strrchr(shelf->output, '/') + 1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)(base - shelf->output), shelf->output);
    DIR *folder = opendir(path);
    if (!folder) {
        warning(shelf->warnings, "cannot look for earlier files in %s: %s", path, strerror(errno));
        return true;
    }
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        whet_bytes rest = bytes_of(entry->d_name);
        uint64_t number;
        if (scan_text(&rest, base) && scan_text(&rest, ".") && rest.size == SHELF_STAMP_SIZE &&
            text_is_decimal(rest, &number))
            ok = add(shelf, (const char *)rest.data, false, err);
    }
    closedir(folder);
    vec_sort(&shelf->files, by_stamp);
    return ok;
}

bool shelf_add(struct shelf *shelf, const char stamp[static SHELF_STAMP_SIZE], whet_error *err)
{
    /* The search for earlier files may have come late enough to find this one. */
    for (size_t i = 0; i < shelf->files.count; i++)
        if (memcmp(shelf->files.data[i].stamp, stamp, SHELF_STAMP_SIZE) == 0)
            return true;
    return add(shelf, stamp, true, err);
}

static void start_command(struct shelf *shelf, struct shelved_file *file)
{
    char path[PATH_SIZE];
    path_of(shelf, file, path);
    file->is_waiting = false;
    AUTO_CLOSE int fd = open_unchanged(file, path);
    /* An earlier recorder's command may have the file, or have dealt with it by now. */
    if (fd < 0 || is_locked(fd) || mark_read(fd, &file->status) == MARK_SETTLED)
        return;
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    pid_t pid = fork();
    if (pid == 0) {
        fcntl(fd, F_DUPFD, 10); /* Above those that a shell's redirections use. */
        sigprocmask(SIG_SETMASK, &shelf->command_mask, NULL);
        execl("/bin/sh", "sh", "-c", shelf->options->on_rotate, "sh", path, NULL);
        _exit(EXIT_NO_SHELL);
    }
    if (pid < 0) {
        warning(shelf->warnings, "cannot start %s for %s: %s", setting("the command for each file"),
                path, strerror(errno));
        file->is_waiting = true;
        return;
    }
    file->command = pid;
    shelf->running++;
}

static void end_command(struct shelf *shelf, struct shelved_file *file, int status)
{
    char path[PATH_SIZE];
    path_of(shelf, file, path);
    file->command = 0;
    shelf->running--;
    if (status != 0) {
        warning(shelf->warnings, "%s failed for %s, with %s %d",
                setting("the command for each file"), path, WIFEXITED(status) ? "status" : "signal",
                WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
        return;
    }
    AUTO_CLOSE int fd = open_unchanged(file, path);
    if (fd >= 0)
        mark_write(fd, &file->status, MARK_SETTLED);
}

/* Returns whether the shelf is done with the file. */
static bool retire(const struct shelf *shelf, const struct shelved_file *file)
{
    if (file->is_waiting || file->command)
        return false;
    if (!shelf->options->keep)
        return true;
    char path[PATH_SIZE];
    path_of(shelf, file, path);
    AUTO_CLOSE int fd = open_unchanged(file, path);
    if (fd >= 0 && is_locked(fd))
        return false;
    if (fd >= 0 && unlink(path) != 0 && errno != ENOENT)
        warning(shelf->warnings, "cannot delete %s: %s", path, strerror(errno));
    return true;
}

void shelf_tend(struct shelf *shelf)
{
    struct shelved_file *files = shelf->files.data;
    size_t count = shelf->files.count, kept = 0, waiting = 0;
    int status;
    for (size_t i = 0; i < count; i++)
        if (files[i].command && waitpid(files[i].command, &status, WNOHANG) > 0)
            end_command(shelf, &files[i], status);
    for (size_t i = 0; i < count; i++) {
        if (files[i].is_waiting && shelf->running < SHELF_MOST_COMMANDS)
            start_command(shelf, &files[i]);
        waiting += files[i].is_waiting;
        if (count - i <= shelf->options->keep || !retire(shelf, &files[i]))
            files[kept++] = files[i];
    }
    shelf->files.count = kept;
    if (waiting && !shelf->was_behind)
        warning(shelf->warnings,
                "%s is running for %zu files; newer ones wait for their turn, and stay on the disk",
                setting("the command for each file"), shelf->running);
    shelf->was_behind = waiting > 0;
}

void shelf_free(struct shelf *shelf)
{
    vec_free(&shelf->files);
}
