/* SPDX-License-Identifier: MIT
 * Opens, identifies and saves the recorded processes' binaries. A binary is held by a descriptor
 * and is not mapped, since its file may be overwritten in place meanwhile. */
#include "record/binaries.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "elf/search/cache.h"

#define DELETED " (deleted)"
#define VDSO "[vdso]"

enum {
    MOST_STAMPS = 8192, /* A long recording then starts its list of hashed files afresh. */
};

struct held_file {
    size_t binary; /* The replay's number for it. */
    uint32_t pid;  /* Of the process that it is held for. */
    int fd;
};

struct file_identity {
    struct build_id build_id;
    struct elf_fingerprint fingerprint;
};

/* Saving a binary replaces perf's hard link to it, which moves the file's change time. */
struct own_change {
    uint64_t stamp;         /* Of the file after that. */
    struct timespec before; /* The change time that the file had. */
};

static void note_unsaved(struct record_binaries *binaries, const whet_error *err)
{
    if (binaries->unsaved.status == WHET_OK)
        binaries->unsaved = *err;
}

/* NULL unless the descriptor is of an ELF file. */
static struct elf *open_descriptor(struct record_binaries *binaries, int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    whet_error err;
    struct elf_found found = {0};
    if (!elf_open_if_usable(path, &found, &err) && binaries->cache_dir)
        note_unsaved(binaries, &err);
    return found.elf;
}

/* A program that is run again and again is hashed once. */
static bool identify(struct record_binaries *binaries, int fd, struct file_identity *out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    uint64_t stamp = elf_file_stamp(&status);
    whet_bytes key = {(const uint8_t *)&stamp, sizeof stamp};
    uint32_t number = strings_find(&binaries->stamps, key);
    if (number) {
        *out = binaries->files.data[number - 1];
        return true;
    }
    struct elf *elf = open_descriptor(binaries, fd);
    if (!elf)
        return false;
    *out = (struct file_identity){.build_id = elf_identity(elf)};
    if (elf->build_id.size) {
        out->fingerprint = elf_fingerprint_of(elf);
        out->fingerprint.stamp = stamp;
    }
    elf_close(elf);
    if (binaries->files.count == MOST_STAMPS) {
        strings_free(&binaries->stamps);
        binaries->files.count = 0;
    }
    whet_error ignored;
    if (vec_reserve(&binaries->files, 1, &ignored) &&
        strings_intern(&binaries->stamps, key, &number, &ignored))
        binaries->files.data[binaries->files.count++] = *out;
    return true;
}

/* Whether the file agrees with all that is known of the mapped one. */
static bool is_mapped_file(const struct file_identity *file, const struct stream_mapping *map)
{
    return (map->build_id.size == 0 ||
            build_id_matches(build_id_bytes(&file->build_id), build_id_bytes(&map->build_id))) &&
           (map->fingerprint.layout == 0 || (file->fingerprint.layout == map->fingerprint.layout &&
                                             file->fingerprint.code == map->fingerprint.code));
}

/* Returns a descriptor if `path` is the binary, and then completes its identity in `map`. */
static int try_path(struct record_binaries *binaries, const char *path, struct stream_mapping *map)
{
    whet_error ignored;
    struct file_identity file;
    int fd = file_open(path, &ignored);
    if (fd < 0 || !identify(binaries, fd, &file) || !is_mapped_file(&file, map)) {
        file_close(&fd);
        return -1;
    }
    map->build_id = map->build_id.size ? map->build_id : file.build_id;
    map->fingerprint = file.fingerprint;
    return fd;
}

static bool links_to(const char *link, whet_bytes target)
{
    uint8_t text[PATH_MAX];
    ssize_t size = readlink(link, (char *)text, sizeof text);
    whet_bytes path = {text, (size_t)MAX(size, 0)};
    text_cut_suffix(&path, DELETED);
    return size >= 0 && bytes_equal(path, target);
}

/* Opening a link in map_files needs CAP_SYS_ADMIN. */
static int open_through_process(struct record_binaries *binaries, uint32_t pid,
                                struct stream_mapping *map)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, map->start,
             map->start + map->size);
    int fd = links_to(path, map->path) ? try_path(binaries, path, map) : -1;
    snprintf(path, sizeof path, "/proc/%u/exe", pid);
    return fd < 0 && links_to(path, map->path) ? try_path(binaries, path, map) : fd;
}

static int open_by_path(struct record_binaries *binaries, uint32_t pid, struct stream_mapping *map)
{
    char path[PATH_MAX + 32];
    int root = snprintf(path, sizeof path, "/proc/%u/root", pid);
    snprintf(path + root, sizeof path - (size_t)root, "%.*s", BYTES(map->path));
    int fd = try_path(binaries, path, map);
    return fd >= 0 ? fd : try_path(binaries, path + root, map);
}

