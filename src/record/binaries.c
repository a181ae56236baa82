/* SPDX-License-Identifier: MIT
 * Binaries are held by descriptor, not mapped, as one may be overwritten in place meanwhile. */
#include "record/binaries.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "elf/cache.h"

#define DELETED " (deleted)"
#define VDSO "[vdso]"

struct record_binary {
    int fd;       /* -1 while it is not held. */
    uint32_t pid; /* Of the process that it is held for. */
    bool touched;
};

struct key {
    uint8_t bytes[sizeof(struct build_id) + PATH_MAX];
};

static whet_bytes make_key(struct key *key, const struct build_id *id, whet_bytes path)
{
    size_t size = MIN(path.size, (size_t)PATH_MAX);
    memcpy(key->bytes, id, sizeof *id);
    memcpy(key->bytes + sizeof *id, path.data, size);
    return (whet_bytes){key->bytes, sizeof *id + size};
}

static void note_unsaved(struct record_binaries *binaries, const whet_error *err)
{
    if (binaries->unsaved.status == WHET_OK)
        binaries->unsaved = *err;
}

/* NULL unless it is an ELF file with that id, or `id` is empty. */
static struct elf *open_descriptor(struct record_binaries *binaries, int fd,
                                   const struct build_id *id)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    whet_error err;
    struct elf *elf = elf_open(path, &err);
    if (!elf && err.status == WHET_NO_MEMORY && binaries->cache_dir)
        note_unsaved(binaries, &err);
    if (elf && id->size && !elf_has_identity(elf, build_id_bytes(id))) {
        elf_close(elf);
        return NULL;
    }
    return elf;
}

/* A program that is run again and again is hashed once. */
static struct build_id identify(struct record_binaries *binaries, int fd, const struct elf *elf)
{
    struct stat status;
    if (elf->build_id.size || fstat(fd, &status) != 0)
        return elf_identity(elf);
    const uint64_t file[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                             (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    whet_error ignored;
    uint32_t number;
    if (!vec_reserve(&binaries->hashes, 1, &ignored) ||
        !strings_intern(&binaries->hashed, (whet_bytes){(const uint8_t *)file, sizeof file},
                        &number, &ignored))
        return elf_identity(elf);
    if (number > binaries->hashes.count)
        binaries->hashes.data[binaries->hashes.count++] = elf_identity(elf);
    return binaries->hashes.data[number - 1];
}

/* Returns a descriptor if `path` is the binary, and then completes `id`. */
static int try_path(struct record_binaries *binaries, const char *path, struct build_id *id)
{
    whet_error ignored;
    int fd = file_open(path, &ignored);
    struct elf *elf = fd < 0 ? NULL : open_descriptor(binaries, fd, id);
    if (!elf) {
        file_close(&fd);
        return -1;
    }
    if (id->size == 0)
        *id = identify(binaries, fd, elf);
    elf_close(elf);
    return fd;
}

static whet_bytes without_deleted(whet_bytes path)
{
    path.size -= bytes_ends_with(path, DELETED) ? strlen(DELETED) : 0;
    return path;
}

static bool links_to(const char *link, whet_bytes target)
{
    uint8_t text[PATH_MAX];
    ssize_t size = readlink(link, (char *)text, sizeof text);
    return size >= 0 && bytes_equal(without_deleted((whet_bytes){text, (size_t)size}), target);
}

/* From the surest way to the least sure. The first needs CAP_SYS_ADMIN. */
static int open_mapped_file(struct record_binaries *binaries, uint32_t pid, struct perf_mmap *map,
                            bool deleted)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, map->start,
             map->start + map->size);
    int fd = links_to(path, map->path) ? try_path(binaries, path, &map->build_id) : -1;
    snprintf(path, sizeof path, "/proc/%u/exe", pid);
    if (fd < 0 && links_to(path, map->path))
        fd = try_path(binaries, path, &map->build_id);
    if (fd >= 0 || (deleted && map->build_id.size == 0))
        return fd;
    int root = snprintf(path, sizeof path, "/proc/%u/root", pid);
    snprintf(path + root, sizeof path - (size_t)root, "%.*s", BYTES(map->path));
    fd = try_path(binaries, path, &map->build_id);
    return fd >= 0 ? fd : try_path(binaries, path + root, &map->build_id);
}

static void identify_vdso(struct perf_mmap *map)
{
    /* A 32-bit process has another one. */
    whet_error ignored;
    struct elf *own = map->start > UINT32_MAX ? elf_open_own_vdso(&ignored) : NULL;
    if (own)
        map->build_id = build_id_from(own->build_id);
    elf_close(own);
}

static struct record_binary *find(const struct record_binaries *binaries, const struct build_id *id,
                                  whet_bytes path)
{
    struct key key;
    uint32_t number = strings_find(&binaries->keys, make_key(&key, id, path));
    return number && number <= binaries->items.count ? &binaries->items.data[number - 1] : NULL;
}

static bool is_wanted(const struct record_binary *known)
{
    return !known || (known->fd < 0 && !known->touched);
}

