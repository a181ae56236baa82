/* SPDX-License-Identifier: MIT
 * A package of split units, or .dwp file (DWARF 5, section 7.3.5, and GNU's version 2 of it). */
#pragma once

#include "dwarf/files/companions.h"
#include "dwarf/files/load.h"

/* Zeroed, it holds no units. */
struct dwarf_package {
    struct elf *elf;
    struct dwarf_sections sections;
    uint32_t version, column_count, unit_count, slot_count;
    whet_bytes ids, rows; /* The hash table: an id and a row for each slot. */
    whet_bytes columns, offsets, sizes;
};

/* Leaves `package` zeroed if there is no such file, and after a failure. */
bool dwarf_package_open(struct dwarf_package *package, const char *path, struct pool *pool,
                        struct dwarf_damage *damage, whet_error *err);

/* As dwarf_package_open(), for the package that an archive has for `elf`. */
bool dwarf_package_open_archived(struct dwarf_package *package, struct elf *elf,
                                 const struct dwarf_home *home, struct pool *pool,
                                 struct dwarf_damage *damage, whet_error *err);

/* As dwarf_package_open(), at each place where the package of the file at `home` may be. It does
 * nothing if `package` is open already. */
bool dwarf_package_search(struct dwarf_package *package, const struct dwarf_home *home,
                          struct pool *pool, struct dwarf_damage *damage, whet_error *err);

/* The row of the index that describes the unit with this id. Rows count from 1; 0 is none. */
uint32_t dwarf_package_row(const struct dwarf_package *package, uint64_t id);

/* One cell of the index: the part of a section that belongs to one unit. */
struct dwarf_package_cell {
    uint32_t section; /* A DW_SECT_ number. */
    uint32_t offset, size;
};

struct dwarf_package_cell dwarf_package_cell(const struct dwarf_package *package, uint32_t row,
                                             uint32_t column);

/* Sets `*out` to one unit's parts of the sections, as its .dwo file held them. They are all empty
 * if the package lacks the unit. */
bool dwarf_package_find(const struct dwarf_package *package, uint64_t id,
                        struct dwarf_sections *out, whet_error *err);

void dwarf_package_close(struct dwarf_package *package);
