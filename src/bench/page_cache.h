/* SPDX-License-Identifier: MIT
 * Puts the files that the compared commands map on an equal footing in the page cache.
 *
 * Linux caches a file in folios whose size depends on how it was written, and a fault maps all of
 * a large folio. So the same bytes from a linker, from cp and from a download differ in resident
 * size and in page faults. Dropping a file from the cache and reading it back without read-ahead
 * leaves it in the smallest folios, whatever its past. */
#pragma once

#include <sys/stat.h>

#include "base/strings.h"
#include "bench/bench.h"

struct cached_file {
    uint64_t users[BENCH_MAX_COMMANDS / 64]; /* A bit for each command that uses the file. */
    size_t user_count;
    struct stat seen; /* What was at the path when it was first noted or last reloaded. */
    bool is_code, is_reloaded;
};

/* The files that the commands use. Set `command_count`, and zero the rest. */
struct page_cache {
    size_t command_count;
    struct strings paths;
    VEC(struct cached_file) files; /* By the id of the path. */
    byte_buffer text;
};

/* Notes the executable files that the command's words name. `folder` is where it runs, or NULL. */
bool page_cache_note_words(struct page_cache *cache, size_t command, char *const *argv,
                           const char *folder, whet_error *err);

/* Notes the files that the descendants of `parent` now have mapped for reading. */
bool page_cache_note_mappings(struct page_cache *cache, size_t command, pid_t parent,
                              whet_error *err);

/* Reloads each of the command's files once, and its programs and libraries again when they have
 * changed. A file that all the commands share, or that cannot be read, is left as it is. */
void page_cache_level(struct page_cache *cache, size_t command);

void page_cache_free(struct page_cache *cache);
