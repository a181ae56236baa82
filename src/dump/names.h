/* SPDX-License-Identifier: MIT
 * The names of DWARF's numbers. */
#pragma once

#include <stdint.h>

enum dwarf_family {
    FAMILY_TAG,
    FAMILY_AT,
    FAMILY_FORM,
    FAMILY_OP,
    FAMILY_UT,
    FAMILY_LANG,
    FAMILY_ATE,
    FAMILY_ACCESS,
    FAMILY_VIS,
    FAMILY_VIRTUALITY,
    FAMILY_ID,
    FAMILY_CC,
    FAMILY_INL,
    FAMILY_ORD,
    FAMILY_DS,
    FAMILY_END,
    FAMILY_DEFAULTED,
    FAMILY_LNS,
    FAMILY_LNE,
    FAMILY_CFA,
    FAMILY_COUNT,
};

/* Such as "DW_TAG_". */
const char *dwarf_family_prefix(enum dwarf_family family);

/* The name without its prefix, or NULL. Of DW_OP_litN, regN and bregN, only the opcodes with N = 0
 * have names: "lit", "reg" and "breg". */
const char *dwarf_name(enum dwarf_family family, uint64_t value);
