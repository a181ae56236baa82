/* SPDX-License-Identifier: MIT
 * What x86 instructions tell of a function's frame pointer, and of where main() is. */
#include "arch/x86_64/x86.h"

enum {
    SUB = 0x29,
    MOV = 0x89,
    LEA = 0x8d,
    MOV_IMMEDIATE = 0xc7,
    AND_IN_GROUP = 4,
    ANY_REGISTER = -1,
    MAX_ENTRY_SIZE = 64,
};

/* Whether `in` is the opcode `to_rm`, or its twin `to_rm + 2`, from one register to another. */
static bool is_between(const struct x86_instruction *in, unsigned to_rm, int from, unsigned to)
{
    if (!in->wide || in->in_memory || (in->opcode != to_rm && in->opcode != to_rm + 2))
        return false;
    bool is_to_rm = in->opcode == to_rm;
    return (is_to_rm ? in->base : in->reg) == to &&
           (from == ANY_REGISTER || (is_to_rm ? in->reg : in->base) == from);
}

/* clang sizes a frame in another register, and then moves that register to RSP. */
static bool moves_stack_unevenly(const struct x86_instruction *in)
{
    bool aligns = (in->opcode == 0x81 || in->opcode == 0x83) && (in->reg & 7) == AND_IN_GROUP &&
                  in->wide && !in->in_memory && in->base == X86_RSP;
    return aligns || is_between(in, SUB, ANY_REGISTER, X86_RSP) ||
           (is_between(in, MOV, ANY_REGISTER, X86_RSP) && !is_between(in, MOV, X86_RBP, X86_RSP));
}

static struct frame_clues read_clues(unsigned word, whet_bytes function, size_t offset)
{
    struct x86_instruction in;
    if (!x86_decode_in(word, bytes_from(function, offset), &in))
        return (struct frame_clues){0};
    enum branch_kind kind = x86_branch_kind(&in);
    /* A call before all else, but for endbr64, is to a tracer's hook such as __fentry__. */
    if (branch_is_call(kind) &&
        (offset == 0 || (offset == 4 && bytes_starts_with(function, X86_ENDBR64))))
        return (struct frame_clues){.size = in.size};
    return (struct frame_clues){
        .distance = kind == BRANCH_CALL || kind == BRANCH_JUMP ? in.size + in.immediate : 0,
        .size = in.size,
        .is_branch = kind != BRANCH_NONE,
        .is_call = branch_is_call(kind),
        .sets_frame_pointer = is_between(&in, MOV, X86_RSP, X86_RBP),
        .needs_frame_pointer = moves_stack_unevenly(&in),
    };
}

struct frame_clues x86_read_clues(whet_bytes function, size_t offset)
{
    return read_clues(8, function, offset);
}

struct frame_clues i386_read_clues(whet_bytes function, size_t offset)
{
    return read_clues(4, function, offset);
}

uint64_t x86_find_main(const struct elf *binary)
{
    whet_bytes code = elf_bytes_at(binary, binary->entry);
    struct x86_instruction in;
    uint64_t main = 0;
    for (size_t at = 0; at < MAX_ENTRY_SIZE && x86_decode(bytes_from(code, at), &in) &&
                        x86_branch_kind(&in) == BRANCH_NONE;
         at += in.size) {
        if (in.opcode == LEA && in.reg == X86_RDI && in.base == X86_RIP)
            main = binary->entry + at + in.size + (uint64_t)(int64_t)in.displacement;
        if (in.opcode == MOV_IMMEDIATE && !in.in_memory && in.base == X86_RDI)
            main = (uint64_t)in.immediate;
    }
    return main;
}
