/* SPDX-License-Identifier: MIT
 * The typed values of an expression's stack, and arithmetic on them (DWARF 5, 2.5.1). */
#pragma once

#include "whet/base.h"

enum value_kind {
    VALUE_GENERIC, /* As wide as an address, and signed except in DW_OP_mod and conversions. */
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_FLOAT,
};

struct value_type {
    uint8_t kind;
    uint8_t size; /* 1 to 8 bytes; 4 or 8 for a float. */
};

struct value {
    uint64_t bits; /* The bits above the type's size are clear. */
    struct value_type type;
};

static inline struct value value_make(uint64_t bits, struct value_type type)
{
    return (struct value){bits & UINT64_MAX >> (64 - 8 * type.size) % 64, type};
}

/* Each replaces `*a` with the result, and returns false if the operation is invalid for these
 * operands. A comparison's result has the type `generic`. */
bool value_unary(uint8_t opcode, struct value *a);
bool value_binary(uint8_t opcode, struct value *a, struct value b, struct value_type generic);
bool value_convert(struct value *a, struct value_type to);
