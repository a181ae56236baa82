/* SPDX-License-Identifier: MIT
 * Forms: the rows that say how to run each mnemonic. Each family of instructions has a table. */
#pragma once

#include <Zydis/Zydis.h>

#include "runahead/x86_64/machine.h"

struct decoded {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline bool decoded_is_x87(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
           ((info->opcode & 0xf8) == 0xd8 || info->mnemonic == ZYDIS_MNEMONIC_FWAIT);
}

/* Finds even a prefix that Zydis takes to have no effect. */
static inline bool decoded_has_prefix(const struct decoded *decoded, uint8_t byte)
{
    for (unsigned i = 0; i < decoded->info.raw.prefix_count; i++)
        if (decoded->info.raw.prefixes[i].value == byte)
            return true;
    return false;
}

/* The operand number (machine.h) of a general register; NO_REGISTER for any other register. */
static inline uint8_t x86_general_number(ZydisRegister name)
{
    if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH)
        return (uint8_t)(HIGH_BYTE + name - ZYDIS_REGISTER_AH);
    if (name >= ZYDIS_REGISTER_SPL && name <= ZYDIS_REGISTER_R15B)
        return (uint8_t)(RSP + name - ZYDIS_REGISTER_SPL);
    if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_BL)
        return (uint8_t)(name - ZYDIS_REGISTER_AL);
    if (name >= ZYDIS_REGISTER_AX && name <= ZYDIS_REGISTER_R15)
        return (name - ZYDIS_REGISTER_AX) % 16;
    return NO_REGISTER;
}

/* How to run one mnemonic. The fields follow FORM()'s arguments. A table ends with {0}. */
struct form {
    ZydisMnemonic mnemonic;
    instruction_handler *run; /* NULL to run the instruction on our processor: see native.h. */
    uint8_t variant;          /* Copied to the instruction, for the handler. */
    /* Completes `in`, or returns false if the instruction cannot be run. May be NULL. */
    bool (*compile)(struct instruction *in, const struct decoded *decoded);
    bool has_vector_operands; /* The instruction's `operands` are numbers of vector registers. */
};

#define FORM(name, ...) {.mnemonic = ZYDIS_MNEMONIC_##name, .run = __VA_ARGS__}

/* The sixteen mnemonics that start with `stem`, each with its condition code as its variant. */
#define CONDITIONAL_FORMS(stem, handler, ...)                                                      \
    FORM(stem##O, handler, 0, __VA_ARGS__), FORM(stem##NO, handler, 1, __VA_ARGS__),               \
        FORM(stem##B, handler, 2, __VA_ARGS__), FORM(stem##NB, handler, 3, __VA_ARGS__),           \
        FORM(stem##Z, handler, 4, __VA_ARGS__), FORM(stem##NZ, handler, 5, __VA_ARGS__),           \
        FORM(stem##BE, handler, 6, __VA_ARGS__), FORM(stem##NBE, handler, 7, __VA_ARGS__),         \
        FORM(stem##S, handler, 8, __VA_ARGS__), FORM(stem##NS, handler, 9, __VA_ARGS__),           \
        FORM(stem##P, handler, 10, __VA_ARGS__), FORM(stem##NP, handler, 11, __VA_ARGS__),         \
        FORM(stem##L, handler, 12, __VA_ARGS__), FORM(stem##NL, handler, 13, __VA_ARGS__),         \
        FORM(stem##LE, handler, 14, __VA_ARGS__), FORM(stem##NLE, handler, 15, __VA_ARGS__)

extern const struct form x86_moves[], x86_arithmetic[], x86_bits[], x86_control[], x86_strings[],
    x86_vectors[];

/* Ends the burst, with the variant as the reason. */
instruction_handler x86_run_stop;
