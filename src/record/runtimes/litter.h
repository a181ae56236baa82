/* SPDX-License-Identifier: MIT
 * Removes the files that a runtime makes only because whet has given it flags. */
#pragma once

#include "runtimes/generated/process.h"

struct litter {
    const struct runtime_type *type; /* NULL if none is expected. */
    int folder;
    byte_buffer command_line;
    bool was_removed; /* Once, while the process ran. */
};

#define LITTER_NONE ((struct litter){.folder = -1})

/* Notes where the process works. If it has ended already, that is taken to be `folder`, or ours if
 * that is NULL. */
bool litter_expect(struct litter *litter, const struct runtime_type *type, uint32_t pid,
                   const char *folder, whet_error *err);

/* Removes the files as soon as the perf map is open, and again with `is_last`, which also frees. */
void litter_remove(struct litter *litter, const struct jit_process *process, bool is_last);
