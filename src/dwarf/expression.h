/* SPDX-License-Identifier: MIT
 * Parses and evaluates DWARF expressions (DWARF 5, 2.5), allocating nothing. */
#pragma once

#include "base/cursor.h"
#include "dwarf/expression_opcodes.h"

enum {
    EXPRESSION_MAX_STEPS = 10000,
    EXPRESSION_MAX_DEPTH = 64,
};

struct expression_format {
    uint8_t address_size;   /* 1, 2, 4 or 8. */
    uint8_t reference_size; /* Of an offset in .debug_info. */
    bool swap;
};

struct expression_operation {
    /* All of DW_OP_litN, regN and bregN come as DW_OP_lit0, reg0 and breg0, with N as the first
     * operand. */
    uint8_t opcode;
    uint64_t operands[2]; /* Signed ones are in two's complement. */
    whet_bytes block;
};

/* False at the end, and at an operation that is unknown or cut short, which fails the cursor. */
bool expression_next(struct cursor *c, struct expression_format format,
                     struct expression_operation *out);

/* The machine that an expression speaks of. A callback returns false for what it does not know. */
struct expression_machine {
    bool (*read_register)(void *context, uint64_t number, uint64_t *value);
    /* An unsigned integer of `size` bytes, at most an address's. */
    bool (*read_memory)(void *context, uint64_t address, unsigned size, uint64_t *value);
    void *context;
    uint64_t load_bias; /* Added to the operand of DW_OP_addr. */
};

/* Not a whet_error: an unknown value is routine for an unwinder, and has no message to pay for. */
enum expression_status {
    EXPRESSION_OK,
    EXPRESSION_NO_REGISTER,
    EXPRESSION_NO_MEMORY,   /* `read_memory` returned false. */
    EXPRESSION_MALFORMED,   /* Dividing by zero is too. */
    EXPRESSION_UNSUPPORTED, /* It describes a location, or needs other debugging information. */
    EXPRESSION_OVER_LIMIT,
};

/* Computes a value, with the operations that call frame information may use. The stack starts with
 * `*initial`, unless that is NULL. */
enum expression_status expression_evaluate(whet_bytes code, struct expression_format format,
                                           const struct expression_machine *machine,
                                           const uint64_t *initial, uint64_t *result);
