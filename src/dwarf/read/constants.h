/* SPDX-License-Identifier: MIT
 * The numbers of DWARF 5, chapter 7, and of the GNU extensions, with which the readers and
 * dump/names.c both work. Each list calls ROW(name, number, ...) for its members. */
#pragma once

/* clang-format off */
#define DWARF_UNIT_TYPES(ROW)                                                                      \
    ROW(DW_UT_compile, 1) ROW(DW_UT_type, 2) ROW(DW_UT_partial, 3) ROW(DW_UT_skeleton, 4)          \
    ROW(DW_UT_split_compile, 5) ROW(DW_UT_split_type, 6)

#define DWARF_TAGS(ROW)                                                                            \
    ROW(DW_TAG_array_type, 0x01) ROW(DW_TAG_class_type, 0x02) ROW(DW_TAG_entry_point, 0x03)        \
    ROW(DW_TAG_enumeration_type, 0x04) ROW(DW_TAG_formal_parameter, 0x05)                          \
    ROW(DW_TAG_imported_declaration, 0x08) ROW(DW_TAG_label, 0x0a) ROW(DW_TAG_lexical_block, 0x0b) \
    ROW(DW_TAG_member, 0x0d) ROW(DW_TAG_pointer_type, 0x0f) ROW(DW_TAG_reference_type, 0x10)       \
    ROW(DW_TAG_compile_unit, 0x11) ROW(DW_TAG_string_type, 0x12) ROW(DW_TAG_structure_type, 0x13)  \
    ROW(DW_TAG_subroutine_type, 0x15) ROW(DW_TAG_typedef, 0x16) ROW(DW_TAG_union_type, 0x17)       \
    ROW(DW_TAG_unspecified_parameters, 0x18) ROW(DW_TAG_variant, 0x19)                             \
    ROW(DW_TAG_common_block, 0x1a) ROW(DW_TAG_common_inclusion, 0x1b)                              \
    ROW(DW_TAG_inheritance, 0x1c) ROW(DW_TAG_inlined_subroutine, 0x1d) ROW(DW_TAG_module, 0x1e)    \
    ROW(DW_TAG_ptr_to_member_type, 0x1f) ROW(DW_TAG_set_type, 0x20)                                \
    ROW(DW_TAG_subrange_type, 0x21) ROW(DW_TAG_with_stmt, 0x22)                                    \
    ROW(DW_TAG_access_declaration, 0x23) ROW(DW_TAG_base_type, 0x24) ROW(DW_TAG_catch_block, 0x25) \
    ROW(DW_TAG_const_type, 0x26) ROW(DW_TAG_constant, 0x27) ROW(DW_TAG_enumerator, 0x28)           \
    ROW(DW_TAG_file_type, 0x29) ROW(DW_TAG_friend, 0x2a) ROW(DW_TAG_namelist, 0x2b)                \
    ROW(DW_TAG_namelist_item, 0x2c) ROW(DW_TAG_packed_type, 0x2d) ROW(DW_TAG_subprogram, 0x2e)     \
    ROW(DW_TAG_template_type_parameter, 0x2f) ROW(DW_TAG_template_value_parameter, 0x30)           \
    ROW(DW_TAG_thrown_type, 0x31) ROW(DW_TAG_try_block, 0x32) ROW(DW_TAG_variant_part, 0x33)       \
    ROW(DW_TAG_variable, 0x34) ROW(DW_TAG_volatile_type, 0x35) ROW(DW_TAG_dwarf_procedure, 0x36)   \
    ROW(DW_TAG_restrict_type, 0x37) ROW(DW_TAG_interface_type, 0x38) ROW(DW_TAG_namespace, 0x39)   \
    ROW(DW_TAG_imported_module, 0x3a) ROW(DW_TAG_unspecified_type, 0x3b)                           \
    ROW(DW_TAG_partial_unit, 0x3c) ROW(DW_TAG_imported_unit, 0x3d) ROW(DW_TAG_condition, 0x3f)     \
    ROW(DW_TAG_shared_type, 0x40) ROW(DW_TAG_type_unit, 0x41)                                      \
    ROW(DW_TAG_rvalue_reference_type, 0x42) ROW(DW_TAG_template_alias, 0x43)                       \
    ROW(DW_TAG_coarray_type, 0x44) ROW(DW_TAG_generic_subrange, 0x45)                              \
    ROW(DW_TAG_dynamic_type, 0x46) ROW(DW_TAG_atomic_type, 0x47) ROW(DW_TAG_call_site, 0x48)       \
    ROW(DW_TAG_call_site_parameter, 0x49) ROW(DW_TAG_skeleton_unit, 0x4a)                          \
    ROW(DW_TAG_immutable_type, 0x4b) ROW(DW_TAG_format_label, 0x4101)                              \
    ROW(DW_TAG_function_template, 0x4102) ROW(DW_TAG_class_template, 0x4103)                       \
    ROW(DW_TAG_GNU_BINCL, 0x4104) ROW(DW_TAG_GNU_EINCL, 0x4105)                                    \
    ROW(DW_TAG_GNU_template_template_param, 0x4106)                                                \
    ROW(DW_TAG_GNU_template_parameter_pack, 0x4107) ROW(DW_TAG_GNU_formal_parameter_pack, 0x4108)  \
    ROW(DW_TAG_GNU_call_site, 0x4109) ROW(DW_TAG_GNU_call_site_parameter, 0x410a)

