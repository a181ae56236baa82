/* SPDX-License-Identifier: MIT
 * Keeps the paths of the cgroups that were used lately, and lists the hierarchy (cgroups(7)). */
#include "record/cgroup_paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/system.h"

enum {
    MOST_ANNOUNCED = 8192, /* After so many new cgroups, the unused ones start to be forgotten. */
};

struct known_cgroup {
    uint32_t path;
    bool is_in_file;
};

static whet_bytes key_of(const uint64_t *id)
{
    return (whet_bytes){.data = (const uint8_t *)id, .size = sizeof *id};
}

static struct known_cgroup *look_up(const struct cgroup_table *table, uint64_t id)
{
    uint32_t number = strings_find(&table->ids, key_of(&id));
    return number ? &table->all.data[number - 1] : NULL;
}

static bool add(struct cgroup_table *table, uint64_t id, whet_bytes path, whet_error *err)
{
    struct known_cgroup *known = look_up(table, id), added = {0};
    if (known)
        return strings_intern(&table->paths, path, &known->path, err);
    uint32_t number;
    return strings_intern(&table->paths, path, &added.path, err) &&
           vec_push(&table->all, err, added) &&
           strings_intern(&table->ids, key_of(&id), &number, err);
}

static void table_forget(struct cgroup_table *table)
{
    strings_free(&table->ids);
    strings_free(&table->paths);
    vec_free(&table->all);
}

void cgroup_paths_start_file(struct cgroup_paths *paths)
{
    table_forget(&paths->older);
    paths->older = paths->newer;
    paths->newer = (struct cgroup_table){0};
    paths->announced = paths->listed_at = 0;
}

/* Adds the cgroup whose folder is `fd`, and those below it, and closes `fd`. The cgroup's path is
 * the first `size` bytes of `path`. */
static bool add_tree(struct cgroup_table *table, int fd, char path[static PATH_MAX], size_t size,
                     whet_error *err)
{
    struct stat status;
    DIR *folder = fd >= 0 && fstat(fd, &status) == 0 ? fdopendir(fd) : NULL;
    if (!folder) {
        file_close(&fd);
        return true;
    }
    whet_bytes own = {.data = (const uint8_t *)path, .size = size};
    bool ok = add(table, status.st_ino, size ? own : bytes_of("/"), err);
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        whet_bytes name = bytes_of(entry->d_name);
        if (entry->d_type != DT_DIR || bytes_is(name, ".") || bytes_is(name, "..") ||
            size + 1 + name.size >= PATH_MAX)
            continue;
        path[size] = '/';
        memcpy(path + size + 1, name.data, name.size);
        ok = add_tree(table, openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), path,
                      size + 1 + name.size, err);
    }
    closedir(folder);
    return ok;
}

static bool list_hierarchy(struct cgroup_paths *paths, whet_error *err)
{
    paths->listed_at = clock_now();
    char mount[PATH_MAX], path[PATH_MAX];
    system_cgroup_mount(mount);
    AUTO_CLOSE int top = system_open_cgroup(paths->recorded ?: mount, &(whet_error){0});
    size_t skipped = strlen(mount);
    if (top < 0 || !system_path_of(top, path) || strncmp(path, mount, skipped) != 0)
        return true;
    size_t size = strlen(path) - skipped;
    memmove(path, path + skipped, size);
    return add_tree(&paths->newer, fcntl(top, F_DUPFD_CLOEXEC, 0), path, size, err);
}

/* A listing that began after the sample has found the sample's cgroup, or else none ever will. */
static struct known_cgroup *find(struct cgroup_paths *paths, const struct stream_record *sample,
                                 whet_error *err)
{
    uint64_t id = sample->sample.cgroup;
    struct known_cgroup *known = look_up(&paths->newer, id);
    if (known)
        return known;
    const struct known_cgroup *old = look_up(&paths->older, id);
    if (!old && paths->listed_at <= sample->time && !list_hierarchy(paths, err))
        return NULL;
    if (!look_up(&paths->newer, id) &&
        !add(&paths->newer, id, strings_get(&paths->older.paths, old ? old->path : 0), err))
        return NULL;
    return look_up(&paths->newer, id);
}

bool cgroup_paths_see(struct cgroup_paths *paths, const struct stream_record *record,
                      whet_error *err)
{
    if (record->kind == STREAM_SAMPLE)
        return !record->sample.cgroup || find(paths, record, err);
    if (record->kind != STREAM_CGROUP)
        return true;
    if (++paths->announced > MOST_ANNOUNCED)
        cgroup_paths_start_file(paths);
    return add(&paths->newer, record->cgroup.id, record->cgroup.path, err);
}

bool cgroup_paths_take(void *context, struct stream_record *record, whet_error *err)
{
    struct cgroup_paths *paths = context;
    if (record->kind != STREAM_SAMPLE || !record->sample.cgroup)
        return stream_send(paths->sink, record, err);
    struct known_cgroup *known = find(paths, record, err);
    if (!known)
        return false;
    if (known->path && !known->is_in_file) {
        known->is_in_file = true;
        struct stream_record definition = *record;
        definition.kind = STREAM_CGROUP;
        definition.cgroup = (struct stream_cgroup){
            .id = record->sample.cgroup, .path = strings_get(&paths->newer.paths, known->path)};
        if (!stream_send(paths->sink, &definition, err))
            return false;
    }
    return stream_send(paths->sink, record, err);
}

void cgroup_paths_free(struct cgroup_paths *paths)
{
    table_forget(&paths->newer);
    table_forget(&paths->older);
}
