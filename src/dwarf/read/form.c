/* SPDX-License-Identifier: MIT
 * The table of forms, and the reading of the rarer layouts. */
#include "dwarf/read/form.h"

#include "dwarf/read/constants.h"

enum {
    ROW_ADDRX_OFFSET = DW_FORM_addrx4 + 1, /* The first number that DWARF 5 leaves free. */
};

/* A standard form's row is its number. */
static const struct {
    uint8_t meaning, layout;
} forms[] = {
    [DW_FORM_addr] = {DWARF_ADDRESS, DWARF_LAYOUT_ADDRESS},
    [DW_FORM_addrx] = {DWARF_ADDRESS_INDEX, DWARF_LAYOUT_ULEB},
    [DW_FORM_addrx1] = {DWARF_ADDRESS_INDEX, 1},
    [DW_FORM_addrx2] = {DWARF_ADDRESS_INDEX, 2},
    [DW_FORM_addrx3] = {DWARF_ADDRESS_INDEX, 3},
    [DW_FORM_addrx4] = {DWARF_ADDRESS_INDEX, 4},
    [DW_FORM_data1] = {DWARF_CONSTANT, 1},
    [DW_FORM_data2] = {DWARF_CONSTANT, 2},
    [DW_FORM_data4] = {DWARF_CONSTANT, 4},
    [DW_FORM_data8] = {DWARF_CONSTANT, 8},
    [DW_FORM_udata] = {DWARF_CONSTANT, DWARF_LAYOUT_ULEB},
    [DW_FORM_sdata] = {DWARF_CONSTANT, DWARF_LAYOUT_SLEB},
    [DW_FORM_implicit_const] = {DWARF_CONSTANT, DWARF_LAYOUT_IMPLICIT},
    [DW_FORM_indirect] = {DWARF_CONSTANT, DWARF_LAYOUT_INDIRECT},
    [DW_FORM_flag] = {DWARF_FLAG, 1},
    [DW_FORM_flag_present] = {DWARF_FLAG, DWARF_LAYOUT_IMPLICIT},
    [DW_FORM_data16] = {DWARF_BLOCK, DWARF_LAYOUT_DATA16},
    [DW_FORM_block] = {DWARF_BLOCK, DWARF_LAYOUT_BLOCK},
    [DW_FORM_block1] = {DWARF_BLOCK, DWARF_LAYOUT_BLOCK1},
    [DW_FORM_block2] = {DWARF_BLOCK, DWARF_LAYOUT_BLOCK2},
    [DW_FORM_block4] = {DWARF_BLOCK, DWARF_LAYOUT_BLOCK4},
    [DW_FORM_exprloc] = {DWARF_BLOCK, DWARF_LAYOUT_BLOCK},
    [DW_FORM_sec_offset] = {DWARF_SECTION_OFFSET, DWARF_LAYOUT_OFFSET},
    [DW_FORM_rnglistx] = {DWARF_RNGLIST_INDEX, DWARF_LAYOUT_ULEB},
    [DW_FORM_loclistx] = {DWARF_LOCLIST_INDEX, DWARF_LAYOUT_ULEB},
    [DW_FORM_ref1] = {DWARF_UNIT_REFERENCE, 1},
    [DW_FORM_ref2] = {DWARF_UNIT_REFERENCE, 2},
    [DW_FORM_ref4] = {DWARF_UNIT_REFERENCE, 4},
    [DW_FORM_ref8] = {DWARF_UNIT_REFERENCE, 8},
    [DW_FORM_ref_udata] = {DWARF_UNIT_REFERENCE, DWARF_LAYOUT_ULEB},
    [DW_FORM_ref_addr] = {DWARF_INFO_REFERENCE, DWARF_LAYOUT_OFFSET},
    [DW_FORM_ref_sup4] = {DWARF_SUP_REFERENCE, 4},
    [DW_FORM_ref_sup8] = {DWARF_SUP_REFERENCE, 8},
    [DW_FORM_ref_sig8] = {DWARF_TYPE_SIGNATURE, 8},
    [DW_FORM_string] = {DWARF_INLINE_STRING, DWARF_LAYOUT_STRING},
    [DW_FORM_strp] = {DWARF_STR_OFFSET, DWARF_LAYOUT_OFFSET},
    [DW_FORM_line_strp] = {DWARF_LINE_STR_OFFSET, DWARF_LAYOUT_OFFSET},
    [DW_FORM_strp_sup] = {DWARF_SUP_STR_OFFSET, DWARF_LAYOUT_OFFSET},
    [DW_FORM_strx] = {DWARF_STR_INDEX, DWARF_LAYOUT_ULEB},
    [DW_FORM_strx1] = {DWARF_STR_INDEX, 1},
    [DW_FORM_strx2] = {DWARF_STR_INDEX, 2},
    [DW_FORM_strx3] = {DWARF_STR_INDEX, 3},
    [DW_FORM_strx4] = {DWARF_STR_INDEX, 4},
    [ROW_ADDRX_OFFSET] = {DWARF_ADDRESS_INDEX_OFFSET, DWARF_LAYOUT_INDEX_OFFSET},
};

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

EXPORT_INLINE bool dwarf_form_compile(uint64_t form, struct dwarf_encoding encoding,
                                      struct dwarf_attribute *out)
{
    uint64_t row = form <= DW_FORM_addrx4 ? form : row_of_extension(form, encoding);
    uint8_t layout = forms[row].layout;
    if (layout == DWARF_LAYOUT_ADDRESS || (form == DW_FORM_ref_addr && encoding.version == 2))
        layout = encoding.address_size;
    else if (layout == DWARF_LAYOUT_OFFSET)
        layout = encoding.offset_size;
    out->implicit = form == DW_FORM_flag_present;
    out->form = (uint16_t)form;
    out->meaning = forms[row].meaning;
    out->layout = layout;
    return out->meaning != DWARF_ABSENT;
}

static uint64_t read_integer(struct cursor *c, unsigned size)
{
    uint8_t padded[8] = {0};
    cursor_copy(c, padded, size);
    return dwarf_load(padded, size, c->swap);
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
        /* No abbreviation holds the value of a constant that is named here. */
        if (!dwarf_form_compile(named, encoding, &actual) || named == DW_FORM_implicit_const)
            cursor_fail(&c);
    }
    *form = actual.form;
    *value = (struct dwarf_value){actual.implicit, NULL, actual.meaning};
    if (actual.meaning == DWARF_BLOCK || actual.meaning == DWARF_INLINE_STRING) {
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
        value->number = read_integer(&c, actual.layout);
    }
    return c;
}
