/* SPDX-License-Identifier: MIT
 * Prints CIEs and FDEs, their instructions, and the unwind rows that the instructions produce. */
#include "dump/printer.h"

struct frames {
    struct printer *p;
    whet_cfi_section section;
    whet_cfi_entry entry;
    whet_cfi_cie cie;
    bool has_cie;
};

static void print_frame_expression(struct frames *f, const char *before, whet_bytes expression)
{
    whet_dwarf_encoding encoding = {4, f->cie.address_size, 4, f->section.big_endian};
    output_text(f->p->out, before);
    print_expression(f->p, expression, encoding, f->section.name, f->entry.offset);
}

/* Prints a number that always has a sign. */
static void print_distance(struct output *out, const char *before, uint64_t twos_complement)
{
    output_text(out, before);
    print_signed(out, twos_complement >> 63 ? "" : "+", twos_complement);
}

static void print_operands(struct frames *f, const whet_cfi_instruction *in)
{
    struct output *out = f->p->out;
    switch (in->opcode) {
    case DW_CFA_nop:
    case DW_CFA_remember_state:
    case DW_CFA_restore_state:
    case DW_CFA_AARCH64_negate_ra_state:
        break;
    case DW_CFA_set_loc:
        print_address(out, " ", in->operand);
        break;
    case DW_CFA_advance_loc:
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_GNU_args_size:
        print_signed(out, " ", in->operand);
        break;
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_def_cfa_register:
        print_unsigned(out, " r", in->column);
        break;
    case DW_CFA_register:
        print_unsigned(out, " r", in->column);
        print_unsigned(out, " r", in->operand);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        print_unsigned(out, " r", in->column);
        print_frame_expression(f, " ", in->expression);
        break;
    case DW_CFA_def_cfa_expression:
        print_frame_expression(f, " ", in->expression);
        break;
    default:
        print_unsigned(out, " r", in->column);
        print_distance(out, " ", in->operand);
    }
}

static void print_instructions(struct frames *f, whet_bytes instructions)
{
    whet_cfi_instructions it;
    whet_cfi_instructions_open(&it, &f->section, &f->cie, instructions);
    for (whet_cfi_instruction instruction; whet_cfi_instructions_next(&it, &instruction);) {
        print_name(f->p->out, "  ", FAMILY_CFA, instruction.opcode);
        print_operands(f, &instruction);
        output_text(f->p->out, "\n");
    }
    if (!whet_cfi_instructions_check(&it, &f->p->err))
        print_damage(f->p, "the remaining instructions");
}

static void print_rule(struct frames *f, const whet_cfi_rule *rule)
{
    struct output *out = f->p->out;
    bool is_saved = rule->kind == WHET_CFI_OFFSET || rule->kind == WHET_CFI_EXPRESSION;
    print_unsigned(out, " r", rule->column);
    output_text(out, is_saved ? "=[" : "=");
    if (rule->kind == WHET_CFI_OFFSET || rule->kind == WHET_CFI_VAL_OFFSET)
        print_distance(out, "cfa", (uint64_t)rule->offset);
    else if (rule->kind == WHET_CFI_EXPRESSION || rule->kind == WHET_CFI_VAL_EXPRESSION)
        print_frame_expression(f, "", (whet_bytes){rule->expression, rule->expression_size});
    else if (rule->kind == WHET_CFI_REGISTER)
        print_unsigned(out, "r", rule->source);
    else
        output_text(out, rule->kind == WHET_CFI_SAME_VALUE ? "same" : "undefined");
    output_text(out, is_saved ? "]" : "");
}

/* The rule with the next higher column after `last`, or NULL. Rows are too short to sort. */
static const whet_cfi_rule *next_rule(const whet_cfi_row *row, const whet_cfi_rule *last)
{
    const whet_cfi_rule *next = NULL;
    for (uint32_t i = 0; i < row->rule_count; i++) {
        const whet_cfi_rule *rule = &row->rules[i];
        if ((!last || rule->column > last->column) && (!next || rule->column < next->column))
            next = rule;
    }
    return next;
}

static void print_row(struct frames *f, const whet_cfi_row *row)
{
    struct output *out = f->p->out;
    print_address(out, "  ", row->start);
    if (row->cfa.expression.data) {
        print_frame_expression(f, " cfa=", row->cfa.expression);
    } else if (row->cfa.column == UINT64_MAX) {
        output_text(out, " cfa=undefined");
    } else {
        print_unsigned(out, " cfa=r", row->cfa.column);
        print_distance(out, "", (uint64_t)row->cfa.offset);
    }
    for (const whet_cfi_rule *rule = NULL; (rule = next_rule(row, rule));)
        print_rule(f, rule);
    output_text(out, row->return_address_signed ? " signed\n" : "\n");
}

static void print_rows(struct frames *f, const whet_cfi_fde *fde)
{
    whet_cfi_rows it;
    whet_cfi_rows_open(&it, &f->section, &f->cie, fde);
    for (const whet_cfi_row *row; (row = whet_cfi_rows_next(&it));)
        print_row(f, row);
    if (!whet_cfi_rows_check(&it, &f->p->err))
        print_damage(f->p, "the remaining rows");
}

static bool load_cie(struct frames *f, uint64_t offset)
{
    if (!f->has_cie || f->cie.offset != offset)
        f->has_cie = whet_cfi_read_cie(&f->section, offset, &f->cie, &f->p->err);
    return f->has_cie;
}

static bool print_cie(struct frames *f)
{
    if (!load_cie(f, f->entry.offset))
        return false;
    struct output *out = f->p->out;
    print_offset(out, "\nCIE ", f->entry.offset);
    print_unsigned(out, ": version ", f->cie.version);
    print_quoted(out, ", augmentation ", f->cie.augmentation);
    print_unsigned(out, ", code alignment ", f->cie.code_alignment);
    print_signed(out, ", data alignment ", (uint64_t)f->cie.data_alignment);
    print_unsigned(out, ", return address r", f->cie.return_column);
    if (f->cie.personality)
        print_address(out, ", personality ", f->cie.personality);
    output_text(out, f->cie.signal_frame ? ", signal frame\n" : "\n");
    if (f->p->parts->frames)
        print_instructions(f, f->cie.instructions);
    return true;
}

static bool print_fde(struct frames *f)
{
    whet_cfi_fde fde;
    if (!load_cie(f, f->entry.cie_offset) ||
        !whet_cfi_read_fde(&f->section, &f->entry, &f->cie, &fde, &f->p->err))
        return false;
    struct output *out = f->p->out;
    print_offset(out, "\nFDE ", f->entry.offset);
    print_range(out, ": ", (whet_dwarf_range){fde.start, fde.start + fde.size});
    print_offset(out, ", CIE ", f->entry.cie_offset);
    if (fde.lsda)
        print_address(out, ", LSDA ", fde.lsda);
    output_text(out, "\n");
    if (f->p->parts->frames)
        print_instructions(f, fde.instructions);
    if (f->p->parts->unwind_rows)
        print_rows(f, &fde);
    return true;
}

bool print_frames(struct printer *p, whet_dwarf_section_id id)
{
    struct frames f = {.p = p, .section = whet_dwarf_get_cfi(p->dwarf, id)};
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &f.section, 0);
    while (!p->out->failure && whet_cfi_entries_next(&it, &f.entry)) {
        if (f.entry.is_cie && !print_cie(&f))
            print_damage(p, "the CIE");
        else if (!f.entry.is_cie && !print_fde(&f))
            print_damage(p, "the FDE");
    }
    if (!whet_cfi_entries_check(&it, &p->err))
        print_damage(p, "the rest of the section");
    return true;
}
