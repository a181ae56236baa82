/* SPDX-License-Identifier: MIT
 * What binutils say of a binary, and the ELF fixtures that several tests share. */
#pragma once

#include "elf/build_id.h"
#include "support/support.h"

/* The address of a symbol, by its name in the binary. */
uint64_t nm_address(const char *binary, const char *symbol);

/* Where the code of that symbol is in the file. */
uint64_t objdump_offset(const char *binary, const char *symbol);

struct build_id readelf_build_id(const char *binary);

/* Builds named_functions.c as `output`, unless that exists, and returns `output`. `compiler` is a
 * command with its flags. */
const char *named_functions(const char *output, const char *compiler);

/* Builds symbol_sizes.s as a shared library for each class and byte order. Ends with NULL. */
const char *const *symbol_sizes_libraries(void);

/* A copy of the file, in a heap block of exactly its size, with a few bytes changed or its end cut
 * off. Most changes fall near either end, where the headers are. */
whet_bytes damaged_elf(whet_bytes image, uint64_t *seed);
