/* SPDX-License-Identifier: MIT
 * Spells the numbers of DWARF 5, chapter 7, and of GNU's extensions. */
#include "dump/names.h"

#include <stddef.h>

#include "base/compiler.h"
#include "dwarf/read/expression_opcodes.h"

static const struct {
    const char *prefix;
    const char *names[6]; /* By number, for a family that dwarf/read/ has no list of. */
} families[FAMILY_COUNT] = {
    [FAMILY_TAG] = {.prefix = "DW_TAG_"},
    [FAMILY_AT] = {.prefix = "DW_AT_"},
    [FAMILY_FORM] = {.prefix = "DW_FORM_"},
    [FAMILY_OP] = {.prefix = "DW_OP_"},
    [FAMILY_UT] = {.prefix = "DW_UT_"},
    [FAMILY_LANG] = {.prefix = "DW_LANG_"},
    [FAMILY_ATE] = {.prefix = "DW_ATE_"},
    [FAMILY_ACCESS] = {"DW_ACCESS_", {NULL, "public", "protected", "private"}},
    [FAMILY_VIS] = {"DW_VIS_", {NULL, "local", "exported", "qualified"}},
    [FAMILY_VIRTUALITY] = {"DW_VIRTUALITY_", {"none", "virtual", "pure_virtual"}},
    [FAMILY_ID] = {"DW_ID_", {"case_sensitive", "up_case", "down_case", "case_insensitive"}},
    [FAMILY_CC] = {"DW_CC_",
                   {NULL, "normal", "program", "nocall", "pass_by_reference", "pass_by_value"}},
    [FAMILY_INL] = {"DW_INL_",
                    {"not_inlined", "inlined", "declared_not_inlined", "declared_inlined"}},
    [FAMILY_ORD] = {"DW_ORD_", {"row_major", "col_major"}},
    [FAMILY_DS] = {"DW_DS_",
                   {NULL, "unsigned", "leading_overpunch", "trailing_overpunch", "leading_separate",
                    "trailing_separate"}},
    [FAMILY_END] = {"DW_END_", {"default", "big", "little"}},
    [FAMILY_DEFAULTED] = {"DW_DEFAULTED_", {"no", "in_class", "out_of_class"}},
    [FAMILY_LNS] = {.prefix = "DW_LNS_"},
    [FAMILY_LNE] = {.prefix = "DW_LNE_"},
    [FAMILY_CFA] = {.prefix = "DW_CFA_"},
};

/* clang-format off */
#define ALL_FORMS(ROW) DWARF_FORMS(ROW) DWARF_EXTENSION_FORMS(ROW)
#define ALL_OPERATIONS(ROW) DWARF_OPERATIONS(ROW) ROW(DW_OP_GNU_encoded_addr, 0xf1)                \
    ROW(DW_OP_lit, DW_OP_lit0) ROW(DW_OP_reg, DW_OP_reg0) ROW(DW_OP_breg, DW_OP_breg0)

/* LISTED() is a case of dwarf_name(), for a family whose members are in `LIST`. */
#define RETURN_NAME(name, number, ...) case number: return &#name[prefix_size];
#define LISTED(FAMILY, LIST)                                                                       \
    case FAMILY_##FAMILY: {                                                                        \
        const size_t prefix_size = sizeof "DW_" #FAMILY "_" - 1;                                   \
        switch (value) { LIST(RETURN_NAME) default: return NULL; }                                 \
    }
/* clang-format on */

const char *dwarf_name(enum dwarf_family family, uint64_t value)
{
    switch (family) {
        LISTED(TAG, DWARF_TAGS)
        LISTED(AT, DWARF_ATTRIBUTES)
        LISTED(FORM, ALL_FORMS)
        LISTED(OP, ALL_OPERATIONS)
        LISTED(UT, DWARF_UNIT_TYPES)
        LISTED(LANG, DWARF_LANGUAGES)
        LISTED(ATE, DWARF_TYPE_ENCODINGS)
        LISTED(LNS, DWARF_LINE_OPCODES)
        LISTED(LNE, DWARF_EXTENDED_LINE_OPCODES)
        LISTED(CFA, DWARF_CFA_OPCODES)
    default:
        return value < COUNT_OF(families[family].names) ? families[family].names[value] : NULL;
    }
}

const char *dwarf_family_prefix(enum dwarf_family family)
{
    return families[family].prefix;
}
