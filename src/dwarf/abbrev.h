/* SPDX-License-Identifier: MIT
 * Abbreviation tables (DWARF 5, section 7.5.3), compiled to plans for skipping entries. */
#pragma once

#include "base/memory.h"
#include "base/sort.h"
#include "dwarf/form.h"

enum {
    /* Attributes may take no bytes, so this bounds the work for each byte of an entry. */
    DWARF_MAX_ATTRIBUTES = 1024,
};

/* Skips `fixed` bytes, then one attribute whose size varies. */
struct dwarf_skip_step {
    uint16_t fixed;
    uint16_t attribute; /* Its place in the abbreviation. */
    uint8_t layout;
};

struct dwarf_abbrev {
    uint64_t code;
    uint32_t first_attribute, first_step;
    uint16_t attribute_count, step_count;
    uint16_t tail; /* The bytes after the last step; with no steps, the size of every entry. */
    uint16_t tag;
    bool has_children;
    bool has_code;        /* It has DW_AT_low_pc or DW_AT_ranges. */
    bool has_sibling;     /* It has DW_AT_sibling. */
    uint8_t sibling_size; /* Nonzero if that comes last and has a fixed size, as GCC writes it. */
};

/* Zeroed, it is empty. Reading another table into it reuses its memory. */
struct dwarf_abbrevs {
    VEC(struct dwarf_abbrev) items; /* By code. */
    VEC(struct dwarf_attribute) attributes;
    VEC(struct dwarf_skip_step) steps;
    bool whole; /* It is all of the table at `offset`, compiled for `encoding`. */
    uint64_t offset;
    struct dwarf_encoding encoding;
};

/* Reads the table at `offset` as far as the abbreviation `last_code`, or all of it for 0. It costs
 * nothing if `table` holds the whole of it already. */
bool dwarf_abbrevs_read(struct dwarf_abbrevs *table, const struct dwarf_sections *sections,
                        uint64_t offset, struct dwarf_encoding encoding, uint64_t last_code,
                        whet_error *err);

/* NULL if there is no such code. */
static inline const struct dwarf_abbrev *dwarf_abbrevs_find(const struct dwarf_abbrevs *table,
                                                            uint64_t code)
{
    const struct dwarf_abbrev *items = table->items.data;
    if (likely(code - 1 < table->items.count && items[code - 1].code == code))
        return &items[code - 1];
    size_t after = sort_count_up_to(items, table->items.count, sizeof *items, code);
    return after && items[after - 1].code == code ? &items[after - 1] : NULL;
}

void dwarf_abbrevs_free(struct dwarf_abbrevs *table);
