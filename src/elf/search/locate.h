/* SPDX-License-Identifier: MIT
 * Finds the binary that a recording names, and a binary's separate debug file. A search ends with
 * WHET_NO_MEMORY at a file that there was no memory to open, which callers must not take for a
 * missing one. */
#pragma once

#include "elf/evidence.h"

/* Where to look. Any member may be NULL. */
struct elf_search {
    const char *symfs;           /* A root that recorded paths are relative to. */
    const char *debug_dir;       /* Searched before /usr/lib/debug. */
    const char *cache_dir;       /* perf's build-id cache, usually ~/.debug. */
    bool download;               /* As a last resort, wait for the servers in DEBUGINFOD_URLS. */
    const char *other_cache_dir; /* Searched after `cache_dir`. */
};

/* Opens the file that was mapped from `path`, or "[vdso]". With a `build_id`, only a file that has
 * that id and fits the `evidence` is returned, from wherever it is found, and none if the evidence
 * cannot tell which of two twins was at the path. WHET_NOT_FOUND says why none would do. */
struct elf *elf_find_mapped_binary(const struct elf_search *search, const char *path,
                                   whet_bytes build_id, const struct elf_evidence *evidence,
                                   whet_error *err);

/* The same without evidence. A debug file at the path will do, as it must for a kernel. */
struct elf *elf_find_binary(const struct elf_search *search, const char *path, whet_bytes build_id,
                            whet_error *err);

/* Opens the debug file of a binary that elf_find_mapped_binary() did not find. */
struct elf *elf_find_lone_debug_file(const struct elf_search *search, const char *path,
                                     whet_bytes build_id, const struct elf_evidence *evidence,
                                     whet_error *err);

/* Opens the debug file of `binary`, which was mapped from `path`, by build id or debug link.
 * WHET_NOT_FOUND if there is none that matches and fits its code. */
struct elf *elf_find_debug_file(const struct elf_search *search, struct elf *binary,
                                const char *path, whet_error *err);

/* The same for a binary without .debug_info, where finding none is no failure: `*out` is then NULL
 * and `err` says why. */
bool elf_open_debug_file_if_needed(const struct elf_search *search, struct elf *binary,
                                   const char *path, struct elf **out, whet_error *err);

/* Opens a debug file by its build id alone. */
struct elf *elf_find_debug_file_by_id(const struct elf_search *search, whet_bytes build_id,
                                      whet_error *err);

/* The vDSO that this process runs with. */
struct elf *elf_open_own_vdso(whet_error *err);
