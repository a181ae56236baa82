/* SPDX-License-Identifier: MIT
 * Iterates call frame instructions, and runs them to produce unwind rows (DWARF 5, 6.4.2). */
#include "dwarf/cfi/rows.h"

#include "dwarf/cfi/instruction.h"

struct instructions {
    struct cursor cursor;
    const whet_cfi_section *section;
    const whet_cfi_cie *cie;
};

EXPORT_INLINE void whet_cfi_instructions_open(whet_cfi_instructions *it,
                                              const whet_cfi_section *section,
                                              const whet_cfi_cie *cie, whet_bytes instructions)
{
    *PRIVATE(struct instructions, it) =
        (struct instructions){.cursor = cursor_open(instructions, order_flip(section->big_endian)),
                              .section = section,
                              .cie = cie};
}

EXPORT_INLINE bool whet_cfi_instructions_next(whet_cfi_instructions *it,
                                              whet_cfi_instruction *instruction)
{
    struct instructions *self = PRIVATE(struct instructions, it);
    return cfi_read_instruction(&self->cursor, self->section, self->cie, instruction);
}

EXPORT_INLINE bool whet_cfi_instructions_check(const whet_cfi_instructions *it, whet_error *err)
{
    const struct instructions *self = PRIVATE(const struct instructions, it);
    return !self->cursor.failed || cfi_fail(self->section, self->cursor.pos, WHET_MALFORMED,
                                            "an instruction is unknown or cut short", err);
}

/* What DW_CFA_remember_state keeps, apart from the rules themselves. */
struct remembered {
    whet_cfi_cfa cfa;
    uint32_t rule_count;
    bool return_address_signed;
};

struct rows {
    const whet_cfi_section *section;
    const whet_cfi_cie *cie;
    struct cursor cursor;
    uint64_t end;
    whet_status status;
    const char *cause; /* Of a failure. */
    uint32_t initial_count, saved_count, depth;
    uint64_t seen_columns; /* Bit N is set once any column equal to N modulo 64 has had a rule. */
    whet_cfi_row row;
    whet_cfi_rule rules[CFI_MAX_RULES];
    struct remembered remembered[CFI_MAX_REMEMBERED];
    /* The CIE's rules, then each remembered row's. */
    whet_cfi_rule saved[CFI_MAX_REMEMBERED_RULES];
};

COLD static void note_failure(struct rows *it, whet_status status, const char *cause)
{
    it->status = status;
    it->cause = cause;
    it->row.end = it->end;
}

static ALWAYS_INLINE bool fail(struct rows *it, whet_status status, const char *cause)
{
    note_failure(it, status, cause);
    return false;
}

static ALWAYS_INLINE bool set_rule(struct rows *it, uint64_t column, whet_cfi_rule rule)
{
    whet_cfi_row *row = &it->row;
    if (unlikely(column > CFI_MAX_COLUMN))
        return fail(it, WHET_OVER_LIMIT, "a register number is over 65535");
    uint64_t bit = UINT64_C(1) << column % 64;
    const whet_cfi_rule *old = it->seen_columns & bit ? cfi_row_rule(row, column) : NULL;
    if (unlikely(!old && row->rule_count == CFI_MAX_RULES))
        return fail(it, WHET_OVER_LIMIT, "a row has over 128 rules");
    it->seen_columns |= bit;
    rule.column = (uint16_t)column;
    it->rules[old ? (uint32_t)(old - it->rules) : row->rule_count++] = rule;
    return true;
}

static bool set_expression(struct rows *it, uint64_t column, uint8_t kind, whet_bytes code)
{
    if (code.size > UINT32_MAX)
        return fail(it, WHET_OVER_LIMIT, "an expression is over 4 GiB");
    whet_cfi_rule rule = {
        .kind = kind, .expression_size = (uint32_t)code.size, .expression = code.data};
    return set_rule(it, column, rule);
}

static bool restore_rule(struct rows *it, uint64_t column)
{
    for (uint32_t i = 0; i < it->initial_count; i++)
        if (it->saved[i].column == column)
            return set_rule(it, column, it->saved[i]);
    whet_cfi_row *row = &it->row;
    const whet_cfi_rule *old = cfi_row_rule(row, column);
    if (old)
        it->rules[old - it->rules] = it->rules[--row->rule_count];
    return true;
}

static ALWAYS_INLINE void save_rules(struct rows *it)
{
    for (uint32_t i = 0; i < it->row.rule_count; i++)
        it->saved[it->saved_count++] = it->rules[i];
}

/* The standard saves only the registers' rules, but compilers rely on the CFA being saved too. */
static bool remember_state(struct rows *it)
{
    if (it->depth == CFI_MAX_REMEMBERED ||
        it->row.rule_count > CFI_MAX_REMEMBERED_RULES - it->saved_count)
        return fail(it, WHET_OVER_LIMIT, "over 32 rows or 512 rules are remembered");
    it->remembered[it->depth++] =
        (struct remembered){.cfa = it->row.cfa,
                            .rule_count = it->row.rule_count,
                            .return_address_signed = it->row.return_address_signed};
    save_rules(it);
    return true;
}

