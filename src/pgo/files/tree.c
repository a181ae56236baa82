/* SPDX-License-Identifier: MIT
 * Walks the user's tree (fts(3)), and copies files with their owners, times and attributes. */
#include "pgo/files/tree.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"

static bool is_version_control(const char *name)
{
    static const char *const names[] = {".git", ".hg", ".jj", ".svn"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

const char *const tree_build_files[] = {"Makefile", "makefile", "GNUmakefile", "build.ninja", NULL};

bool tree_has_build_file(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (const char *const *name = tree_build_files; fd >= 0 && *name; name++)
        if (faccessat(fd, *name, F_OK, 0) == 0)
            return true;
    return false;
}

/* The nearest folder above the binary that has a build file, or, if the folders right above that
 * have one too, the highest of them. */
static bool find_build_folder(const char *binary, char out[PATH_MAX])
{
    char folder[PATH_MAX];
    bool found = false;
    snprintf(folder, sizeof folder, "%s", binary);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (tree_has_build_file(folder))
            found = realpath(folder, out) != NULL;
        else if (found)
            break;
    }
    return found;
}

bool tree_is_under(const char *path, const char *folder)
{
    return bytes_starts_with(bytes_of(path), folder) && strchr("/", path[strlen(folder)]);
}

/* Whether a walk of `outer` reaches `inner`. */
static bool is_walk_within(const char *inner, const char *outer)
{
    struct stat a, b;
    return tree_is_under(inner, outer) && stat(inner, &a) == 0 && stat(outer, &b) == 0 &&
           a.st_dev == b.st_dev;
}

bool tree_add_place(struct user_tree *tree, const char *path, whet_error *err)
{
    for (size_t i = 0; i < tree->place_count; i++)
        if (strcmp(path, tree->places[i]) == 0 || is_walk_within(path, tree->places[i]))
            return true;
    if (tree->place_count == TREE_MAX_PLACES)
        return error_set(err, WHET_OVER_LIMIT,
                         "the build names over %d places outside the current folder; start in a "
                         "folder that holds them",
                         TREE_MAX_PLACES);
    snprintf(tree->places[tree->place_count++], PATH_MAX, "%s", path);
    return true;
}

/* Adds to a list that ends with NULL, and drops any root that another covers. */
static void add_root(const char **roots, const char *path)
{
    size_t count = 0;
    for (const char **root = roots; *root; root++)
        if (is_walk_within(path, *root))
            return;
    for (const char **root = roots; *root; root++)
        if (!is_walk_within(*root, path))
            roots[count++] = *root;
    roots[count] = path;
    roots[count + 1] = NULL;
}

struct tree_walk tree_walk_open(const struct user_tree *tree)
{
    char build_folder[PATH_MAX];
    const char *roots[TREE_MAX_PLACES + 3] = {tree->current};
    if (find_build_folder(tree->binary, build_folder))
        add_root(roots, build_folder);
    for (size_t i = 0; i < tree->place_count; i++)
        if (access(tree->places[i], F_OK) == 0)
            add_root(roots, tree->places[i]);
    struct tree_walk walk = {0};
    stat(tree->skipped, &walk.skipped);
    walk.files = fts_open((char *const *)roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    walk.failure = walk.files ? 0 : errno;
    return walk;
}

bool tree_walk_next(struct tree_walk *walk, struct tree_file *out)
{
    while (walk->files) {
        errno = 0;
        FTSENT *entry = fts_read(walk->files);
        if (!entry) {
            walk->failure = errno;
            break;
        }
        const struct stat *about = entry->fts_statp;
        if (entry->fts_info == FTS_F) {
            *out = (struct tree_file){.path = entry->fts_path, .about = about};
            return ++walk->count <= TREE_MAX_FILES;
        }
        if (entry->fts_info == FTS_D &&
            (is_version_control(entry->fts_name) ||
             (about->st_ino == walk->skipped.st_ino && about->st_dev == walk->skipped.st_dev)))
            fts_set(walk->files, entry, FTS_SKIP);
    }
    return false;
}

bool tree_walk_check(const struct tree_walk *walk, whet_error *err)
{
    if (walk->count > TREE_MAX_FILES)
        return error_set(err, WHET_OVER_LIMIT, "the current folder has over %d files",
                         TREE_MAX_FILES);
    errno = walk->failure;
    return !errno || error_system(err, "cannot list the current folder");
}

void tree_walk_close(struct tree_walk *walk)
{
    if (walk->files)
        fts_close(walk->files);
}

bool tree_starts_with(const char *path, const char *magic)
{
    whet_error ignored;
    char start[16];
    size_t size = strlen(magic);
    AUTO_CLOSE int fd = file_open(path, &ignored);
    return fd >= 0 && read(fd, start, sizeof start) >= (ssize_t)size &&
           memcmp(start, magic, size) == 0;
}

enum tree_kind tree_kind_of(struct tree_file file)
{
    static const struct {
        const char *suffix;
        enum tree_kind kind;
    } by_name[] = {
        {".o", TREE_OBJECT},       {".a", TREE_OBJECT},       {".lo", TREE_OBJECT},
        {".la", TREE_OBJECT},      {".bc", TREE_OBJECT},      {".gch", TREE_OBJECT},
        {".pch", TREE_OBJECT},     {".pcm", TREE_OBJECT},     {".rlib", TREE_OBJECT},
        {".dwo", TREE_DEBUG_INFO}, {".dwp", TREE_DEBUG_INFO}, {".debug", TREE_DEBUG_INFO},
        {".dbg", TREE_DEBUG_INFO},
    };
    whet_bytes name = bytes_basename(bytes_of(file.path));
    for (size_t i = 0; i < COUNT_OF(by_name); i++)
        if (bytes_ends_with(name, by_name[i].suffix))
            return by_name[i].kind;
    if (!tree_starts_with(file.path, ELFMAG))
        return TREE_OTHER;
    if (bytes_ends_with(name, ".so") || strstr((const char *)name.data, ".so."))
        return TREE_LIBRARY;
    return file.about->st_mode & S_IXUSR ? TREE_PROGRAM : TREE_OBJECT;
}

bool tree_set_owner_and_mode(int fd, const struct stat *as)
{
    bool is_owned = fchown(fd, as->st_uid, as->st_gid) == 0;
    return fchmod(fd, as->st_mode & (is_owned ? ALLPERMS : ACCESSPERMS)) == 0;
}

/* Copies capabilities, access lists and the like, as far as the file system and user allow. */
static void copy_attributes(int from, int to)
{
    char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t size = flistxattr(from, names, sizeof names);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t length = fgetxattr(from, names + at, value, sizeof value);
        if (length >= 0 && strcmp(names + at, "security.selinux") != 0)
            fsetxattr(to, names + at, value, (size_t)length, 0);
    }
}

static bool write_copy(int in, const char *path, const struct stat *as)
{
    AUTO_CLOSE int out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0)
        sent = TEMP_FAILURE_RETRY(sendfile(out, in, NULL, INT_MAX));
    if (sent < 0 || !tree_set_owner_and_mode(out, as))
        return false;
    copy_attributes(in, out);
    return tree_set_time(path, as->st_mtim);
}

bool tree_copy(const char *from, const char *to, const struct stat *as, whet_error *err)
{
    char unfinished[PATH_MAX + sizeof TREE_UNFINISHED];
    snprintf(unfinished, sizeof unfinished, TREE_UNFINISHED, to);
    AUTO_CLOSE int in = file_open(from, err);
    if (in < 0)
        return false;
    unlink(unfinished);
    if (write_copy(in, unfinished, as) && rename(unfinished, to) == 0)
        return true;
    error_format_errno(err, "cannot copy %s to %s", from, to);
    unlink(unfinished);
    return false;
}

bool tree_has_time(const struct stat *about, struct timespec time)
{
    return about->st_mtim.tv_sec == time.tv_sec && about->st_mtim.tv_nsec == time.tv_nsec;
}

bool tree_set_time(const char *path, struct timespec modified)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, modified};
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) == 0;
}

void tree_make_parents(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, 0777);
    }
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

void tree_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
