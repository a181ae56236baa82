/* SPDX-License-Identifier: MIT
 * The raw debug sections that every reader works from, and the headers that divide them (DWARF 5,
 * section 7.4). Nothing here depends on the format of the containing file. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* Roughly by falling size, which is the best order in which to start inflating them. */
enum dwarf_section {
    DWARF_INFO,
    DWARF_STR,
    DWARF_LINE,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_STR_OFFSETS,
    DWARF_ABBREV,
    DWARF_ARANGES,
    DWARF_ADDR,
    DWARF_LINE_STR,
    DWARF_SECTION_COUNT,
};

/* An absent section is empty. */
struct dwarf_sections {
    const char *path; /* For messages. */
    bool swap;
    bool is_types; /* DWARF_INFO holds .debug_types instead. */
    whet_bytes data[DWARF_SECTION_COUNT];
    /* Set only in the lookups' own sections, for those that cannot be read without a lazy_fill().
     */
    struct lazy_section *lazy[DWARF_LINE + 1];
    const struct dwarf_sections *supplementary; /* NULL if there is none (section 7.3.6). */
};

/* The properties of a unit that determine the sizes of forms. */
struct dwarf_encoding {
    uint16_t version;
    uint8_t address_size, offset_size;
};

/* Such as ".debug_info". */
const char *dwarf_section_name(enum dwarf_section section);

static inline const char *dwarf_name_in(const struct dwarf_sections *sections,
                                        enum dwarf_section section)
{
    return sections->is_types && section == DWARF_INFO ? ".debug_types"
                                                       : dwarf_section_name(section);
}

/* Each of these macros fills `err` with file, place and cause, and evaluates to false. */
#define dwarf_fail_in(err, status, path, name, offset, cause)                                      \
    error_set(err, status, "%s: %s+%#llx: %s", path, name, (unsigned long long)(offset), cause)
#define dwarf_fail(err, status, sections, section, offset, cause)                                  \
    dwarf_fail_in(err, status, (sections)->path, dwarf_name_in(sections, section), offset, cause)
#define dwarf_malformed(err, sections, section, offset, cause)                                     \
    dwarf_fail(err, WHET_MALFORMED, sections, section, offset, cause)

static inline struct cursor dwarf_cursor(const struct dwarf_sections *sections,
                                         enum dwarf_section section, uint64_t offset)
{
    return cursor_open_at(sections->data[section], offset, sections->swap);
}

/* The offset of a position that a cursor over the section has reached. */
static inline uint64_t dwarf_offset(const struct dwarf_sections *sections,
                                    enum dwarf_section section, const uint8_t *pos)
{
    return sections->data[section].data ? (uint64_t)(pos - sections->data[section].data) : 0;
}

static inline bool dwarf_is_address_size(unsigned size)
{
    return size == 2 || size == 4 || size == 8;
}

static inline uint64_t dwarf_largest_address(unsigned address_size)
{
    return UINT64_MAX >> (64 - 8 * address_size);
}

/* A cursor over the bytes that the initial length at `offset` counts; failed if they do not fit. */
struct cursor dwarf_contribution_open(whet_bytes section, uint64_t offset, bool swap,
                                      uint8_t *offset_size);

/* Item `index` of the array of `size`-byte integers at offset `base`; false if there is none. */
bool dwarf_table_item(const struct dwarf_sections *sections, enum dwarf_section section,
                      uint64_t base, uint64_t index, unsigned size, uint64_t *item);

/* The header of a unit in .debug_info (section 7.5.1). */
struct dwarf_unit_header {
    uint64_t offset, root_offset, end_offset; /* In the section. */
    uint64_t abbrev_offset;
    uint64_t id;          /* A type's signature, or the id of a version 5 split or skeleton unit. */
    uint64_t type_offset; /* Of a type unit's type, from `offset`; otherwise 0. */
    struct dwarf_encoding encoding;
    uint8_t type; /* DW_UT_compile or DW_UT_type before version 5. */
};

/* After a failure, `end_offset` is the next unit's offset, or 0 if the unit's length is bad. */
bool dwarf_unit_header_read(const struct dwarf_sections *sections, uint64_t offset,
                            struct dwarf_unit_header *header, whet_error *err);