#define DWARF_ATTRIBUTES(ROW)                                                                      \
    ROW(DW_AT_sibling, 0x01) ROW(DW_AT_location, 0x02) ROW(DW_AT_name, 0x03)                       \
    ROW(DW_AT_ordering, 0x09) ROW(DW_AT_byte_size, 0x0b) ROW(DW_AT_bit_offset, 0x0c)               \
    ROW(DW_AT_bit_size, 0x0d) ROW(DW_AT_stmt_list, 0x10) ROW(DW_AT_low_pc, 0x11)                   \
    ROW(DW_AT_high_pc, 0x12) ROW(DW_AT_language, 0x13) ROW(DW_AT_discr, 0x15)                      \
    ROW(DW_AT_discr_value, 0x16) ROW(DW_AT_visibility, 0x17) ROW(DW_AT_import, 0x18)               \
    ROW(DW_AT_string_length, 0x19) ROW(DW_AT_common_reference, 0x1a) ROW(DW_AT_comp_dir, 0x1b)     \
    ROW(DW_AT_const_value, 0x1c) ROW(DW_AT_containing_type, 0x1d) ROW(DW_AT_default_value, 0x1e)   \
    ROW(DW_AT_inline, 0x20) ROW(DW_AT_is_optional, 0x21) ROW(DW_AT_lower_bound, 0x22)              \
    ROW(DW_AT_producer, 0x25) ROW(DW_AT_prototyped, 0x27) ROW(DW_AT_return_addr, 0x2a)             \
    ROW(DW_AT_start_scope, 0x2c) ROW(DW_AT_bit_stride, 0x2e) ROW(DW_AT_upper_bound, 0x2f)          \
    ROW(DW_AT_abstract_origin, 0x31) ROW(DW_AT_accessibility, 0x32) ROW(DW_AT_address_class, 0x33) \
    ROW(DW_AT_artificial, 0x34) ROW(DW_AT_base_types, 0x35) ROW(DW_AT_calling_convention, 0x36)    \
    ROW(DW_AT_count, 0x37) ROW(DW_AT_data_member_location, 0x38) ROW(DW_AT_decl_column, 0x39)      \
    ROW(DW_AT_decl_file, 0x3a) ROW(DW_AT_decl_line, 0x3b) ROW(DW_AT_declaration, 0x3c)             \
    ROW(DW_AT_discr_list, 0x3d) ROW(DW_AT_encoding, 0x3e) ROW(DW_AT_external, 0x3f)                \
    ROW(DW_AT_frame_base, 0x40) ROW(DW_AT_friend, 0x41) ROW(DW_AT_identifier_case, 0x42)           \
    ROW(DW_AT_macro_info, 0x43) ROW(DW_AT_namelist_item, 0x44) ROW(DW_AT_priority, 0x45)           \
    ROW(DW_AT_segment, 0x46) ROW(DW_AT_specification, 0x47) ROW(DW_AT_static_link, 0x48)           \
    ROW(DW_AT_type, 0x49) ROW(DW_AT_use_location, 0x4a) ROW(DW_AT_variable_parameter, 0x4b)        \
    ROW(DW_AT_virtuality, 0x4c) ROW(DW_AT_vtable_elem_location, 0x4d) ROW(DW_AT_allocated, 0x4e)   \
    ROW(DW_AT_associated, 0x4f) ROW(DW_AT_data_location, 0x50) ROW(DW_AT_byte_stride, 0x51)        \
    ROW(DW_AT_entry_pc, 0x52) ROW(DW_AT_use_UTF8, 0x53) ROW(DW_AT_extension, 0x54)                 \
    ROW(DW_AT_ranges, 0x55) ROW(DW_AT_trampoline, 0x56) ROW(DW_AT_call_column, 0x57)               \
    ROW(DW_AT_call_file, 0x58) ROW(DW_AT_call_line, 0x59) ROW(DW_AT_description, 0x5a)             \
    ROW(DW_AT_binary_scale, 0x5b) ROW(DW_AT_decimal_scale, 0x5c) ROW(DW_AT_small, 0x5d)            \
    ROW(DW_AT_decimal_sign, 0x5e) ROW(DW_AT_digit_count, 0x5f) ROW(DW_AT_picture_string, 0x60)     \
    ROW(DW_AT_mutable, 0x61) ROW(DW_AT_threads_scaled, 0x62) ROW(DW_AT_explicit, 0x63)             \
    ROW(DW_AT_object_pointer, 0x64) ROW(DW_AT_endianity, 0x65) ROW(DW_AT_elemental, 0x66)          \
    ROW(DW_AT_pure, 0x67) ROW(DW_AT_recursive, 0x68) ROW(DW_AT_signature, 0x69)                    \
    ROW(DW_AT_main_subprogram, 0x6a) ROW(DW_AT_data_bit_offset, 0x6b) ROW(DW_AT_const_expr, 0x6c)  \
    ROW(DW_AT_enum_class, 0x6d) ROW(DW_AT_linkage_name, 0x6e)                                      \
    ROW(DW_AT_string_length_bit_size, 0x6f) ROW(DW_AT_string_length_byte_size, 0x70)               \
    ROW(DW_AT_rank, 0x71) ROW(DW_AT_str_offsets_base, 0x72) ROW(DW_AT_addr_base, 0x73)             \
    ROW(DW_AT_rnglists_base, 0x74) ROW(DW_AT_dwo_name, 0x76) ROW(DW_AT_reference, 0x77)            \
    ROW(DW_AT_rvalue_reference, 0x78) ROW(DW_AT_macros, 0x79) ROW(DW_AT_call_all_calls, 0x7a)      \
    ROW(DW_AT_call_all_source_calls, 0x7b) ROW(DW_AT_call_all_tail_calls, 0x7c)                    \
    ROW(DW_AT_call_return_pc, 0x7d) ROW(DW_AT_call_value, 0x7e) ROW(DW_AT_call_origin, 0x7f)       \
    ROW(DW_AT_call_parameter, 0x80) ROW(DW_AT_call_pc, 0x81) ROW(DW_AT_call_tail_call, 0x82)       \
    ROW(DW_AT_call_target, 0x83) ROW(DW_AT_call_target_clobbered, 0x84)                            \
    ROW(DW_AT_call_data_location, 0x85) ROW(DW_AT_call_data_value, 0x86) ROW(DW_AT_noreturn, 0x87) \
    ROW(DW_AT_alignment, 0x88) ROW(DW_AT_export_symbols, 0x89) ROW(DW_AT_deleted, 0x8a)            \
    ROW(DW_AT_defaulted, 0x8b) ROW(DW_AT_loclists_base, 0x8c) ROW(DW_AT_MIPS_linkage_name, 0x2007) \
    ROW(DW_AT_GNU_vector, 0x2107) ROW(DW_AT_GNU_guarded_by, 0x2108)                                \
    ROW(DW_AT_GNU_pt_guarded_by, 0x2109) ROW(DW_AT_GNU_guarded, 0x210a)                            \
    ROW(DW_AT_GNU_pt_guarded, 0x210b) ROW(DW_AT_GNU_locks_excluded, 0x210c)                        \
    ROW(DW_AT_GNU_exclusive_locks_required, 0x210d) ROW(DW_AT_GNU_shared_locks_required, 0x210e)   \
    ROW(DW_AT_GNU_odr_signature, 0x210f) ROW(DW_AT_GNU_template_name, 0x2110)                      \
    ROW(DW_AT_GNU_call_site_value, 0x2111) ROW(DW_AT_GNU_call_site_data_value, 0x2112)             \
    ROW(DW_AT_GNU_call_site_target, 0x2113) ROW(DW_AT_GNU_call_site_target_clobbered, 0x2114)      \
    ROW(DW_AT_GNU_tail_call, 0x2115) ROW(DW_AT_GNU_all_tail_call_sites, 0x2116)                    \
    ROW(DW_AT_GNU_all_call_sites, 0x2117) ROW(DW_AT_GNU_all_source_call_sites, 0x2118)             \
    ROW(DW_AT_GNU_macros, 0x2119) ROW(DW_AT_GNU_deleted, 0x211a) ROW(DW_AT_GNU_dwo_name, 0x2130)   \
    ROW(DW_AT_GNU_dwo_id, 0x2131) ROW(DW_AT_GNU_ranges_base, 0x2132)                               \
    ROW(DW_AT_GNU_addr_base, 0x2133) ROW(DW_AT_GNU_pubnames, 0x2134)                               \
    ROW(DW_AT_GNU_pubtypes, 0x2135) ROW(DW_AT_GNU_discriminator, 0x2136)                           \
    ROW(DW_AT_GNU_locviews, 0x2137) ROW(DW_AT_GNU_entry_view, 0x2138)                              \
    ROW(DW_AT_GNU_numerator, 0x2303) ROW(DW_AT_GNU_denominator, 0x2304)                            \
    ROW(DW_AT_GNU_bias, 0x2305)

