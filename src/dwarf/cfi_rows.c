/* SPDX-License-Identifier: MIT
 * The machine that call frame instructions drive. */
#include "dwarf/cfi_rows.h"

#include "dwarf/cfi_instruction.h"

COLD static bool stop(struct cfi_rows *it, whet_status status, const char *cause)
{
    it->status = status;
    it->cause = cause;
    return false;
}

static ALWAYS_INLINE bool set_rule(struct cfi_rows *it, uint64_t column, struct cfi_rule rule)
{
    struct cfi_row *row = &it->row;
    if (unlikely(column > CFI_MAX_COLUMN))
        return stop(it, WHET_OVER_LIMIT, "a register number is over 65535");
    const struct cfi_rule *old = cfi_row_rule(row, column);
    if (unlikely(!old && row->state.rule_count == CFI_MAX_RULES))
        return stop(it, WHET_OVER_LIMIT, "a row has over 128 rules");
    rule.column = (uint16_t)column;
    row->rules[old ? (uint32_t)(old - row->rules) : row->state.rule_count++] = rule;
    return true;
}

static bool set_expression(struct cfi_rows *it, uint64_t column, uint8_t kind, whet_bytes code)
{
    if (code.size > UINT32_MAX)
        return stop(it, WHET_OVER_LIMIT, "an expression is over 4 GiB");
    struct cfi_rule rule = {
        .kind = kind, .expression_size = (uint32_t)code.size, .expression = code.data};
    return set_rule(it, column, rule);
}

static bool restore_rule(struct cfi_rows *it, uint64_t column)
{
    for (uint32_t i = 0; i < it->initial_count; i++)
        if (it->kept[i].column == column)
            return set_rule(it, column, it->kept[i]);
    struct cfi_row *row = &it->row;
    const struct cfi_rule *old = cfi_row_rule(row, column);
    if (old)
        row->rules[old - row->rules] = row->rules[--row->state.rule_count];
    return true;
}

static void keep_rules(struct cfi_rows *it)
{
    for (uint32_t i = 0; i < it->row.state.rule_count; i++)
        it->kept[it->kept_count++] = it->row.rules[i];
}

/* DWARF speaks only of the registers' rules, but compilers count on the CFA being kept too. */
static bool remember_state(struct cfi_rows *it)
{
    if (it->depth == CFI_MAX_REMEMBERED ||
        it->row.state.rule_count > CFI_MAX_REMEMBERED_RULES - it->kept_count)
        return stop(it, WHET_OVER_LIMIT, "over 32 rows or 512 rules are remembered");
    it->remembered[it->depth++] = it->row.state;
    keep_rules(it);
    return true;
}

static bool restore_state(struct cfi_rows *it)
{
    if (it->depth == 0)
        return stop(it, WHET_MALFORMED, "no state was remembered");
    it->row.state = it->remembered[--it->depth];
    it->kept_count -= it->row.state.rule_count;
    memcpy(it->row.rules, it->kept + it->kept_count, it->row.state.rule_count * sizeof *it->kept);
    return true;
}

static ALWAYS_INLINE bool execute(struct cfi_rows *it, const struct cfi_instruction *in)
{
    struct cfi_row *row = &it->row;
    struct cfi_cfa *cfa = &row->state.cfa;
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
        return row->end >= row->start || stop(it, WHET_MALFORMED, "a row starts before the last");
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        *cfa = (struct cfi_cfa){.column = in->column, .offset = offset};
        return true;
    case DW_CFA_def_cfa_register: /* Assembly code uses it after an expression, as libgcc allows. */
        *cfa = (struct cfi_cfa){.column = in->column, .offset = cfa->offset};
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
        return set_rule(it, in->column, (struct cfi_rule){.kind = CFI_OFFSET, .offset = offset});
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return set_rule(it, in->column,
                        (struct cfi_rule){.kind = CFI_VAL_OFFSET, .offset = offset});
    case DW_CFA_register:
        return set_rule(it, in->column,
                        (struct cfi_rule){.kind = CFI_REGISTER, .source = in->operand});
    case DW_CFA_undefined:
        return set_rule(it, in->column, (struct cfi_rule){.kind = CFI_UNDEFINED});
    case DW_CFA_same_value:
        return set_rule(it, in->column, (struct cfi_rule){.kind = CFI_SAME_VALUE});
    case DW_CFA_expression:
        return set_expression(it, in->column, CFI_EXPRESSION, in->expression);
    case DW_CFA_val_expression:
        return set_expression(it, in->column, CFI_VAL_EXPRESSION, in->expression);
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        return restore_rule(it, in->column);
    case DW_CFA_remember_state:
        return remember_state(it);
    case DW_CFA_restore_state:
        return restore_state(it);
    case DW_CFA_AARCH64_negate_ra_state:
        row->state.return_address_signed = !row->state.return_address_signed;
        return true;
    default:
        return true;
    }
}

/* Runs instructions until one gives the row an end, or there are no more. */
static void run(struct cfi_rows *it)
{
    struct cursor c = it->cursor;
    struct cfi_instruction in = {0};
    while (it->row.end == it->row.start && cfi_instruction_next(&c, it->section, it->cie, &in))
        if (!execute(it, &in))
            break;
    if (unlikely(c.failed))
        stop(it, WHET_MALFORMED, "an instruction is unknown or cut short");
    it->cursor = c;
}

void cfi_rows_open(struct cfi_rows *it, const struct cfi_section *section,
                   const struct cfi_cie *cie, const struct cfi_fde *fde)
{
    it->section = section;
    it->cie = cie;
    it->cursor = cursor_open(cie->instructions, section->swap);
    it->end = saturating_add(fde->start, fde->size);
    it->status = WHET_OK;
    it->initial_count = it->kept_count = it->depth = 0;
    it->row.start = it->row.end = fde->start;
    it->row.state = (struct cfi_state){.cfa.column = UINT64_MAX};
    run(it);
    if (it->row.end != it->row.start)
        stop(it, WHET_MALFORMED, "a CIE advances the location");
    if (it->status != WHET_OK)
        return;
    it->kept_count = it->depth = 0;
    keep_rules(it);
    it->initial_count = it->kept_count;
    it->cursor = cursor_open(fde->instructions, section->swap);
}

const struct cfi_row *cfi_rows_next(struct cfi_rows *it)
{
    struct cfi_row *row = &it->row;
    if (it->status != WHET_OK || row->end == it->end)
        return NULL;
    row->start = row->end;
    run(it);
    if (row->end == row->start || row->end > it->end)
        row->end = it->end;
    return it->status == WHET_OK ? row : NULL;
}

bool cfi_rows_check(const struct cfi_rows *it, whet_error *err)
{
    return it->status == WHET_OK ||
           cfi_fail(it->section, it->cursor.pos, it->status, it->cause, err);
}
