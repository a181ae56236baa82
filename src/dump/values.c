/* SPDX-License-Identifier: MIT
 * Prints the values that all debug sections share: numbers, strings, ranges and expressions. */
#include <inttypes.h>

#include "base/escape.h"
#include "dump/printer.h"
#include "dwarf/api/expression.h"

enum {
    MAX_NESTING = 8, /* DW_OP_entry_value is shown as bytes beyond this depth. */
};

static const char hex_digits[] = "0123456789abcdef";

void print_hex(struct output *out, const char *before, uint64_t value, unsigned least_digits)
{
    output_text(out, before);
    output_hex(out, value, least_digits);
}

void print_unsigned(struct output *out, const char *before, uint64_t value)
{
    output_text(out, before);
    output_number(out, value);
}

void print_signed(struct output *out, const char *before, uint64_t twos_complement)
{
    bool negative = twos_complement >> 63;
    output_text(out, before);
    print_unsigned(out, negative ? "-" : "", negative ? -twos_complement : twos_complement);
}

void print_quoted(struct output *out, const char *before, whet_bytes text)
{
    output_text(out, before);
    output_text(out, "\"");
    escape_terminal(out, text);
    output_text(out, "\"");
}

void print_block(struct output *out, const char *before, whet_bytes block)
{
    output_text(out, before);
    output_text(out, "<");
    for (size_t i = 0; i < block.size; i++) {
        char pair[] = {hex_digits[block.data[i] >> 4], hex_digits[block.data[i] & 15], 0};
        output_text(out, pair);
    }
    output_text(out, ">");
}

void print_range(struct output *out, const char *before, whet_dwarf_range range)
{
    output_text(out, before);
    print_address(out, "[", range.start);
    print_address(out, ", ", range.end);
    output_text(out, ")");
}

static void print_operand(struct output *out, const whet_dwarf_operation *operation, size_t index)
{
    uint64_t value = operation->operands[index];
    switch (expression_operand_forms[operation->opcode][index]) {
    case OPERAND_UNKNOWN:
    case OPERAND_NONE:
        break;
    case OPERAND_S8:
    case OPERAND_S16:
    case OPERAND_S32:
    case OPERAND_SLEB:
        print_signed(out, " ", value);
        break;
    case OPERAND_ADDRESS:
        print_address(out, " ", value);
        break;
    case OPERAND_REFERENCE:
        print_offset(out, " ", value);
        break;
    case OPERAND_BLOCK:
    case OPERAND_SHORT_BLOCK:
        print_block(out, " ", operation->block);
        break;
    default:
        if (operation->opcode == DW_OP_const8s)
            print_signed(out, " ", value);
        else
            print_unsigned(out, " ", value);
    }
}

static bool print_operations(struct printer *p, whet_bytes expression, whet_dwarf_encoding encoding,
                             unsigned nesting)
{
    whet_dwarf_operations it;
    whet_dwarf_operations_open(&it, expression, encoding);
    output_text(p->out, "(");
    const char *separator = "";
    bool sound = true;
    for (whet_dwarf_operation op; sound && whet_dwarf_operations_next(&it, &op); separator = ", ") {
        print_name(p->out, separator, FAMILY_OP, op.opcode);
        if (op.opcode >= DW_OP_lit0 && op.opcode <= DW_OP_breg0) {
            output_number(p->out, op.operands[0]);
            if (op.opcode == DW_OP_breg0)
                print_signed(p->out, " ", op.operands[1]);
        } else if ((op.opcode == DW_OP_entry_value || op.opcode == DW_OP_GNU_entry_value) &&
                   nesting < MAX_NESTING) {
            sound = print_operations(p, op.block, encoding, nesting + 1);
        } else {
            print_operand(p->out, &op, 0);
            print_operand(p->out, &op, 1);
        }
    }
    sound = sound && whet_dwarf_operations_check(&it, &p->err);
    output_text(p->out, sound ? ")" : " ?)");
    return sound;
}

void print_expression(struct printer *p, whet_bytes expression, whet_dwarf_encoding encoding,
                      const char *section, uint64_t owner)
{
    if (print_operations(p, expression, encoding, 0))
        return;
    error_format(&p->err, p->err.status, "%s: %s+%#" PRIx64 ": %s", p->path, section, owner,
                 p->err.message);
    print_damage(p, "the rest of the expression");
}
