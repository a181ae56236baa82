/* SPDX-License-Identifier: MIT
 * The limits of an unwind table, and the search of a row (DWARF 5, 6.4.1 and 6.4.2). */
#pragma once

#include "dwarf/cfi/cfi.h"
#include "whet/dwarf/inline/cfi_rows.h"

/* Exceeding a limit is WHET_OVER_LIMIT. PowerPC, which saves the most registers, saves about 60. */
enum {
    CFI_MAX_COLUMN = UINT16_MAX,
    CFI_MAX_RULES = WHET_CFI_ROW_CAPACITY, /* In one row. */
    CFI_MAX_REMEMBERED = 32,               /* Nested DW_CFA_remember_state. */
    CFI_MAX_REMEMBERED_RULES = 512,        /* In the CIE's row and all remembered rows together. */
};

/* NULL if the row has no rule for the column. */
static inline const whet_cfi_rule *cfi_row_rule(const whet_cfi_row *row, uint64_t column)
{
    for (uint32_t i = 0; i < row->rule_count; i++)
        if (row->rules[i].column == column)
            return &row->rules[i];
    return NULL;
}