bool record_binaries_note(struct record_binaries *binaries, struct perf_record *mapping,
                          whet_error *err)
{
    struct perf_mmap *map = &mapping->mmap;
    if (bytes_is(map->path, VDSO))
        identify_vdso(map);
    if (!bytes_starts_with(map->path, "/") || perf_path_is_generated(map->path))
        return true;
    bool deleted = bytes_ends_with(map->path, DELETED);
    map->path = without_deleted(map->path);
    if (map->build_id.size && !is_wanted(find(binaries, &map->build_id, map->path)))
        return true;
    struct record_binary binary = {open_mapped_file(binaries, mapping->pid, map, deleted),
                                   mapping->pid, false};
    if (binary.fd < 0)
        return true;
    struct record_binary *known = find(binaries, &map->build_id, map->path);
    if (!is_wanted(known)) {
        close(binary.fd);
        return true;
    }
    if (known) {
        *known = binary;
        return true;
    }
    struct key key;
    uint32_t number;
    if (vec_reserve(&binaries->items, 1, err) &&
        strings_intern(&binaries->keys, make_key(&key, &map->build_id, map->path), &number, err))
        return vec_push(&binaries->items, err, binary);
    close(binary.fd);
    return false;
}

void record_binaries_release(struct record_binaries *binaries, uint32_t pid)
{
    for (size_t i = 0; i < binaries->items.count; i++)
        if (binaries->items.data[i].pid == pid)
            file_close(&binaries->items.data[i].fd);
}

/* One under /usr/lib/debug stays where it is. One beside the binary goes with the next build, and
 * one in a container with the container. */
static void save_debug_file(struct record_binaries *binaries, struct elf *elf, const char *path,
                            uint32_t pid)
{
    if (elf->build_id.size == 0 || elf_find_section(elf, ".debug_info"))
        return;
    char root[32];
    snprintf(root, sizeof root, "/proc/%u/root", pid);
    whet_error err;
    struct elf *debug = elf_find_debug_file(&(struct elf_search){0}, elf, path, &err);
    if (!debug && err.status != WHET_NO_MEMORY)
        debug = elf_find_debug_file(&(struct elf_search){.symfs = root}, elf, path, &err);
    if (!debug && err.status == WHET_NO_MEMORY)
        note_unsaved(binaries, &err);
    if (debug && !bytes_starts_with(bytes_of(debug->path), "/usr/lib/debug/") &&
        !elf_cache_add_debug_file(binaries->cache_dir, debug, path, &err))
        note_unsaved(binaries, &err);
    elf_close(debug);
}

/* The process that it was held for may have exited, and left it to a child or another user of it.
 */
static struct elf *take_held(struct record_binaries *binaries, struct record_binary *held,
                             const struct perf_binary *binary, uint32_t pid,
                             const struct perf_map *map)
{
    struct perf_mmap mapped = {.start = map->start,
                               .size = map->end - map->start,
                               .path = bytes_of(binary->path),
                               .build_id = binary->build_id};
    AUTO_CLOSE int fd = held->fd >= 0 ? held->fd : open_mapped_file(binaries, pid, &mapped, false);
    *held = (struct record_binary){.fd = -1, .touched = true};
    return fd < 0 ? NULL : open_descriptor(binaries, fd, &binary->build_id);
}

struct elf *record_binaries_open(struct record_binaries *binaries, const struct perf_binary *binary,
                                 uint32_t pid, const struct perf_map *map)
{
    whet_error err;
    whet_bytes id = build_id_bytes(&binary->build_id);
    struct record_binary *held = find(binaries, &binary->build_id, bytes_of(binary->path));
    struct elf *elf = NULL;
    if (held)
        elf = take_held(binaries, held, binary, pid, map);
    else if (strcmp(binary->path, VDSO) == 0 && id.size)
        elf = elf_open_own_vdso(&err);
    if (!binaries->cache_dir || id.size == 0)
        return elf;
    if (elf && !elf_cache_add_binary(binaries->cache_dir, elf, binary->path, &err))
        note_unsaved(binaries, &err);
    if (elf && held)
        save_debug_file(binaries, elf, binary->path, pid);
    /* Nothing overwrites the saved copy while we read it. */
    char saved_path[PATH_MAX];
    struct elf *saved = elf_cache_path(binaries->cache_dir, id, "elf", saved_path)
                            ? elf_open(saved_path, &err)
                            : NULL;
    if (saved && !elf_has_identity(saved, id)) {
        elf_close(saved);
        saved = NULL;
    }
    if (!saved)
        return elf;
    elf_close(elf);
    return saved;
}

void record_binaries_finish(struct record_binaries *binaries, bool kernel_was_hit,
                            const whet_warnings *warnings)
{
    if (!binaries->cache_dir)
        return;
    whet_error err;
    struct build_id kernel = build_id_of_running_kernel();
    if (kernel_was_hit && kernel.size &&
        !elf_cache_add_kallsyms(binaries->cache_dir, build_id_bytes(&kernel), &err) &&
        err.status != WHET_NOT_FOUND)
        note_unsaved(binaries, &err);
    if (binaries->unsaved.status != WHET_OK)
        warning(warnings, "%s; the profile needs its binaries to stay where they are",
                binaries->unsaved.message);
}

void record_binaries_free(struct record_binaries *binaries)
{
    for (size_t i = 0; i < binaries->items.count; i++)
        file_close(&binaries->items.data[i].fd);
    vec_free(&binaries->items);
    vec_free(&binaries->hashes);
    strings_free(&binaries->hashed);
    strings_free(&binaries->keys);
}
