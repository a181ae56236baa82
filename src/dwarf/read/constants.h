/* SPDX-License-Identifier: MIT
 * The numbers of DWARF 5, chapter 7, and of the GNU extensions, as far as the readers use them. */
#pragma once

enum {
    DW_UT_compile = 1,
    DW_UT_type = 2,
    DW_UT_partial = 3,
    DW_UT_skeleton = 4,
    DW_UT_split_compile = 5,
    DW_UT_split_type = 6,
};

/* The columns of a package's index. Before version 5, column 8 is for macros instead. */
enum {
    DW_SECT_INFO = 1,
    DW_SECT_ABBREV = 3,
    DW_SECT_STR_OFFSETS = 6,
    DW_SECT_RNGLISTS = 8,
};

enum {
    DW_TAG_array_type = 0x01,
    DW_TAG_class_type = 0x02,
    DW_TAG_enumeration_type = 0x04,
    DW_TAG_formal_parameter = 0x05,
    DW_TAG_lexical_block = 0x0b,
    DW_TAG_pointer_type = 0x0f,
    DW_TAG_reference_type = 0x10,
    DW_TAG_structure_type = 0x13,
    DW_TAG_subroutine_type = 0x15,
    DW_TAG_typedef = 0x16,
    DW_TAG_union_type = 0x17,
    DW_TAG_unspecified_parameters = 0x18,
    DW_TAG_inlined_subroutine = 0x1d,
    DW_TAG_module = 0x1e,
    DW_TAG_ptr_to_member_type = 0x1f,
    DW_TAG_base_type = 0x24,
    DW_TAG_catch_block = 0x25,
    DW_TAG_const_type = 0x26,
    DW_TAG_subprogram = 0x2e,
    DW_TAG_template_type_parameter = 0x2f,
    DW_TAG_template_value_parameter = 0x30,
    DW_TAG_try_block = 0x32,
    DW_TAG_volatile_type = 0x35,
    DW_TAG_restrict_type = 0x37,
    DW_TAG_namespace = 0x39,
    DW_TAG_rvalue_reference_type = 0x42,
    DW_TAG_GNU_template_template_param = 0x4106,
    DW_TAG_GNU_template_parameter_pack = 0x4107,
    DW_TAG_GNU_formal_parameter_pack = 0x4108,
};

enum {
    DW_AT_sibling = 0x01,
    DW_AT_location = 0x02,
    DW_AT_name = 0x03,
    DW_AT_byte_size = 0x0b,
    DW_AT_stmt_list = 0x10,
    DW_AT_low_pc = 0x11,
    DW_AT_high_pc = 0x12,
    DW_AT_language = 0x13,
    DW_AT_comp_dir = 0x1b,
    DW_AT_containing_type = 0x1d,
    DW_AT_inline = 0x20,
    DW_AT_producer = 0x25,
    DW_AT_upper_bound = 0x2f,
    DW_AT_abstract_origin = 0x31,
    DW_AT_artificial = 0x34,
    DW_AT_decl_column = 0x39,
    DW_AT_decl_file = 0x3a,
    DW_AT_decl_line = 0x3b,
    DW_AT_declaration = 0x3c,
    DW_AT_encoding = 0x3e,
    DW_AT_external = 0x3f,
    DW_AT_frame_base = 0x40,
    DW_AT_specification = 0x47,
    DW_AT_type = 0x49,
    DW_AT_ranges = 0x55,
    DW_AT_call_column = 0x57,
    DW_AT_call_file = 0x58,
    DW_AT_call_line = 0x59,
    DW_AT_linkage_name = 0x6e,
    DW_AT_str_offsets_base = 0x72,
    DW_AT_addr_base = 0x73,
    DW_AT_rnglists_base = 0x74,
    DW_AT_dwo_name = 0x76,
    DW_AT_reference = 0x77,
    DW_AT_rvalue_reference = 0x78,
    DW_AT_loclists_base = 0x8c,
    DW_AT_MIPS_linkage_name = 0x2007,
    DW_AT_GNU_dwo_name = 0x2130,
    DW_AT_GNU_dwo_id = 0x2131,
    DW_AT_GNU_ranges_base = 0x2132,
    DW_AT_GNU_addr_base = 0x2133,
    DW_AT_GNU_discriminator = 0x2136,
};

