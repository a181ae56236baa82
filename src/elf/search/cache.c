/* SPDX-License-Identifier: MIT
 * Writes perf's build-id cache. The files of a binary are in CACHE/PATH/ID/, and readers reach that
 * folder through the symbolic link CACHE/.build-id/XX/REST. */
#include "elf/search/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/scan.h"
#include "elf/search/debug_fit.h"

#define KALLSYMS "/proc/kallsyms"

enum {
    /* Enough of kallsyms to get past the per-CPU symbols, which KASLR does not move. */
    KALLSYMS_SAMPLE = 64 << 10,
    SLOW_TO_HASH = 4 << 20, /* In bytes. */
};

struct build_id elf_identity(const struct elf *elf)
{
    return elf->build_id.size ? build_id_from(elf->build_id) : build_id_of_contents(elf->image);
}

bool elf_has_identity(const struct elf *elf, whet_bytes id)
{
    if (elf->build_id.size || !build_id_is_of_contents(id))
        return bytes_equal(elf->build_id, id) || build_id_matches(elf->build_id, id);
    struct build_id contents = build_id_of_contents(elf->image);
    return bytes_equal(build_id_bytes(&contents), id);
}

/* perf knows a long id by its first bytes. */
static struct build_id_text name_of(whet_bytes build_id)
{
    return build_id_format((whet_bytes){build_id.data, MIN(build_id.size, (size_t)BUILD_ID_MAX)});
}

bool elf_cache_path(const char *cache_dir, whet_bytes build_id, const char *member,
                    char out[PATH_MAX])
{
    struct build_id_text id = name_of(build_id);
    return build_id.size >= 2 && snprintf(out, PATH_MAX, "%s/.build-id/%.2s/%s/%s", cache_dir,
                                          id.digits, id.digits + 2, member) < PATH_MAX;
}

bool elf_cache_path_of_first(const char *cache_dir, whet_bytes build_id, const char *path,
                             char out[PATH_MAX])
{
    return build_id.size >= 2 && snprintf(out, PATH_MAX, "%s/%s/%s/elf", cache_dir, path,
                                          name_of(build_id).digits) < PATH_MAX;
}

struct elf_cache_member elf_cache_binary_member(const struct elf_fingerprint *fingerprint)
{
    struct elf_cache_member member = {"elf"};
    if (fingerprint->code)
        snprintf(member.name, sizeof member.name, "elf-%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64,
                 fingerprint->layout, fingerprint->code, fingerprint->variant);
    return member;
}

struct elf_cache_member elf_cache_debug_member(struct elf *binary)
{
    struct elf_cache_member member;
    snprintf(member.name, sizeof member.name, "debug-%016" PRIx64, elf_debug_key(binary));
    return member;
}

/* Makes each folder that a slash follows in `path`. */
static bool make_folders(char *path, whet_error *err)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        bool ok = mkdir(path, 0755) == 0 || errno == EEXIST || error_system(err, "%s", path);
        *slash = '/';
        if (!ok)
            return false;
    }
    return true;
}

