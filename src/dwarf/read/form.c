/* SPDX-License-Identifier: MIT
 * Compiles forms, and reads values of the rarer layouts. */
#include "dwarf/read/form.h"

#include "dwarf/read/constants.h"

enum {
    ROW_ADDRX_OFFSET = DW_FORM_addrx4 + 1, /* The first number that DWARF 5 leaves free. */
};

#define FORM_ROW(name, number, kind, layout) [name] = {kind, layout},

/* A standard form's row is its number. row_of_extension() finds the row of any other. */
static const struct {
    uint8_t kind, layout;
} forms[] = {[ROW_ADDRX_OFFSET] = {WHET_DWARF_ADDRESS_INDEX_OFFSET, DWARF_LAYOUT_INDEX_OFFSET},
             DWARF_FORMS(FORM_ROW)};

/* GNU's forms share the row of the standard form that is stored in the same way. */
static uint64_t row_of_extension(uint64_t form, struct dwarf_encoding encoding)
{
    switch (form) {
    case DW_FORM_GNU_addr_index:
        return DW_FORM_addrx;
    case DW_FORM_GNU_str_index:
        return DW_FORM_strx;
    case DW_FORM_GNU_ref_alt:
        return encoding.offset_size == 8 ? DW_FORM_ref_sup8 : DW_FORM_ref_sup4;
    case DW_FORM_GNU_strp_alt:
        return DW_FORM_strp_sup;
    case DW_FORM_LLVM_addrx_offset:
        return ROW_ADDRX_OFFSET;
    default:
        return 0;
    }
}

bool dwarf_form_compile(uint64_t form, struct dwarf_encoding encoding, struct dwarf_attribute *out)
{
    uint64_t row = form <= DW_FORM_addrx4 ? form : row_of_extension(form, encoding);
    uint8_t layout = forms[row].layout;
    if (layout == DWARF_LAYOUT_ADDRESS || (form == DW_FORM_ref_addr && encoding.version == 2))
        layout = encoding.address_size;
    else if (layout == DWARF_LAYOUT_OFFSET)
        layout = encoding.offset_size;
    out->implicit = form == DW_FORM_flag_present;
    out->form = (uint16_t)form;
    out->kind = forms[row].kind;
    out->layout = layout;
    return out->kind != DWARF_ABSENT;
}

static whet_bytes read_bytes(struct cursor *c, unsigned layout)
{
    switch (layout) {
    case DWARF_LAYOUT_STRING:
        return cursor_string(c);
    case DWARF_LAYOUT_BLOCK:
        return cursor_take(c, cursor_uleb(c));
    case DWARF_LAYOUT_BLOCK1:
        return cursor_take(c, cursor_u8(c));
    case DWARF_LAYOUT_BLOCK2:
        return cursor_take(c, cursor_u16(c));
    case DWARF_LAYOUT_BLOCK4:
        return cursor_take(c, cursor_u32(c));
    default:
        return cursor_take(c, layout);
    }
}

struct cursor dwarf_form_read_any(struct cursor c, const struct dwarf_attribute *attribute,
                                  struct dwarf_encoding encoding, struct dwarf_value *value,
                                  uint16_t *form)
{
    struct dwarf_attribute actual = *attribute;
    while (actual.layout == DWARF_LAYOUT_INDIRECT) {
        uint64_t named = cursor_uleb(&c);
        /* DW_FORM_implicit_const cannot be indirect: no abbreviation would hold its value. */
        if (!dwarf_form_compile(named, encoding, &actual) || named == DW_FORM_implicit_const)
            cursor_fail(&c);
    }
    *form = actual.form;
    *value = (struct dwarf_value){.number = actual.implicit, .data = NULL, .kind = actual.kind};
    if (actual.kind == WHET_DWARF_BLOCK || actual.kind == WHET_DWARF_INLINE_STRING) {
        whet_bytes bytes = read_bytes(&c, actual.layout);
        value->number = bytes.size;
        value->data = bytes.data;
    } else if (actual.layout == DWARF_LAYOUT_ULEB) {
        value->number = cursor_uleb(&c);
    } else if (actual.layout == DWARF_LAYOUT_SLEB) {
        value->number = (uint64_t)cursor_sleb(&c);
    } else if (actual.layout == DWARF_LAYOUT_INDEX_OFFSET) {
        uint64_t index = cursor_uleb(&c);
        if (index > UINT32_MAX)
            cursor_fail(&c);
        value->number = index << 32 | cursor_u32(&c);
    } else if (actual.layout != DWARF_LAYOUT_IMPLICIT) {
        uint8_t padded[8] = {0};
        cursor_copy(&c, padded, actual.layout);
        value->number = dwarf_load_uint(padded, actual.layout, c.swap);
    }
    return c;
}
