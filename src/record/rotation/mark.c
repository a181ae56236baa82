/* SPDX-License-Identifier: MIT
 * A mark is text, such as "settled 1312 40960 1798879000.123456789": the state and the inode, and
 * for a finished file its size and the time of its last write. */
#include "record/rotation/mark.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"

#define ATTRIBUTE "user.whet.rotation"

enum {
    TEXT_SIZE = 96,
};

static void spell(const struct stat *status, enum mark mark, char text[static TEXT_SIZE])
{
    if (mark == MARK_UNFINISHED)
        snprintf(text, TEXT_SIZE, "unfinished %ju", (uintmax_t)status->st_ino);
    else
        snprintf(text, TEXT_SIZE, "%s %ju %jd %jd.%09ld", mark == MARK_DUE ? "due" : "settled",
                 (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                 (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

bool mark_write(int fd, const struct stat *status, enum mark mark)
{
    char text[TEXT_SIZE];
    spell(status, mark, text);
    return fsetxattr(fd, ATTRIBUTE, text, strlen(text), 0) == 0;
}

enum mark mark_read(int fd, const struct stat *status)
{
    char found[TEXT_SIZE] = "", text[TEXT_SIZE];
    if (fgetxattr(fd, ATTRIBUTE, found, sizeof found - 1) < 0)
        return MARK_NONE;
    for (enum mark mark = MARK_UNFINISHED; mark <= MARK_SETTLED; mark++) {
        spell(status, mark, text);
        if (strcmp(text, found) == 0)
            return mark;
    }
    return MARK_NONE;
}

static bool is_own_file(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == geteuid();
}

int mark_open(int folder, const char *name, struct stat *status)
{
    if (fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) != 0 || !is_own_file(status))
        return -1;
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, status) != 0 || !is_own_file(status)))
        file_close(&fd);
    return fd;
}