/* Makes the folder and the link that `entry`, a result of elf_cache_path(), goes through. */
static bool make_entry_folder(const char *cache_dir, whet_bytes build_id, const char *path,
                              const char *entry, whet_error *err)
{
    char link[PATH_MAX], folder[PATH_MAX], target[PATH_MAX];
    whet_bytes whole = bytes_of(entry);
    snprintf(link, sizeof link, "%.*s", (int)(whole.size - bytes_basename(whole).size - 1), entry);
    struct stat status;
    if (stat(link, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    struct build_id_text id = name_of(build_id);
    path += strspn(path, "/");
    if (snprintf(folder, sizeof folder, "%s/%s/%s/", cache_dir, path, id.digits) >= PATH_MAX ||
        snprintf(target, sizeof target, "../../%s/%s", path, id.digits) >= PATH_MAX)
        return error_set(err, WHET_OVER_LIMIT, "%.200s...: the path is too long to cache", path);
    if (strstr(target + strlen("../.."), "/../"))
        return error_set(err, WHET_UNSUPPORTED, "%s: a path with \"..\" cannot be cached", path);
    if (!make_folders(folder, err) || !make_folders(link, err))
        return false;
    if (stat(link, &status) != 0 || !S_ISDIR(status.st_mode))
        unlink(link); /* The link dangles, or is a file of perf's older layout. */
    return symlink(target, link) == 0 || errno == EEXIST || error_system(err, "%s", link);
}

/* `source` is the file that `contents` is mapped from, or NULL. Its pages are released chunk by
 * chunk, or saving a binary would take as much memory as the binary has bytes. */
static bool write_contents(int fd, const char *name, whet_bytes contents, const struct elf *source,
                           whet_error *err)
{
    const size_t chunk_size = 2 << 20;
    for (size_t done = 0; done < contents.size; done += chunk_size) {
        whet_bytes chunk = {.data = contents.data + done,
                            .size = MIN(contents.size - done, chunk_size)};
        if (!file_write_at(fd, name, chunk, done, err))
            return false;
        if (source)
            elf_release(source, (uintptr_t)chunk.data, (uintptr_t)chunk.data + chunk.size);
    }
    return true;
}

/* Only the owner may read the copy, since the original may have been private. */
static bool write_entry(const char *entry, whet_bytes contents, const struct elf *source,
                        whet_error *err)
{
    char temporary[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", entry);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "%s", entry);
    bool ok = write_contents(fd, entry, contents, source, err);
    if (close(fd) != 0 && ok)
        ok = error_system(err, "%s", entry);
    if (ok && rename(temporary, entry) != 0)
        ok = error_system(err, "%s", entry);
    if (!ok)
        unlink(temporary);
    return ok;
}

/* Whether `entry` is a copy of `elf`. A smaller file is not: it is truncated or stripped. */
static bool holds_copy(const char *entry, const struct elf *elf)
{
    whet_error ignored;
    CLEANUP(elf_close_scoped) struct elf *saved = elf_open(entry, &ignored);
    return saved && saved->image.size >= elf->image.size &&
           bytes_equal(saved->build_id, elf->build_id);
}

static bool find_entry(const char *cache_dir, whet_bytes build_id, const char *path,
                       const char *member, char entry[PATH_MAX], whet_error *err)
{
    if (build_id.size < 2)
        return error_set(err, WHET_NOT_FOUND, "%s: no build id to cache it under", path);
    return elf_cache_path(cache_dir, build_id, member, entry) ||
           error_set(err, WHET_OVER_LIMIT, "%.200s...: the path is too long", cache_dir);
}

/* What to do with the file that is already under perf's name ("elf" or "debug"). */
enum occupant {
    OCCUPANT_TO_REPLACE,
    OCCUPANT_TO_KEEP,
    OCCUPANT_TO_SHARE, /* It is identical to the new file, so a hard link will do. */
};

/* A twin is kept, since recordings without fingerprints may need it. perf saves hard links, which
 * change with the original, so such a link is replaced by a copy of the same binary. */
static enum occupant judge_occupant(const char *entry, const struct elf *elf)
{
    whet_error ignored;
    struct stat status;
    CLEANUP(elf_close_scoped)
    struct elf *saved = stat(entry, &status) == 0 ? elf_open(entry, &ignored) : NULL;
    if (!saved || !elf_has_identity(saved, elf->build_id))
        return OCCUPANT_TO_REPLACE;
    if (bytes_equal(saved->image, elf->image))
        return status.st_nlink == 1 ? OCCUPANT_TO_SHARE : OCCUPANT_TO_REPLACE;
    bool is_stripped = saved->image.size < elf->image.size && !elf_lacks_code(elf) &&
                       elf_is_same_binary(saved, elf);
    return is_stripped ? OCCUPANT_TO_REPLACE : OCCUPANT_TO_KEEP;
}

/* A folder's time tells pruning when a recording last needed the entry. */
static bool mark_as_needed(const char *entry)
{
    char folder[PATH_MAX];
    whet_bytes whole = bytes_of(entry);
    snprintf(folder, sizeof folder, "%.*s", (int)(whole.size - bytes_basename(whole).size), entry);
    utimensat(AT_FDCWD, folder, NULL, 0);
    return true;
}

/* Saves a file as `member`, and makes `perfs_member` a second name for it if that is free. */
static bool add_elf(const char *cache_dir, const struct elf *elf, const char *path,
                    const char *member, const char *perfs_member, whet_error *err)
{
    char entry[PATH_MAX], perfs[PATH_MAX];
    struct build_id identity = elf_identity(elf);
    whet_bytes id = build_id_bytes(&identity);
    if (!find_entry(cache_dir, id, path, member, entry, err) ||
        !find_entry(cache_dir, id, path, perfs_member, perfs, err))
        return false;
    if (holds_copy(entry, elf) && access(perfs, F_OK) == 0)
        return mark_as_needed(entry);
    if (!make_entry_folder(cache_dir, id, path, entry, err))
        return false;
    enum occupant occupant = strcmp(entry, perfs) ? judge_occupant(perfs, elf) : OCCUPANT_TO_KEEP;
    if (occupant == OCCUPANT_TO_SHARE && link(perfs, entry) == 0)
        return true;
    if (!write_entry(entry, elf->image, elf, err))
        return false;
    if (occupant != OCCUPANT_TO_REPLACE)
        return true;
    unlink(perfs);
    return link(entry, perfs) == 0 || errno == EEXIST || write_entry(perfs, elf->image, elf, err);
}

/* The note is a symbolic link, whose text appears whole or not at all. */
static bool find_note(const char *cache_dir, const struct elf *binary, uint64_t stamp,
                      char out[PATH_MAX])
{
    struct elf_cache_member member;
    snprintf(member.name, sizeof member.name, "fp1-%016" PRIx64, stamp);
    return stamp && binary->image.size >= SLOW_TO_HASH &&
           elf_cache_path(cache_dir, binary->build_id, member.name, out);
}

bool elf_cache_find_fingerprint(const char *cache_dir, const struct elf *binary, uint64_t stamp,
                                struct elf_fingerprint *out)
{
    char note[PATH_MAX];
    uint8_t text[128];
    ssize_t size =
        find_note(cache_dir, binary, stamp, note) ? readlink(note, (char *)text, sizeof text) : 0;
    whet_bytes rest = {.data = text, .size = (size_t)MAX(size, 0)};
    *out = (struct elf_fingerprint){.stamp = stamp};
    uint64_t *const words[] = {&out->layout, &out->code, &out->variant, &out->functions};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!scan_hex(&rest, words[i]) || !scan_text(&rest, ":"))
            return false;
    return true;
}

static bool add_note(const char *cache_dir, const struct elf *binary,
                     const struct elf_fingerprint *f, whet_error *err)
{
    char note[PATH_MAX], text[128];
    snprintf(text, sizeof text, "%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":", f->layout,
             f->code, f->variant, f->functions);
    /* The copy is saved, and a cache that cannot take a note costs only time. */
    if (find_note(cache_dir, binary, f->stamp, note) && symlink(text, note) != 0 && errno == ENOMEM)
        return error_no_memory(err);
    return true;
}

bool elf_cache_add_binary(const char *cache_dir, const struct elf *binary,
                          const struct elf_fingerprint *fingerprint, const char *path,
                          whet_error *err)
{
    if (strcmp(path, "[vdso]") == 0)
        return add_elf(cache_dir, binary, path, "vdso", "vdso", err);
    return add_elf(cache_dir, binary, path, elf_cache_binary_member(fingerprint).name, "elf",
                   err) &&
           add_note(cache_dir, binary, fingerprint, err);
}

bool elf_cache_add_debug_file(const char *cache_dir, const struct elf *debug_file,
                              struct elf *binary, const char *path, whet_error *err)
{
    return add_elf(cache_dir, debug_file, path, elf_cache_debug_member(binary).name, "debug", err);
}

static whet_bytes read_sample(const char *path, uint8_t *buffer, whet_error *err)
{
    AUTO_CLOSE int fd = file_open(path, err);
    size_t size;
    if (fd < 0 || !file_read_at(fd, path, buffer, KALLSYMS_SAMPLE, 0, &size, err))
        return (whet_bytes){0};
    return (whet_bytes){buffer, size};
}

/* Hidden addresses are printed as zeros. */
static bool shows_addresses(whet_bytes kallsyms)
{
    bool in_address = true;
    for (size_t i = 0; i < kallsyms.size; i++) {
        uint8_t c = kallsyms.data[i];
        if (in_address && c != '0' && c != ' ')
            return true;
        in_address = c == '\n' || (in_address && c == '0');
    }
    return false;
}

bool elf_cache_add_kallsyms(const char *cache_dir, whet_bytes build_id, whet_error *err)
{
    const char *path = "[kernel.kallsyms]";
    char entry[PATH_MAX];
    AUTO_FREE uint8_t *samples = heap_new(uint8_t, (size_t)2 * KALLSYMS_SAMPLE, err);
    if (!samples || !find_entry(cache_dir, build_id, path, "kallsyms", entry, err))
        return false;
    whet_bytes running = read_sample(KALLSYMS, samples, err);
    if (!running.data)
        return access(KALLSYMS, F_OK) != 0;
    if (!shows_addresses(running))
        return true;
    if (bytes_equal(running, read_sample(entry, samples + KALLSYMS_SAMPLE, err)))
        return mark_as_needed(entry);
    AUTO_FREE byte_buffer all = {0};
    return file_read(KALLSYMS, &all, err) &&
           make_entry_folder(cache_dir, build_id, path, entry, err) &&
           write_entry(entry, (whet_bytes){all.data, all.count}, NULL, err);
}

bool elf_cache_add_module_symbols(const char *cache_dir, whet_bytes build_id, const char *name,
                                  whet_bytes lines, whet_error *err)
{
    char entry[PATH_MAX];
    return find_entry(cache_dir, build_id, name, "kallsyms", entry, err) &&
           make_entry_folder(cache_dir, build_id, name, entry, err) &&
           write_entry(entry, lines, NULL, err);
}
