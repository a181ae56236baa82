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
#include "os/thread_status.h"

#define VDSO "[vdso]"

enum {
    MOST_STAMPS = 8192, /* A long recording then starts its list of hashed files afresh. */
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

static const struct file_identity *find_hashed(const struct record_binaries *binaries,
                                               uint64_t stamp)
{
    uint32_t number =
        strings_find(&binaries->stamps, (whet_bytes){(const uint8_t *)&stamp, sizeof stamp});
    return number ? &binaries->files.data[number - 1] : NULL;
}

/* A program that is run again and again is hashed once. */
static bool identify(struct record_binaries *binaries, int fd, struct file_identity *out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    uint64_t stamp = elf_file_stamp(&status);
    const struct file_identity *hashed = find_hashed(binaries, stamp);
    if (hashed) {
        *out = *hashed;
        return true;
    }
    struct elf *elf = open_descriptor(binaries, fd);
    if (!elf)
        return false;
    *out = (struct file_identity){.build_id = elf_identity(elf)};
    if (elf->build_id.size &&
        !(binaries->cache_dir &&
          elf_cache_find_fingerprint(binaries->cache_dir, elf, stamp, &out->fingerprint))) {
        out->fingerprint = elf_fingerprint_of(elf);
        out->fingerprint.stamp = stamp;
    }
    elf_close(elf);
    if (binaries->files.count == MOST_STAMPS) {
        strings_free(&binaries->stamps);
        binaries->files.count = 0;
    }
    whet_error ignored;
    whet_bytes key = {(const uint8_t *)&stamp, sizeof stamp};
    uint32_t number;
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
    text_cut_suffix(&path, MAPS_DELETED);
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
static bool is_later(struct timespec change, uint64_t time)
{
    struct timespec now;
    if (time == 0 || clock_gettime(CLOCK_REALTIME, &now) != 0)
        return false;
    double age = 1e9 * difftime(now.tv_sec, change.tv_sec) + (double)(now.tv_nsec - change.tv_nsec);
    return age >= 0 && age < (double)clock_now() - (double)time;
}

static bool has_changed_since(const struct record_binaries *binaries, struct stat status,
                              uint64_t time)
{
    uint64_t stamp = elf_file_stamp(&status);
    for (size_t i = 0; i < binaries->own_changes.count; i++)
        if (binaries->own_changes.data[i].stamp == stamp)
            status.st_ctim = binaries->own_changes.data[i].before;
    return is_later(status.st_ctim, time);
}

/* The process may since have loaded another file of that path at the same addresses. The file that
 * it had may have been deleted or linked meanwhile, which moves only its change time. */
static bool is_successor(const struct record_binaries *binaries, int fd, bool had_build_id,
                         uint64_t time)
{
    struct stat status;
    return fstat(fd, &status) == 0 &&
           (is_later(status.st_mtim, time) ||
            (!had_build_id && status.st_nlink && has_changed_since(binaries, status, time)));
}

/* Without any id, readers would trust whatever is at the path. */
static struct build_id id_of_no_file(void)
{
    return build_id_of_contents((whet_bytes){0});
}

/* Undoes try_path() for a file that may not be the one that ran. Returns -1. */
static int disown(struct stream_mapping *map, int fd)
{
    if (map->fingerprint.layout)
        map->fingerprint = ELF_FINGERPRINT_LOST;
    else
        map->build_id = id_of_no_file();
    close(fd);
    return -1;
}

/* A file that has come to the path since the mapping was made may be a twin of the one that ran. */
static int open_mapped_file(struct record_binaries *binaries, struct stream_record *record)
{
    struct stream_mapping *map = &record->mapping;
    bool deleted = text_cut_suffix(&map->path, MAPS_DELETED);
    bool had_build_id = map->build_id.size != 0;
    int fd = open_through_process(binaries, record->pid, map);
    if (fd >= 0)
        return is_successor(binaries, fd, had_build_id, record->time) ? disown(map, fd) : fd;
    if (deleted && map->build_id.size == 0) {
        /* A memfd without an id holds generated code. */
        if (!bytes_starts_with(map->path, "/memfd:"))
            map->build_id = id_of_no_file();
        return -1;
    }
    fd = open_by_path(binaries, record->pid, map);
    struct stat status;
    if (fd < 0 || !(deleted ||
                    (fstat(fd, &status) == 0 && has_changed_since(binaries, status, record->time))))
        return fd;
    return disown(map, fd);
}

static struct elf *open_narrow_vdso(const struct record_binaries *binaries)
{
    const byte_buffer *image = &binaries->narrow_vdso_image;
    return elf_open_image(VDSO, (whet_bytes){image->data, image->count}, &(whet_error){0});
}

/* A 32-bit process has another vDSO than ours, which only its memory holds. */
static void identify_narrow_vdso(struct record_binaries *binaries, uint32_t pid,
                                 struct stream_mapping *map)
{
    byte_buffer *image = &binaries->narrow_vdso_image;
    if (!binaries->narrow_vdso.size) {
        whet_error ignored;
        AUTO_CLOSE int memory = status_open_file((pid_t)pid, "mem");
        image->count = 0;
        if (memory >= 0 && vec_reserve(image, map->size, &ignored))
            file_read_at(memory, VDSO, image->data, map->size, map->start, &image->count, &ignored);
        CLEANUP(elf_close_scoped) struct elf *elf = open_narrow_vdso(binaries);
        if (elf)
            binaries->narrow_vdso = build_id_from(elf->build_id);
    }
    map->build_id = binaries->narrow_vdso.size ? binaries->narrow_vdso : id_of_no_file();
}

static void identify_vdso(struct record_binaries *binaries, struct stream_mapping *map)
{
    whet_error ignored;
    struct elf *own = binaries->vdso.size ? NULL : elf_open_own_vdso(&ignored);
    if (own)
        binaries->vdso = build_id_from(own->build_id);
    elf_close(own);
    map->build_id = binaries->vdso;
}

int record_binaries_identify(struct record_binaries *binaries, struct stream_record *record)
{
    struct stream_mapping *map = &record->mapping;
    if (bytes_is(map->path, VDSO) && map->start <= UINT32_MAX)
        identify_narrow_vdso(binaries, record->pid, map);
    else if (bytes_is(map->path, VDSO))
        identify_vdso(binaries, map);
    if (!bytes_starts_with(map->path, "/") || stream_path_is_generated(map->path))
        return -1;
    return open_mapped_file(binaries, record);
}

bool record_binaries_recognize(struct record_binaries *binaries, struct stream_record *record)
{
    struct stream_mapping *map = &record->mapping;
    struct stat status;
    if (!(map->build_id.size || map->inode) || record->time == 0 ||
        !bytes_starts_with(map->path, "/") || stream_path_is_generated(map->path) ||
        bytes_ends_with(map->path, MAPS_DELETED) ||
        !path_cache_stat(&binaries->paths, record->pid, map->path, record->time, &status))
        return false;
    const struct file_identity *file = find_hashed(binaries, elf_file_stamp(&status));
    if (!file || !is_mapped_file(file, map) || (map->inode && map->inode != status.st_ino) ||
        has_changed_since(binaries, status, record->time))
        return false;
    map->build_id = map->build_id.size ? map->build_id : file->build_id;
    map->fingerprint = file->fingerprint;
    return true;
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

static struct stream_mapping mapping_of(const struct stream_binary *binary)
{
    return (struct stream_mapping){.path = bytes_of(binary->path),
                                   .build_id = binary->build_id,
                                   .fingerprint = binary->evidence.fingerprint};
}

/* Takes the binary's descriptor, or else looks for the file anew. The file may have been written to
 * since it was mapped, so `mapped` gets the fingerprint that it has now. */
static struct elf *open_again(struct record_binaries *binaries, struct stream_binary *binary,
                              uint32_t pid, struct stream_mapping *mapped)
{
    AUTO_CLOSE int fd = binary->hold.fd;
    binary->hold.fd = -1;
    fd = fd >= 0 ? fd : open_through_process(binaries, pid, mapped);
    fd = fd >= 0 ? fd : open_by_path(binaries, pid, mapped);
    struct file_identity file;
    if (fd < 0 || !identify(binaries, fd, &file) || !is_mapped_file(&file, mapped))
        return NULL;
    mapped->fingerprint = file.fingerprint;
    return open_descriptor(binaries, fd);
}

void record_binaries_save_held(struct record_binaries *binaries, struct stream_binary *binary)
{
    struct stream_mapping mapped = mapping_of(binary);
    struct elf *elf = binaries->cache_dir ? open_again(binaries, binary, 0, &mapped) : NULL;
    if (elf)
        save_binary(binaries, elf, &mapped.fingerprint, binary->path);
    elf_close(elf);
    file_close(&binary->hold.fd);
}

struct elf *record_binaries_open(struct record_binaries *binaries, uint32_t pid,
                                 const struct stream_map *map)
{
    struct stream_binary *binary = map->binary;
    whet_error err;
    whet_bytes id = build_id_bytes(&binary->build_id);
    struct stream_mapping mapped = mapping_of(binary);
    mapped.start = map->start;
    mapped.size = map->end - map->start;
    /* Only a file that was read when it was mapped has a fingerprint, or an id of its contents. */
    bool was_read = mapped.fingerprint.layout || build_id_is_of_contents(id);
    struct elf *elf = NULL;
    if (was_read)
        elf = open_again(binaries, binary, pid, &mapped);
    else if (strcmp(binary->path, VDSO) == 0 && id.size)
        elf = map->start <= UINT32_MAX ? open_narrow_vdso(binaries) : elf_open_own_vdso(&err);
    binary->hold.maps_original = elf && was_read;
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
    binary->hold.maps_original = false;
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
    vec_free(&binaries->narrow_vdso_image);
    vec_free(&binaries->files);
    vec_free(&binaries->own_changes);
    strings_free(&binaries->stamps);
}
