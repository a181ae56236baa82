/* SPDX-License-Identifier: MIT
 * Gets hold of the binaries that recorded processes map, and saves those that samples touch.
 *
 * A path may name another file here than in the process, or none by the time a sample needs it. So
 * each binary is opened through the process as soon as it is mapped, and is known by its build id
 * and fingerprint. The file is held open until a sample touches it or the process exits. */
#pragma once

#include "elf/search/locate.h"
#include "stream/tasks.h"

/* The files that a recording holds open or has hashed. Set `cache_dir` and zero the rest. */
struct record_binaries {
    const char *cache_dir; /* NULL to save nothing. */
    VEC(struct held_file) held;
    whet_error unsaved;              /* The first failure to save a binary. */
    struct strings stamps;           /* The elf_file_stamp() of each file that has been hashed. */
    VEC(struct file_identity) files; /* Indexed by the id in `stamps` minus one. */
    VEC(struct own_change) own_changes;
};

/* Completes a mapping's build id and fingerprint, and tidies its path. Returns a descriptor of the
 * mapped file, or -1. */
int record_binaries_identify(struct record_binaries *binaries, struct stream_record *record);

/* Takes over `*fd` for process `pid` and sets it to -1, unless the binary is held or opened. */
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
