/* SPDX-License-Identifier: MIT
 * An instruction length decoder for 64-bit and 32-bit mode. */
#include "arch/x86_64/x86.h"

enum {
    MAX_SIZE = 15,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* What follows each opcode, a row for each high digit:
 *   .  nothing       m  ModRM            x  invalid       p  it is a prefix
 *   b  imm8          B  ModRM, imm8      w  imm16         e  imm16, imm8
 *   z  imm16 or 32   Z  ModRM, z         v  z or imm64    d  rel32
 *   o  an address    t  ModRM, and for TEST an immediate  *  another opcode map */
static const char one_byte_forms[16][17] = {
    "mmmmbzxxmmmmbzx*", "mmmmbzxxmmmmbzxx", "mmmmbzpxmmmmbzpx", "mmmmbzpxmmmmbzpx",
    "pppppppppppppppp", "................", "xx*mppppzZbB....", "bbbbbbbbbbbbbbbb",
    "BZxBmmmmmmmmmmmm", "..........x.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
    "BBw.**BZe.w..bx.", "mmmmxxx.mmmmmmmm", "bbbbbbbbddxb....", "p.pp..tt......mm",
};

/* 32-bit mode has more instructions, and no REX. It has no 16-bit addresses or far pointers here.
 */
static const char narrow_forms[16][17] = {
    "mmmmbz..mmmmbz.*", "mmmmbz..mmmmbz..", "mmmmbzp.mmmmbzp.", "mmmmbzp.mmmmbzp.",
    "................", "................", "..*mppppzZbB....", "bbbbbbbbbbbbbbbb",
    "BZBBmmmmmmmmmmmm", "..........x.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
    "BBw.**BZe.w..b..", "mmmmbbx.mmmmmmmm", "bbbbbbbbddxb....", "p.pp..tt......mm",
};

static const char escaped_forms[16][17] = {
    "mmmmx.....x.xm.B", "mmmmmmmmmmmmmmmm", "mmmmxxxxmmmmmmmm", "......x.*x*xxxxx",
    "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmmmmmmm",
    "dddddddddddddddd", "mmmmmmmmmmmmmmmm", "...mBmmm...mBmmm", "mmmmmmmmmmBmmmmm",
    "mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};

struct prefixes {
    uint8_t rex;
    bool short_operand, short_address;
};

static char form_of(const char forms[16][17], uint8_t opcode)
{
    return forms[opcode >> 4][opcode & 15];
}

static int64_t read_signed(struct cursor *c, size_t size)
{
    whet_bytes bytes = cursor_take(c, size);
    uint64_t value = bytes.size && bytes.data[bytes.size - 1] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = bytes.size; i-- > 0;)
        value = value << 8 | bytes.data[i];
    return (int64_t)value;
}

/* Reads the rest of an opcode that starts with an escape, VEX or EVEX byte, and gives its form. */
static char read_long_opcode(struct cursor *c, uint8_t first, struct x86_instruction *out)
{
    uint8_t second = cursor_u8(c);
    unsigned map = 1;
    if (first == 0x0f) {
        out->opcode = X86_ESCAPED | second;
        if (form_of(escaped_forms, second) != '*')
            return form_of(escaped_forms, second);
        map = second == 0x38 ? 2 : 3;
    } else if (first != 0xc5) {
        map = second & 7;
        cursor_take(c, first == 0xc4 ? 1 : 2);
    }
    out->opcode = X86_VECTOR;
    uint8_t opcode = cursor_u8(c);
    if (map == 1)
        return form_of(escaped_forms, opcode);
    return map == 3 ? (char)'B' : (char)'m';
}

static void read_modrm(struct cursor *c, uint8_t rex, struct x86_instruction *out)
{
    uint8_t modrm = cursor_u8(c), mode = modrm >> 6, base = modrm & 7;
    bool has_sib = mode != 3 && base == 4, indexed = false;
    if (has_sib) {
        uint8_t sib = cursor_u8(c);
        base = sib & 7;
        indexed = (sib >> 3 & 7) != 4 || rex & REX_X;
    }
    bool no_base = mode == 0 && base == 5;
    out->in_memory = mode != 3;
    out->reg = (uint8_t)((modrm >> 3 & 7) | (rex & REX_R ? 8 : 0));
    out->base = (uint8_t)(base | (rex & REX_B ? 8 : 0));
    if (no_base || indexed)
        out->base = has_sib ? X86_OTHER : X86_RIP;
    out->displacement = (int32_t)read_signed(c, mode == 1 ? 1 : mode == 2 || no_base ? 4 : 0);
}

static size_t immediate_size(char form, unsigned word, struct prefixes prefixes,
                             const struct x86_instruction *in)
{
    size_t operand_size = prefixes.short_operand && !in->wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return operand_size;
    case 'v':
        return in->wide ? word : operand_size;
    case 'o':
        return prefixes.short_address ? word / 2 : word;
    case 't':
        return (in->reg & 7) > 1 ? 0 : in->opcode & 1 ? operand_size : 1;
    default:
        return 0;
    }
}

