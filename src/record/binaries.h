/* SPDX-License-Identifier: MIT
 * Gets hold of the binaries that recorded processes map, and saves those that samples touch.
 *
 * A path may name another file here than in the process, or none by the time a sample needs it. So
 * each binary is opened through the process as soon as it is mapped, and known by its identity. It
 * is held until a sample has touched it or that process has exited. */
#pragma once

#include "elf/search/locate.h"
#include "stream/tasks.h"

/* Zeroed apart from `cache_dir`, it is empty. */
struct record_binaries {
    const char *cache_dir; /* NULL to save nothing. */
    struct strings keys;
    VEC(struct record_binary) items; /* Of key 1, 2, … */
    whet_error unsaved;              /* Why the first binary that could not be saved was not. */
    struct strings stamps;           /* Of the files that have been hashed, */
    VEC(struct file_identity) files; /* and what each is. */
};

/* Completes a mapping's build id and fingerprint and tidies its path, and holds its file open. */
bool record_binaries_note(struct record_binaries *binaries, struct perf_record *mapping,
                          whet_error *err);

/* Opens a binary that process `pid` has at `map`, after saving it. NULL if we never got hold of it.
 */
struct elf *record_binaries_open(struct record_binaries *binaries, const struct perf_binary *binary,
                                 uint32_t pid, const struct perf_map *map);

/* Lets go of what is held for a process that has exited. */
void record_binaries_release(struct record_binaries *binaries, uint32_t pid);

/* Saves the kernel's symbols, and tells what could not be saved. */
void record_binaries_finish(struct record_binaries *binaries, bool kernel_was_hit,
                            const whet_warnings *warnings);

void record_binaries_free(struct record_binaries *binaries);
