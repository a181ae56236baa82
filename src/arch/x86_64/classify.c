/* SPDX-License-Identifier: MIT
 * Classifies branches with Zydis, and finds calls and jump tables by their bytes. */
#include <Zydis/Zydis.h>

#include "arch/x86_64/x86.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
};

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

struct classified x86_classify(whet_bytes code)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction in;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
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

static uint64_t displacement_at(const uint8_t *code)
{
    struct cursor c = cursor_open((whet_bytes){code, 4}, order_flip(false));
    return (uint64_t)(int32_t)cursor_u32(&c);
}

bool x86_next_call(struct call_scan *scan)
{
    const uint8_t *code = scan->code.data;
    for (size_t at = scan->next, size = scan->code.size; at < size; at++) {
        if (likely(code[at] < CALL || code[at] > SHORT_JUMP))
            continue;
        if (code[at] == SHORT_JUMP && size - at >= 2)
            scan->target = at + 2 + (uint64_t)(int8_t)code[at + 1];
        else if (code[at] <= JUMP && size - at >= 5)
            scan->target = at + 5 + displacement_at(code + at + 1);
        else
            continue;
        scan->source = at;
        scan->next = at + 1;
        return true;
    }
    return false;
}

/* Knows `lea TABLE(%rip), %reg`, and a 64-bit jump or load through `TABLE(,%reg,8)`. */
bool x86_find_jump_table(const uint8_t *code, const struct classified *in, struct jump_table *out)
{
    if (in->size < 7)
        return false;
    const uint8_t *end = code + in->size;
    *out = (struct jump_table){.address = displacement_at(end - 4)};
    if (in->size == 7 && (end[-7] & 0xf8) == 0x48 && end[-6] == 0x8d && (end[-5] & 0xc7) == 0x05) {
        out->address += in->address + in->size;
        out->is_relative = true;
        return true;
    }
    bool is_load = in->size == 8 && (end[-8] & 0xf8) == 0x48 && end[-7] == 0x8b;
    return (is_load || in->kind == BRANCH_INDIRECT_JUMP) && (end[-6] & 0xc7) == 0x04 &&
           (end[-5] & 0xc7) == 0xc5;
}
