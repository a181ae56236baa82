/* SPDX-License-Identifier: MIT
 * Gets hold of the binaries that recorded processes map, and saves those that samples touch.
 *
 * A path may name another file here than in the process, or none by the time a sample needs it. So
 * each binary is opened through the process as soon as it is mapped, and is known by its build id
 * and fingerprint. held_files.h keeps the file open until a sample touches it. */
#pragma once

#include "elf/search/locate.h"
#include "record/path_cache.h"
#include "stream/tasks.h"

/* The files that a recording has hashed. Set `cache_dir` and zero the rest. */
struct record_binaries {
    const char *cache_dir;           /* NULL to save nothing. */
    whet_error unsaved;              /* The first failure to save a binary. */
    struct strings stamps;           /* The elf_file_stamp() of each file that has been hashed. */
    VEC(struct file_identity) files; /* Indexed by the id in `stamps` minus one. */
    VEC(struct own_change) own_changes;
    struct build_id vdso, narrow_vdso;
    byte_buffer narrow_vdso_image; /* That of 32-bit processes, once one could be read. */
    struct path_cache paths;
};

/* Completes a mapping's build id and fingerprint, and tidies its path. Returns a descriptor of the
 * mapped file, or -1. */
int record_binaries_identify(struct record_binaries *binaries, struct stream_record *record);

/* A cheaper record_binaries_identify() for a file that has been identified before, and has not
 * changed since it was mapped. False, with the record as it was, for any other. */
bool record_binaries_recognize(struct record_binaries *binaries, struct stream_record *record);

/* Saves and opens the binary that process `pid` has at `map`. NULL if the file cannot be had. */
struct elf *record_binaries_open(struct record_binaries *binaries, uint32_t pid,
                                 const struct stream_map *map);

/* Saves a binary from the descriptor that holds it, and closes that. */
void record_binaries_save_held(struct record_binaries *binaries, struct stream_binary *binary);

/* Saves the running kernel's symbols. */
void record_binaries_save_kernel(struct record_binaries *binaries);

/* Warns if anything could not be saved. */
void record_binaries_warn(const struct record_binaries *binaries, const whet_warnings *warnings);

void record_binaries_free(struct record_binaries *binaries);
