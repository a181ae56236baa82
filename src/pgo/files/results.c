/* SPDX-License-Identifier: MIT
 * Publishes results in the output folder. The manifest has a line for each file that whet wrote: a
 * hash, a space and the name. New results are first copied to a staging folder inside the output
 * folder. Their manifest is written last. Then only renames are left, which any process can do. */
#include "pgo/files/results.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/scan.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "pgo/files/tree.h"
#include "pgo/step.h"

#define MANIFEST ".whet-results"
#define STAGE ".whet-results.new"

struct manifest_entry {
    const char *name, *hash;
};

typedef VEC(struct manifest_entry) manifest;

struct output_folder {
    const char *path;
    manifest owned; /* The files that earlier jobs wrote, sorted by name. */
    bool has_manifest;
    struct steps text; /* Only for steps_text(). */
};

static void close_folder(struct output_folder *folder)
{
    vec_free(&folder->owned);
    arena_free(&folder->text.arena);
}

static const char *path_in(struct output_folder *folder, const char *name)
{
    return steps_text(&folder->text, "%s/%s", folder->path, name);
}

/* Root gives results to the folder's owner, who could not otherwise replace them all. */
static struct stat owner_of_results(const struct output_folder *folder)
{
    struct stat about;
    if (geteuid() != 0 || stat(folder->path, &about) != 0)
        return (struct stat){.st_uid = (uid_t)-1, .st_gid = (gid_t)-1};
    return about;
}

static void give_to_owner(const struct output_folder *folder, int fd, mode_t mode)
{
    struct stat as = owner_of_results(folder);
    as.st_mode = mode;
    tree_set_owner_and_mode(fd, &as);
}

static bool exists(const char *path)
{
    struct stat about;
    return lstat(path, &about) == 0;
}

/* The hash is empty if `path` is not a regular file, or cannot be read. */
static const char *hash_of(struct output_folder *folder, const char *path)
{
    struct stat about;
    whet_error ignored;
    whet_bytes contents;
    if (lstat(path, &about) != 0 || !S_ISREG(about.st_mode) || !file_map(path, &contents, &ignored))
        return "";
    struct build_id id = build_id_of_contents(contents);
    file_unmap(contents);
    return steps_text(&folder->text, "%s", build_id_format(build_id_bytes(&id)).digits);
}

/* Adds each file at or under `name`, which is relative to `root`; "" is all of `root`. */
static bool list_files(struct output_folder *folder, const char *root, const char *name,
                       manifest *out, whet_error *err)
{
    char *path = steps_text(&folder->text, "%s/%s", root, name);
    if (!exists(path))
        return true;
    FTS *files = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!files)
        return error_system(err, "cannot list %s", path);
    bool ok = true;
    for (FTSENT *file; ok && (errno = 0, file = fts_read(files));)
        if (file->fts_info != FTS_D && file->fts_info != FTS_DP)
            ok = vec_push(
                out, err,
                (struct manifest_entry){
                    .name = steps_text(&folder->text, "%s", file->fts_path + strlen(root) + 1),
                    .hash = hash_of(folder, file->fts_path)});
    ok = ok && (!errno || error_system(err, "cannot list %s", path));
    fts_close(files);
    return ok && (!folder->text.text_error.status || error_no_memory(err));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct manifest_entry *)a)->name,
                  ((const struct manifest_entry *)b)->name);
}

static const struct manifest_entry *find(const manifest *list, const char *name)
{
    return list->count ? bsearch(&(struct manifest_entry){.name = name}, list->data, list->count,
                                 sizeof *list->data, by_name)
                       : NULL;
}

static bool stays_inside(const char *name)
{
    return *name && *name != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../");
}

/* A malformed line is skipped, so its file counts as the user's. */
static bool read_manifest(struct output_folder *folder, const char *name, manifest *out,
                          whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    bool ok = file_read(path_in(folder, name), &text, err);
    char *rest = ok ? steps_text(&folder->text, "%s", (const char *)text.data) : NULL;
    ok = ok && (!folder->text.text_error.status || error_no_memory(err));
    for (char *line; ok && (line = strsep(&rest, "\r\n"));) {
        const char *hash = strsep(&line, " ");
        if (line && *hash && stays_inside(line))
            ok = vec_push(out, err, (struct manifest_entry){.name = line, .hash = hash});
    }
    vec_sort(out, by_name);
    return ok;
}