#define DWARF_LANGUAGES(ROW)                                                                       \
    ROW(DW_LANG_C89, 0x01) ROW(DW_LANG_C, 0x02) ROW(DW_LANG_Ada83, 0x03)                           \
    ROW(DW_LANG_C_plus_plus, 0x04) ROW(DW_LANG_Cobol74, 0x05) ROW(DW_LANG_Cobol85, 0x06)           \
    ROW(DW_LANG_Fortran77, 0x07) ROW(DW_LANG_Fortran90, 0x08) ROW(DW_LANG_Pascal83, 0x09)          \
    ROW(DW_LANG_Modula2, 0x0a) ROW(DW_LANG_Java, 0x0b) ROW(DW_LANG_C99, 0x0c)                      \
    ROW(DW_LANG_Ada95, 0x0d) ROW(DW_LANG_Fortran95, 0x0e) ROW(DW_LANG_PLI, 0x0f)                   \
    ROW(DW_LANG_ObjC, 0x10) ROW(DW_LANG_ObjC_plus_plus, 0x11) ROW(DW_LANG_UPC, 0x12)               \
    ROW(DW_LANG_D, 0x13) ROW(DW_LANG_Python, 0x14) ROW(DW_LANG_OpenCL, 0x15) ROW(DW_LANG_Go, 0x16) \
    ROW(DW_LANG_Modula3, 0x17) ROW(DW_LANG_Haskell, 0x18) ROW(DW_LANG_C_plus_plus_03, 0x19)        \
    ROW(DW_LANG_C_plus_plus_11, 0x1a) ROW(DW_LANG_OCaml, 0x1b) ROW(DW_LANG_Rust, 0x1c)             \
    ROW(DW_LANG_C11, 0x1d) ROW(DW_LANG_Swift, 0x1e) ROW(DW_LANG_Julia, 0x1f)                       \
    ROW(DW_LANG_Dylan, 0x20) ROW(DW_LANG_C_plus_plus_14, 0x21) ROW(DW_LANG_Fortran03, 0x22)        \
    ROW(DW_LANG_Fortran08, 0x23) ROW(DW_LANG_RenderScript, 0x24) ROW(DW_LANG_BLISS, 0x25)          \
    ROW(DW_LANG_Mips_Assembler, 0x8001)

