/* SPDX-License-Identifier: MIT
 * Finds the binary that a recording names, and a binary's separate debug file.
 *
 * A search is false only if it failed, as for lack of memory. Finding no file is a result, with its
 * reason in `found->why`. A search does nothing once `found` has a file, so that several attempts
 * chain with &&. */
#pragma once

#include "elf/evidence.h"

/* Where to look. Any member may be NULL. */
struct elf_search {
    const char *symfs;           /* A root that recorded paths are relative to. */
    const char *debug_dir;       /* Searched before /usr/lib/debug. */
    const char *cache_dir;       /* perf's build-id cache, usually ~/.debug. */
    bool download;               /* As a last resort, wait for the servers in DEBUGINFOD_URLS. */
    const char *other_cache_dir; /* Searched after `cache_dir`. */
    whet_bytes vdso;         /* The image that "[vdso]" stands for, if it is not this process's. */
    struct elf_store *store; /* Where readers put the files of archives; see store.h. */
    uint32_t archive;        /* The store's archive that the recording came in, or 0. */
};

/* Finds the file that was mapped from `path`, or "[vdso]". With a `build_id`, the file may be found
 * anywhere, but must have that id and fit the `evidence`. Nothing is found if the evidence cannot
 * tell which of two twins (see elf/fingerprint.h) was at the path. */
bool elf_find_mapped_binary(const struct elf_search *search, const char *path, whet_bytes build_id,
                            const struct elf_evidence *evidence, struct elf_found *found,
                            whet_error *err);

/* As elf_find_mapped_binary(), without evidence. A debug file at the path is accepted too, as
 * kernels need. */
bool elf_find_binary(const struct elf_search *search, const char *path, whet_bytes build_id,
                     struct elf_found *found, whet_error *err);

/* Finds the debug file of a binary that elf_find_mapped_binary() did not find. */
bool elf_find_lone_debug_file(const struct elf_search *search, const char *path,
                              whet_bytes build_id, const struct elf_evidence *evidence,
                              struct elf_found *found, whet_error *err);

/* Finds the debug file of `binary`, which was mapped from `path`, by build id or debug link. The
 * file must fit the binary's code. */
bool elf_find_debug_file(const struct elf_search *search, struct elf *binary, const char *path,
                         struct elf_found *found, whet_error *err);

/* As elf_find_debug_file(), unless the binary has DWARF. `*out` is NULL without a debug file. */
bool elf_open_debug_file_if_needed(const struct elf_search *search, struct elf *binary,
                                   const char *path, struct elf **out, whet_error *err);

/* Finds a debug file by its build id alone. */
bool elf_find_debug_file_by_id(const struct elf_search *search, whet_bytes build_id,
                               struct elf_found *found, whet_error *err);

/* The vDSO that this process runs with. */
struct elf *elf_open_own_vdso(whet_error *err);

/* Whether DEBUGINFOD_URLS is set and not empty. */
bool debuginfod_has_servers(void);

/* Waits for the servers, and opens the file that they sent without checking its id. A failure's
 * message has only the cause, not a path. It may run on several threads at once. */
struct elf *debuginfod_download(whet_bytes build_id, bool is_debug_file, whet_error *err);

/* The path of a source file's copy, for free(); NULL if the servers cannot give one. */
char *debuginfod_download_source(whet_bytes build_id, const char *name);