/* `time` is on CLOCK_MONOTONIC. A change in the future is by another machine's clock, and
 * does not count. */
static bool has_changed_since(const struct record_binaries *binaries, int fd, uint64_t time)
{
    struct stat status;
    struct timespec now;
    if (time == 0 || fstat(fd, &status) != 0 || clock_gettime(CLOCK_REALTIME, &now) != 0)
        return false;
    uint64_t stamp = elf_file_stamp(&status);
    for (size_t i = 0; i < binaries->own_changes.count; i++)
        if (binaries->own_changes.data[i].stamp == stamp)
            status.st_ctim = binaries->own_changes.data[i].before;
    double age = 1e9 * difftime(now.tv_sec, status.st_ctim.tv_sec) +
                 (double)(now.tv_nsec - status.st_ctim.tv_nsec);
    return age >= 0 && age < (double)clock_now() - (double)time;
}

/* Without any id, readers would trust whatever is at the path. */
static struct build_id id_of_no_file(void)
{
    return build_id_of_contents((whet_bytes){0});
}

/* A file that has come to the path since the mapping was made may be a twin of the one that ran. */
static int open_mapped_file(struct record_binaries *binaries, struct stream_record *record)
{
    struct stream_mapping *map = &record->mapping;
    bool deleted = text_cut_suffix(&map->path, DELETED);
    int fd = open_through_process(binaries, record->pid, map);
    if (fd >= 0)
        return fd;
    if (deleted && map->build_id.size == 0) {
        /* A memfd without an id holds generated code. */
        if (!bytes_starts_with(map->path, "/memfd:"))
            map->build_id = id_of_no_file();
        return -1;
    }
    fd = open_by_path(binaries, record->pid, map);
    if (fd < 0 || !(deleted || has_changed_since(binaries, fd, record->time)))
        return fd;
    if (map->fingerprint.layout)
        map->fingerprint = ELF_FINGERPRINT_LOST;
    else
        map->build_id = id_of_no_file();
    close(fd);
    return -1;
}

static void identify_vdso(struct stream_mapping *map)
{
    /* A 32-bit process has another vDSO than ours. */
    whet_error ignored;
    struct elf *own = map->start > UINT32_MAX ? elf_open_own_vdso(&ignored) : NULL;
    if (own)
        map->build_id = build_id_from(own->build_id);
    elf_close(own);
}

int record_binaries_identify(struct record_binaries *binaries, struct stream_record *record)
{
    struct stream_mapping *map = &record->mapping;
    if (bytes_is(map->path, VDSO))
        identify_vdso(map);
    if (!bytes_starts_with(map->path, "/") || stream_path_is_generated(map->path))
        return -1;
    return open_mapped_file(binaries, record);
}

static struct held_file *find_held(const struct record_binaries *binaries,
                                   const struct stream_binary *binary)
{
    for (size_t i = 0; i < binaries->held.count; i++)
        if (binaries->held.data[i].binary == binary->number)
            return &binaries->held.data[i];
    return NULL;
}

/* Takes the file off the list, and returns its descriptor. */
static int let_go(struct record_binaries *binaries, struct held_file *file)
{
    int fd = file->fd;
    *file = binaries->held.data[--binaries->held.count];
    return fd;
}

bool record_binaries_hold(struct record_binaries *binaries, const struct stream_binary *binary,
                          uint32_t pid, int *fd, whet_error *err)
{
    if (binary->was_opened || find_held(binaries, binary))
        return true;
    if (!vec_push(&binaries->held, err,
                  (struct held_file){.binary = binary->number, .pid = pid, .fd = *fd}))
        return false;
    *fd = -1;
    return true;
}

void record_binaries_release(struct record_binaries *binaries, uint32_t pid)
{
    for (size_t i = binaries->held.count; i-- > 0;)
        if (binaries->held.data[i].pid == pid)
            close(let_go(binaries, &binaries->held.data[i]));
}

static void save_binary(struct record_binaries *binaries, const struct elf *elf,
                        const struct elf_fingerprint *fingerprint, const char *path)
{
    whet_error err;
    struct stat before, after;
    bool was_linked = stat(path, &before) == 0 && before.st_nlink > 1;
    if (!elf_cache_add_binary(binaries->cache_dir, elf, fingerprint, path, &err))
        note_unsaved(binaries, &err);
    if (was_linked && stat(path, &after) == 0 && after.st_ino == before.st_ino &&
        after.st_nlink < before.st_nlink &&
        !vec_push(&binaries->own_changes, &err,
                  (struct own_change){.stamp = elf_file_stamp(&after), .before = before.st_ctim}))
        note_unsaved(binaries, &err);
}