#define DWARF_TYPE_ENCODINGS(ROW)                                                                  \
    ROW(DW_ATE_address, 0x01) ROW(DW_ATE_boolean, 0x02) ROW(DW_ATE_complex_float, 0x03)            \
    ROW(DW_ATE_float, 0x04) ROW(DW_ATE_signed, 0x05) ROW(DW_ATE_signed_char, 0x06)                 \
    ROW(DW_ATE_unsigned, 0x07) ROW(DW_ATE_unsigned_char, 0x08) ROW(DW_ATE_imaginary_float, 0x09)   \
    ROW(DW_ATE_packed_decimal, 0x0a) ROW(DW_ATE_numeric_string, 0x0b) ROW(DW_ATE_edited, 0x0c)     \
    ROW(DW_ATE_signed_fixed, 0x0d) ROW(DW_ATE_unsigned_fixed, 0x0e)                                \
    ROW(DW_ATE_decimal_float, 0x0f) ROW(DW_ATE_UTF, 0x10) ROW(DW_ATE_UCS, 0x11)                    \
    ROW(DW_ATE_ASCII, 0x12)

#define DWARF_LINE_OPCODES(ROW)                                                                    \
    ROW(DW_LNS_copy, 1) ROW(DW_LNS_advance_pc, 2) ROW(DW_LNS_advance_line, 3)                      \
    ROW(DW_LNS_set_file, 4) ROW(DW_LNS_set_column, 5) ROW(DW_LNS_negate_stmt, 6)                   \
    ROW(DW_LNS_set_basic_block, 7) ROW(DW_LNS_const_add_pc, 8) ROW(DW_LNS_fixed_advance_pc, 9)     \
    ROW(DW_LNS_set_prologue_end, 10) ROW(DW_LNS_set_epilogue_begin, 11) ROW(DW_LNS_set_isa, 12)

