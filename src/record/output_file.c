/* SPDX-License-Identifier: MIT
 * A recorder reserves a file's name with a lock on one byte of the folder (fcntl(2), "Open file
 * description locks"). Such a lock leaves no file behind, ends with the recorder, and is visible to
 * other users, who could not open the recording itself. */
#include "record/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/setting.h"

enum {
    PRIVATE = 0600, /* As perf's: a recording shows where the kernel and each program are loaded. */
};

/* A folder can be locked only for reading, so this locks first and then looks for others. Where
 * folders cannot be locked, record_file_check() still notices a loss. */
static bool reserve(int folder, const char *name)
{
    struct flock ours = {
        .l_type = F_RDLCK, .l_start = libdeflate_crc32(0, name, strlen(name)) >> 1, .l_len = 1};
    struct flock other = ours;
    other.l_type = F_WRLCK;
    return fcntl(folder, F_OFD_SETLK, &ours) != 0 || fcntl(folder, F_OFD_GETLK, &other) != 0 ||
           other.l_type == F_UNLCK;
}

/* Accepts a character device, such as /dev/null, and nothing else that is no regular file. */
static bool open_device(struct record_file *file, whet_error *err)
{
    struct stat *status = &file->destination.status;
    if (S_ISCHR(status->st_mode) &&
        ((file->fd = open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY)) < 0 ||
         fstat(file->fd, status) != 0))
        return error_system(err, "%s", file->path);
    return S_ISCHR(status->st_mode) ||
           error_set(err, WHET_UNSUPPORTED, "%s: a recording needs a regular file", file->path);
}

bool record_file_open(struct record_file *file, const char *path, whet_error *err)
{
    *file = (struct record_file){.path = path, .fd = -1, .reservation = -1};
    struct destination *d = &file->destination;
    if (!destination_find(d, path, DESTINATION_SET_ASIDE))
        return error_system(err, "%s", path);
    if (d->folder < 0)
        return open_device(file, err);
    snprintf(file->old_name, sizeof file->old_name, "%s.old", d->name);
    file->reservation = openat(d->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!reserve(file->reservation, d->name) || !reserve(file->reservation, file->old_name))
        return error_set(err, WHET_SYSTEM,
                         "%s: another %s is using it or its .old; name another file with %s", path,
                         setting("whet recorder"), setting("the output path"));
    file->fd = destination_create(d, PRIVATE);
    return file->fd >= 0 || error_system(err, "%s", path);
}

bool record_file_open_next(struct record_file *file, const struct record_file *current,
                           whet_error *err)
{
    *file = *current;
    struct destination *d = &file->destination;
    d->temporary[0] = '\0';
    d->folder = fcntl(current->destination.folder, F_DUPFD_CLOEXEC, 0);
    file->fd = d->folder < 0 ? -1 : destination_create(d, PRIVATE);
    bool ok = file->fd >= 0 || error_system(err, "%s", file->path);
    file->reservation = fcntl(current->reservation, F_DUPFD_CLOEXEC, 0); /* It shares the locks. */
    return ok;
}

bool record_file_begin(struct record_file *file, whet_error *err)
{
    struct destination *d = &file->destination;
    if (d->folder < 0)
        return true;
    if (renameat(d->folder, d->name, d->folder, file->old_name) != 0 && errno != ENOENT)
        return error_system(err, "cannot rename %s to %s", file->path, file->old_name);
    return destination_commit(d) || error_system(err, "%s", file->path);
}

bool record_file_check(const struct record_file *file, const whet_warnings *warnings,
                       whet_error *err)
{
    struct stat status;
    if (file->destination.folder < 0 || destination_holds(&file->destination, file->fd))
        return true;
    if (fstat(file->fd, &status) != 0 || status.st_nlink == 0)
        return error_set(err, WHET_SYSTEM,
                         "%s was removed or replaced during the recording, which is lost",
                         file->path);
    warning(warnings, "%s was renamed during the recording, which is in the renamed file",
            file->path);
    return true;
}

void record_file_close(struct record_file *file)
{
    if (!file->path)
        return;
    file_close(&file->fd);
    destination_close(&file->destination);
    file_close(&file->reservation);
    file->path = NULL;
}