/* The draft is in the staging folder, so that no unfinished file is ever among the user's. */
static bool write_manifest(struct output_folder *folder, const char *name, const manifest *list,
                           whet_error *err)
{
    const char *draft = path_in(folder, STAGE "/" MANIFEST ".draft");
    struct output out;
    if (!output_open(&out, draft, err))
        return false;
    give_to_owner(folder, out.fd, 0644);
    for (size_t i = 0; i < list->count; i++)
        output_format(&out, "%s %s\n", list->data[i].hash, list->data[i].name);
    return output_finish(&out, err) && (rename(draft, path_in(folder, name)) == 0 ||
                                        error_system(err, "cannot write in %s", folder->path));
}

/* The profile that a file of flags names, if it is one of the kinds that whet makes. */
static const char *profile_named_by(const char *flags)
{
    static const char *const names[] = {"/profile.profdata", "/profile.prof", "/profile.afdo",
                                        "/profile.gcda", "/default.pgo"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(flags, names[i]))
            return names[i] + 1;
    return NULL;
}

/* whet 0.1.0 wrote no manifest. Its results are one line of flags, the profile that it names, and a
 * pair of programs. BOLT's files are among them only if the flags are for BOLT. */
static bool list_without_manifest(struct output_folder *folder, const char *flags, whet_error *err)
{
    const char *profile = profile_named_by(flags), *line_end = strchr(flags, '\n');
    if (!profile || !line_end || line_end[1])
        return true;
    manifest *owned = &folder->owned;
    DIR *listing = opendir(folder->path);
    bool ok = listing || error_system(err, "cannot list %s", folder->path);
    const char *program = NULL;
    size_t pairs = 0;
    for (const struct dirent *file; ok && (file = readdir(listing));) {
        whet_bytes stem = bytes_of(file->d_name);
        if (!text_cut_suffix(&stem, ".baseline"))
            continue;
        const char *name = steps_text(&folder->text, "%.*s", BYTES(stem));
        if (tree_starts_with(path_in(folder, file->d_name), ELFMAG) &&
            tree_starts_with(path_in(folder, steps_text(&folder->text, "%s.pgo", name)), ELFMAG)) {
            program = name;
            pairs++;
        }
    }
    if (listing)
        closedir(listing);
    if (!ok || !pairs)
        return ok;
    /* If there are several pairs, any may be the user's, so none is claimed. */
    const char *names[] = {"flags",
                           profile,
                           steps_text(&folder->text, "%s.baseline", program),
                           steps_text(&folder->text, "%s.pgo", program),
                           steps_text(&folder->text, "%s.bolt", program),
                           "profile.fdata"};
    size_t count = pairs > 1 ? 2 : strstr(flags, "--emit-relocs") ? COUNT_OF(names) : 4;
    for (size_t i = 0; ok && i < count; i++)
        ok = list_files(folder, folder->path, names[i], owned, err);
    vec_sort(owned, by_name);
    return ok;
}

static bool list_owned(struct output_folder *folder, whet_error *err)
{
    if ((folder->has_manifest = exists(path_in(folder, MANIFEST))))
        return read_manifest(folder, MANIFEST, &folder->owned, err);
    AUTO_FREE byte_buffer flags = {0};
    return file_read_if_present(path_in(folder, "flags"), &flags, err) &&
           list_without_manifest(folder, (const char *)flags.data, err);
}

static bool is_owned(const struct output_folder *folder, struct manifest_entry file)
{
    const struct manifest_entry *entry = find(&folder->owned, file.name);
    return entry && *file.hash && strcmp(entry->hash, file.hash) == 0;
}

static bool check_name(struct output_folder *folder, const char *name, whet_error *err)
{
    AUTO_FREE manifest there = {0};
    bool ok = list_files(folder, folder->path, name, &there, err);
    for (size_t i = 0; ok && i < there.count; i++)
        ok = is_owned(folder, there.data[i]) ||
             error_set(err, WHET_UNSUPPORTED,
                       "%s/%s is not from an earlier run, or was changed since; move it away, or "
                       "choose another folder with %s",
                       folder->path, there.data[i].name, setting("the output option"));
    return ok;
}

static bool check_writable(struct output_folder *folder, whet_error *err)
{
    char *path = steps_text(&folder->text, "%s", folder->path);
    const char *nearest = exists(path) ? path_in(folder, ".") : dirname(path);
    return access(nearest, W_OK | X_OK) == 0 ||
           error_system(err, "cannot write results in %s", folder->path);
}

bool results_check(const char *path, const char *name, whet_error *err)
{
    CLEANUP(close_folder) struct output_folder folder = {.path = path};
    return check_writable(&folder, err) && list_owned(&folder, err) &&
           check_name(&folder, name, err);
}