/* The codes above DW_LANG_C_plus_plus_14 were assigned after DWARF 5 was published. */
enum {
    DW_LANG_C89 = 0x01,
    DW_LANG_C = 0x02,
    DW_LANG_C_plus_plus = 0x04,
    DW_LANG_C99 = 0x0c,
    DW_LANG_C_plus_plus_03 = 0x19,
    DW_LANG_C_plus_plus_11 = 0x1a,
    DW_LANG_C11 = 0x1d,
    DW_LANG_C_plus_plus_14 = 0x21,
    DW_LANG_Rust = 0x1c,
    DW_LANG_C_plus_plus_17 = 0x2a,
    DW_LANG_C_plus_plus_20 = 0x2b,
    DW_LANG_C17 = 0x2c,
    DW_LANG_C_plus_plus_23 = 0x3a,
    DW_LANG_C23 = 0x3e,
};

/* Each row has a name, a number, and the meaning and layout that form.h defines. */
#define DWARF_FORMS(ROW)                                                                           \
    ROW(DW_FORM_addr, 0x01, DWARF_ADDRESS, DWARF_LAYOUT_ADDRESS)                                   \
    ROW(DW_FORM_block2, 0x03, DWARF_BLOCK, DWARF_LAYOUT_BLOCK2)                                    \
    ROW(DW_FORM_block4, 0x04, DWARF_BLOCK, DWARF_LAYOUT_BLOCK4)                                    \
    ROW(DW_FORM_data2, 0x05, DWARF_CONSTANT, 2)                                                    \
    ROW(DW_FORM_data4, 0x06, DWARF_CONSTANT, 4)                                                    \
    ROW(DW_FORM_data8, 0x07, DWARF_CONSTANT, 8)                                                    \
    ROW(DW_FORM_string, 0x08, DWARF_INLINE_STRING, DWARF_LAYOUT_STRING)                            \
    ROW(DW_FORM_block, 0x09, DWARF_BLOCK, DWARF_LAYOUT_BLOCK)                                      \
    ROW(DW_FORM_block1, 0x0a, DWARF_BLOCK, DWARF_LAYOUT_BLOCK1)                                    \
    ROW(DW_FORM_data1, 0x0b, DWARF_CONSTANT, 1)                                                    \
    ROW(DW_FORM_flag, 0x0c, DWARF_FLAG, 1)                                                         \
    ROW(DW_FORM_sdata, 0x0d, DWARF_CONSTANT, DWARF_LAYOUT_SLEB)                                    \
    ROW(DW_FORM_strp, 0x0e, DWARF_STR_OFFSET, DWARF_LAYOUT_OFFSET)                                 \
    ROW(DW_FORM_udata, 0x0f, DWARF_CONSTANT, DWARF_LAYOUT_ULEB)                                    \
    ROW(DW_FORM_ref_addr, 0x10, DWARF_INFO_REFERENCE, DWARF_LAYOUT_OFFSET)                         \
    ROW(DW_FORM_ref1, 0x11, DWARF_UNIT_REFERENCE, 1)                                               \
    ROW(DW_FORM_ref2, 0x12, DWARF_UNIT_REFERENCE, 2)                                               \
    ROW(DW_FORM_ref4, 0x13, DWARF_UNIT_REFERENCE, 4)                                               \
    ROW(DW_FORM_ref8, 0x14, DWARF_UNIT_REFERENCE, 8)                                               \
    ROW(DW_FORM_ref_udata, 0x15, DWARF_UNIT_REFERENCE, DWARF_LAYOUT_ULEB)                          \
    ROW(DW_FORM_indirect, 0x16, DWARF_CONSTANT, DWARF_LAYOUT_INDIRECT)                             \
    ROW(DW_FORM_sec_offset, 0x17, DWARF_SECTION_OFFSET, DWARF_LAYOUT_OFFSET)                       \
    ROW(DW_FORM_exprloc, 0x18, DWARF_BLOCK, DWARF_LAYOUT_BLOCK)                                    \
    ROW(DW_FORM_flag_present, 0x19, DWARF_FLAG, DWARF_LAYOUT_IMPLICIT)                             \
    ROW(DW_FORM_strx, 0x1a, DWARF_STR_INDEX, DWARF_LAYOUT_ULEB)                                    \
    ROW(DW_FORM_addrx, 0x1b, DWARF_ADDRESS_INDEX, DWARF_LAYOUT_ULEB)                               \
    ROW(DW_FORM_ref_sup4, 0x1c, DWARF_SUP_REFERENCE, 4)                                            \
    ROW(DW_FORM_strp_sup, 0x1d, DWARF_SUP_STR_OFFSET, DWARF_LAYOUT_OFFSET)                         \
    ROW(DW_FORM_data16, 0x1e, DWARF_BLOCK, DWARF_LAYOUT_DATA16)                                    \
    ROW(DW_FORM_line_strp, 0x1f, DWARF_LINE_STR_OFFSET, DWARF_LAYOUT_OFFSET)                       \
    ROW(DW_FORM_ref_sig8, 0x20, DWARF_TYPE_SIGNATURE, 8)                                           \
    ROW(DW_FORM_implicit_const, 0x21, DWARF_CONSTANT, DWARF_LAYOUT_IMPLICIT)                       \
    ROW(DW_FORM_loclistx, 0x22, DWARF_LOCLIST_INDEX, DWARF_LAYOUT_ULEB)                            \
    ROW(DW_FORM_rnglistx, 0x23, DWARF_RNGLIST_INDEX, DWARF_LAYOUT_ULEB)                            \
    ROW(DW_FORM_ref_sup8, 0x24, DWARF_SUP_REFERENCE, 8)                                            \
    ROW(DW_FORM_strx1, 0x25, DWARF_STR_INDEX, 1)                                                   \
    ROW(DW_FORM_strx2, 0x26, DWARF_STR_INDEX, 2)                                                   \
    ROW(DW_FORM_strx3, 0x27, DWARF_STR_INDEX, 3)                                                   \
    ROW(DW_FORM_strx4, 0x28, DWARF_STR_INDEX, 4)                                                   \
    ROW(DW_FORM_addrx1, 0x29, DWARF_ADDRESS_INDEX, 1)                                              \
    ROW(DW_FORM_addrx2, 0x2a, DWARF_ADDRESS_INDEX, 2)                                              \
    ROW(DW_FORM_addrx3, 0x2b, DWARF_ADDRESS_INDEX, 3)                                              \
    ROW(DW_FORM_addrx4, 0x2c, DWARF_ADDRESS_INDEX, 4)

