/* SPDX-License-Identifier: MIT
 * Listings are sorted by path, so a folder comes before what is in it. The copy of each saved file
 * or link is named by its place in the listing. */
#include "pgo/project.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"

enum {
    OLD_TIME = 1, /* Make takes 0 for no time at all. */
};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct project_file *)a)->path, ((const struct project_file *)b)->path);
}

static bool is_left_alone(const FTSENT *entry, const struct stat *own_folder)
{
    static const char *const names[] = {".git", ".hg", ".jj", ".svn"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(entry->fts_name, names[i]) == 0)
            return true;
    const struct stat *about = entry->fts_statp;
    return (entry->fts_info != FTS_D && entry->fts_info != FTS_F && entry->fts_info != FTS_SL) ||
           (about->st_ino == own_folder->st_ino && about->st_dev == own_folder->st_dev);
}

static bool list_files(struct project *project, project_listing *out, whet_error *err)
{
    struct stat own_folder = {0};
    stat(project->steps->folder, &own_folder);
    FTS *walk = fts_open((char *[]){".", NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    bool ok = walk || error_system(err, "cannot list the current folder");
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_level == 0)
            continue;
        if (is_left_alone(entry, &own_folder)) {
            fts_set(walk, entry, FTS_SKIP);
            continue;
        }
        struct project_file file = {
            arena_string(&project->steps->arena, bytes_of(entry->fts_path), err),
            *entry->fts_statp};
        ok = file.path && vec_push(out, err, file) &&
             (out->count <= PROJECT_MAX_FILES ||
              error_set(err, WHET_OVER_LIMIT, "the current folder has over a million files"));
    }
    if (walk)
        fts_close(walk);
    if (out->count)
        qsort(out->data, out->count, sizeof *out->data, by_path);
    return ok;
}

bool project_copy_file(const char *from, const char *to, whet_error *err)
{
    struct stat about;
    AUTO_CLOSE int in = file_open(from, err);
    if (in < 0)
        return false;
    unlink(to);
    AUTO_CLOSE int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = out < 0 || fstat(in, &about) != 0 ? -1 : 1;
    while (sent > 0)
        sent = TEMP_FAILURE_RETRY(sendfile(out, in, NULL, INT_MAX));
    return (sent == 0 && fchmod(out, about.st_mode & ALLPERMS) == 0) ||
           error_system(err, "cannot copy %s to %s", from, to);
}

static bool copy_entry(const char *from, const char *to, mode_t mode, whet_error *err)
{
    char target[PATH_MAX] = "";
    if (!S_ISLNK(mode))
        return project_copy_file(from, to, err);
    return (readlink(from, target, sizeof target - 1) > 0 && symlink(target, to) == 0) ||
           error_system(err, "cannot copy %s to %s", from, to);
}

static const char *copy_of(struct project *project, size_t index)
{
    return steps_text(project->steps, "%s/tree/%zu", project->steps->folder, index);
}

bool project_save(struct project *project, whet_error *err)
{
    if (!list_files(project, &project->saved, err))
        return false;
    uint64_t size = 0;
    for (size_t i = 0; i < project->saved.count; i++)
        size += (uint64_t)project->saved.data[i].about.st_size;
    if (size > PROJECT_MAX_BYTES)
        return error_set(err, WHET_OVER_LIMIT,
                         "the current folder holds over 16 GiB, too much to keep a copy of");
    if (mkdir(steps_path(project->steps, "tree"), 0700) != 0)
        return error_system(err, "cannot make a folder in %s", project->steps->folder);
    for (size_t i = 0; i < project->saved.count; i++) {
        const struct project_file *file = &project->saved.data[i];
        if (*project->steps->interrupted)
            return error_set(err, WHET_SYSTEM, "interrupted");
        if (!S_ISDIR(file->about.st_mode) &&
            !copy_entry(file->path, copy_of(project, i), file->about.st_mode, err))
            return false;
    }
    return project->is_saved = true;
}

bool project_is_elf(const char *path)
{
    whet_error ignored;
    char magic[4];
    AUTO_CLOSE int fd = file_open(path, &ignored);
    return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic &&
           memcmp(magic, "\177ELF", sizeof magic) == 0;
}

