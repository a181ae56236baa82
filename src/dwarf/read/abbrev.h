/* SPDX-License-Identifier: MIT
 * Abbreviation tables (DWARF 5, section 7.5.3), compiled to plans for skipping entries. */
#pragma once

#include "base/memory.h"
#include "base/sort.h"
#include "dwarf/read/constants.h"
#include "dwarf/read/form.h"

enum {
    /* Attributes may take no bytes, so this bounds the work for each byte of an entry. */
    DWARF_MAX_ATTRIBUTES = 1024,
};

/* Iterates a table as it is stored: an abbreviation, then each of its attribute specifications. */
struct dwarf_declarations {
    struct cursor cursor;
    const struct dwarf_sections *sections;
    bool in_specs; /* The current abbreviation has specifications left to read. */
};

static ALWAYS_INLINE struct dwarf_declarations
dwarf_declarations_open(const struct dwarf_sections *sections, uint64_t offset)
{
    return (struct dwarf_declarations){.cursor = dwarf_cursor(sections, DWARF_ABBREV, offset),
                                       .sections = sections};
}

/* The end of the section also ends a table. */
static ALWAYS_INLINE bool dwarf_declarations_next(struct dwarf_declarations *it,
                                                  whet_dwarf_abbrev *abbrev)
{
    struct cursor *c = &it->cursor;
    uint64_t code = cursor_left(c) ? cursor_uleb(c) : 0;
    if (code == 0) {
        c->end = c->pos;
        return false;
    }
    uint64_t tag = cursor_uleb(c);
    if (unlikely(tag > UINT16_MAX))
        cursor_fail(c);
    *abbrev = (whet_dwarf_abbrev){.code = code, .tag = (uint16_t)tag, .has_children = cursor_u8(c)};
    return it->in_specs = !c->failed;
}

static ALWAYS_INLINE bool dwarf_declarations_next_spec(struct dwarf_declarations *it,
                                                       whet_dwarf_spec *spec)
{
    struct cursor *c = &it->cursor;
    uint64_t name, form;
    if (likely(cursor_left(c) >= 2 && (c->pos[0] | c->pos[1]) < 0x80)) {
        name = *c->pos++;
        form = *c->pos++;
    } else {
        name = cursor_uleb(c);
        form = cursor_uleb(c);
    }
    int64_t value = form == DW_FORM_implicit_const ? cursor_sleb(c) : 0;
    *spec =
        (whet_dwarf_spec){.implicit_const = value, .name = (uint32_t)name, .form = (uint32_t)form};
    if (unlikely((name | form) > UINT32_MAX))
        cursor_fail(c);
    return it->in_specs = (name | form) && !c->failed;
}

static ALWAYS_INLINE bool dwarf_declarations_fail(const struct dwarf_declarations *it,
                                                  const char *cause, whet_error *err)
{
    return dwarf_malformed(err, it->sections, DWARF_ABBREV,
                           dwarf_offset(it->sections, DWARF_ABBREV, it->cursor.pos), cause);
}

static ALWAYS_INLINE bool dwarf_declarations_check(const struct dwarf_declarations *it,
                                                   whet_error *err)
{
    return !it->cursor.failed ||
           dwarf_declarations_fail(it, "abbreviation is cut short or has a bad number", err);
}

/* The installed headers define a compiled abbreviation, for their inline functions. */
#define dwarf_abbrev whet_inline_abbrev

/* A compiled table. Zeroed, it is empty. Reading another table into it reuses the memory. */
struct dwarf_abbrevs {
    VEC(struct dwarf_abbrev) items; /* Sorted by code. */
    VEC(struct dwarf_attribute) attributes;
    size_t dense_count; /* So many items come first whose codes count from 1. */
    bool is_complete;   /* This is the whole table at `offset`, compiled for `encoding`. */
    uint64_t offset;
    struct dwarf_encoding encoding;
};

/* Reads the table at `offset` up to the abbreviation `last_code`, or to the end if that is 0.
 * Returns at once if `table` already holds the complete table. */
bool dwarf_abbrevs_read(struct dwarf_abbrevs *table, const struct dwarf_sections *sections,
                        uint64_t offset, struct dwarf_encoding encoding, uint64_t last_code,
                        whet_error *err);

/* NULL if there is no such code. */
static inline const struct dwarf_abbrev *dwarf_abbrevs_find(const struct dwarf_abbrevs *table,
                                                            uint64_t code)
{
    const struct dwarf_abbrev *items = table->items.data;
    if (likely(code - 1 < table->dense_count))
        return &items[code - 1];
    size_t after = sort_count_up_to(items, table->items.count, sizeof *items, code);
    return after && items[after - 1].code == code ? &items[after - 1] : NULL;
}

void dwarf_abbrevs_free(struct dwarf_abbrevs *table);
