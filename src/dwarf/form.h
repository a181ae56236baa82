/* SPDX-License-Identifier: MIT
 * Attribute forms (DWARF 5, section 7.5.6). A form compiles to what its value means and how it is
 * stored, so that reading one never looks at the form or the unit's encoding again. */
#pragma once

#include "dwarf/sections.h"

enum dwarf_meaning {
    DWARF_ABSENT, /* No form has it, so a zeroed value stands for a missing attribute. */
    DWARF_ADDRESS,
    DWARF_ADDRESS_INDEX,
    DWARF_CONSTANT,
    DWARF_FLAG,
    DWARF_BLOCK,
    DWARF_SECTION_OFFSET,
    DWARF_RNGLIST_INDEX,
    DWARF_LOCLIST_INDEX,
    DWARF_UNIT_REFERENCE,
    DWARF_INFO_REFERENCE,
    DWARF_SUP_REFERENCE,
    DWARF_TYPE_SIGNATURE,
    DWARF_INLINE_STRING,
    DWARF_STR_OFFSET,
    DWARF_LINE_STR_OFFSET,
    DWARF_SUP_STR_OFFSET,
    DWARF_STR_INDEX,
};

/* A layout of up to DWARF_LAYOUT_DATA16 is the value's size in bytes. */
enum {
    DWARF_LAYOUT_IMPLICIT = 0, /* The abbreviation holds the value. */
    DWARF_LAYOUT_DATA16 = 16,
    DWARF_LAYOUT_ULEB,
    DWARF_LAYOUT_SLEB,
    DWARF_LAYOUT_STRING,
    DWARF_LAYOUT_BLOCK,
    DWARF_LAYOUT_BLOCK1,
    DWARF_LAYOUT_BLOCK2,
    DWARF_LAYOUT_BLOCK4,
    DWARF_LAYOUT_INDIRECT,
    DWARF_LAYOUT_ADDRESS, /* Compiling turns these two into sizes. */
    DWARF_LAYOUT_OFFSET,
};

/* An attribute of an abbreviation, or a field of a line table's files. */
struct dwarf_attribute {
    uint64_t implicit;
    uint32_t name;
    uint16_t form;
    uint8_t meaning, layout;
};

struct dwarf_value {
    uint64_t number; /* For a block or an inline string, the size of `data`. */
    const uint8_t *data;
    enum dwarf_meaning meaning;
};

/* Fills all but the name. False if the form is unknown. */
bool dwarf_form_compile(uint64_t form, struct dwarf_encoding encoding, struct dwarf_attribute *out);

/* Reads a value of any layout. The cursor is passed by value and returned, so that the caller's can
 * stay in registers. */
struct cursor dwarf_form_read_any(struct cursor c, const struct dwarf_attribute *attribute,
                                  struct dwarf_encoding encoding, struct dwarf_value *value);

/* An unsigned integer of 1 to 8 bytes, without a branch on its size. 8 bytes must be readable. */
static inline uint64_t dwarf_load(const uint8_t *at, unsigned size, bool swap)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    unsigned spare = 64 - 8 * size;
    if (unlikely(swap))
        word = __builtin_bswap64(word);
    bool big_endian = swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    return big_endian ? word >> spare : word << spare >> spare;
}

static ALWAYS_INLINE struct dwarf_value dwarf_form_read(struct cursor *c,
                                                        const struct dwarf_attribute *attribute,
                                                        struct dwarf_encoding encoding)
{
    unsigned layout = attribute->layout;
    uint64_t number;
    if (likely(layout - 1 < 8 && cursor_left(c) >= 8)) {
        number = dwarf_load(c->pos, layout, c->swap);
        c->pos += layout;
    } else if (layout == DWARF_LAYOUT_IMPLICIT) {
        number = attribute->implicit;
    } else if (layout == DWARF_LAYOUT_ULEB) {
        number = cursor_uleb(c);
    } else {
        struct dwarf_value value;
        *c = dwarf_form_read_any(*c, attribute, encoding, &value);
        return value;
    }
    return (struct dwarf_value){number, NULL, attribute->meaning};
}

/* A line, a column or the like; 0 if the value is anything else. */
static inline uint32_t dwarf_small_constant(struct dwarf_value value)
{
    bool fits = value.meaning == DWARF_CONSTANT && value.number <= UINT32_MAX;
    return fits ? (uint32_t)value.number : 0;
}

/* Before version 4, offsets into other sections were stored as constants. */
static inline bool dwarf_is_section_offset(struct dwarf_value value)
{
    return value.meaning == DWARF_SECTION_OFFSET || value.meaning == DWARF_CONSTANT;
}
