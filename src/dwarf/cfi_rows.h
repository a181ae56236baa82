/* SPDX-License-Identifier: MIT
 * Runs an FDE's instructions to give the rows of its unwind table (DWARF 5, 6.4.1 and 6.4.2). */
#pragma once

#include "dwarf/cfi.h"

/* Past these an FDE is WHET_OVER_LIMIT. PowerPC, which saves the most registers, has about 60. */
enum {
    CFI_MAX_COLUMN = UINT16_MAX,
    CFI_MAX_RULES = 128,            /* In one row. */
    CFI_MAX_REMEMBERED = 32,        /* Nested DW_CFA_remember_state. */
    CFI_MAX_REMEMBERED_RULES = 512, /* In the CIE's row and all remembered rows together. */
};

enum cfi_rule_kind {
    CFI_UNDEFINED,
    CFI_SAME_VALUE,
    CFI_OFFSET,     /* Saved at CFA + offset. */
    CFI_VAL_OFFSET, /* It is CFA + offset. */
    CFI_REGISTER,   /* Held in the column `source`. */
    CFI_EXPRESSION, /* Saved at the address that the expression gives. */
    CFI_VAL_EXPRESSION,
};

struct cfi_rule {
    uint16_t column;
    uint8_t kind;
    uint32_t expression_size;
    union {
        int64_t offset;
        uint64_t source;
        const uint8_t *expression;
    };
};

/* The canonical frame address: the expression's value if its data is not NULL, otherwise a
 * column's plus an offset. */
struct cfi_cfa {
    uint64_t column; /* UINT64_MAX until it is defined. */
    int64_t offset;
    whet_bytes expression;
};

/* What DW_CFA_remember_state keeps, apart from the rules themselves. */
struct cfi_state {
    struct cfi_cfa cfa;
    uint32_t rule_count;
    bool return_address_signed; /* AArch64's pointer authentication. */
};

struct cfi_row {
    uint64_t start, end;
    struct cfi_state state;
    /* In no order. A column that has none follows the ABI's default. */
    struct cfi_rule rules[CFI_MAX_RULES];
};

/* It is large, but needs no clearing: opening writes only the part that is in use. */
struct cfi_rows {
    const struct cfi_section *section;
    const struct cfi_cie *cie;
    struct cursor cursor;
    uint64_t end;
    whet_status status;
    const char *cause; /* Of a failure. */
    uint32_t initial_count, kept_count, depth;
    struct cfi_row row;
    struct cfi_state remembered[CFI_MAX_REMEMBERED];
    struct cfi_rule kept[CFI_MAX_REMEMBERED_RULES]; /* The CIE's, then each remembered row's. */
};

/* `section` and `cie` must outlive the iterator. */
void cfi_rows_open(struct cfi_rows *it, const struct cfi_section *section,
                   const struct cfi_cie *cie, const struct cfi_fde *fde);

/* The next row, valid until the next call. Rows are never empty, and together cover the FDE's
 * range. NULL at the end and on damage, which `check` reports. */
const struct cfi_row *cfi_rows_next(struct cfi_rows *it);
bool cfi_rows_check(const struct cfi_rows *it, whet_error *err);

/* NULL if the row has no rule for the column. */
static inline const struct cfi_rule *cfi_row_rule(const struct cfi_row *row, uint64_t column)
{
    for (uint32_t i = 0; i < row->state.rule_count; i++)
        if (row->rules[i].column == column)
            return &row->rules[i];
    return NULL;
}