#define DWARF_FORM_NUMBER(name, number, ...) name = (number),
enum {
    DW_FORM_GNU_addr_index = 0x1f01,
    DW_FORM_GNU_str_index = 0x1f02,
    DW_FORM_GNU_ref_alt = 0x1f20,
    DW_FORM_GNU_strp_alt = 0x1f21,
    DW_FORM_LLVM_addrx_offset = 0x2001,
    DWARF_FORMS(DWARF_FORM_NUMBER)
};

enum {
    DW_RLE_end_of_list = 0,
    DW_RLE_base_addressx = 1,
    DW_RLE_startx_endx = 2,
    DW_RLE_startx_length = 3,
    DW_RLE_offset_pair = 4,
    DW_RLE_base_address = 5,
    DW_RLE_start_end = 6,
    DW_RLE_start_length = 7,
};

/* Location lists use the DW_RLE codes with these two inserted, so DW_RLE codes from 5 rise by 1. */
enum {
    DW_LLE_default_location = 5,
    DW_LLE_GNU_view_pair = 9,
};

enum {
    DW_ATE_address = 0x01,
    DW_ATE_boolean = 0x02,
    DW_ATE_float = 0x04,
    DW_ATE_signed = 0x05,
    DW_ATE_signed_char = 0x06,
    DW_ATE_unsigned = 0x07,
    DW_ATE_unsigned_char = 0x08,
    DW_ATE_UTF = 0x10,
};

enum {
    DW_LNS_extended = 0, /* The standard gives this escape no name. */
    DW_LNS_copy = 1,
    DW_LNS_advance_pc = 2,
    DW_LNS_advance_line = 3,
    DW_LNS_set_file = 4,
    DW_LNS_set_column = 5,
    DW_LNS_negate_stmt = 6,
    DW_LNS_set_basic_block = 7,
    DW_LNS_const_add_pc = 8,
    DW_LNS_fixed_advance_pc = 9,
    DW_LNS_set_prologue_end = 10,
    DW_LNS_set_epilogue_begin = 11,
    DW_LNS_set_isa = 12,
};

enum {
    DW_LNE_end_sequence = 1,
    DW_LNE_set_address = 2,
    DW_LNE_set_discriminator = 4,
};

enum {
    DW_LNCT_path = 1,
    DW_LNCT_directory_index = 2,
    DW_LNCT_timestamp = 3,
    DW_LNCT_size = 4,
    DW_LNCT_MD5 = 5,
};
