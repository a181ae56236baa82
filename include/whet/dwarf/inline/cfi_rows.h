/* SPDX-License-Identifier: MIT
 * Inline definitions for the instructions and rows of whet/dwarf/cfi.h. Not API: see common.h. */
#ifndef WHET_DWARF_INLINE_CFI_ROWS_H
#define WHET_DWARF_INLINE_CFI_ROWS_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/cfi.h"
#include "whet/dwarf/inline/common.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WHET_CFA_nop = 0x00,
    WHET_CFA_advance_loc1 = 0x02,
    WHET_CFA_remember_state = 0x0a,
    WHET_CFA_restore_state = 0x0b,
    WHET_CFA_def_cfa = 0x0c,
    WHET_CFA_def_cfa_register = 0x0d,
    WHET_CFA_def_cfa_offset = 0x0e,
    /* Each of these has an operand in its low six bits. */
    WHET_CFA_advance_loc = 0x40,
    WHET_CFA_offset = 0x80,
    WHET_CFA_restore = 0xc0,
};

struct WHET_STATE whet_inline_instructions {
    const uint8_t *pos, *end;
    const whet_cfi_section *section;
    const whet_cfi_cie *cie;
    bool failed;
};

/* clang-format off */
#define WHET_INSTRUCTION_MEMBERS(X)                                                                \
    X(opcode) X(column) X(operand) X(expression.data) X(expression.size)
/* clang-format on */

WHET_API bool whet_general_cfi_instructions_next(struct whet_inline_instructions *self,
                                                 whet_cfi_instruction *instruction);
WHET_API bool whet_general_cfi_instructions_check(const struct whet_inline_instructions *self,
                                                  whet_error *err);

WHET_INLINE void whet_cfi_instructions_open(whet_cfi_instructions *it,
                                            const whet_cfi_section *section,
                                            const whet_cfi_cie *cie, whet_bytes instructions)
{
    WHET_SELF(struct whet_inline_instructions, it);
    self->pos = self->end = instructions.data;
    if (WHET_LIKELY(instructions.data))
        self->end += instructions.size;
    self->section = section;
    self->cie = cie;
    self->failed = false;
}

WHET_INLINE bool whet_cfi_instructions_next(whet_cfi_instructions *it,
                                            whet_cfi_instruction *instruction)
{
    WHET_SELF(struct whet_inline_instructions, it);
    const uint8_t *at = self->pos, *end = self->end;
    if (at == end)
        return false;
    unsigned code = *at++;
    whet_cfi_instruction in = {(uint8_t)code, 0, 0, {NULL, 0}};
    bool is_read = true;
    if (code == WHET_CFA_nop) {
        /* Padding. */
    } else if (code - WHET_CFA_advance_loc < 64) {
        in.opcode = WHET_CFA_advance_loc;
        in.operand = (code - WHET_CFA_advance_loc) * self->cie->code_alignment;
    } else if (code == WHET_CFA_def_cfa_offset) {
        is_read = whet_inline_uleb(&at, end, &in.operand);
    } else if (code - WHET_CFA_offset < 64) {
        in.opcode = WHET_CFA_offset;
        in.column = code - WHET_CFA_offset;
        is_read = whet_inline_uleb(&at, end, &in.operand);
        in.operand *= (uint64_t)self->cie->data_alignment;
    } else if (code == WHET_CFA_def_cfa_register) {
        is_read = whet_inline_uleb(&at, end, &in.column);
    } else if (code >= WHET_CFA_restore) {
        in.opcode = WHET_CFA_restore;
        in.column = code - WHET_CFA_restore;
    } else if (code == WHET_CFA_advance_loc1 && at < end) {
        in.operand = *at++ * self->cie->code_alignment;
    } else if (code == WHET_CFA_def_cfa) {
        is_read = whet_inline_uleb(&at, end, &in.column) && whet_inline_uleb(&at, end, &in.operand);
    } else {
        is_read = code == WHET_CFA_remember_state || code == WHET_CFA_restore_state;
    }
    if (!WHET_FAST(is_read))
        WHET_RETURN_ITEM(WHET_INSTRUCTION_MEMBERS, instruction,
                         whet_general_cfi_instructions_next(self, item));
    self->pos = at;
    *instruction = in;
    return true;
}

WHET_INLINE bool whet_cfi_instructions_check(const whet_cfi_instructions *it, whet_error *err)
{
    WHET_SELF(const struct whet_inline_instructions, it);
    return WHET_LIKELY(!self->failed) || whet_general_cfi_instructions_check(self, err);
}

