/* SPDX-License-Identifier: MIT
 * Opens the file in .gnu_debugdata. */
#include "elf/mini_debug.h"

#include <limits.h>
#include <stdio.h>

#define SECTION ".gnu_debugdata"

struct elf *elf_open_mini_debug(struct elf *binary, whet_error *err)
{
    const struct elf_section *section = elf_find_section(binary, SECTION);
    if (!section) {
        error_set(err, WHET_NOT_FOUND, "%s: has no " SECTION, binary->path);
        return NULL;
    }
    whet_bytes packed;
    if (!elf_section_data(binary, section, &packed, err))
        return NULL;
    char name[PATH_MAX + sizeof ": " SECTION];
    snprintf(name, sizeof name, "%s: " SECTION, binary->path);
    return elf_open_packed(name, packed, ELF_MAX_MINI_DEBUG_SIZE, err);
}
