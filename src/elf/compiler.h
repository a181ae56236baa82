/* SPDX-License-Identifier: MIT
 * Which compiler built a binary, by what it left in it. */
#pragma once

#include "elf/elf.h"

enum compiler {
    COMPILER_CLANG,
    COMPILER_GCC,
    COMPILER_RUSTC,
    COMPILER_GO,
    COMPILER_UNKNOWN,
};

/* `*version` is the major one of clang or GCC, and otherwise 0. */
bool elf_find_compiler(struct elf *elf, enum compiler *compiler, unsigned *version,
                       whet_error *err);

const char *compiler_name(enum compiler compiler);
