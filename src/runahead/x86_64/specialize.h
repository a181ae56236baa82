/* SPDX-License-Identifier: MIT
 * Specializes a handler for the common sizes and kinds of its two operands. In each copy the size
 * and the kinds are constants, so the compiler removes the hard-to-predict branches on them. */
#pragma once

#include "runahead/x86_64/machine.h"

enum operand_kind {
    KIND_REGISTER,
    KIND_MEMORY,
    KIND_IMMEDIATE,
    KIND_OTHER,
};

/* Indexed by whether the operand size is 8 rather than 4, and by the kinds of the two operands. */
typedef instruction_handler *const handler_table[2][KIND_OTHER + 1][KIND_OTHER + 1];

static inline enum operand_kind kind_of(const struct instruction *in, unsigned which)
{
    uint8_t operand = in->operands[which];
    if (operand == MEMORY)
        return in->short_address || in->segment != NO_REGISTER ? KIND_OTHER : KIND_MEMORY;
    if (operand == IMMEDIATE)
        return KIND_IMMEDIATE;
    return operand < NO_REGISTER ? KIND_REGISTER : KIND_OTHER;
}

/* The copy in `table` that suits `in`; NULL if there is none. */
static inline instruction_handler *find_specialized(const handler_table *table,
                                                    const struct instruction *in)
{
    return in->size < 4 ? NULL : (*table)[in->size == 8][kind_of(in, 0)][kind_of(in, 1)];
}

#define KNOWN_REGISTER(which) (in->operands[which] & 15)
#define KNOWN_MEMORY(which) MEMORY
#define KNOWN_IMMEDIATE(which) IMMEDIATE

#define DEFINE_HANDLER(name, handler, known_variant, known_size, first, second)                    \
    static void name##_##known_size##_##first##_##second(struct machine *m,                        \
                                                         const struct instruction *in)             \
    {                                                                                              \
        handler(m, &(const struct instruction){.operands = {KNOWN_##first(0), KNOWN_##second(1)},  \
                                               .size = (known_size),                               \
                                               .variant = (known_variant),                         \
                                               .immediate = in->immediate,                         \
                                               .displacement = in->displacement,                   \
                                               .base = in->base,                                   \
                                               .index = in->index,                                 \
                                               .scale = in->scale,                                 \
                                               .segment = NO_REGISTER});                           \
    }

#define HANDLER_ENTRY(name, handler, known_variant, known_size, first, second)                     \
    [(known_size) == 8][KIND_##first][KIND_##second] = name##_##known_size##_##first##_##second,

#define EACH_KIND(what, ...)                                                                       \
    what(__VA_ARGS__, REGISTER, REGISTER) what(__VA_ARGS__, REGISTER, MEMORY)                      \
        what(__VA_ARGS__, REGISTER, IMMEDIATE) what(__VA_ARGS__, MEMORY, REGISTER)                 \
            what(__VA_ARGS__, MEMORY, IMMEDIATE)

#define EACH_CASE(what, ...) EACH_KIND(what, __VA_ARGS__, 4) EACH_KIND(what, __VA_ARGS__, 8)

/* Defines the copies of an ALWAYS_INLINE handler, and their table `name`. */
#define SPECIALIZE(name, handler, variant)                                                         \
    EACH_CASE(DEFINE_HANDLER, name, handler, variant)                                              \
    static handler_table name = {EACH_CASE(HANDLER_ENTRY, name, handler, variant)}
