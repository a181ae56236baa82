/* SPDX-License-Identifier: MIT
 * What a process itself tells of the binaries that it has mapped. */
#pragma once

#include "elf/build_id.h"
#include "inspect/process.h"

/* From the file's first page, which the kernel puts in a core for this. `*layout` is as in a
 * fingerprint, and is left alone if the page is missing. */
struct build_id process_identify(const struct process *process, const struct process_mapping *map,
                                 uint64_t *layout);

/* Whether the process has that very file at `map`, or the same code. True of any file for a core,
 * which has no code to compare. */
bool process_runs_code_of(const struct process *process, const struct process_mapping *map,
                          const struct elf *elf);
