/* SPDX-License-Identifier: MIT
 * What lookups take from an ELF file: its debug sections, and where it has code. */
#pragma once

#include "base/pool.h"
#include "dwarf/damage.h"
#include "dwarf/ranges.h"
#include "elf/elf.h"

struct dwarf_object {
    struct dwarf_sections sections;
    VEC(struct dwarf_range) code; /* The executable sections, by address. */
};

/* Inflates compressed sections side by side. One that is damaged counts as absent, unless it is
 * .debug_info. WHET_NOT_FOUND if that is missing. Free `object` even after a failure. */
bool dwarf_object_load(struct dwarf_object *object, struct elf *elf, struct pool *pool,
                       struct dwarf_damage *damage, whet_error *err);

/* Whether a range or a line sequence that starts here is of code that is in the file. A linker
 * keeps the debug information of functions that it discards, and moves them to 0, 1, -1 or -2. */
static inline bool dwarf_object_is_live(const struct dwarf_object *object, uint64_t start)
{
    const struct dwarf_range *code = object->code.data;
    size_t after = sort_count_up_to(code, object->code.count, sizeof *code, start);
    return start != 0 && after > 0 && start < code[after - 1].end;
}

void dwarf_object_free(struct dwarf_object *object);
