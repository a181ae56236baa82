/* SPDX-License-Identifier: MIT
 * Spells instructions with Zydis. The installed libraries leave this file out. */
#include <Zydis/Zydis.h>

#include "arch/x86_64/x86.h"

static struct spelled spell(ZydisMachineMode mode, ZydisStackWidth width, whet_bytes code,
                            uint64_t address, bool is_intel)
{
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct spelled out;
    ZydisDecoderInit(&decoder, mode, width);
    ZydisFormatterInit(&formatter,
                       is_intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true);
    static const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < COUNT_OF(paddings); i++)
        ZydisFormatterSetProperty(&formatter, paddings[i], ZYDIS_PADDING_DISABLED);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &in, operands)) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &in, operands,
                                                      in.operand_count_visible, out.text,
                                                      sizeof out.text, address, NULL)))
        return (struct spelled){"(bad)"};
    return out;
}

struct spelled x86_spell(whet_bytes code, uint64_t address, bool is_intel)
{
    return spell(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64, code, address, is_intel);
}

struct spelled i386_spell(whet_bytes code, uint64_t address, bool is_intel)
{
    return spell(ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32, code, address, is_intel);
}
