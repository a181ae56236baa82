/* SPDX-License-Identifier: MIT
 * Finds the commands' files in their words and in /proc, and reloads them (posix_fadvise(2)). */
#include "bench/page_cache.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "os/descendants.h"
#include "os/maps.h"
#include "os/system.h"

/* What separates the names of programs in a line of shell. */
#define SEPARATORS " \t\n;|&()<>'\"=:"

enum {
    BLOCK_SIZE = 2 << 20, /* The largest folio on x86-64. */
    MIN_PAGE_SIZE = 4096,
};

static bool is_user(const struct cached_file *file, size_t command)
{
    return file->users[command / 64] >> command % 64 & 1;
}

static bool note_file(struct page_cache *cache, size_t command, const char *path, bool is_code,
                      whet_error *err)
{
    uint32_t id;
    if (!strings_intern(&cache->paths, bytes_of(path), &id, err) ||
        !vec_extend(&cache->files, (size_t)id + 1, err))
        return false;
    struct cached_file *file = &cache->files.data[id];
    if (!file->user_count)
        stat(path, &file->seen);
    file->user_count += !is_user(file, command);
    file->users[command / 64] |= UINT64_C(1) << command % 64;
    file->is_code |= is_code;
    return true;
}

/* Notes the program that a shell would find for `word`, if there is one. */
static bool note_program(struct page_cache *cache, size_t command, whet_bytes word,
                         const char *base, whet_error *err)
{
    const char *folders = memchr(word.data, '/', word.size) ? NULL : getenv("PATH");
    for (const char *folder = folders ? folders : "", *end;; folder = end + 1) {
        end = strchrnul(folder, ':');
        int size = (int)(end - folder);
        char path[PATH_MAX], real[PATH_MAX];
        bool has_base = base && !(size ? *folder == '/' : bytes_starts_with(word, "/"));
        snprintf(path, sizeof path, "%s%s%.*s%s%.*s", has_base ? base : "", has_base ? "/" : "",
                 size, folder, size ? "/" : "", BYTES(word));
        if (access(path, X_OK) == 0 && realpath(path, real))
            return note_file(cache, command, real, true, err);
        if (!*end)
            return true;
    }
}

bool page_cache_note_words(struct page_cache *cache, size_t command, char *const *argv,
                           const char *folder, whet_error *err)
{
    if (!note_program(cache, command, bytes_of(argv[0]), folder, err))
        return false;
    for (char *const *word = argv + 1; *word; word++)
        for (const char *rest = *word; *(rest += strspn(rest, SEPARATORS));) {
            whet_bytes part = {.data = (const uint8_t *)rest, .size = strcspn(rest, SEPARATORS)};
            if (!note_program(cache, command, part, folder, err))
                return false;
            rest += part.size;
        }
    return true;
}

static bool note_process(struct page_cache *cache, size_t command, pid_t pid, whet_error *err)
{
    char *rest = system_thread_file(pid, pid, "maps", &cache->text, err);
    if (!rest)
        return false;
    for (struct maps_line line; maps_next(&rest, &line);)
        if (line.path[0] == '/' && !line.writable &&
            !note_file(cache, command, line.path, line.executable, err))
            return false;
    return true;
}

bool page_cache_note_mappings(struct page_cache *cache, size_t command, pid_t parent,
                              whet_error *err)
{
    AUTO_FREE id_list pids = {0};
    bool ok = descendants_children(parent, &pids, err);
    for (size_t i = 0; ok && i < pids.count; i++)
        ok = note_process(cache, command, pids.data[i], err) &&
             descendants_children(pids.data[i], &pids, err);
    return ok;
}

/* Pages that were not cached stay uncached, so that a cold start can still be measured. */
static void reload_block(int fd, uint8_t *mapping, off_t offset, size_t size)
{
    unsigned char is_cached[BLOCK_SIZE / MIN_PAGE_SIZE];
    size_t page = (size_t)getpagesize(), count = (size + page - 1) / page;
    if (mincore(mapping + offset, size, is_cached) != 0)
        return;
    posix_fadvise(fd, offset, BLOCK_SIZE, POSIX_FADV_DONTNEED);
    for (size_t i = 0; i < count;) {
        uint8_t buffer[1 << 17];
        size_t first = i;
        while (i < count && (is_cached[i] & 1) && (i - first) * page < sizeof buffer)
            i++;
        if (i == first)
            i++;
        else if (pread(fd, buffer, MIN((i - first) * page, sizeof buffer),
                       offset + (off_t)(first * page)) < 0)
            return;
    }
}

static void reload(const char *path, off_t size)
{
    whet_error ignored;
    AUTO_CLOSE int fd = file_open(path, &ignored);
    uint8_t *mapping = mmap(NULL, (size_t)size, PROT_NONE, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED)
        return;
    fdatasync(fd); /* Pages that are not on disk yet cannot be dropped. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    for (off_t offset = 0; offset < size; offset += BLOCK_SIZE)
        reload_block(fd, mapping, offset, (size_t)MIN(size - offset, (off_t)BLOCK_SIZE));
    munmap(mapping, (size_t)size);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

void page_cache_level(struct page_cache *cache, size_t command)
{
    for (uint32_t id = 0; id < cache->files.count; id++) {
        struct cached_file *file = &cache->files.data[id];
        const char *path = (const char *)strings_get(&cache->paths, id).data;
        struct stat now;
        if (!is_user(file, command) || stat(path, &now) != 0 || !S_ISREG(now.st_mode))
            continue;
        bool has_changed = file->is_code && !is_same_file(&now, &file->seen);
        if (!has_changed && (file->is_reloaded || file->user_count == cache->command_count))
            continue;
        reload(path, now.st_size);
        file->seen = now;
        file->is_reloaded = true;
    }
}

void page_cache_free(struct page_cache *cache)
{
    strings_free(&cache->paths);
    vec_free(&cache->files);
    vec_free(&cache->text);
}