/* A debug file under /usr/lib/debug will stay there, so it is not saved. One beside the binary goes
 * with the next build, and one in a container with the container. */
static void save_debug_file(struct record_binaries *binaries, struct elf *elf, const char *path,
                            uint32_t pid)
{
    if (elf->build_id.size == 0 || elf_has_dwarf(elf))
        return;
    char root[32];
    snprintf(root, sizeof root, "/proc/%u/root", pid);
    whet_error err;
    struct elf_found found = {0};
    if (!elf_find_debug_file(&(struct elf_search){0}, elf, path, &found, &err) ||
        !elf_find_debug_file(&(struct elf_search){.symfs = root}, elf, path, &found, &err))
        note_unsaved(binaries, &err);
    struct elf *debug = found.elf;
    if (debug && !bytes_starts_with(bytes_of(debug->path), "/usr/lib/debug/") &&
        !elf_cache_add_debug_file(binaries->cache_dir, debug, elf, path, &err))
        note_unsaved(binaries, &err);
    elf_close(debug);
}

/* `held` is NULL if the process that the file was held for has exited, and left the binary to a
 * child or another user of it. The file may have been written to since it was mapped, so `mapped`
 * gets the fingerprint that it has now. */
static struct elf *open_again(struct record_binaries *binaries, struct held_file *held,
                              uint32_t pid, struct stream_mapping *mapped)
{
    AUTO_CLOSE int fd = held ? let_go(binaries, held) : open_through_process(binaries, pid, mapped);
    fd = fd >= 0 ? fd : open_by_path(binaries, pid, mapped);
    struct file_identity file;
    if (fd < 0 || !identify(binaries, fd, &file) || !is_mapped_file(&file, mapped))
        return NULL;
    mapped->fingerprint = file.fingerprint;
    return open_descriptor(binaries, fd);
}

struct elf *record_binaries_open(struct record_binaries *binaries, uint32_t pid,
                                 const struct stream_map *map)
{
    const struct stream_binary *binary = map->binary;
    whet_error err;
    whet_bytes id = build_id_bytes(&binary->build_id);
    struct stream_mapping mapped = {.start = map->start,
                                    .size = map->end - map->start,
                                    .path = bytes_of(binary->path),
                                    .build_id = binary->build_id,
                                    .fingerprint = binary->evidence.fingerprint};
    /* Only a file that was read when it was mapped has a fingerprint, or an id of its contents. */
    bool was_read = mapped.fingerprint.layout || build_id_is_of_contents(id);
    struct elf *elf = NULL;
    if (was_read)
        elf = open_again(binaries, find_held(binaries, binary), pid, &mapped);
    else if (strcmp(binary->path, VDSO) == 0 && id.size)
        elf = elf_open_own_vdso(&err);
    if (!binaries->cache_dir || id.size == 0)
        return elf;
    if (elf)
        save_binary(binaries, elf, &mapped.fingerprint, binary->path);
    if (elf && was_read)
        save_debug_file(binaries, elf, binary->path, pid);
    /* The saved copy is the better one to read, since nothing overwrites it meanwhile. */
    char saved_path[PATH_MAX];
    struct elf *saved =
        elf_cache_path(binaries->cache_dir, id, elf_cache_binary_member(&mapped.fingerprint).name,
                       saved_path)
            ? elf_open(saved_path, &err)
            : NULL;
    if (saved && !(elf_has_identity(saved, id) &&
                   (mapped.fingerprint.code || elf_fits_evidence(saved, &binary->evidence)))) {
        elf_close(saved);
        saved = NULL;
    }
    if (!saved)
        return elf;
    elf_close(elf);
    return saved;
}

void record_binaries_save_kernel(struct record_binaries *binaries)
{
    whet_error err;
    struct build_id kernel = build_id_of_running_kernel();
    if (binaries->cache_dir && kernel.size &&
        !elf_cache_add_kallsyms(binaries->cache_dir, build_id_bytes(&kernel), &err))
        note_unsaved(binaries, &err);
}

void record_binaries_warn(const struct record_binaries *binaries, const whet_warnings *warnings)
{
    if (binaries->unsaved.status != WHET_OK)
        warning(warnings, "%s; the profile needs its binaries to stay where they are",
                binaries->unsaved.message);
}

void record_binaries_free(struct record_binaries *binaries)
{
    for (size_t i = 0; i < binaries->held.count; i++)
        file_close(&binaries->held.data[i].fd);
    vec_free(&binaries->held);
    vec_free(&binaries->files);
    vec_free(&binaries->own_changes);
    strings_free(&binaries->stamps);
}