#define DWARF_EXTENDED_LINE_OPCODES(ROW)                                                           \
    ROW(DW_LNE_end_sequence, 1) ROW(DW_LNE_set_address, 2) ROW(DW_LNE_define_file, 3)              \
    ROW(DW_LNE_set_discriminator, 4)

/* The last three hold an operand in their low six bits. */
#define DWARF_CFA_OPCODES(ROW)                                                                     \
    ROW(DW_CFA_nop, 0x00) ROW(DW_CFA_set_loc, 0x01) ROW(DW_CFA_advance_loc1, 0x02)                 \
    ROW(DW_CFA_advance_loc2, 0x03) ROW(DW_CFA_advance_loc4, 0x04)                                  \
    ROW(DW_CFA_offset_extended, 0x05) ROW(DW_CFA_restore_extended, 0x06)                           \
    ROW(DW_CFA_undefined, 0x07) ROW(DW_CFA_same_value, 0x08) ROW(DW_CFA_register, 0x09)            \
    ROW(DW_CFA_remember_state, 0x0a) ROW(DW_CFA_restore_state, 0x0b) ROW(DW_CFA_def_cfa, 0x0c)     \
    ROW(DW_CFA_def_cfa_register, 0x0d) ROW(DW_CFA_def_cfa_offset, 0x0e)                            \
    ROW(DW_CFA_def_cfa_expression, 0x0f) ROW(DW_CFA_expression, 0x10)                              \
    ROW(DW_CFA_offset_extended_sf, 0x11) ROW(DW_CFA_def_cfa_sf, 0x12)                              \
    ROW(DW_CFA_def_cfa_offset_sf, 0x13) ROW(DW_CFA_val_offset, 0x14)                               \
    ROW(DW_CFA_val_offset_sf, 0x15) ROW(DW_CFA_val_expression, 0x16)                               \
    ROW(DW_CFA_AARCH64_negate_ra_state, 0x2d) ROW(DW_CFA_GNU_args_size, 0x2e)                      \
    ROW(DW_CFA_GNU_negative_offset_extended, 0x2f) ROW(DW_CFA_advance_loc, 0x40)                   \
    ROW(DW_CFA_offset, 0x80) ROW(DW_CFA_restore, 0xc0)

