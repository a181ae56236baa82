/* SPDX-License-Identifier: MIT
 * Line programs (DWARF 5, 6.2). Part of whet/dwarf.h. */
#ifndef WHET_DWARF_LINES_H
#define WHET_DWARF_LINES_H

#include "whet/dwarf/entries.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t end_offset; /* The next program's offset. Even after a failure, above this one's. */
    whet_dwarf_encoding encoding; /* The address size is 0 before version 5. */
    uint8_t instruction_length, operations_per_instruction;
    uint8_t line_range, opcode_base;
    int8_t line_base;
    bool default_is_stmt;
    whet_bytes operand_counts; /* Of the standard opcodes, from 1. */
    WHET_PRIVATE(20);
} whet_dwarf_line_program;

/* Reads the header at an offset in .debug_line, such as a unit's DW_AT_stmt_list. The program must
 * outlive the iterators that are opened on it. */
WHET_API bool whet_dwarf_line_program_open(whet_dwarf_line_program *program,
                                           const whet_dwarf *dwarf, uint64_t offset,
                                           whet_error *err);

/* A file or a directory. A directory has only an index and a path. Missing fields are 0. */
typedef struct {
    uint64_t index; /* As rows and attributes count: from 0 in version 5, and from 1 before it. */
    whet_bytes path;
    uint64_t directory, time, size;
    const uint8_t *md5; /* 16 bytes. */
} whet_dwarf_file;

typedef struct {
    WHET_PRIVATE(20);
} whet_dwarf_files;

/* `unit` may be NULL, unless paths are stored as indexes into the unit's strings. */
WHET_API void whet_dwarf_files_open(whet_dwarf_files *it, const whet_dwarf_line_program *program,
                                    const whet_dwarf_unit *unit);
WHET_API void whet_dwarf_files_open_directories(whet_dwarf_files *it,
                                                const whet_dwarf_line_program *program,
                                                const whet_dwarf_unit *unit);
WHET_API bool whet_dwarf_files_next(whet_dwarf_files *it, whet_dwarf_file *file);
WHET_API bool whet_dwarf_files_check(const whet_dwarf_files *it, whet_error *err);

typedef struct {
    uint8_t opcode;   /* 0 if extended. From the program's `opcode_base` up, a special opcode. */
    uint8_t extended; /* The extended opcode, or 0. */
    uint64_t operand; /* As stored, in two's complement if signed; 0 if there is none. */
    whet_bytes bytes; /* The operands of an extended opcode, or of an unknown standard one. */
} whet_dwarf_line_opcode;

typedef struct {
    WHET_PRIVATE(8);
} whet_dwarf_line_opcodes;

WHET_API void whet_dwarf_line_opcodes_open(whet_dwarf_line_opcodes *it,
                                           const whet_dwarf_line_program *program);
WHET_API bool whet_dwarf_line_opcodes_next(whet_dwarf_line_opcodes *it,
                                           whet_dwarf_line_opcode *opcode);
WHET_API bool whet_dwarf_line_opcodes_check(const whet_dwarf_line_opcodes *it, whet_error *err);

typedef struct {
    uint64_t address;
    uint32_t file, line, column, discriminator, isa;
    uint8_t op_index;
    bool is_stmt, basic_block, end_sequence, prologue_end, epilogue_begin;
} whet_dwarf_row;

typedef struct {
    WHET_PRIVATE(20);
} whet_dwarf_rows;

/* Yields every row in the program's order, including rows of code that the linker discarded. */
WHET_API void whet_dwarf_rows_open(whet_dwarf_rows *it, const whet_dwarf_line_program *program);
WHET_API bool whet_dwarf_rows_next(whet_dwarf_rows *it, whet_dwarf_row *row);
WHET_API bool whet_dwarf_rows_check(const whet_dwarf_rows *it, whet_error *err);

#ifdef __cplusplus
}
#endif

#ifdef WHET_USES_INLINE
#include "whet/dwarf/inline/lines.h"
#endif

#endif
