/* SPDX-License-Identifier: MIT
 * MiniDebugInfo (gdb's manual, "Debugging information in a special section"): an xz-compressed ELF
 * file in .gnu_debugdata. Its symbol table holds the functions that .dynsym lacks, so names come
 * from both tables. */
#pragma once

#include "elf/elf.h"

#define ELF_MAX_MINI_DEBUG_SIZE (UINT64_C(1) << 30)

/* Opens the embedded file, for elf_close(), or sets `*out` to NULL if there is none. The file
 * borrows nothing from `binary`, and has the binary's addresses. */
bool elf_open_mini_debug(struct elf *binary, struct elf **out, whet_error *err);
