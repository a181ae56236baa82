/* SPDX-License-Identifier: MIT
 * open() tells which file a path leads to, but not its folder and name. So links are also read
 * here, and the result counts only if it is the very file that the kernel opened. */
#include "base/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"

enum {
    MAX_LINKS = 40, /* As in the kernel. */
    MAX_TEMPORARY_NAMES = 1000,
};

static bool fail_with(int number)
{
    errno = number;
    return false;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The open descriptor that a path such as /dev/fd/1 names, or -1. */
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

/* Moves the destination to `path`, relative to its folder. Its last component is not followed. */
static bool move_to(struct destination *d, const char *path)
{
    whet_bytes whole = bytes_of(path), name = bytes_basename(whole);
    char folder[PATH_MAX];
    if (name.size == 0)
        return fail_with(whole.size ? EISDIR : ENOENT);
    if (name.size > NAME_MAX ||
        snprintf(folder, sizeof folder, "%.*s.", (int)(whole.size - name.size), path) >= PATH_MAX)
        return fail_with(ENAMETOOLONG);
    int next =
        openat(d->folder < 0 ? AT_FDCWD : d->folder, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (next < 0)
        return false;
    file_close(&d->folder);
    d->folder = next;
    memcpy(d->name, name.data, name.size + 1);
    return true;
}

static bool read_links(struct destination *d, const char *path, enum destination_use use,
                       bool *has_links)
{
    char target[PATH_MAX];
    for (int i = 0; i <= MAX_LINKS; i++, path = target) {
        *has_links = i > 0;
        if (use == DESTINATION_REPLACE && (d->descriptor = named_descriptor(path)) >= 0)
            return true;
        if (!move_to(d, path))
            return false;
        ssize_t size = readlinkat(d->folder, d->name, target, sizeof target - 1);
        if (size < 0)
            return true;
        target[size] = '\0';
    }
    return fail_with(ELOOP);
}

bool destination_holds(const struct destination *d, int fd)
{
    struct stat named, opened;
    return fstatat(d->folder, d->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           fstat(fd, &opened) == 0 && is_same_inode(&named, &opened);
}

/* The kernel applies fs.protected_regular only with O_CREAT. */
static int open_as_if_creating(const char *path, enum destination_use use)
{
    int flags = O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    if (use == DESTINATION_REPLACE)
        return open(path, O_WRONLY | flags, 0600);
    bool is_unreadable = access(path, R_OK) != 0 && errno == EACCES;
    return open(path, is_unreadable ? O_PATH | O_CLOEXEC : O_RDONLY | flags, 0600);
}

bool destination_find(struct destination *d, const char *path, enum destination_use use)
{
    *d = (struct destination){.folder = -1, .descriptor = -1};
    d->exists = stat(path, &d->status) == 0;
    bool has_links;
    if (!d->exists && errno != ENOENT)
        return false;
    bool is_named = read_links(d, path, use, &has_links);
    if (d->descriptor >= 0) {
        struct stat ours;
        file_close(&d->folder);
        return fstat(d->descriptor, &ours) == 0 &&
               (!has_links || is_same_inode(&ours, &d->status) || fail_with(EAGAIN));
    }
    if (d->exists && !S_ISREG(d->status.st_mode)) {
        file_close(&d->folder);
        return true;
    }
    if (!is_named || (!d->exists && !has_links))
        return is_named;
    /* Only by creating the file does the kernel show where a dangling link leads. */
    AUTO_CLOSE int fd = open_as_if_creating(path, use);
    if (fd < 0 || fstat(fd, &d->status) != 0)
        return false;
    if (!S_ISREG(d->status.st_mode) || !destination_holds(d, fd))
        return fail_with(EAGAIN);
    d->exists |= d->status.st_size > 0;
    return d->exists || unlinkat(d->folder, d->name, 0) == 0;
}

int destination_create(struct destination *d, mode_t mode)
{
    destination_remove_temporary(d);
    for (int i = 0; i < MAX_TEMPORARY_NAMES; i++) {
        char name[sizeof d->temporary];
        snprintf(name, sizeof name, ".whet-%d-%d.tmp", (int)getpid(), i);
        int fd = openat(d->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0)
            memcpy(d->temporary, name, strlen(name) + 1);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

bool destination_commit(struct destination *d)
{
    if (renameat(d->folder, d->temporary, d->folder, d->name) != 0)
        return false;
    d->temporary[0] = '\0';
    return true;
}

void destination_remove_temporary(struct destination *d)
{
    if (d->temporary[0])
        unlinkat(d->folder, d->temporary, 0);
    d->temporary[0] = '\0';
}

void destination_close(struct destination *d)
{
    destination_remove_temporary(d);
    file_close(&d->folder);
}
