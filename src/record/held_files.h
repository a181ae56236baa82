/* SPDX-License-Identifier: MIT
 * Holds binaries open from their mapping to their first sample, in case they are deleted or
 * replaced meanwhile, and lets go of them again.
 *
 * The kernel sends no record when code is unmapped, so a sweep asks /proc which binaries are still
 * in use. When descriptors run short, binaries are saved in the cache instead of being held. */
#pragma once

#include "record/binaries.h"

/* Set the first three members, and zero the rest. */
struct held_files {
    struct stream_tasks *tasks;
    struct record_binaries *binaries;
    unsigned slowdown; /* Above 1, sweeps are so many times rarer. */

    /* Private. */
    size_t most_descriptors;
    size_t descriptors, opened; /* At most so many binaries are held, and are open for unwinding. */
    uint64_t next_sweep;
};

/* Call this for each mapping of a binary. Returns whether the binary has yet to be held. */
bool held_files_note_use(struct stream_binary *binary);

/* Takes over `fd`, which is of the binary's file. */
bool held_files_add(struct held_files *held, struct stream_binary *binary, int fd, whet_error *err);

/* Saves and opens a binary for the unwinding filter, as record_binaries_open() does. */
struct elf *held_files_open(struct held_files *held, uint32_t pid, const struct stream_map *map);

/* Close the opened binaries: at once, or if there are too many. Call these only between records. */
void held_files_close_opened(struct held_files *held);
void held_files_limit_opened(struct held_files *held);

/* Takes the opened binaries' pages out of the recorder's resident memory, if that has over `most`
 * bytes of files. They stay in the kernel's cache, and come back as samples need them. */
bool held_files_limit_pages(struct held_files *held, uint64_t most, whet_error *err);

/* Lets go of the files that no process maps any more. `time` is how far the replay has come. Call
 * this often, between two records: it sweeps only as often as costs little. */
bool held_files_sweep(struct held_files *held, uint64_t time, whet_error *err);
