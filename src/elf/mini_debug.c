/* SPDX-License-Identifier: MIT
 * Opens the file in .gnu_debugdata. */
#include "elf/mini_debug.h"

#include <limits.h>
#include <stdio.h>

#define SECTION ".gnu_debugdata"

bool elf_open_mini_debug(struct elf *binary, struct elf **out, whet_error *err)
{
    *out = NULL;
    const struct elf_section *section = elf_find_section(binary, SECTION);
    if (!section)
        return true;
    whet_bytes packed;
    if (!elf_section_data(binary, section, &packed, err))
        return false;
    char name[PATH_MAX + sizeof ": " SECTION];
    snprintf(name, sizeof name, "%s: " SECTION, binary->path);
    return (*out = elf_open_packed(name, packed, ELF_MAX_MINI_DEBUG_SIZE, err)) != NULL;
}
