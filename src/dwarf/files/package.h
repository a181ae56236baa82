/* SPDX-License-Identifier: MIT
 * A package of split units, or .dwp file (DWARF 5, section 7.3.5, and GNU's version 2 of it). */
#pragma once

#include "dwarf/files/load.h"

/* Zeroed, it holds no units. */
struct dwarf_package {
    struct elf *elf;
    struct dwarf_sections sections;
    uint32_t version, column_count, unit_count, slot_count;
    whet_bytes ids, rows; /* Of each slot. */
    whet_bytes columns, offsets, sizes;
};

/* Leaves `package` zeroed if there is no such file, and after a failure. */
bool dwarf_package_open(struct dwarf_package *package, const char *path, struct pool *pool,
                        struct dwarf_damage *damage, whet_error *err);

/* Gives a unit's parts of the sections, which make up what its .dwo file held. They are all empty
 * if the package lacks the unit. */
bool dwarf_package_find(const struct dwarf_package *package, uint64_t id,
                        struct dwarf_sections *out, whet_error *err);

void dwarf_package_close(struct dwarf_package *package);
