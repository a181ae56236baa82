/* SPDX-License-Identifier: MIT
 * Gets hold of the binaries that recorded processes map, and saves those that samples touch.
 *
 * A path may name another file here than in the process, or none by the time a sample needs it. So
 * each binary is opened through the process as soon as it is mapped, and is known by its build id
 * and fingerprint. The file is held open until a sample has touched it or the process has exited.
 */
#pragma once

#include "elf/search/locate.h"
#include "stream/tasks.h"

/* Zeroed apart from `cache_dir`, it is empty. */
struct record_binaries {
    const char *cache_dir; /* NULL to save nothing. */
    VEC(struct held_file) held;
    whet_error unsaved;              /* Why the first binary that could not be saved was not. */
    struct strings stamps;           /* The elf_file_stamp() of each file that has been hashed. */
    VEC(struct file_identity) files; /* By the ids of `stamps`, less one. */
};

/* Completes a mapping's build id and fingerprint, and tidies its path. Returns a descriptor of the
 * mapped file, or -1. */
int record_binaries_identify(struct record_binaries *binaries, struct stream_record *record);

/* Keeps `*fd` open for process `pid`, and sets it to -1, unless the binary has no more need of it.
 */
bool record_binaries_hold(struct record_binaries *binaries, const struct stream_binary *binary,
                          uint32_t pid, int *fd, whet_error *err);

/* Saves and opens the binary that process `pid` has at `map`. NULL if the file cannot be had. */
struct elf *record_binaries_open(struct record_binaries *binaries, uint32_t pid,
                                 const struct stream_map *map);

/* Closes the files that are held for a process that has exited. */
void record_binaries_release(struct record_binaries *binaries, uint32_t pid);

/* Saves the running kernel's symbols. */
void record_binaries_save_kernel(struct record_binaries *binaries);

/* Warns if anything could not be saved. */
void record_binaries_warn(const struct record_binaries *binaries, const whet_warnings *warnings);

void record_binaries_free(struct record_binaries *binaries);
