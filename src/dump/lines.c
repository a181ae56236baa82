/* SPDX-License-Identifier: MIT
 * Prints line programs: their headers and files, their opcodes and their rows. */
#include "dump/printer.h"

static void print_header(struct output *out, uint64_t offset,
                         const whet_dwarf_line_program *program)
{
    print_offset(out, "\nprogram ", offset);
    print_unsigned(out, ": version ", program->encoding.version);
    print_unsigned(out, ", instruction length ", program->instruction_length);
    print_unsigned(out, ", operations per instruction ", program->operations_per_instruction);
    print_signed(out, ", line base ", (uint64_t)program->line_base);
    print_unsigned(out, ", line range ", program->line_range);
    print_unsigned(out, ", opcode base ", program->opcode_base);
    output_text(out, program->default_is_stmt ? ", is_stmt\n" : "\n");
}

static void print_files(struct printer *p, const whet_dwarf_line_program *program, bool directories)
{
    whet_dwarf_files it;
    if (directories)
        whet_dwarf_files_open_directories(&it, program, NULL);
    else
        whet_dwarf_files_open(&it, program, NULL);
    for (whet_dwarf_file file; whet_dwarf_files_next(&it, &file);) {
        print_unsigned(p->out, directories ? "  directory " : "  file ", file.index);
        print_quoted(p->out, " ", file.path);
        if (!directories)
            print_unsigned(p->out, ", directory ", file.directory);
        if (file.time)
            print_unsigned(p->out, ", time ", file.time);
        if (file.size)
            print_unsigned(p->out, ", size ", file.size);
        if (file.md5)
            print_block(p->out, ", md5 ", (whet_bytes){file.md5, 16});
        output_text(p->out, "\n");
    }
    if (!whet_dwarf_files_check(&it, &p->err))
        print_damage(p, directories ? "the remaining directories" : "the remaining files");
}

static void print_opcode(struct output *out, const whet_dwarf_line_program *program,
                         const whet_dwarf_line_opcode *op)
{
    if (op->opcode == DW_LNS_extended) {
        print_name(out, "  ", FAMILY_LNE, op->extended);
        if (op->extended == DW_LNE_set_address)
            print_address(out, " ", op->operand);
        else if (op->extended == DW_LNE_set_discriminator)
            print_unsigned(out, " ", op->operand);
        else if (op->bytes.size)
            print_block(out, " ", op->bytes);
    } else if (op->opcode >= program->opcode_base) {
        int adjusted = op->opcode - program->opcode_base;
        int line = program->line_base + adjusted % program->line_range;
        print_unsigned(out, "  special ", op->opcode);
        print_unsigned(out, ": advance ", (uint64_t)(adjusted / program->line_range));
        print_signed(out, ", line ", (uint64_t)line);
    } else {
        print_name(out, "  ", FAMILY_LNS, op->opcode);
        if (op->opcode == DW_LNS_advance_line)
            print_signed(out, " ", op->operand);
        else if (op->bytes.size)
            print_block(out, " ", op->bytes);
        else if (program->operand_counts.data[op->opcode - 1])
            print_unsigned(out, " ", op->operand);
    }
    output_text(out, "\n");
}

static void print_opcodes(struct printer *p, const whet_dwarf_line_program *program)
{
    whet_dwarf_line_opcodes it;
    whet_dwarf_line_opcodes_open(&it, program);
    for (whet_dwarf_line_opcode opcode; whet_dwarf_line_opcodes_next(&it, &opcode);)
        print_opcode(p->out, program, &opcode);
    if (!whet_dwarf_line_opcodes_check(&it, &p->err))
        print_damage(p, "the remaining opcodes");
}

static void print_row(struct output *out, const whet_dwarf_row *row)
{
    print_address(out, "  ", row->address);
    print_unsigned(out, " file ", row->file);
    print_unsigned(out, " line ", row->line);
    print_unsigned(out, " column ", row->column);
    if (row->discriminator)
        print_unsigned(out, " discriminator ", row->discriminator);
    if (row->isa)
        print_unsigned(out, " isa ", row->isa);
    if (row->op_index)
        print_unsigned(out, " op_index ", row->op_index);
    output_text(out, row->is_stmt ? " is_stmt" : "");
    output_text(out, row->basic_block ? " basic_block" : "");
    output_text(out, row->prologue_end ? " prologue_end" : "");
    output_text(out, row->epilogue_begin ? " epilogue_begin" : "");
    output_text(out, row->end_sequence ? " end_sequence\n" : "\n");
}

static void print_rows(struct printer *p, const whet_dwarf_line_program *program)
{
    whet_dwarf_rows it;
    whet_dwarf_rows_open(&it, program);
    for (whet_dwarf_row row; whet_dwarf_rows_next(&it, &row);)
        print_row(p->out, &row);
    if (!whet_dwarf_rows_check(&it, &p->err))
        print_damage(p, "the remaining rows");
}

bool print_lines(struct printer *p, whet_dwarf_section_id id)
{
    whet_dwarf_line_program program;
    for (uint64_t offset = 0; print_goes_on(p, id, offset); offset = program.end_offset) {
        if (!whet_dwarf_line_program_open(&program, p->dwarf, offset, &p->err)) {
            print_damage(p, print_goes_on(p, id, program.end_offset) ? "the program"
                                                                     : "the rest of the section");
            continue;
        }
        print_header(p->out, offset, &program);
        print_files(p, &program, true);
        print_files(p, &program, false);
        if (p->parts->line_opcodes)
            print_opcodes(p, &program);
        if (p->parts->lines)
            print_rows(p, &program);
    }
    return true;
}
