/* SPDX-License-Identifier: MIT
 * Copies of a handler for the usual sizes and kinds of its two operands. Each runs the same code on
 * an instruction whose fields the compiler knows, so no branch on them is left to mispredict. */
#pragma once

#include "runahead/x86_64/machine.h"

enum kind {
    KIND_REGISTER,
    KIND_MEMORY,
    KIND_IMMEDIATE,
    KIND_OTHER,
};

/* By whether it is of 8 bytes or 4, and by the kinds of its operands. */
typedef instruction_handler *const shapes[2][KIND_OTHER + 1][KIND_OTHER + 1];

static inline enum kind kind_of(const struct instruction *in, unsigned which)
{
    uint8_t operand = in->operands[which];
    if (operand == MEMORY)
        return in->short_address || in->segment != NO_REGISTER ? KIND_OTHER : KIND_MEMORY;
    return operand < NO_REGISTER  ? KIND_REGISTER
           : operand == IMMEDIATE ? KIND_IMMEDIATE
                                  : KIND_OTHER;
}

/* NULL if there is no copy for it. */
static inline instruction_handler *shapes_find(const shapes *table, const struct instruction *in)
{
    return in->size < 4 ? NULL : (*table)[in->size == 8][kind_of(in, 0)][kind_of(in, 1)];
}

#define KNOWN_REGISTER(which) (in->operands[which] & 15)
#define KNOWN_MEMORY(which) MEMORY
#define KNOWN_IMMEDIATE(which) IMMEDIATE

#define SHAPE(name, handler, known_variant, known_size, first, second)                             \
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

#define SHAPE_ENTRY(name, handler, known_variant, known_size, first, second)                       \
    [(known_size) == 8][KIND_##first][KIND_##second] = name##_##known_size##_##first##_##second,

#define EACH_KIND(what, ...)                                                                       \
    what(__VA_ARGS__, REGISTER, REGISTER) what(__VA_ARGS__, REGISTER, MEMORY)                      \
        what(__VA_ARGS__, REGISTER, IMMEDIATE) what(__VA_ARGS__, MEMORY, REGISTER)                 \
            what(__VA_ARGS__, MEMORY, IMMEDIATE)

#define EACH_SHAPE(what, ...) EACH_KIND(what, __VA_ARGS__, 4) EACH_KIND(what, __VA_ARGS__, 8)

/* Defines the copies of an ALWAYS_INLINE handler, and their table `name`. */
#define SHAPES(name, handler, variant)                                                             \
    EACH_SHAPE(SHAPE, name, handler, variant)                                                      \
    static shapes name = {EACH_SHAPE(SHAPE_ENTRY, name, handler, variant)}
