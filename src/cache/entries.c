/* SPDX-License-Identifier: MIT
 * Walks the cache's folders rather than its links, since unpacking an archive can lead a link away
 * from an older folder of the same build id. */
#include "cache/entries.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
    LEAST_SURE_DIGITS = 16, /* A shorter name, such as "cafe", is an id only if its link says so. */
    MOST_DIGITS = 40,
};

/* The names that perf, whet's recorder and archives give to the files of an entry. */
static bool is_member(const char *name)
{
    static const char *const plain[] = {"elf", "debug", "vdso", "kallsyms", "probes", "dwo"};
    static const char *const hashed[] = {"elf-", "debug-", "dwp-", "fp1-"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (strcmp(name, plain[i]) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(hashed); i++)
        if (bytes_starts_with(bytes_of(name), hashed[i]) &&
            strspn(name + strlen(hashed[i]), HEX_DIGITS) == 16)
            return true;
    return false;
}

struct member {
    struct stat status;
    char name[NAME_MAX + 1];
};

typedef VEC(struct member) member_list;

static bool list_members(const char *folder, member_list *members, whet_error *err)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (!listing) {
        bool is_gone = errno == ENOENT || error_system(err, "%s", folder);
        file_close(&fd);
        return is_gone;
    }
    bool ok = true;
    for (const struct dirent *item; ok && (item = readdir(listing));) {
        struct member member;
        snprintf(member.name, sizeof member.name, "%s", item->d_name);
        if (is_member(member.name) &&
            fstatat(fd, member.name, &member.status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (S_ISREG(member.status.st_mode) || S_ISLNK(member.status.st_mode)))
            ok = vec_push(members, err, member);
    }
    closedir(listing);
    return ok;
}

static int by_inode(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return COMPARE(a->status.st_ino, b->status.st_ino);
}

/* A file counts once, and only if all its names are among the members. */
static uint64_t size_of(member_list *members)
{
    vec_sort(members, by_inode);
    uint64_t size = 0;
    for (size_t i = 0, names = 0; i < members->count; i++) {
        const struct stat *status = &members->data[i].status;
        names = i && status->st_ino == members->data[i - 1].status.st_ino ? names + 1 : 1;
        if (S_ISREG(status->st_mode) && names == status->st_nlink)
            size += (uint64_t)status->st_size;
    }
    return size;
}

/* Whether the id's link, whose path is put in `link`, leads to `folder`. */
static bool find_link(const char *cache, const char *id, const char *folder, char link[PATH_MAX])
{
    struct stat own, linked;
    return snprintf(link, PATH_MAX, "%s/.build-id/%.2s/%s", cache, id, id + 2) < PATH_MAX &&
           lstat(link, &own) == 0 && S_ISLNK(own.st_mode) && stat(link, &linked) == 0 &&
           lstat(folder, &own) == 0 && own.st_dev == linked.st_dev && own.st_ino == linked.st_ino;
}

static bool consider(struct cache_entries *entries, const FTSENT *item, whet_error *err)
{
    char link[PATH_MAX];
    size_t digits = strspn(item->fts_name, HEX_DIGITS);
    if (item->fts_level < 2 || item->fts_name[digits] || digits < 4 || digits > MOST_DIGITS ||
        (digits < LEAST_SURE_DIGITS &&
         !find_link(entries->folder, item->fts_name, item->fts_path, link)))
        return true;
    AUTO_FREE member_list members = {0};
    if (!list_members(item->fts_path, &members, err))
        return false;
    if (!members.count)
        return true;
    struct cache_entry entry = {.size = size_of(&members), .saved = item->fts_statp->st_mtime};
    if (!(entry.folder = arena_string(&entries->arena, bytes_of(item->fts_path), err)))
        return false;
    entry.id = entry.folder + item->fts_pathlen - digits;
    entry.path = bytes_from(bytes_of(entry.folder), strlen(entries->folder));
    entry.path.size -= digits + 1;
    if (bytes_starts_with(entry.path, "/["))
        scan_advance(&entry.path, 1);
    return vec_push(&entries->list, err, entry);
}

static int by_age(const void *left, const void *right)
{
    const struct cache_entry *a = left, *b = right;
    return COMPARE(a->saved, b->saved) ?: strcmp(a->folder, b->folder);
}

bool cache_list(struct cache_entries *entries, const char *folder, whet_error *err)
{
    entries->folder = folder;
    FTS *walk = fts_open((char *[]){(char *)folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_system(err, "%s", folder);
    bool ok = true;
    for (const FTSENT *item; ok && (item = fts_read(walk));) {
        errno = item->fts_errno;
        if (item->fts_info == FTS_D)
            ok = consider(entries, item, err);
        else if (item->fts_info == FTS_DNR || item->fts_info == FTS_ERR || item->fts_info == FTS_NS)
            ok = errno == ENOENT || error_system(err, "%s", item->fts_path);
    }
    fts_close(walk);
    vec_sort(&entries->list, by_age);
    return ok;
}

void cache_entries_free(struct cache_entries *entries)
{
    vec_free(&entries->list);
    arena_free(&entries->arena);
}

/* Removes the folder at `path` and those around it, as far as they are empty and in the cache. */
static void remove_empty_folders(const char *cache, char *path)
{
    while (strlen(path) > strlen(cache) && rmdir(path) == 0)
        path[strlen(path) - bytes_basename(bytes_of(path)).size - 1] = '\0';
}

static bool remove_file(const char *path, whet_error *err)
{
    return unlink(path) == 0 || errno == ENOENT || error_system(err, "%s: cannot remove", path);
}

bool cache_remove(const struct cache_entries *entries, const struct cache_entry *entry,
                  whet_error *err)
{
    char link[PATH_MAX], path[PATH_MAX + NAME_MAX + 2];
    AUTO_FREE member_list members = {0};
    if (!list_members(entry->folder, &members, err))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        snprintf(path, sizeof path, "%s/%s", entry->folder, members.data[i].name);
        if (!remove_file(path, err))
            return false;
    }
    if (find_link(entries->folder, entry->id, entry->folder, link)) {
        if (!remove_file(link, err))
            return false;
        link[strlen(link) - bytes_basename(bytes_of(link)).size - 1] = '\0';
        rmdir(link);
    }
    snprintf(path, sizeof path, "%s", entry->folder);
    remove_empty_folders(entries->folder, path);
    return true;
}