enum {
    WHET_CFI_ROW_CAPACITY = 128
};

/* The state of a whet_cfi_rows starts with this. */
struct WHET_STATE whet_inline_cfi_rows {
    const uint8_t *pos, *end;
    const uint8_t *padding; /* Only zeros lie from here to `end`. */
    uint64_t end_address;
    uint64_t code_alignment, data_alignment;
    uint64_t seen_columns; /* Bit N is set once any column equal to N modulo 64 has had a rule. */
    bool failed;
    whet_cfi_row row;
    whet_cfi_rule rules[WHET_CFI_ROW_CAPACITY];
};

/* `finish` runs the remaining instructions of a row that has been started. */
WHET_API const whet_cfi_row *whet_general_cfi_rows_finish(struct whet_inline_cfi_rows *self);
WHET_API bool whet_general_cfi_rows_check(const struct whet_inline_cfi_rows *self, whet_error *err);

/* Runs the instruction that starts with `code`, if it is a common one that does not end a row. */
WHET_HELPER bool whet_inline_cfi_define(struct whet_inline_cfi_rows *self, unsigned code,
                                        const uint8_t **at, const uint8_t *end)
{
    whet_cfi_row *row = &self->row;
    uint64_t first, second;
    if (!whet_inline_uleb(at, end, &first))
        return false;
    if (code == WHET_CFA_def_cfa_offset) {
        row->cfa.offset = (int64_t)first;
    } else if (code - WHET_CFA_offset < 64) {
        unsigned column = code - WHET_CFA_offset;
        if (WHET_UNLIKELY(self->seen_columns >> column & 1 ||
                          row->rule_count == WHET_CFI_ROW_CAPACITY))
            return false;
        self->seen_columns |= (uint64_t)1 << column;
        whet_cfi_rule *rule = &self->rules[row->rule_count++];
        rule->column = (uint16_t)column;
        rule->kind = WHET_CFI_OFFSET;
        rule->expression_size = 0;
        rule->offset = (int64_t)(first * self->data_alignment);
    } else {
        if (code == WHET_CFA_def_cfa && whet_inline_uleb(at, end, &second))
            row->cfa.offset = (int64_t)second;
        else if (code != WHET_CFA_def_cfa_register)
            return false;
        row->cfa.column = first;
        row->cfa.expression = whet_inline_bytes(NULL, 0);
    }
    return true;
}

WHET_HELPER const whet_cfi_row *whet_inline_cfi_row(struct whet_inline_cfi_rows *self)
{
    whet_cfi_row *row = &self->row;
    uint64_t start = row->end, left = self->end_address - start;
    if (left == 0)
        return NULL;
    row->start = start;
    row->rules = self->rules; /* The iterator may have been copied. */
    const uint8_t *pos = self->pos;
    while (WHET_FAST_PATHS) {
        if (pos >= self->padding) {
            row->end = self->end_address;
            return row;
        }
        const uint8_t *at = pos + 1;
        uint64_t steps = *pos - (unsigned)WHET_CFA_advance_loc;
        if (steps >= 64) {
            if (WHET_UNLIKELY(*pos == WHET_CFA_advance_loc1 && at < self->end)) {
                steps = *at++;
            } else if (WHET_LIKELY(whet_inline_cfi_define(self, *pos, &at, self->end))) {
                pos = at;
                continue;
            } else {
                break;
            }
        }
        uint64_t distance = steps * self->code_alignment;
        if (WHET_UNLIKELY(distance - 1 >= left))
            break;
        self->pos = at;
        row->end = start + distance;
        return row;
    }
    self->pos = pos;
    return whet_general_cfi_rows_finish(self);
}

/* The row and its rules lie in the iterator, but are used through their own types. The barriers
 * keep those uses in order with any copying of the iterator. */
WHET_INLINE const whet_cfi_row *whet_cfi_rows_next(whet_cfi_rows *it)
{
    WHET_SELF(struct whet_inline_cfi_rows, it);
    __asm__ __volatile__("" : : "r"(self) : "memory");
    const whet_cfi_row *row = whet_inline_cfi_row(self);
    __asm__ __volatile__("" : : "r"(self) : "memory");
    return row;
}

WHET_INLINE bool whet_cfi_rows_check(const whet_cfi_rows *it, whet_error *err)
{
    WHET_SELF(const struct whet_inline_cfi_rows, it);
    return WHET_LIKELY(!self->failed) || whet_general_cfi_rows_check(self, err);
}

#ifdef __cplusplus
}
#endif

#endif
