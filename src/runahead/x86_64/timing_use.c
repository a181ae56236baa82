/* SPDX-License-Identifier: MIT
 * Takes an instruction's dependencies from Zydis's operands, and its latency from its kind. */
#include "runahead/x86_64/decode.h"

enum {
    FIRST_VECTOR = 16,
    FIRST_MASK = FIRST_VECTOR + 32,
    FLAGS = FIRST_MASK + 8,
    X87_STACK,
};

/* The timing model's number for a register. RSP has none, since processors track it at no cost. */
static uint8_t timing_number(ZydisRegister name)
{
    uint8_t general = x86_general_number(name);
    if (general == RSP)
        return TIMING_NOTHING_READ;
    if (general != NO_REGISTER)
        return general >= HIGH_BYTE ? general - HIGH_BYTE : general;
    if (name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31)
        return FIRST_VECTOR + (name - ZYDIS_REGISTER_XMM0) % 32;
    if (name >= ZYDIS_REGISTER_K1 && name <= ZYDIS_REGISTER_K7)
        return (uint8_t)(FIRST_MASK + name - ZYDIS_REGISTER_K0);
    if (name >= ZYDIS_REGISTER_ST0 && name <= ZYDIS_REGISTER_ST7)
        return X87_STACK;
    return name == ZYDIS_REGISTER_RFLAGS ? FLAGS : TIMING_NOTHING_READ;
}

static unsigned cycles_of(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    const char *name = ZydisMnemonicGetString(info->mnemonic);
    if (strstr(name, "div") || strstr(name, "sqrt") || (info->attributes & ZYDIS_ATTRIB_HAS_LOCK))
        return 16;
    if (info->meta.category == ZYDIS_CATEGORY_DATAXFER)
        return 0;
    ZydisElementType type = decoded->operands[0].element_type;
    bool is_real = info->operand_count && type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
                   type <= ZYDIS_ELEMENT_TYPE_FLOAT80;
    return is_real || info->meta.category == ZYDIS_CATEGORY_CONVERT || strstr(name, "mul") ? 4 : 1;
}

/* An XOR of a register with itself does not wait for the register's old value. */
static bool only_clears(const struct decoded *decoded)
{
    const ZydisDecodedOperand *last = &decoded->operands[decoded->info.operand_count_visible - 1];
    return last[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           last[0].reg.value == last[-1].reg.value &&
           strstr(ZydisMnemonicGetString(decoded->info.mnemonic), "xor");
}

struct timing_use x86_timing_use(const struct decoded *decoded)
{
    const uint8_t none = TIMING_NOTHING_READ, nowhere = TIMING_NOTHING_WRITTEN;
    struct timing_use use = {.address = {none, none},
                             .reads = {none, none, none},
                             .writes = {nowhere, nowhere},
                             .latency = (uint8_t)(cycles_of(decoded) * TIMING_CYCLE)};
    bool reads = decoded->info.operand_count_visible < 2 || !only_clears(decoded);
    size_t read_count = 0, write_count = 0;
    for (const ZydisDecodedOperand *operand = decoded->operands;
         operand < decoded->operands + decoded->info.operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT) {
            use.address[0] = timing_number(operand->mem.base);
            use.address[1] = timing_number(operand->mem.index);
        }
        uint8_t number =
            operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? timing_number(operand->reg.value) : none;
        if (number == none)
            continue;
        if (reads && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) &&
            read_count < COUNT_OF(use.reads))
            use.reads[read_count++] = number;
        if ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            write_count < COUNT_OF(use.writes))
            use.writes[write_count++] = number;
    }
    return use;
}
