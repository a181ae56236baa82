/* SPDX-License-Identifier: MIT
 * Finds a core's files by the dynamic loader's list, for cores that do not name them, as qemu's. */
#pragma once

#include "inspect/process.h"

enum {
    AUXILIARY_COUNT = 64,
};

/* `auxiliary` has the values of the auxiliary vector, by their AT_ numbers. */
bool link_map_read(struct process *process, const uint64_t *auxiliary, const char *binary,
                   const struct elf_search *search, const whet_warnings *warnings, whet_error *err);