/* Also removes the subfolders of the output folder that this leaves empty. */
static void remove_result(struct output_folder *folder, const char *name)
{
    char *path = (char *)path_in(folder, name);
    unlink(path);
    for (char *slash; (slash = strrchr(path + strlen(folder->path) + 1, '/'));) {
        *slash = '\0';
        if (rmdir(path) != 0)
            return;
    }
}

static bool move_in(struct output_folder *folder, const char *name, whet_error *err)
{
    const char *from = path_in(folder, steps_text(&folder->text, STAGE "/%s", name));
    const char *to = path_in(folder, name);
    if (folder->text.text_error.status)
        return error_no_memory(err);
    if (!exists(from))
        return true;
    const char *top =
        path_in(folder, steps_text(&folder->text, "%.*s", (int)strcspn(name, "/"), name));
    bool makes_folder = strchr(name, '/') && !exists(top);
    tree_make_parents(to);
    AUTO_CLOSE int made =
        makes_folder ? open(top, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (made >= 0)
        give_to_owner(folder, made, 0755);
    return rename(from, to) == 0 || error_system(err, "cannot write %s", to);
}

static bool settle(const char *path, whet_error *err)
{
    CLEANUP(close_folder) struct output_folder folder = {.path = path};
    const char *stage = path_in(&folder, STAGE);
    AUTO_FREE manifest staged = {0};
    bool ok = true;
    if (exists(path_in(&folder, STAGE "/" MANIFEST))) {
        ok = list_owned(&folder, err) && read_manifest(&folder, STAGE "/" MANIFEST, &staged, err);
        for (size_t i = 0; ok && i < folder.owned.count; i++) {
            struct manifest_entry old = folder.owned.data[i];
            const char *file = path_in(&folder, old.name);
            if (!find(&staged, old.name) &&
                (!exists(file) || strcmp(hash_of(&folder, file), old.hash) == 0))
                remove_result(&folder, old.name);
        }
        for (size_t i = 0; ok && i < staged.count; i++)
            ok = move_in(&folder, staged.data[i].name, err);
        ok = ok && move_in(&folder, MANIFEST, err);
    }
    ok = ok && (!folder.text.text_error.status || error_no_memory(err));
    if (ok)
        tree_remove(stage);
    return ok;
}

static bool stage(struct output_folder *folder, const char *from, whet_error *err)
{
    AUTO_FREE manifest fresh = {0};
    struct stat owner = owner_of_results(folder);
    bool ok = list_files(folder, from, "", &fresh, err) && list_owned(folder, err);
    for (size_t i = 0; ok && i < fresh.count; i++)
        ok = check_name(folder, fresh.data[i].name, err);
    for (size_t i = 0; ok && i < fresh.count; i++) {
        const char *name = fresh.data[i].name;
        const char *source = steps_text(&folder->text, "%s/%s", from, name);
        const char *copy = path_in(folder, steps_text(&folder->text, STAGE "/%s", name));
        struct stat as;
        tree_make_parents(copy);
        ok = (stat(source, &as) == 0 || error_system(err, "%s", source));
        as.st_uid = owner.st_uid;
        as.st_gid = owner.st_gid;
        ok = ok && tree_copy(source, copy, &as, err);
    }
    return ok && (folder->has_manifest || write_manifest(folder, MANIFEST, &folder->owned, err)) &&
           write_manifest(folder, STAGE "/" MANIFEST, &fresh, err);
}

/* Jobs in other folders may share the output folder. The current folder is locked already. */
static int lock(const char *path)
{
    struct stat here, there;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &there) == 0 && stat(".", &here) == 0 &&
        (here.st_ino != there.st_ino || here.st_dev != there.st_dev))
        TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
    return fd;
}

bool results_publish(const char *path, const char *from, whet_error *err)
{
    CLEANUP(close_folder) struct output_folder folder = {.path = path};
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return error_system(err, "cannot make %s", path);
    AUTO_CLOSE int held = lock(path);
    if (held < 0)
        return error_system(err, "%s", path);
    return settle(path, err) && stage(&folder, from, err) && settle(path, err);
}

bool results_settle(const char *path, whet_error *err)
{
    char stage[PATH_MAX];
    if (snprintf(stage, sizeof stage, "%s/" STAGE, path) >= PATH_MAX || !exists(stage))
        return true;
    AUTO_CLOSE int held = lock(path);
    return held < 0 || settle(path, err);
}
