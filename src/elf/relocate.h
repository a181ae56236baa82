/* SPDX-License-Identifier: MIT
 * Makes a relocatable file (an object or a kernel module) read as if it had been linked. */
#pragma once

#include "base/cursor.h"
#include "elf/elf.h"

struct elf_relocation {
    uint64_t offset, addend;
    uint32_t symbol, type;
};

/* Reads one entry of a SHT_RELA section, or of a SHT_REL section if not `has_addend`. */
struct elf_relocation elf_read_relocation(const struct elf *elf, struct cursor *c, bool has_addend);

/* Gives the allocated sections distinct addresses: .text at 0, then the other code, then the data,
 * each in the file's order. Sets `amended_by` of the debug and unwind sections. */
bool elf_place_sections(const char *path, struct elf_section *sections, size_t count,
                        whet_error *err);

/* Applies the relocations in `section->amended_by` to a copy of its contents. */
bool elf_relocate(struct elf *elf, const struct elf_section *section, uint8_t *contents,
                  size_t size, whet_error *err);
