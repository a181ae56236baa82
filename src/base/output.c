/* SPDX-License-Identifier: MIT
 * Buffered writes, and files that are put in place by rename(). */
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"

#define ACCESS_LIST "system.posix_acl_access"

void output_attach(struct output *out, int fd, const char *name)
{
    out->name = name;
    out->fd = fd;
    out->owned = false;
    out->failure = 0;
    out->used = 0;
    out->memory = NULL;
    out->destination = (struct destination){.folder = -1, .descriptor = -1};
}

void output_attach_memory(struct output *out, byte_buffer *memory, const char *name)
{
    output_attach(out, -1, name);
    out->memory = memory;
}

/* Only root may give a file away, and some file systems have no modes. */
static void inherit_access(struct output *out)
{
    const struct stat *old = &out->destination.status;
    bool same_owner = fchown(out->fd, old->st_uid, old->st_gid) == 0;
    mode_t mode = old->st_mode & (same_owner ? ALLPERMS : ACCESSPERMS);
    /* If the group changes, the new one gets only what others had. */
    if (!same_owner && fchown(out->fd, (uid_t)-1, old->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    ssize_t size = getxattr(out->name, ACCESS_LIST, out->buffer, sizeof out->buffer);
    if (size > 0)
        fsetxattr(out->fd, ACCESS_LIST, out->buffer, (size_t)size, 0);
    else
        fremovexattr(out->fd, ACCESS_LIST); /* Drops the folder's default ACL. */
    fchmod(out->fd, mode);
}

/* O_CREAT, as in a shell's `>`, makes fs.protected_fifos apply. */
static int open_in_place(const char *path)
{
    struct stat status;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        file_close(&fd); /* A regular file has just replaced the FIFO or device. */
        errno = EAGAIN;
    }
    return fd;
}

static void open_destination(struct output *out)
{
    struct destination *d = &out->destination;
    if (d->descriptor >= 0)
        out->fd = fcntl(d->descriptor, F_DUPFD_CLOEXEC, 0);
    else if (d->folder < 0)
        out->fd = open_in_place(out->name);
    else if ((out->fd = destination_create(d, d->exists ? 0600 : 0666)) >= 0 && d->exists)
        inherit_access(out);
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
    if (destination_find(&out->destination, path, DESTINATION_REPLACE))
        open_destination(out);
    out->owned = out->fd >= 0;
    if (out->owned)
        return true;
    error_system(err, "%s: cannot write", path);
    output_discard(out);
    return false;
}

void output_make_private(struct output *out, uid_t reader)
{
    struct destination *d = &out->destination;
    struct stat status;
    if (d->folder < 0) {
        if (fstat(out->fd, &status) == 0 && S_ISREG(status.st_mode))
            fchmod(out->fd, status.st_mode & S_IRWXU);
        return;
    }
    /* Someone may have opened the empty file already, so this starts another. */
    int fd = destination_create(d, 0600);
    if (fd < 0) {
        out->failure = errno;
        return;
    }
    close(out->fd);
    out->fd = fd;
    if (d->exists && d->status.st_uid == reader && fchown(fd, reader, d->status.st_gid) == 0)
        fchmod(fd, d->status.st_mode & S_IRWXU);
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
        size_t whole = out->used ? 0 : data.size - data.size % sizeof out->buffer;
        if (whole) {
            write_all(out, (whet_bytes){data.data, whole});
            data = bytes_from(data, whole);
            continue;
        }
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

void output_hex(struct output *out, uint64_t value, unsigned digits)
{
    uint8_t text[16];
    size_t size = 0;
    for (; size < sizeof text && (size < digits || value); value >>= 4)
        text[sizeof text - ++size] = (uint8_t)"0123456789abcdef"[value & 15];
    output_text(out, "0x");
    output_bytes(out, (whet_bytes){text + sizeof text - size, size});
}

bool output_finish(struct output *out, whet_error *err)
{
    flush(out);
    if (out->owned && close(out->fd) != 0 && !out->failure)
        out->failure = errno;
    out->owned = false;
    if (out->destination.temporary[0] && !out->failure && !destination_commit(&out->destination))
        out->failure = errno;
    output_discard(out);
    errno = out->failure;
    return !out->failure || error_system(err, "%s: cannot write", out->name);
}

void output_discard(struct output *out)
{
    if (out->owned)
        close(out->fd);
    out->owned = false;
    destination_close(&out->destination);
}
