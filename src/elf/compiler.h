/* SPDX-License-Identifier: MIT
 * Tells which compiler built a binary, from the sections that compilers leave in it. */
#pragma once

#include "elf/elf.h"

enum compiler {
    COMPILER_CLANG,
    COMPILER_GCC,
    COMPILER_RUSTC,
    COMPILER_GO,
    COMPILER_UNKNOWN,
};

/* `*version` is the major version of clang or GCC, and 0 for other compilers. */
bool elf_find_compiler(struct elf *elf, enum compiler *compiler, unsigned *version,
                       whet_error *err);

const char *compiler_name(enum compiler compiler);
