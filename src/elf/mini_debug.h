/* SPDX-License-Identifier: MIT
 * MiniDebugInfo (gdb's manual, "Debugging information in a special section"): an xz-compressed ELF
 * file in .gnu_debugdata. Its symbol table holds the functions that .dynsym lacks, so names come
 * from both tables. */
#pragma once

#include "elf/elf.h"

#define ELF_MAX_MINI_DEBUG_SIZE (UINT64_C(1) << 30)

/* The embedded file, for elf_close(). It borrows nothing from `binary`, and has its addresses.
 * WHET_NOT_FOUND if there is none. */
struct elf *elf_open_mini_debug(struct elf *binary, whet_error *err);
