/* SPDX-License-Identifier: MIT
 * What lookups take from an ELF file: its debug sections, where it has code, and the files that
 * hold the rest of its DWARF. */
#pragma once

#include "dwarf/files/package.h"
#include "dwarf/read/ranges.h"

struct dwarf_object {
    /* If the caller sets this before loading, sections may be lazy: see dwarf_load_lazily(). */
    size_t chunk_size;
    const struct elf *elf;
    struct dwarf_sections sections;
    VEC(whet_dwarf_range) code; /* The executable sections, by address. */
    bool has_function_at_zero;  /* If so, address 0 does not mark discarded code. */
    struct dwarf_home home;
    struct elf *supplementary_file;
    struct dwarf_sections supplementary;
    struct dwarf_package package;
    struct arena arena;
};

/* Fills the zeroed `object`, which must then stay in place. It fails unless
 * elf_has_dwarf(). Free `object` even after a failure. */
bool dwarf_object_load(struct dwarf_object *object, struct elf *elf, const char *binary_path,
                       const struct elf_search *search, struct pool *pool,
                       struct dwarf_damage *damage, whet_error *err);

/* Whether a range or line sequence with this start describes code that is in the file. A linker
 * keeps the debug information of functions that it discards, and moves them to 0, 1, -1 or -2. */
static inline bool dwarf_object_is_live(const struct dwarf_object *object, uint64_t start)
{
    const whet_dwarf_range *code = object->code.data;
    size_t after = sort_count_up_to(code, object->code.count, sizeof *code, start);
    return (start != 0 || object->has_function_at_zero) && after > 0 && start < code[after - 1].end;
}

/* False for an address outside the code, or in the PLT, which the linker makes. */
bool dwarf_object_may_describe(const struct dwarf_object *object, uint64_t address);

void dwarf_object_free(struct dwarf_object *object);
