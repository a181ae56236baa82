/* SPDX-License-Identifier: MIT
 * Opening, mapping, reading and writing regular files. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int file_open(const char *path, whet_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_set(err, WHET_UNSUPPORTED, "%s: not a regular file", path);
        return -1;
    }
    /* O_NONBLOCK covers a FIFO that took the file's place since the check. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        error_system(err, "%s", path);
        if (errno == ENOENT || errno == ENOTDIR)
            err->status = WHET_NOT_FOUND;
    }
    return fd;
}

bool file_map(const char *path, whet_bytes *out, whet_error *err)
{
    *out = (whet_bytes){0};
    AUTO_CLOSE int fd = file_open(path, err);
    if (fd < 0)
        return false;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(err, "%s", path);
    return file_map_part(fd, path, 0, (uint64_t)status.st_size, out, err);
}

bool file_map_part(int fd, const char *name, uint64_t offset, uint64_t size, whet_bytes *out,
                   whet_error *err)
{
    *out = (whet_bytes){0};
    if (size == 0)
        return true;
    const void *data = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, (off_t)offset);
    if (data == MAP_FAILED)
        return error_system(err, "%s: cannot map", name);
    *out = (whet_bytes){data, (size_t)size};
    return true;
}

void file_unmap(whet_bytes mapping)
{
    if (mapping.size)
        munmap((void *)mapping.data, mapping.size);
}

bool file_read(const char *path, byte_buffer *out, whet_error *err)
{
    AUTO_CLOSE int fd = file_open(path, err);
    if (fd < 0)
        return false;
    out->count = 0;
    for (;;) {
        if (!vec_reserve(out, 4096, err))
            return false;
        ssize_t got = read(fd, out->data + out->count, out->capacity - out->count);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return error_system(err, "%s", path);
        out->count += got > 0 ? (size_t)got : 0;
    }
    out->data[out->count] = 0;
    return true;
}

bool file_map_if_present(const char *path, whet_bytes *out, whet_error *err)
{
    return file_map(path, out, err) || error_is_survivable(err);
}

bool file_read_if_present(const char *path, byte_buffer *out, whet_error *err)
{
    whet_error why;
    if (file_read(path, out, &why))
        return true;
    if (!error_is_survivable(&why))
        return error_set(err, why.status, "%s", why.message);
    out->count = 0;
    if (!vec_reserve(out, 1, err))
        return false;
    out->data[0] = 0;
    return true;
}

bool file_read_at(int fd, const char *name, void *out, size_t size, uint64_t offset, size_t *got,
                  whet_error *err)
{
    for (*got = 0; *got < size;) {
        ssize_t step = pread(fd, (uint8_t *)out + *got, size - *got, (off_t)(offset + *got));
        if (step == 0)
            break;
        if (step < 0 && errno != EINTR)
            return error_system(err, "%s", name);
        *got += step > 0 ? (size_t)step : 0;
    }
    return true;
}

bool file_write_at(int fd, const char *name, whet_bytes data, uint64_t offset, whet_error *err)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t step = pwrite(fd, data.data + done, data.size - done, (off_t)(offset + done));
        if (step < 0 && errno != EINTR)
            return error_system(err, "%s", name);
        done += step > 0 ? (size_t)step : 0;
    }
    return true;
}

/* Not tmpfile(), which ignores TMPDIR. */
int file_open_temporary(const char *name, whet_error *err)
{
    const char *chosen = secure_getenv("TMPDIR");
    const char *folder = chosen && *chosen ? chosen : P_tmpdir;
    char path[PATH_MAX + sizeof "/whet-XXXXXX"];
    snprintf(path, sizeof path, "%.*s/whet-XXXXXX", PATH_MAX, folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0) {
        unlink(path);
        return fd;
    }
    error_system(err, "%s: cannot make a temporary copy in %s (set TMPDIR)", name, folder);
    return folder == chosen ? -1 : memfd_create("whet", MFD_CLOEXEC);
}

bool file_write_temporary(int fd, const char *name, whet_bytes data, uint64_t offset,
                          whet_error *err)
{
    return file_write_at(fd, name, data, offset, err) ||
           error_system(err, "%s: cannot write its temporary copy (set TMPDIR)", name);
}
