/* SPDX-License-Identifier: MIT
 * perf's build-id cache, in the layout that `perf buildid-cache` keeps. */
#pragma once

#include <limits.h>

#include "elf/build_id.h"
#include "elf/locate.h"

/* What a recording and the cache know a file by: its build id, or else its contents. */
struct build_id elf_identity(const struct elf *elf);
bool elf_has_identity(const struct elf *elf, whet_bytes id);

/* Where the cache keeps `member` ("elf", "debug", "vdso" or "kallsyms") of a build id. False if the
 * id is too short to be one, or the path too long. */
bool elf_cache_path(const char *cache_dir, whet_bytes build_id, const char *member,
                    char out[PATH_MAX]);

/* Saves `binary`, which was mapped from `path` or "[vdso]", unless its identity is there already.
 * The entry appears whole or not at all, and a later change to the binary does not reach it. */
bool elf_cache_add_binary(const char *cache_dir, const struct elf *binary, const char *path,
                          whet_error *err);

/* Saves the debug file that goes with a binary saved under `path`. */
bool elf_cache_add_debug_file(const char *cache_dir, const struct elf *debug_file, const char *path,
                              whet_error *err);

/* Saves /proc/kallsyms under the running kernel's build id, readable by this user alone. A copy
 * from an earlier boot is replaced. WHET_NOT_FOUND if the kernel hides its addresses from us. */
bool elf_cache_add_kallsyms(const char *cache_dir, whet_bytes build_id, whet_error *err);
