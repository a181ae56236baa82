/* SPDX-License-Identifier: MIT
 * Buffered writes, and files that are put in place by rename(). */
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* As in the kernel. */
    MAX_TEMPORARY_NAMES = 1000,
};

void output_attach(struct output *out, int fd, const char *name)
{
    out->name = name;
    out->fd = fd;
    out->owned = false;
    out->failure = 0;
    out->used = 0;
    out->memory = NULL;
    out->temporary[0] = out->target[0] = '\0';
}

void output_attach_memory(struct output *out, byte_buffer *memory, const char *name)
{
    output_attach(out, -1, name);
    out->memory = memory;
}

/* Makes `path`, of PATH_MAX bytes, name the file that `name` does from its folder. */
static bool replace_name(char *path, const char *name)
{
    size_t folder = name[0] == '/' ? 0 : strlen(path) - bytes_basename(bytes_of(path)).size;
    size_t size = strlen(name) + 1;
    if (folder + size > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path + folder, name, size);
    return true;
}

/* The descriptor of ours that a path stands for, or -1. */
static int named_descriptor(const char *path)
{
    whet_bytes whole = bytes_of(path), last = bytes_basename(whole);
    whet_bytes folder = {whole.data, whole.size - last.size};
    if (!bytes_is(folder, "/dev/fd/") && !bytes_is(folder, "/proc/self/fd/"))
        return -1;
    char *end;
    unsigned long fd = strtoul(path + folder.size, &end, 10);
    return last.size && !*end && fd <= INT_MAX ? (int)fd : -1;
}

/* Unlike realpath(), this also follows a link to a file that is not there yet. */
static bool follow_links(char *path)
{
    for (int i = 0; i < MAX_LINKS; i++) {
        char link[PATH_MAX];
        ssize_t size = named_descriptor(path) < 0 ? readlink(path, link, sizeof link - 1) : -1;
        if (size < 0)
            return true;
        link[size] = '\0';
        if (!replace_name(path, link))
            return false;
    }
    errno = ELOOP;
    return false;
}

static int create_temporary(struct output *out, mode_t mode)
{
    int fd = -1;
    for (int i = 0; fd < 0 && i < MAX_TEMPORARY_NAMES; i++) {
        char name[64], path[PATH_MAX];
        snprintf(name, sizeof name, ".whet-%d-%d.tmp", (int)getpid(), i);
        memcpy(path, out->target, strlen(out->target) + 1);
        if (!replace_name(path, name))
            break;
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0)
            memcpy(out->temporary, path, strlen(path) + 1);
        else if (errno != EEXIST)
            break;
    }
    return fd;
}

static int open_target(struct output *out)
{
    int fd = named_descriptor(out->target);
    if (fd >= 0)
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    struct stat old;
    if (stat(out->target, &old) != 0)
        return errno == ENOENT && out->target[0] ? create_temporary(out, 0666) : -1;
    if (!S_ISREG(old.st_mode))
        return open(out->target, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    /* rename() would replace a file that its owner has protected. */
    if (access(out->target, W_OK) != 0)
        return -1;
    fd = create_temporary(out, 0600);
    /* Only root may give a file away, and some file systems have no modes. */
    if (fd >= 0) {
        bool same_owner = fchown(fd, old.st_uid, old.st_gid) == 0;
        fchmod(fd, old.st_mode & (same_owner ? ALLPERMS : ACCESSPERMS));
    }
    return fd;
}

bool output_open(struct output *out, const char *path, whet_error *err)
{
    if (strcmp(path, "-") == 0) {
        output_attach(out, STDOUT_FILENO, "standard output");
        /* In a pipe of the usual size, each write would wait for the reader. */
        fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 4 * sizeof out->buffer);
        return true;
    }
    output_attach(out, -1, path);
    if (replace_name(out->target, path) && follow_links(out->target))
        out->fd = open_target(out);
    out->owned = out->fd >= 0;
    return out->owned || error_system(err, "%s: cannot write", path);
}

static void write_all(struct output *out, whet_bytes data)
{
    whet_error ignored;
    if (out->memory && !buffer_append(out->memory, data.data, data.size, &ignored))
        out->failure = ENOMEM;
    while (data.size && !out->failure && !out->memory) {
        ssize_t step = write(out->fd, data.data, data.size);
        if (step >= 0)
            data = bytes_from(data, (size_t)step);
        else if (errno == EAGAIN) /* Whoever shares the descriptor made it non-blocking. */
            poll(&(struct pollfd){.fd = out->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            out->failure = errno;
    }
}

static void flush(struct output *out)
{
    write_all(out, (whet_bytes){out->buffer, out->used});
    out->used = 0;
}

void output_spill(struct output *out, whet_bytes data)
{
    /* Whole buffers keep writes aligned to pages, which file systems and pipes take fastest. */
    while (data.size && !out->failure) {
        size_t size = MIN(data.size, sizeof out->buffer - out->used);
        memcpy(out->buffer + out->used, data.data, size);
        out->used += size;
        data = bytes_from(data, size);
        if (out->used == sizeof out->buffer)
            flush(out);
    }
}

void output_format(struct output *out, const char *format, ...)
{
    char small[256], *large;
    va_list args;
    va_start(args, format);
    int size = vsnprintf(small, sizeof small, format, args);
    va_end(args);
    if (size >= 0 && (size_t)size < sizeof small) {
        output_bytes(out, (whet_bytes){(const uint8_t *)small, (size_t)size});
        return;
    }
    va_start(args, format);
    size = vasprintf(&large, format, args);
    va_end(args);
    if (size < 0) {
        out->failure = ENOMEM;
        return;
    }
    output_bytes(out, (whet_bytes){(const uint8_t *)large, (size_t)size});
    free(large);
}

bool output_finish(struct output *out, whet_error *err)
{
    flush(out);
    if (out->owned && close(out->fd) != 0 && !out->failure)
        out->failure = errno;
    out->owned = false;
    if (out->temporary[0] && !out->failure && rename(out->temporary, out->target) != 0)
        out->failure = errno;
    if (!out->failure) {
        out->temporary[0] = '\0';
        return true;
    }
    output_discard(out);
    errno = out->failure;
    return error_system(err, "%s: cannot write", out->name);
}

void output_discard(struct output *out)
{
    if (out->owned)
        close(out->fd);
    if (out->temporary[0])
        unlink(out->temporary);
    out->owned = false;
    out->temporary[0] = '\0';
}