static bool restore_state(struct rows *it)
{
    if (it->depth == 0)
        return fail(it, WHET_MALFORMED, "no state was remembered");
    const struct remembered *state = &it->remembered[--it->depth];
    it->row.cfa = state->cfa;
    it->row.rule_count = state->rule_count;
    it->row.return_address_signed = state->return_address_signed;
    it->saved_count -= it->row.rule_count;
    memcpy(it->rules, it->saved + it->saved_count, it->row.rule_count * sizeof *it->saved);
    return true;
}

static ALWAYS_INLINE bool execute(struct rows *it, const whet_cfi_instruction *in)
{
    whet_cfi_row *row = &it->row;
    whet_cfi_cfa *cfa = &row->cfa;
    int64_t offset = (int64_t)in->operand;
    switch (in->opcode) {
    case DW_CFA_advance_loc:
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        row->end = saturating_add(row->start, in->operand);
        return true;
    case DW_CFA_set_loc:
        row->end = in->operand;
        return row->end >= row->start || fail(it, WHET_MALFORMED, "a row starts before the last");
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        *cfa = (whet_cfi_cfa){.column = in->column, .offset = offset};
        return true;
    case DW_CFA_def_cfa_register: /* Assembly code uses this after an expression; libgcc agrees. */
        *cfa = (whet_cfi_cfa){.column = in->column, .offset = cfa->offset};
        return true;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        cfa->offset = offset;
        return true;
    case DW_CFA_def_cfa_expression:
        cfa->expression = in->expression;
        return true;
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_GNU_negative_offset_extended:
        return set_rule(it, in->column, (whet_cfi_rule){.kind = WHET_CFI_OFFSET, .offset = offset});
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return set_rule(it, in->column,
                        (whet_cfi_rule){.kind = WHET_CFI_VAL_OFFSET, .offset = offset});
    case DW_CFA_register:
        return set_rule(it, in->column,
                        (whet_cfi_rule){.kind = WHET_CFI_REGISTER, .source = in->operand});
    case DW_CFA_undefined:
        return set_rule(it, in->column, (whet_cfi_rule){.kind = WHET_CFI_UNDEFINED});
    case DW_CFA_same_value:
        return set_rule(it, in->column, (whet_cfi_rule){.kind = WHET_CFI_SAME_VALUE});
    case DW_CFA_expression:
        return set_expression(it, in->column, WHET_CFI_EXPRESSION, in->expression);
    case DW_CFA_val_expression:
        return set_expression(it, in->column, WHET_CFI_VAL_EXPRESSION, in->expression);
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        return restore_rule(it, in->column);
    case DW_CFA_remember_state:
        return remember_state(it);
    case DW_CFA_restore_state:
        return restore_state(it);
    case DW_CFA_AARCH64_negate_ra_state:
        row->return_address_signed = !row->return_address_signed;
        return true;
    default:
        return true;
    }
}

/* Runs instructions until one advances the location, which ends the row, or none are left. */
static ALWAYS_INLINE bool run(struct rows *it, struct cursor *c)
{
    for (whet_cfi_instruction in; cfi_read_instruction(c, it->section, it->cie, &in);) {
        if (in.opcode == DW_CFA_nop)
            continue;
        if (unlikely(!execute(it, &in)))
            return false;
        if (it->row.end != it->row.start)
            return true;
    }
    return !c->failed || fail(it, WHET_MALFORMED, "an instruction is unknown or cut short");
}

void whet_cfi_rows_open(whet_cfi_rows *it, const whet_cfi_section *section, const whet_cfi_cie *cie,
                        const whet_cfi_fde *fde)
{
    struct rows *self = PRIVATE(struct rows, it);
    self->section = section;
    self->cie = cie;
    self->end = saturating_add(fde->start, fde->size);
    self->status = WHET_OK;
    self->initial_count = self->saved_count = self->depth = 0;
    self->seen_columns = 0;
    self->row = (whet_cfi_row){
        .start = fde->start, .end = fde->start, .cfa.column = UINT64_MAX, .rules = self->rules};
    struct cursor c = cursor_open(cie->instructions, order_flip(section->big_endian));
    if (run(self, &c) && (self->row.end == self->row.start ||
                          fail(self, WHET_MALFORMED, "a CIE advances the location"))) {
        self->saved_count = self->depth = 0;
        save_rules(self);
        self->initial_count = self->saved_count;
        c = cursor_open(fde->instructions, c.swap);
    }
    self->cursor = c;
}

EXPORT_INLINE const whet_cfi_row *whet_cfi_rows_next(whet_cfi_rows *it)
{
    struct rows *self = PRIVATE(struct rows, it);
    whet_cfi_row *row = &self->row;
    if (row->end == self->end)
        return NULL;
    row->start = row->end;
    row->rules = self->rules; /* The iterator may have been copied. */
    struct cursor c = {.pos = self->cursor.pos, .end = self->cursor.end, .swap = self->cursor.swap};
    bool ok = run(self, &c);
    self->cursor.pos = c.pos;
    if (row->end == row->start || row->end > self->end)
        row->end = self->end;
    return ok ? row : NULL;
}

EXPORT_INLINE bool whet_cfi_rows_check(const whet_cfi_rows *it, whet_error *err)
{
    const struct rows *self = PRIVATE(const struct rows, it);
    return self->status == WHET_OK ||
           cfi_fail(self->section, self->cursor.pos, self->status, self->cause, err);
}
