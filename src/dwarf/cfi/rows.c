/* SPDX-License-Identifier: MIT
 * Iterates call frame instructions, and runs them to produce unwind rows (DWARF 5, 6.4.2). */
#include "dwarf/cfi/rows.h"

#include "dwarf/cfi/instruction.h"

bool whet_general_cfi_instructions_next(struct whet_inline_instructions *self,
                                        whet_cfi_instruction *instruction)
{
    _Static_assert(sizeof *self <= sizeof(whet_cfi_instructions), "no room");
    struct cursor c = {
        .pos = self->pos, .end = self->end, .swap = order_flip(self->section->big_endian)};
    bool found = cfi_read_instruction(&c, self->section, self->cie, instruction);
    self->pos = c.pos;
    self->end = c.end;
    self->failed |= c.failed;
    return found;
}

bool whet_general_cfi_instructions_check(const struct whet_inline_instructions *self,
                                         whet_error *err)
{
    return !self->failed || cfi_fail(self->section, self->pos, WHET_MALFORMED,
                                     "an instruction is unknown or cut short", err);
}

/* What DW_CFA_remember_state keeps, apart from the rules themselves. */
struct remembered {
    whet_cfi_cfa cfa;
    uint32_t rule_count;
    bool return_address_signed;
};

struct rows {
    struct whet_inline_cfi_rows fast;
    const whet_cfi_section *section;
    const whet_cfi_cie *cie;
    whet_status status; /* This and the cause are set by a failure. */
    const char *cause;
    uint32_t initial_count, saved_count, depth;
    struct remembered remembered[CFI_MAX_REMEMBERED];
    /* The CIE's rules, then each remembered row's. */
    whet_cfi_rule saved[CFI_MAX_REMEMBERED_RULES];
};

COLD static void note_failure(struct rows *it, whet_status status, const char *cause)
{
    it->status = status;
    it->cause = cause;
    it->fast.failed = true;
    it->fast.row.end = it->fast.end_address;
}

static ALWAYS_INLINE bool fail(struct rows *it, whet_status status, const char *cause)
{
    note_failure(it, status, cause);
    return false;
}

static ALWAYS_INLINE bool set_rule(struct rows *it, uint64_t column, whet_cfi_rule rule)
{
    whet_cfi_row *row = &it->fast.row;
    if (unlikely(column > CFI_MAX_COLUMN))
        return fail(it, WHET_OVER_LIMIT, "a register number is over 65535");
    uint64_t bit = UINT64_C(1) << column % 64;
    const whet_cfi_rule *old = it->fast.seen_columns & bit ? cfi_row_rule(row, column) : NULL;
    if (unlikely(!old && row->rule_count == CFI_MAX_RULES))
        return fail(it, WHET_OVER_LIMIT, "a row has over 128 rules");
    it->fast.seen_columns |= bit;
    rule.column = (uint16_t)column;
    it->fast.rules[old ? (uint32_t)(old - it->fast.rules) : row->rule_count++] = rule;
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
    whet_cfi_row *row = &it->fast.row;
    const whet_cfi_rule *old = cfi_row_rule(row, column);
    if (old)
        it->fast.rules[old - it->fast.rules] = it->fast.rules[--row->rule_count];
    return true;
}

static ALWAYS_INLINE void save_rules(struct rows *it)
{
    for (uint32_t i = 0; i < it->fast.row.rule_count; i++)
        it->saved[it->saved_count++] = it->fast.rules[i];
}

/* The standard saves only the registers' rules, but compilers rely on the CFA being saved too. */
static bool remember_state(struct rows *it)
{
    if (it->depth == CFI_MAX_REMEMBERED ||
        it->fast.row.rule_count > CFI_MAX_REMEMBERED_RULES - it->saved_count)
        return fail(it, WHET_OVER_LIMIT, "over 32 rows or 512 rules are remembered");
    it->remembered[it->depth++] =
        (struct remembered){.cfa = it->fast.row.cfa,
                            .rule_count = it->fast.row.rule_count,
                            .return_address_signed = it->fast.row.return_address_signed};
    save_rules(it);
    return true;
}