#define DWARF_EXTENSION_FORMS(ROW)                                                                 \
    ROW(DW_FORM_GNU_addr_index, 0x1f01) ROW(DW_FORM_GNU_str_index, 0x1f02)                         \
    ROW(DW_FORM_GNU_ref_alt, 0x1f20) ROW(DW_FORM_GNU_strp_alt, 0x1f21)                             \
    ROW(DW_FORM_LLVM_addrx_offset, 0x2001)
/* clang-format on */

/* These rows also have the kind of value, and the layout that form.h defines. */
#define DWARF_FORMS(ROW)                                                                           \
    ROW(DW_FORM_addr, 0x01, WHET_DWARF_ADDRESS, DWARF_LAYOUT_ADDRESS)                              \
    ROW(DW_FORM_block2, 0x03, WHET_DWARF_BLOCK, DWARF_LAYOUT_BLOCK2)                               \
    ROW(DW_FORM_block4, 0x04, WHET_DWARF_BLOCK, DWARF_LAYOUT_BLOCK4)                               \
    ROW(DW_FORM_data2, 0x05, WHET_DWARF_CONSTANT, 2)                                               \
    ROW(DW_FORM_data4, 0x06, WHET_DWARF_CONSTANT, 4)                                               \
    ROW(DW_FORM_data8, 0x07, WHET_DWARF_CONSTANT, 8)                                               \
    ROW(DW_FORM_string, 0x08, WHET_DWARF_INLINE_STRING, DWARF_LAYOUT_STRING)                       \
    ROW(DW_FORM_block, 0x09, WHET_DWARF_BLOCK, DWARF_LAYOUT_BLOCK)                                 \
    ROW(DW_FORM_block1, 0x0a, WHET_DWARF_BLOCK, DWARF_LAYOUT_BLOCK1)                               \
    ROW(DW_FORM_data1, 0x0b, WHET_DWARF_CONSTANT, 1)                                               \
    ROW(DW_FORM_flag, 0x0c, WHET_DWARF_FLAG, 1)                                                    \
    ROW(DW_FORM_sdata, 0x0d, WHET_DWARF_CONSTANT, DWARF_LAYOUT_SLEB)                               \
    ROW(DW_FORM_strp, 0x0e, WHET_DWARF_STR_OFFSET, DWARF_LAYOUT_OFFSET)                            \
    ROW(DW_FORM_udata, 0x0f, WHET_DWARF_CONSTANT, DWARF_LAYOUT_ULEB)                               \
    ROW(DW_FORM_ref_addr, 0x10, WHET_DWARF_INFO_REFERENCE, DWARF_LAYOUT_OFFSET)                    \
    ROW(DW_FORM_ref1, 0x11, WHET_DWARF_UNIT_REFERENCE, 1)                                          \
    ROW(DW_FORM_ref2, 0x12, WHET_DWARF_UNIT_REFERENCE, 2)                                          \
    ROW(DW_FORM_ref4, 0x13, WHET_DWARF_UNIT_REFERENCE, 4)                                          \
    ROW(DW_FORM_ref8, 0x14, WHET_DWARF_UNIT_REFERENCE, 8)                                          \
    ROW(DW_FORM_ref_udata, 0x15, WHET_DWARF_UNIT_REFERENCE, DWARF_LAYOUT_ULEB)                     \
    ROW(DW_FORM_indirect, 0x16, WHET_DWARF_CONSTANT, DWARF_LAYOUT_INDIRECT)                        \
    ROW(DW_FORM_sec_offset, 0x17, WHET_DWARF_SECTION_OFFSET, DWARF_LAYOUT_OFFSET)                  \
    ROW(DW_FORM_exprloc, 0x18, WHET_DWARF_BLOCK, DWARF_LAYOUT_BLOCK)                               \
    ROW(DW_FORM_flag_present, 0x19, WHET_DWARF_FLAG, DWARF_LAYOUT_IMPLICIT)                        \
    ROW(DW_FORM_strx, 0x1a, WHET_DWARF_STR_INDEX, DWARF_LAYOUT_ULEB)                               \
    ROW(DW_FORM_addrx, 0x1b, WHET_DWARF_ADDRESS_INDEX, DWARF_LAYOUT_ULEB)                          \
    ROW(DW_FORM_ref_sup4, 0x1c, WHET_DWARF_SUP_REFERENCE, 4)                                       \
    ROW(DW_FORM_strp_sup, 0x1d, WHET_DWARF_SUP_STR_OFFSET, DWARF_LAYOUT_OFFSET)                    \
    ROW(DW_FORM_data16, 0x1e, WHET_DWARF_BLOCK, DWARF_LAYOUT_DATA16)                               \
    ROW(DW_FORM_line_strp, 0x1f, WHET_DWARF_LINE_STR_OFFSET, DWARF_LAYOUT_OFFSET)                  \
    ROW(DW_FORM_ref_sig8, 0x20, WHET_DWARF_TYPE_SIGNATURE, 8)                                      \
    ROW(DW_FORM_implicit_const, 0x21, WHET_DWARF_CONSTANT, DWARF_LAYOUT_IMPLICIT)                  \
    ROW(DW_FORM_loclistx, 0x22, WHET_DWARF_LOCLIST_INDEX, DWARF_LAYOUT_ULEB)                       \
    ROW(DW_FORM_rnglistx, 0x23, WHET_DWARF_RNGLIST_INDEX, DWARF_LAYOUT_ULEB)                       \
    ROW(DW_FORM_ref_sup8, 0x24, WHET_DWARF_SUP_REFERENCE, 8)                                       \
    ROW(DW_FORM_strx1, 0x25, WHET_DWARF_STR_INDEX, 1)                                              \
    ROW(DW_FORM_strx2, 0x26, WHET_DWARF_STR_INDEX, 2)                                              \
    ROW(DW_FORM_strx3, 0x27, WHET_DWARF_STR_INDEX, 3)                                              \
    ROW(DW_FORM_strx4, 0x28, WHET_DWARF_STR_INDEX, 4)                                              \
    ROW(DW_FORM_addrx1, 0x29, WHET_DWARF_ADDRESS_INDEX, 1)                                         \
    ROW(DW_FORM_addrx2, 0x2a, WHET_DWARF_ADDRESS_INDEX, 2)                                         \
    ROW(DW_FORM_addrx3, 0x2b, WHET_DWARF_ADDRESS_INDEX, 3)                                         \
    ROW(DW_FORM_addrx4, 0x2c, WHET_DWARF_ADDRESS_INDEX, 4)

