/* SPDX-License-Identifier: MIT
 * Decodes an instruction with Zydis, picks its handler from the tables of forms, and describes it
 * to the timing model. */
#include "runahead/x86_64/decode.h"

void decoder_start(struct decoder *decoder)
{
    static const struct form *const families[] = {x86_moves,   x86_arithmetic, x86_bits,
                                                  x86_control, x86_strings,    x86_vectors};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct form *form = families[i]; form->mnemonic; form++)
            decoder->forms[form->mnemonic] = form;
    host_find_sets(decoder->sets);
    decoder->translates = decoder->sets[ZYDIS_ISA_SET_LAHF] == HOST_COMPUTES;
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
        in->run = form->run;
        in->variant = form->variant;
        return !form->compile || form->compile(in, decoded);
    }
    return (support == HOST_COMPUTES || (form && !form->run) || decoded_is_x87(decoded)) &&
           native_compile(&decoder->stubs, in, decoded);
}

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
        return TIMED_X87_STACK;
    return name == ZYDIS_REGISTER_RFLAGS ? TIMED_FLAGS : TIMING_NOTHING_READ;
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

/* Takes an instruction's dependencies from Zydis's operands, and its latency from its kind. */
static struct timing_use timing_use_of(const struct decoded *decoded)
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
                                .use = timing_use_of(&decoded),
                                .length = info->length};
    memcpy(out->bytes, code.data, info->length);
    if (!compile(decoder, out, &decoded)) {
        out->run = x86_run_stop;
        out->variant = RUNAHEAD_UNSUPPORTED;
    }
    return true;
}