static bool restore_state(struct rows *it)
{
    if (it->depth == 0)
        return fail(it, WHET_MALFORMED, "no state was remembered");
    const struct remembered *state = &it->remembered[--it->depth];
    it->fast.row.cfa = state->cfa;
    it->fast.row.rule_count = state->rule_count;
    it->fast.row.return_address_signed = state->return_address_signed;
    it->saved_count -= it->fast.row.rule_count;
    memcpy(it->fast.rules, it->saved + it->saved_count,
           it->fast.row.rule_count * sizeof *it->saved);
    return true;
}

static ALWAYS_INLINE bool execute(struct rows *it, const whet_cfi_instruction *in)
{
    whet_cfi_row *row = &it->fast.row;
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
        if (it->fast.row.end != it->fast.row.start)
            return true;
    }
    return !c->failed || fail(it, WHET_MALFORMED, "an instruction is unknown or cut short");
}

/* The start of the zeros that end the cursor's instructions, or of some of them. Instructions are
 * often shorter than the 8 bytes that are looked at, so those may come from before the cursor. */
static ALWAYS_INLINE const uint8_t *find_padding(const whet_cfi_section *section,
                                                 const struct cursor *c)
{
    uintptr_t end_offset = (uintptr_t)c->end - (uintptr_t)section->bytes.data;
    if (unlikely(end_offset < 8 || end_offset > section->bytes.size || !has_fast_order(c->swap)))
        return c->end;
    return c->end - __builtin_clzll(whet_inline_load(c->end - 8, 8) | 1) / 8;
}

/* Runs what is left of the CIE's instructions. */
static __attribute__((noinline)) bool finish_cie(struct rows *it, struct cursor c)
{
    bool ok = run(it, &c) && (it->fast.row.end == it->fast.row.start ||
                              fail(it, WHET_MALFORMED, "a CIE advances the location"));
    it->fast.pos = c.pos;
    return ok;
}

void whet_cfi_rows_open(whet_cfi_rows *it, const whet_cfi_section *section, const whet_cfi_cie *cie,
                        const whet_cfi_fde *fde)
{
    struct rows *self = PRIVATE(struct rows, it);
    struct whet_inline_cfi_rows *fast = &self->fast;
    self->section = section;
    self->cie = cie;
    fast->end_address = saturating_add(fde->start, fde->size);
    fast->code_alignment = cie->code_alignment;
    fast->data_alignment = (uint64_t)cie->data_alignment;
    fast->seen_columns = 0;
    fast->failed = false;
    /* Member by member, because GCC would otherwise clear the whole row first. */
    fast->row.start = fast->row.end = fde->start;
    fast->row.cfa = (whet_cfi_cfa){.column = UINT64_MAX};
    fast->row.rules = fast->rules;
    fast->row.rule_count = 0;
    fast->row.return_address_signed = false;
    struct cursor c = cursor_open(cie->instructions, order_flip(section->big_endian));
    for (const uint8_t *padding = find_padding(section, &c); c.pos < padding;) {
        const uint8_t *at = c.pos + 1;
        if (unlikely(!whet_inline_cfi_define(fast, *c.pos, &at, c.end))) {
            self->initial_count = self->saved_count = self->depth = 0;
            if (!finish_cie(self, cursor_clone(&c)))
                return;
            break;
        }
        c.pos = at;
    }
    self->saved_count = self->depth = 0;
    save_rules(self);
    self->initial_count = self->saved_count;
    c = cursor_open(fde->instructions, c.swap);
    fast->pos = c.pos;
    fast->end = c.end;
    fast->padding = find_padding(section, &c);
}

const whet_cfi_row *whet_general_cfi_rows_finish(struct whet_inline_cfi_rows *self)
{
    struct rows *it = (struct rows *)self;
    whet_cfi_row *row = &self->row;
    struct cursor c = {
        .pos = self->pos, .end = self->end, .swap = order_flip(it->section->big_endian)};
    bool ok = run(it, &c);
    self->pos = c.pos;
    if (row->end == row->start || row->end > self->end_address)
        row->end = self->end_address;
    return ok ? row : NULL;
}

bool whet_general_cfi_rows_check(const struct whet_inline_cfi_rows *self, whet_error *err)
{
    const struct rows *it = (const struct rows *)self;
    return !self->failed || cfi_fail(it->section, self->pos, it->status, it->cause, err);
}
