/* SPDX-License-Identifier: MIT
 * The tables of DWARF 5, chapter 7, and GNU's extensions to them. */
#include "dump/names.h"

#include <stddef.h>

#include "base/compiler.h"

/* The names of consecutive numbers. One that is reserved has NULL. */
struct run {
    uint16_t first, count;
    const char *const *names;
};

#define NAMES(...) ((const char *const[]){__VA_ARGS__})
#define RUN(first, ...) {first, COUNT_OF(NAMES(__VA_ARGS__)), NAMES(__VA_ARGS__)}

static const struct {
    const char *prefix;
    struct run runs[6];
} families[FAMILY_COUNT] = {
    /* clang-format off */
    [FAMILY_TAG] = {"DW_TAG_", {
        RUN(0x01, "array_type", "class_type", "entry_point", "enumeration_type", "formal_parameter",
            NULL, NULL, "imported_declaration", NULL, "label", "lexical_block", NULL, "member",
            NULL, "pointer_type", "reference_type", "compile_unit", "string_type", "structure_type",
            NULL, "subroutine_type", "typedef", "union_type", "unspecified_parameters", "variant",
            "common_block", "common_inclusion", "inheritance", "inlined_subroutine", "module",
            "ptr_to_member_type", "set_type", "subrange_type", "with_stmt", "access_declaration",
            "base_type", "catch_block", "const_type", "constant", "enumerator", "file_type",
            "friend", "namelist", "namelist_item", "packed_type", "subprogram",
            "template_type_parameter", "template_value_parameter", "thrown_type", "try_block",
            "variant_part", "variable", "volatile_type", "dwarf_procedure", "restrict_type",
            "interface_type", "namespace", "imported_module", "unspecified_type", "partial_unit",
            "imported_unit", NULL, "condition", "shared_type", "type_unit", "rvalue_reference_type",
            "template_alias", "coarray_type", "generic_subrange", "dynamic_type", "atomic_type",
            "call_site", "call_site_parameter", "skeleton_unit", "immutable_type"),
        RUN(0x4101, "format_label", "function_template", "class_template", "GNU_BINCL", "GNU_EINCL",
            "GNU_template_template_param", "GNU_template_parameter_pack",
            "GNU_formal_parameter_pack", "GNU_call_site", "GNU_call_site_parameter"),
    }},
    [FAMILY_AT] = {"DW_AT_", {
        RUN(0x01, "sibling", "location", "name"),
        RUN(0x09, "ordering", NULL, "byte_size", "bit_offset", "bit_size", NULL, NULL, "stmt_list",
            "low_pc", "high_pc", "language", NULL, "discr", "discr_value", "visibility", "import",
            "string_length", "common_reference", "comp_dir", "const_value", "containing_type",
            "default_value", NULL, "inline", "is_optional", "lower_bound", NULL, NULL, "producer",
            NULL, "prototyped", NULL, NULL, "return_addr", NULL, "start_scope", NULL, "bit_stride",
            "upper_bound", NULL, "abstract_origin", "accessibility", "address_class", "artificial",
            "base_types", "calling_convention", "count", "data_member_location", "decl_column",
            "decl_file", "decl_line", "declaration", "discr_list", "encoding", "external",
            "frame_base", "friend", "identifier_case", "macro_info", "namelist_item", "priority",
            "segment", "specification", "static_link", "type", "use_location", "variable_parameter",
            "virtuality", "vtable_elem_location", "allocated", "associated", "data_location",
            "byte_stride", "entry_pc", "use_UTF8", "extension", "ranges", "trampoline",
            "call_column", "call_file", "call_line", "description", "binary_scale", "decimal_scale",
            "small", "decimal_sign", "digit_count", "picture_string", "mutable", "threads_scaled",
            "explicit", "object_pointer", "endianity", "elemental", "pure", "recursive",
            "signature", "main_subprogram", "data_bit_offset", "const_expr", "enum_class",
            "linkage_name", "string_length_bit_size", "string_length_byte_size", "rank",
            "str_offsets_base", "addr_base", "rnglists_base", NULL, "dwo_name", "reference",
            "rvalue_reference", "macros", "call_all_calls", "call_all_source_calls",
            "call_all_tail_calls", "call_return_pc", "call_value", "call_origin", "call_parameter",
            "call_pc", "call_tail_call", "call_target", "call_target_clobbered",
            "call_data_location", "call_data_value", "noreturn", "alignment", "export_symbols",
            "deleted", "defaulted", "loclists_base"),
        RUN(0x2007, "MIPS_linkage_name"),
        RUN(0x2107, "GNU_vector", "GNU_guarded_by", "GNU_pt_guarded_by", "GNU_guarded",
            "GNU_pt_guarded", "GNU_locks_excluded", "GNU_exclusive_locks_required",
            "GNU_shared_locks_required", "GNU_odr_signature", "GNU_template_name",
            "GNU_call_site_value", "GNU_call_site_data_value", "GNU_call_site_target",
            "GNU_call_site_target_clobbered", "GNU_tail_call", "GNU_all_tail_call_sites",
            "GNU_all_call_sites", "GNU_all_source_call_sites", "GNU_macros", "GNU_deleted"),
        RUN(0x2130, "GNU_dwo_name", "GNU_dwo_id", "GNU_ranges_base", "GNU_addr_base",
            "GNU_pubnames", "GNU_pubtypes", "GNU_discriminator", "GNU_locviews", "GNU_entry_view"),
        RUN(0x2303, "GNU_numerator", "GNU_denominator", "GNU_bias"),
    }},
    [FAMILY_FORM] = {"DW_FORM_", {
        RUN(0x01, "addr", NULL, "block2", "block4", "data2", "data4", "data8", "string", "block",
            "block1", "data1", "flag", "sdata", "strp", "udata", "ref_addr", "ref1", "ref2", "ref4",
            "ref8", "ref_udata", "indirect", "sec_offset", "exprloc", "flag_present", "strx",
            "addrx", "ref_sup4", "strp_sup", "data16", "line_strp", "ref_sig8", "implicit_const",
            "loclistx", "rnglistx", "ref_sup8", "strx1", "strx2", "strx3", "strx4", "addrx1",
            "addrx2", "addrx3", "addrx4"),
        RUN(0x1f01, "GNU_addr_index", "GNU_str_index"),
        RUN(0x1f20, "GNU_ref_alt", "GNU_strp_alt"),
        RUN(0x2001, "LLVM_addrx_offset"),
    }},
    [FAMILY_OP] = {"DW_OP_", {
        RUN(0x03, "addr", NULL, NULL, "deref", NULL, "const1u", "const1s", "const2u", "const2s",
            "const4u", "const4s", "const8u", "const8s", "constu", "consts", "dup", "drop", "over",
            "pick", "swap", "rot", "xderef", "abs", "and", "div", "minus", "mod", "mul", "neg",
            "not", "or", "plus", "plus_uconst", "shl", "shr", "shra", "xor", "bra", "eq", "ge",
            "gt", "le", "lt", "ne", "skip", "lit"),
        RUN(0x50, "reg"),
        RUN(0x70, "breg"),
        RUN(0x90, "regx", "fbreg", "bregx", "piece", "deref_size", "xderef_size", "nop",
            "push_object_address", "call2", "call4", "call_ref", "form_tls_address",
            "call_frame_cfa", "bit_piece", "implicit_value", "stack_value", "implicit_pointer",
            "addrx", "constx", "entry_value", "const_type", "regval_type", "deref_type",
            "xderef_type", "convert", "reinterpret"),
        RUN(0xe0, "GNU_push_tls_address"),
        RUN(0xf0, "GNU_uninit", "GNU_encoded_addr", "GNU_implicit_pointer", "GNU_entry_value",
            "GNU_const_type", "GNU_regval_type", "GNU_deref_type", "GNU_convert", NULL,
            "GNU_reinterpret", "GNU_parameter_ref", "GNU_addr_index", "GNU_const_index",
            "GNU_variable_value"),
    }},
    [FAMILY_UT] = {"DW_UT_", {
        RUN(0x01, "compile", "type", "partial", "skeleton", "split_compile", "split_type"),
    }},
    [FAMILY_LANG] = {"DW_LANG_", {
        RUN(0x01, "C89", "C", "Ada83", "C_plus_plus", "Cobol74", "Cobol85", "Fortran77",
            "Fortran90", "Pascal83", "Modula2", "Java", "C99", "Ada95", "Fortran95", "PLI", "ObjC",
            "ObjC_plus_plus", "UPC", "D", "Python", "OpenCL", "Go", "Modula3", "Haskell",
            "C_plus_plus_03", "C_plus_plus_11", "OCaml", "Rust", "C11", "Swift", "Julia", "Dylan",
            "C_plus_plus_14", "Fortran03", "Fortran08", "RenderScript", "BLISS"),
        RUN(0x8001, "Mips_Assembler"),
    }},
    [FAMILY_ATE] = {"DW_ATE_", {
        RUN(0x01, "address", "boolean", "complex_float", "float", "signed", "signed_char",
            "unsigned", "unsigned_char", "imaginary_float", "packed_decimal", "numeric_string",
            "edited", "signed_fixed", "unsigned_fixed", "decimal_float", "UTF", "UCS", "ASCII"),
    }},
    [FAMILY_ACCESS] = {"DW_ACCESS_", {
        RUN(0x01, "public", "protected", "private"),
    }},
    [FAMILY_VIS] = {"DW_VIS_", {
        RUN(0x01, "local", "exported", "qualified"),
    }},
    [FAMILY_VIRTUALITY] = {"DW_VIRTUALITY_", {
        RUN(0x00, "none", "virtual", "pure_virtual"),
    }},
    [FAMILY_ID] = {"DW_ID_", {
        RUN(0x00, "case_sensitive", "up_case", "down_case", "case_insensitive"),
    }},
    [FAMILY_CC] = {"DW_CC_", {
        RUN(0x01, "normal", "program", "nocall", "pass_by_reference", "pass_by_value"),
    }},
    [FAMILY_INL] = {"DW_INL_", {
        RUN(0x00, "not_inlined", "inlined", "declared_not_inlined", "declared_inlined"),
    }},
    [FAMILY_ORD] = {"DW_ORD_", {
        RUN(0x00, "row_major", "col_major"),
    }},
    [FAMILY_DS] = {"DW_DS_", {
        RUN(0x01, "unsigned", "leading_overpunch", "trailing_overpunch", "leading_separate",
            "trailing_separate"),
    }},
    [FAMILY_END] = {"DW_END_", {
        RUN(0x00, "default", "big", "little"),
    }},
    [FAMILY_DEFAULTED] = {"DW_DEFAULTED_", {
        RUN(0x00, "no", "in_class", "out_of_class"),
    }},
    [FAMILY_LNS] = {"DW_LNS_", {
        RUN(0x01, "copy", "advance_pc", "advance_line", "set_file", "set_column", "negate_stmt",
            "set_basic_block", "const_add_pc", "fixed_advance_pc", "set_prologue_end",
            "set_epilogue_begin", "set_isa"),
    }},
    [FAMILY_LNE] = {"DW_LNE_", {
        RUN(0x01, "end_sequence", "set_address", "define_file", "set_discriminator"),
    }},
    [FAMILY_CFA] = {"DW_CFA_", {
        RUN(0x00, "nop", "set_loc", "advance_loc1", "advance_loc2", "advance_loc4",
            "offset_extended", "restore_extended", "undefined", "same_value", "register",
            "remember_state", "restore_state", "def_cfa", "def_cfa_register", "def_cfa_offset",
            "def_cfa_expression", "expression", "offset_extended_sf", "def_cfa_sf",
            "def_cfa_offset_sf", "val_offset", "val_offset_sf", "val_expression"),
        RUN(0x2d, "AARCH64_negate_ra_state", "GNU_args_size", "GNU_negative_offset_extended"),
        RUN(0x40, "advance_loc"),
        RUN(0x80, "offset"),
        RUN(0xc0, "restore"),
    }},
    /* clang-format on */
};

const char *dwarf_family_prefix(enum dwarf_family family)
{
    return families[family].prefix;
}

const char *dwarf_name(enum dwarf_family family, uint64_t value)
{
    for (size_t i = 0; i < COUNT_OF(families[family].runs); i++) {
        const struct run *run = &families[family].runs[i];
        if (value - run->first < run->count)
            return run->names[value - run->first];
    }
    return NULL;
}

enum dwarf_family dwarf_family_of_attribute(uint32_t attribute)
{
    static const struct {
        uint8_t attribute, family;
    } pairs[] = {
        {0x09, FAMILY_ORD}, {0x13, FAMILY_LANG},   {0x17, FAMILY_VIS},
        {0x20, FAMILY_INL}, {0x32, FAMILY_ACCESS}, {0x36, FAMILY_CC},
        {0x3e, FAMILY_ATE}, {0x42, FAMILY_ID},     {0x4c, FAMILY_VIRTUALITY},
        {0x5e, FAMILY_DS},  {0x65, FAMILY_END},    {0x8b, FAMILY_DEFAULTED},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i].attribute == attribute)
            return pairs[i].family;
    return FAMILY_COUNT;
}