static bool is_program(const struct project_file *file)
{
    return S_ISREG(file->about.st_mode) && (file->about.st_mode & S_IXUSR) &&
           project_is_elf(file->path);
}

static bool set_time(const char *path, struct timespec time)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, time};
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) == 0;
}

bool project_age_products(struct project *project, whet_error *err)
{
    project->aged.count = 0;
    bool ok = list_files(project, &project->aged, err);
    size_t kept = 0;
    for (size_t i = 0; ok && i < project->aged.count; i++) {
        struct project_file file = project->aged.data[i];
        whet_bytes path = bytes_of(file.path);
        if ((bytes_ends_with(path, ".o") || bytes_ends_with(path, ".lo") || is_program(&file)) &&
            set_time(file.path, (struct timespec){OLD_TIME, 0}))
            project->aged.data[kept++] = file;
    }
    project->aged.count = kept;
    return ok;
}

void project_renew_products(struct project *project)
{
    struct stat now;
    for (size_t i = 0; i < project->aged.count; i++)
        if (lstat(project->aged.data[i].path, &now) == 0 && now.st_mtime == OLD_TIME)
            set_time(project->aged.data[i].path, project->aged.data[i].about.st_mtim);
    project->aged.count = 0;
}

bool project_is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_mode == b->st_mode && a->st_size == b->st_size &&
           memcmp(&a->st_mtim, &b->st_mtim, sizeof a->st_mtim) == 0;
}

static bool is_as_saved(const struct project *project, const struct project_file *file)
{
    const struct project_file *saved =
        project->saved.count
            ? bsearch(file, project->saved.data, project->saved.count, sizeof *file, by_path)
            : NULL;
    return saved && ((S_ISDIR(saved->about.st_mode) && S_ISDIR(file->about.st_mode)) ||
                     project_is_unchanged(&saved->about, &file->about));
}

bool project_list_new_programs(struct project *project, struct listing *list, const char **last,
                               whet_error *err)
{
    project_listing now = {0};
    bool ok = list_files(project, &now, err);
    for (size_t i = 0; ok && i < now.count; i++) {
        const char *path = now.data[i].path;
        /* CMake and Cargo keep programs of their own there. */
        if (!is_as_saved(project, &now.data[i]) && is_program(&now.data[i]) &&
            !strstr(path, "/CMakeFiles/") && !strstr(path, "/deps/") &&
            !strstr(path, "/release/build/"))
            listing_add(list, "%s", *last = path);
    }
    vec_free(&now);
    return ok;
}

static bool displace(struct project *project, const struct project_file *file, whet_error *err)
{
    if (S_ISREG(file->about.st_mode) && file->about.st_size <= PROJECT_MAX_RESCUED_SIZE) {
        char *copy = (char *)steps_text(project->steps, "%s/displaced%s", project->steps->folder,
                                        file->path + 1);
        for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(copy, 0700);
        }
        if (!project_copy_file(file->path, copy, err))
            return false;
    }
    return remove(file->path) == 0 || errno == ENOTEMPTY ||
           error_system(err, "cannot remove %s", file->path);
}

static bool put_back(struct project *project, size_t index, whet_error *err)
{
    const struct project_file *file = &project->saved.data[index];
    struct stat now;
    if (lstat(file->path, &now) == 0)
        return true;
    if (S_ISDIR(file->about.st_mode))
        return mkdir(file->path, file->about.st_mode & ALLPERMS) == 0 ||
               error_system(err, "cannot make %s", file->path);
    return copy_entry(copy_of(project, index), file->path, file->about.st_mode, err) &&
           (set_time(file->path, file->about.st_mtim) ||
            error_system(err, "cannot set the time of %s", file->path));
}

/* It does all that it can, and reports the last failure. */
bool project_restore(struct project *project, whet_error *err)
{
    project_listing now = {0};
    project_renew_products(project);
    bool ok = list_files(project, &now, err);
    for (size_t i = now.count; i-- > 0;)
        ok &= is_as_saved(project, &now.data[i]) || displace(project, &now.data[i], err);
    vec_free(&now);
    for (size_t i = 0; i < project->saved.count; i++)
        ok &= put_back(project, i, err);
    return ok;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

void project_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void project_free(struct project *project)
{
    vec_free(&project->saved);
    vec_free(&project->aged);
}
