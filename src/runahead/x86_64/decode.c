/* SPDX-License-Identifier: MIT
 * Decodes an instruction with Zydis, and picks its handler from the tables of forms. */
#include "runahead/x86_64/decode.h"

void decoder_start(struct decoder *decoder)
{
    static const struct form *const families[] = {x86_moves,   x86_arithmetic, x86_bits,
                                                  x86_control, x86_strings,    x86_vectors};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct form *form = families[i]; form->mnemonic; form++)
            decoder->forms[form->mnemonic] = form;
    host_find_sets(decoder->sets);
    ZydisDecoderInit(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* Without their extensions, TZCNT and LZCNT are BSF and BSR. MPX's opcodes are always NOPs. */
    ZydisDecoderEnableMode(&decoder->zydis, ZYDIS_DECODER_MODE_TZCNT,
                           decoder->sets[ZYDIS_ISA_SET_BMI1] == HOST_COMPUTES);
    ZydisDecoderEnableMode(&decoder->zydis, ZYDIS_DECODER_MODE_LZCNT,
                           decoder->sets[ZYDIS_ISA_SET_LZCNT] == HOST_COMPUTES);
    ZydisDecoderEnableMode(&decoder->zydis, ZYDIS_DECODER_MODE_MPX, false);
}

static void compile_address(struct instruction *in, const ZydisDecodedOperandMem *memory)
{
    bool is_relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
    in->displacement = (uint64_t)memory->disp.value + (is_relative ? in->address + in->length : 0);
    in->base = x86_general_number(memory->base);
    in->index = memory->type == ZYDIS_MEMOP_TYPE_VSIB ? (uint8_t)ZydisRegisterGetId(memory->index)
                                                      : x86_general_number(memory->index);
    in->scale = memory->scale;
    if (memory->segment == ZYDIS_REGISTER_FS)
        in->segment = FS_BASE;
    else if (memory->segment == ZYDIS_REGISTER_GS)
        in->segment = GS_BASE;
    else
        in->segment = NO_REGISTER;
}

/* False if no handler could take the operands. The memory address is filled in even then. */
static bool compile_operands(struct instruction *in, const struct decoded *decoded,
                             bool takes_vectors)
{
    bool fits = decoded->info.operand_count_visible <= COUNT_OF(in->operands);
    for (unsigned i = 0; i < decoded->info.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        uint8_t code = MEMORY;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            compile_address(in, &operand->mem);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            code = IMMEDIATE;
            in->immediate =
                operand->imm.value.u + (operand->imm.is_relative ? in->address + in->length : 0);
        } else if (takes_vectors) {
            code = (uint8_t)ZydisRegisterGetId(operand->reg.value);
        } else {
            code = x86_general_number(operand->reg.value);
            fits &= operand->type == ZYDIS_OPERAND_TYPE_REGISTER && code != NO_REGISTER;
        }
        if (i < COUNT_OF(in->operands))
            in->operands[i] = code;
    }
    return fits;
}

static bool compile(struct decoder *decoder, struct instruction *in, const struct decoded *decoded)
{
    const struct form *form = decoder->forms[in->mnemonic];
    enum host_support support = decoder->sets[decoded->info.meta.isa_set];
    bool fits = compile_operands(in, decoded, form && form->has_vector_operands);
    if (support == HOST_LACKS)
        return false;
    if (form && form->run && fits) {
        instruction_handler *copy =
            form->specialized ? find_specialized(form->specialized, in) : NULL;
        in->run = copy ? copy : form->run;
        in->variant = form->variant;
        return !form->compile || form->compile(in, decoded);
    }
    return (support == HOST_COMPUTES || (form && !form->run) || decoded_is_x87(decoded)) &&
           native_compile(&decoder->stubs, in, decoded);
}

/* With a 32-bit address, a SIB byte that has no base, and REX.B, Zydis 4.0 takes R13D for the base
 * and loses the displacement. */
static void correct_missing_base(struct decoded *decoded)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->info.raw;
    if (!(decoded->info.attributes & ZYDIS_ATTRIB_HAS_SIB) || raw->modrm.mod != 0)
        return;
    for (ZydisDecodedOperand *operand = decoded->operands;
         operand < decoded->operands + decoded->info.operand_count_visible; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.base == ZYDIS_REGISTER_R13D) {
            operand->mem.base = ZYDIS_REGISTER_NONE;
            operand->mem.disp.value = raw->disp.value;
        }
    }
}

bool decoder_decode(struct decoder *decoder, whet_bytes code, uint64_t address,
                    struct instruction *out)
{
    struct decoded decoded;
    ZydisDecoderContext context;
    const ZydisDecodedInstruction *info = &decoded.info;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder->zydis, &context, code.data, code.size,
                                                    &decoded.info)) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder->zydis, &context, info, decoded.operands,
                                                 info->operand_count)))
        return false;
    correct_missing_base(&decoded);
    *out = (struct instruction){.address = address,
                                .mnemonic = (uint16_t)info->mnemonic,
                                .size = info->operand_width / 8,
                                .base = NO_REGISTER,
                                .index = NO_REGISTER,
                                .segment = NO_REGISTER,
                                .short_address = info->address_width == 32,
                                .use = x86_timing_use(&decoded),
                                .length = info->length};
    memcpy(out->bytes, code.data, info->length);
    if (!compile(decoder, out, &decoded)) {
        out->run = x86_run_stop;
        out->variant = RUNAHEAD_UNSUPPORTED;
    }
    return true;
}
