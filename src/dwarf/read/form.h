/* SPDX-License-Identifier: MIT
 * Attribute forms (DWARF 5, section 7.5.6). Each form is compiled to a kind (what the value is)
 * and a layout (how it is stored), so reading a value needs neither form nor encoding. */
#pragma once

#include "dwarf/read/export.h"
#include "dwarf/read/sections.h"
#include "whet/dwarf/inline/unit.h"

enum {
    DWARF_ABSENT, /* No whet_dwarf_kind is 0, so a zeroed value is a missing attribute. */
};

/* Layouts from 0 to DWARF_LAYOUT_DATA16 are simply the value's size in bytes. */
enum {
    DWARF_LAYOUT_IMPLICIT = 0, /* The abbreviation holds the value. */
    DWARF_LAYOUT_DATA16 = 16,
    DWARF_LAYOUT_ULEB = WHET_LAYOUT_ULEB,
    DWARF_LAYOUT_BLOCK = WHET_LAYOUT_BLOCK,
    DWARF_LAYOUT_BLOCK1 = WHET_LAYOUT_BLOCK1,
    DWARF_LAYOUT_BLOCK2,
    DWARF_LAYOUT_BLOCK4,
    DWARF_LAYOUT_SLEB,
    DWARF_LAYOUT_STRING,
    DWARF_LAYOUT_INDEX_OFFSET, /* A ULEB128, and then 4 bytes. */
    DWARF_LAYOUT_INDIRECT,
    DWARF_LAYOUT_ADDRESS, /* dwarf_form_compile() turns this and the next into sizes. */
    DWARF_LAYOUT_OFFSET,
};

/* An attribute of an abbreviation, or a field of a line table's files. The installed headers define
 * it, for their inline functions. */
#define dwarf_attribute whet_inline_spec

/* Literals on hot paths name every member, because GCC otherwise clears the whole struct first. */
struct dwarf_value {
    uint64_t number; /* For a block or an inline string, the size of `data`. */
    const uint8_t *data;
    unsigned kind; /* A whet_dwarf_kind, or DWARF_ABSENT. */
};

/* Fills every field of `out` but `name`. False if the form is unknown. */
bool dwarf_form_compile(uint64_t form, struct dwarf_encoding encoding, struct dwarf_attribute *out);

/* Reads a value of any layout, and sets `*form` to the actual form, which differs for an indirect
 * one. The cursor is passed by value and returned, so that the caller's can stay in registers. */
struct cursor dwarf_form_read_any(struct cursor c, const struct dwarf_attribute *attribute,
                                  struct dwarf_encoding encoding, struct dwarf_value *value,
                                  uint16_t *form);

/* An unsigned integer of 0 to 8 bytes, without a branch on its size. 8 bytes must be readable. */
static inline uint64_t dwarf_load_uint(const uint8_t *at, unsigned size, bool swap)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    uint64_t word;
    memcpy(&word, at, sizeof word);
    if (unlikely(swap))
        word = __builtin_bswap64(word);
    if (order_flip(swap))
        word >>= (64 - 8 * size) % 64;
    return word & masks[size];
}

/* The fast path, for values of up to 8 bytes. If it returns false, nothing has been read. */
static ALWAYS_INLINE bool
dwarf_form_read_fixed(struct cursor *c, const struct dwarf_attribute *attribute, uint64_t *number)
{
    unsigned layout = attribute->layout;
    if (unlikely(layout > 8 || cursor_left(c) < 8))
        return false;
    *number = dwarf_load_uint(c->pos, layout, c->swap) | attribute->implicit;
    c->pos += layout;
    return true;
}

/* Reads what dwarf_form_read_fixed() declined. An indirect `*form` becomes the actual form. */
static ALWAYS_INLINE struct dwarf_value
dwarf_form_read_variable(struct cursor *c, const struct dwarf_attribute *attribute,
                         struct dwarf_encoding encoding, uint16_t *form)
{
    unsigned layout = attribute->layout;
    if (layout == DWARF_LAYOUT_BLOCK || layout == DWARF_LAYOUT_BLOCK1) {
        whet_bytes block =
            cursor_take(c, layout == DWARF_LAYOUT_BLOCK ? cursor_uleb(c) : cursor_u8(c));
        return (struct dwarf_value){
            .number = block.size, .data = block.data, .kind = WHET_DWARF_BLOCK};
    }
    if (layout == DWARF_LAYOUT_ULEB)
        return (struct dwarf_value){
            .number = cursor_uleb(c), .data = NULL, .kind = attribute->kind};
    struct dwarf_value value;
    uint16_t actual;
    cursor_assign(c, dwarf_form_read_any(cursor_clone(c), attribute, encoding, &value, &actual));
    *form = actual;
    return value;
}

static ALWAYS_INLINE struct dwarf_value dwarf_form_read(struct cursor *c,
                                                        const struct dwarf_attribute *attribute,
                                                        struct dwarf_encoding encoding)
{
    uint64_t number;
    uint16_t form;
    if (likely(dwarf_form_read_fixed(c, attribute, &number)))
        return (struct dwarf_value){.number = number, .data = NULL, .kind = attribute->kind};
    return dwarf_form_read_variable(c, attribute, encoding, &form);
}

/* A constant that fits 32 bits, such as a line or a column; 0 for any other value. */
static inline uint32_t dwarf_small_constant(struct dwarf_value value)
{
    bool fits = value.kind == WHET_DWARF_CONSTANT && value.number <= UINT32_MAX;
    return fits ? (uint32_t)value.number : 0;
}

/* Before version 4, offsets into other sections were stored as constants. */
static inline bool dwarf_is_section_offset(struct dwarf_value value)
{
    return value.kind == WHET_DWARF_SECTION_OFFSET || value.kind == WHET_DWARF_CONSTANT;
}
