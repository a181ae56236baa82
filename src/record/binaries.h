/* SPDX-License-Identifier: MIT
 * Gets hold of the binaries that recorded processes map, and saves those that samples touch.
 *
 * A path may name another file here than in the process, or none by the time a sample needs it. So
 * each binary is opened through the process as soon as it is mapped, and known by its build id. */
#pragma once

#include "elf/locate.h"
#include "perf/tasks.h"

/* Zeroed apart from `cache_dir`, it is empty. */
struct record_binaries {
    const char *cache_dir; /* NULL to save nothing. */
    struct strings keys;
    VEC(struct record_binary) items; /* Of key 1, 2, … */
    whet_error unsaved;              /* Why the first binary that could not be saved was not. */
    const char *without_id;          /* The first touched binary that has no build id. */
};

/* Completes a mapping's build id and tidies its path, and holds its file open. */
bool record_binaries_note(struct record_binaries *binaries, struct perf_record *mapping,
                          whet_error *err);

/* Opens a binary that was noted, after saving it. NULL if we never got hold of it. */
struct elf *record_binaries_open(struct record_binaries *binaries,
                                 const struct perf_binary *binary);

/* Saves the kernel's symbols, and tells what could not be saved. */
void record_binaries_finish(struct record_binaries *binaries, bool kernel_was_hit,
                            const whet_warnings *warnings);

void record_binaries_free(struct record_binaries *binaries);
