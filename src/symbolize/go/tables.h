/* SPDX-License-Identifier: MIT
 * The tables that Go's runtime has of its own code, and that stripping leaves in place. They are
 * those of Go 1.18 and later: see runtime/symtab.go and runtime/symtabinl.go. Whatever is damaged
 * reads as unknown. */
#pragma once

#include "base/cursor.h"
#include "elf/elf.h"

/* It borrows its binary. Zeroed, it has no functions. */
struct go_tables {
    uint64_t function_count;
    uint64_t text; /* The address from which functions count their starts. */
    whet_bytes names, units, files, values, functions;
    whet_bytes data; /* What functions refer to, such as their inlined calls. Empty if not found. */
    uint8_t quantum; /* The unit of an instruction's size. */
    bool swap;
    bool has_start_lines; /* From Go 1.20 on. */
};

struct go_function {
    uint64_t start, end;
    whet_bytes name;
    uint32_t start_line, unit;
    bool switches_stacks; /* Its frame's size then does not lead to its caller. */
    /* Offsets in `values`; 0 for none. */
    uint32_t frame_sizes, file_numbers, lines, inlined_numbers;
    whet_bytes inlined_calls; /* Runs on past the last. Empty if they cannot be found. */
};

struct go_inlined_call {
    whet_bytes name;
    uint32_t start_line;
    uint64_t site; /* An address whose position is that of the call. */
};

/* Leaves `tables` zeroed unless the binary has them. */
void go_tables_open(struct go_tables *tables, const struct elf *binary);

/* The function with this index, which is below `function_count`. */
bool go_function_numbered(const struct go_tables *tables, uint64_t index, struct go_function *out);

bool go_function_at(const struct go_tables *tables, uint64_t address, struct go_function *out);

/* The value at an address in one of the function's tables, or -1. */
int32_t go_value_at(const struct go_tables *tables, const struct go_function *function,
                    uint32_t table, uint64_t address);

/* `number` is a value of the table `file_numbers`. */
whet_bytes go_file_name(const struct go_tables *tables, const struct go_function *function,
                        int32_t number);

/* `number` is a value of the table `inlined_numbers`. */
bool go_inlined_call(const struct go_tables *tables, const struct go_function *function,
                     int32_t number, struct go_inlined_call *out);
