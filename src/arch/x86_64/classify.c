/* SPDX-License-Identifier: MIT
 * Classifies instructions: the most common by their opcodes, and the rest with Zydis. The installed
 * libraries leave this file out. */
#include <Zydis/Zydis.h>

#include "arch/x86_64/x86.h"

static uint8_t cost_of(const ZydisDecodedInstruction *in)
{
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
    case ZYDIS_MNEMONIC_DIVSS:
    case ZYDIS_MNEMONIC_DIVSD:
    case ZYDIS_MNEMONIC_DIVPS:
    case ZYDIS_MNEMONIC_DIVPD:
    case ZYDIS_MNEMONIC_VDIVSS:
    case ZYDIS_MNEMONIC_VDIVSD:
    case ZYDIS_MNEMONIC_VDIVPS:
    case ZYDIS_MNEMONIC_VDIVPD:
    case ZYDIS_MNEMONIC_SQRTSS:
    case ZYDIS_MNEMONIC_SQRTSD:
    case ZYDIS_MNEMONIC_VSQRTSS:
    case ZYDIS_MNEMONIC_VSQRTSD:
        return COST_DIVIDE;
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_IMUL:
        return COST_MULTIPLY;
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_PAUSE:
        return COST_ATOMIC;
    default:
        return in->attributes & ZYDIS_ATTRIB_HAS_LOCK ? COST_ATOMIC : COST_SIMPLE;
    }
}

static enum branch_kind kind_of(const ZydisDecodedInstruction *in)
{
    bool is_direct = in->raw.imm[0].is_relative;
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return BRANCH_RETURN;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return BRANCH_TRAP;
    default:
        return is_direct ? BRANCH_CONDITIONAL : BRANCH_NONE;
    }
}

static struct classified classify(ZydisMachineMode mode, ZydisStackWidth width, whet_bytes code)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction in;
    ZydisDecoderInit(&decoder, mode, width);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &in)))
        return (struct classified){.size = 1, .kind = BRANCH_TRAP, .cost = COST_SIMPLE};
    enum branch_kind kind = kind_of(&in);
    uint64_t distance = in.raw.imm[0].is_relative ? in.raw.imm[0].value.u + in.length : 0;
    return (struct classified){.distance = (int32_t)distance,
                               .size = in.length,
                               .kind = kind,
                               .cost = kind >= BRANCH_CONDITIONAL ? COST_BRANCH : cost_of(&in)};
}

/* The opcodes that make up most code, a row for each high digit. All their forms are valid, with
 * no prefix but REX and, for those that do not branch, 0x66.
 *   s  simple     m  simple with an operand in memory     0  simple if ModRM's reg is 0
 *   j  conditional jump     J  jump     c  call     r  return     .  left to Zydis */
static const char common_opcodes[2][16][17] = {
    {"ssssss..ssssss..", "ssssss..ssssss..", "ssssss..ssssss..", "ssssss..ssssss..",
     "................", "ssssssssssssssss", "...s....s.s.....", "jjjjjjjjjjjjjjjj",
     "ss.sssssssss.m..", "s.......ss......", "........ss......", "ssssssssssssssss",
     "ss.r..00........", "ssss............", "........cJ.J....", "......00......00"},
    {"................", "ss.............s", "........ss......", "................",
     "ssssssssssssssss", ".......s........", "................", "................",
     "jjjjjjjjjjjjjjjj", "ssssssssssssssss", "................", "......ss......ss",
     "................", "................", "................", "................"},
};

/* Several times faster than Zydis. False for any instruction that it does not know. */
static bool classify_common(whet_bytes code, struct classified *out)
{
    if (code.size < 4)
        return false;
    bool is_short = code.data[0] == 0x66;
    const uint8_t *opcode = code.data + is_short;
    opcode += *opcode >> 4 == 4;
    bool is_escaped = *opcode == 0x0f;
    opcode += is_escaped;
    char form = common_opcodes[is_escaped][*opcode >> 4][*opcode & 15];
    enum branch_kind kind = form == 'j'   ? BRANCH_CONDITIONAL
                            : form == 'J' ? BRANCH_JUMP
                            : form == 'c' ? BRANCH_CALL
                            : form == 'r' ? BRANCH_RETURN
                                          : BRANCH_NONE;
    struct x86_instruction in;
    if (form == '.' || (is_short && kind != BRANCH_NONE) || !x86_decode_in(8, code, &in) ||
        (form == 'm' && !in.in_memory) || (form == '0' && (in.reg & 7) != 0))
        return false;
    bool is_relative = kind != BRANCH_NONE && kind != BRANCH_RETURN;
    *out = (struct classified){.distance = is_relative ? (int32_t)(in.immediate + in.size) : 0,
                               .size = (uint8_t)in.size,
                               .kind = kind,
                               .cost = kind == BRANCH_NONE ? COST_SIMPLE : COST_BRANCH};
    return true;
}

struct classified x86_classify(whet_bytes code)
{
    struct classified in;
    return classify_common(code, &in)
               ? in
               : classify(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64, code);
}

struct classified i386_classify(whet_bytes code)
{
    return classify(ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32, code);
}
