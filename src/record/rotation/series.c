/* SPDX-License-Identifier: MIT
 * Marks and renames the files, and tells the porter of them. */
#include "record/rotation/series.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/setting.h"
#include "os/system.h"
#include "record/rotation/mark.h"

enum {
    HUNDREDTH = 10000000, /* Of a second, in nanoseconds. */
    MOST_TAKEN_NAMES = 1000,
};

bool series_open(struct series *series, whet_error *err)
{
    const struct record_options *options = series->options;
    return !(options->keep || options->on_rotate) ||
           porter_start(&series->porter, options, series->warnings, err);
}

static void spell_stamp(uint64_t hundredths, char stamp[static SHELF_STAMP_SIZE + 1])
{
    time_t seconds = (time_t)(hundredths / 100);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    strftime(stamp, SHELF_STAMP_SIZE - 1, "%Y%m%d%H%M%S", &parts);
    snprintf(stamp + SHELF_STAMP_SIZE - 2, 3, "%02u", (unsigned)(hundredths % 100));
}

/* Some file systems, such as NFS, can refuse to replace a file only when linking. */
static bool rename_unless_taken(int folder, const char *from, const char *to)
{
    return renameat2(folder, from, folder, to, RENAME_NOREPLACE) == 0 ||
           (errno == EINVAL && linkat(folder, from, folder, to, 0) == 0 &&
            unlinkat(folder, from, 0) == 0);
}

/* `fd` is of the file that has `place`'s name now, and `end` is when that file ended. */
static bool shelve(struct series *series, const struct record_file *place, int fd,
                   struct timespec end, whet_error *err)
{
    const struct destination *d = &place->destination;
    struct stat status;
    if (fstat(fd, &status) == 0)
        mark_write(fd, &status, series->options->on_rotate ? MARK_DUE : MARK_SETTLED);
    char stamp[SHELF_STAMP_SIZE + 1], name[sizeof d->name + sizeof stamp];
    for (uint64_t tries = 0;; tries++) {
        spell_stamp(nanoseconds_of(end) / HUNDREDTH + tries, stamp);
        snprintf(name, sizeof name, "%s.%s", d->name, stamp);
        if (rename_unless_taken(d->folder, d->name, name))
            break;
        if (errno != EEXIST || tries == MOST_TAKEN_NAMES)
            return error_system(err, "cannot rename %s to %s", place->path, name);
    }
    snprintf(series->last_path, sizeof series->last_path, "%s.%s", series->output, stamp);
    if (!porter_give(&series->porter, stamp))
        warning(
            series->warnings,
            "%s will be neither handed on nor deleted: whet's process for that is gone or stuck",
            series->last_path);
    return true;
}

static bool mark_unfinished(const struct record_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 && mark_write(file->fd, &status, MARK_UNFINISHED);
}

void series_continue(const struct record_file *next)
{
    mark_unfinished(next);
}

static bool find_output(struct series *series, const struct record_file *first, whet_error *err)
{
    const struct destination *d = &first->destination;
    char folder[PATH_MAX];
    if (d->folder < 0)
        return error_set(err, WHET_UNSUPPORTED, "%s: %s needs a regular file", first->path,
                         setting("rotating files"));
    if (!system_path_of(d->folder, folder))
        return error_system(err, "cannot find the folder of %s", first->path);
    if (strlen(d->name) + 1 + SHELF_STAMP_SIZE > NAME_MAX ||
        snprintf(series->output, sizeof series->output, "%s/%s", folder[1] ? folder : "",
                 d->name) >= (int)sizeof series->output)
        return error_set(err, WHET_OVER_LIMIT, "%s: the name leaves no room for a timestamp",
                         first->path);
    return true;
}

bool series_begin(struct series *series, const struct record_file *first, whet_error *err)
{
    const struct destination *d = &first->destination;
    if (!find_output(series, first, err))
        return false;
    if (!mark_unfinished(first) && series->porter.pid)
        warning(series->warnings,
                "the file system of %s has no extended attributes, so a later recorder will "
                "neither delete nor hand on the files that this one leaves",
                first->path);
    char output[PATH_MAX] = "";
    memcpy(output, series->output, sizeof series->output);
    porter_begin(&series->porter, output);
    struct stat status;
    AUTO_CLOSE int left = mark_open(d->folder, d->name, &status);
    return left < 0 || mark_read(left, &status) != MARK_UNFINISHED ||
           shelve(series, first, left, status.st_mtim, err);
}

bool series_add(struct series *series, const struct record_file *finished, whet_error *err)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(series->last_path, sizeof series->last_path, "%s", finished->path);
    return !destination_holds(&finished->destination, finished->fd) ||
           shelve(series, finished, finished->fd, now, err);
}

void series_close(struct series *series)
{
    porter_end(&series->porter);
}