#define DWARF_ENUMERATOR(name, number, ...) name = (number),
/* clang-format off */
enum {
    DWARF_UNIT_TYPES(DWARF_ENUMERATOR)
    DWARF_TAGS(DWARF_ENUMERATOR)
    DWARF_ATTRIBUTES(DWARF_ENUMERATOR)
    DWARF_LANGUAGES(DWARF_ENUMERATOR)
    DWARF_TYPE_ENCODINGS(DWARF_ENUMERATOR)
    DWARF_LINE_OPCODES(DWARF_ENUMERATOR)
    DWARF_EXTENDED_LINE_OPCODES(DWARF_ENUMERATOR)
    DWARF_CFA_OPCODES(DWARF_ENUMERATOR)
    DWARF_FORMS(DWARF_ENUMERATOR)
    DWARF_EXTENSION_FORMS(DWARF_ENUMERATOR)
    DW_LNS_extended = 0, /* The standard gives this escape no name. */
    /* These languages were assigned after DWARF 5 was published. */
    DW_LANG_C_plus_plus_17 = 0x2a,
    DW_LANG_C_plus_plus_20 = 0x2b,
    DW_LANG_C17 = 0x2c,
    DW_LANG_C_plus_plus_23 = 0x3a,
    DW_LANG_C23 = 0x3e,
};
/* clang-format on */

/* The columns of a package's index. Before version 5, column 8 is for macros instead. */
enum {
    DW_SECT_INFO = 1,
    DW_SECT_ABBREV = 3,
    DW_SECT_STR_OFFSETS = 6,
    DW_SECT_RNGLISTS = 8,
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
    DW_LNCT_path = 1,
    DW_LNCT_directory_index = 2,
    DW_LNCT_timestamp = 3,
    DW_LNCT_size = 4,
    DW_LNCT_MD5 = 5,
};
