/* SPDX-License-Identifier: MIT
 * perf's build-id cache, in the layout that `perf buildid-cache` keeps. */
#pragma once

#include "elf/locate.h"

/* Saves `binary`, which was mapped from `path` or "[vdso]", unless its build id is there already.
 * The entry appears whole or not at all, and a later change to the binary does not reach it. */
bool elf_cache_add_binary(const char *cache_dir, const struct elf *binary, const char *path,
                          whet_error *err);

/* Saves the debug file that goes with a binary saved under `path`. */
bool elf_cache_add_debug_file(const char *cache_dir, const struct elf *debug_file, const char *path,
                              whet_error *err);

/* Saves /proc/kallsyms under the running kernel's build id, readable by this user alone. */
bool elf_cache_add_kallsyms(const char *cache_dir, whet_bytes build_id, whet_error *err);
