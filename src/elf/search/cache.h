/* SPDX-License-Identifier: MIT
 * perf's build-id cache, in the layout that `perf buildid-cache` keeps. perf stores one binary and
 * one debug file for each build id, so whet adds names of its own that tell twins apart. */
#pragma once

#include <limits.h>

#include "elf/build_id.h"
#include "elf/search/locate.h"

/* A file's identity in recordings and the cache: its build id, or else a hash of its contents. */
struct build_id elf_identity(const struct elf *elf);
bool elf_has_identity(const struct elf *elf, whet_bytes id);

/* Where the cache keeps `member` ("elf", "debug", "vdso" or "kallsyms") of a build id. False if the
 * id is too short to be one, or the path too long. */
bool elf_cache_path(const char *cache_dir, whet_bytes build_id, const char *member,
                    char out[PATH_MAX]);

/* Where perf keeps the first binary with this id that it saw at `path`. */
bool elf_cache_path_of_first(const char *cache_dir, whet_bytes build_id, const char *path,
                             char out[PATH_MAX]);

/* The name of a file in a build id's folder. whet's own names identify one exact binary, or its
 * debug file, even among twins. */
struct elf_cache_member {
    char name[64];
};

struct elf_cache_member elf_cache_binary_member(const struct elf_fingerprint *fingerprint);
struct elf_cache_member elf_cache_debug_member(struct elf *binary);

/* Saves `binary`, which was mapped from `path` or "[vdso]", unless it is there already. The entry
 * appears whole or not at all, and a later change to the binary does not reach it. A binary without
 * a build id has no twins, and may come with a zeroed `fingerprint`. */
bool elf_cache_add_binary(const char *cache_dir, const struct elf *binary,
                          const struct elf_fingerprint *fingerprint, const char *path,
                          whet_error *err);

/* Hashing a large binary takes a while, so saving one also notes its fingerprint under its file's
 * stamp. False if there is no such note. */
bool elf_cache_find_fingerprint(const char *cache_dir, const struct elf *binary, uint64_t stamp,
                                struct elf_fingerprint *out);

/* Saves the debug file of `binary`, which was mapped from `path`. */
bool elf_cache_add_debug_file(const char *cache_dir, const struct elf *debug_file,
                              struct elf *binary, const char *path, whet_error *err);

/* Saves /proc/kallsyms under the running kernel's build id, readable by this user alone. A copy
 * from an earlier boot is replaced. Nothing is saved if the kernel has no such list, or hides its
 * addresses from us. */
bool elf_cache_add_kallsyms(const char *cache_dir, whet_bytes build_id, whet_error *err);

/* Saves the lines of kallsyms for the module `name`, with offsets for addresses, as the "kallsyms"
 * of the module's build id. */
bool elf_cache_add_module_symbols(const char *cache_dir, whet_bytes build_id, const char *name,
                                  whet_bytes lines, whet_error *err);