bool x86_decode_in(unsigned word, whet_bytes code, struct x86_instruction *out)
{
    code.size = MIN(code.size, (size_t)MAX_SIZE);
    struct cursor c = cursor_open(code, false);
    struct prefixes prefixes = {0};
    uint8_t byte;
    char form;
    while ((form = form_of(word == 8 ? one_byte_forms : narrow_forms, byte = cursor_u8(&c))) ==
           'p') {
        prefixes.rex = byte >> 4 == 4 ? byte : 0;
        prefixes.short_operand |= byte == 0x66;
        prefixes.short_address |= byte == 0x67;
    }
    *out =
        (struct x86_instruction){.opcode = byte,
                                 .wide = word == 8 ? prefixes.rex & REX_W : !prefixes.short_operand,
                                 .reg = (uint8_t)((byte & 7) | (prefixes.rex & REX_B ? 8 : 0)),
                                 .base = X86_OTHER};
    if (form == '*')
        form = read_long_opcode(&c, byte, out);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_modrm(&c, prefixes.rex, out);
    if (word == 4 && out->base == X86_RIP)
        out->base = X86_OTHER;
    out->immediate = read_signed(&c, immediate_size(form, word, prefixes, out));
    out->size = (uint8_t)(code.size - cursor_left(&c));
    return form != 'x' && !c.failed;
}

enum branch_kind x86_branch_kind(const struct x86_instruction *in)
{
    switch (in->opcode) {
    case 0xe8:
        return BRANCH_CALL;
    case 0xc2:
    case 0xc3:
        return BRANCH_RETURN;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case X86_ESCAPED + 0x80 ... X86_ESCAPED + 0x8f:
        return BRANCH_CONDITIONAL;
    case 0xe9:
    case 0xeb:
        return BRANCH_JUMP;
    case 0xff:
        if ((in->reg & 7) == 2)
            return BRANCH_INDIRECT_CALL;
        return (in->reg & 7) == 4 ? BRANCH_INDIRECT_JUMP : BRANCH_NONE;
    case 0xcd: /* int, of which 0x80 is a system call */
        return (uint8_t)in->immediate == 0x80 ? BRANCH_NONE : BRANCH_TRAP;
    case 0xcc:               /* int3 */
    case 0xf4:               /* hlt */
    case X86_ESCAPED + 0x0b: /* ud2 */
        return BRANCH_TRAP;
    default:
        return BRANCH_NONE;
    }
}

static struct classified skim(unsigned word, whet_bytes code)
{
    struct x86_instruction in;
    if (!x86_decode_in(word, code, &in))
        return (struct classified){.size = 1, .kind = BRANCH_TRAP};
    struct classified out = {.size = in.size, .kind = x86_branch_kind(&in)};
    bool is_indirect = out.kind == BRANCH_INDIRECT_CALL || out.kind == BRANCH_INDIRECT_JUMP;
    if (out.kind == BRANCH_CALL || branch_is_direct_jump(out.kind))
        out.distance = (int32_t)(in.size + in.immediate);
    else if (is_indirect && in.base == X86_RIP)
        out.distance = (int32_t)(in.size + (int64_t)in.displacement);
    return out;
}

struct classified x86_skim(whet_bytes code)
{
    return skim(8, code);
}

struct classified i386_skim(whet_bytes code)
{
    return skim(4, code);
}
