/* SPDX-License-Identifier: MIT
 * Takes a .dwp package apart again, into the .dwo files that it was made from. */
#pragma once

#include "base/memory.h"
#include "dwarf/files/package.h"
#include "whet/dwarf.h"

struct dwarf_member {
    uint64_t id;
    uint32_t number;
};

/* Zeroed, there are none. They have the numbers of the index's rows, which start at 1. */
struct dwarf_members {
    struct dwarf_package package;
    VEC(struct dwarf_member) by_id;
};

/* There are no members if there is no such file. Free `members` even after a failure. */
bool dwarf_members_load(struct dwarf_members *members, const char *path, whet_error *err);

/* The number of the member whose unit has that id, or 0. */
uint32_t dwarf_members_find(const struct dwarf_members *members, uint64_t id);

/* The result borrows from `members`, and has its own copy of `label`. */
whet_dwarf *dwarf_members_open(const struct dwarf_members *members, uint32_t number,
                               const char *label, whet_error *err);

void dwarf_members_free(struct dwarf_members *members);
