/* SPDX-License-Identifier: MIT
 * On x86-64 the unwinder is asked at each call, as it is for an entry of the kernel's chain.
 * AArch64's CFI does not tell, so there the frame pointer is known by the code that sets it. */
#include "inspect/function_scan.h"

#include "arch/x86_64/decode.h"
#include "unwind/aarch64.h"
#include "unwind/module.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"

enum {
    X86_RDI = 7,
    MAX_ENTRY_SIZE = 64,
};

struct scanner {
    struct unwind_module *module;
    struct function_extent function;
    whet_bytes code;
    struct function_scan *out;
    bool sets_frame_pointer, is_followed;
};

/* Code is given to the unwinder as if the file were mapped at 0. */
static bool find_code(void *module, uint64_t address, struct unwind_code *out)
{
    *out = (struct unwind_code){.end = ((struct unwind_module *)module)->binary->image.size,
                                .module = module};
    return address < out->end;
}

static void note_target(struct scanner *s, uint64_t target)
{
    if (!s->out->first_callee && target - s->function.start >= s->function.size)
        s->out->first_callee = target;
}

/* Each of these takes in the instruction at `at`, and returns its size, or 0 if it is none. */
static size_t scan_aarch64(struct scanner *s, size_t at, bool *is_branch)
{
    struct cursor word = cursor_open_at(s->code, at, order_flip(false));
    uint32_t bits = cursor_u32(&word);
    /* "add x29, sp, #N", or Go's "sub". */
    s->out->has_frame_pointer |= (bits & 0xbfc003ff) == 0x910003fd;
    s->out->calls |= aarch64_follows_call(s->module->binary, s->function.start + at + 4);
    if ((bits >> 26 & 0x1f) == 5) /* "b" or "bl" */
        note_target(s, s->function.start + at + (uint64_t)(int64_t)((int32_t)(bits << 6) / 16));
    *is_branch = (bits >> 26 & 7) == 5;
    return 4;
}

/* Whether it is the instruction `to_rm` or its twin `to_rm + 2`, from one register to another. */
static bool is_between(const struct x86_instruction *in, unsigned to_rm, int from, unsigned to)
{
    if (!in->wide || in->in_memory || (in->opcode != to_rm && in->opcode != to_rm + 2))
        return false;
    bool is_to_rm = in->opcode == to_rm;
    return (is_to_rm ? in->base : in->reg) == to &&
           (from < 0 || (is_to_rm ? in->reg : in->base) == from);
}

static bool moves_stack_unevenly(const struct x86_instruction *in)
{
    enum {
        AND_IN_GROUP = 4,
        SUB = 0x29,
    };
    bool aligns = (in->opcode == 0x81 || in->opcode == 0x83) && (in->reg & 7) == AND_IN_GROUP &&
                  in->wide && !in->in_memory && in->base == X86_RSP;
    return aligns || is_between(in, SUB, -1, X86_RSP);
}

static size_t scan_x86(struct scanner *s, size_t at, bool *is_branch)
{
    enum {
        MOV = 0x89,
        DIRECT_CALL = 0xe8,
    };
    struct x86_instruction in;
    if (!x86_decode(bytes_from(s->code, at), &in))
        return 0;
    enum x86_flow flow = x86_flow(&in);
    size_t next = at + in.size;
    /* A call before all else, but for endbr64, is to a tracer's hook such as __fentry__. */
    if (flow == X86_CALL && (at == 0 || (at == 4 && bytes_starts_with(s->code, ENDBR64))))
        return in.size;
    s->sets_frame_pointer |= is_between(&in, MOV, X86_RSP, X86_RBP);
    /* clang sizes a frame in another register, and then moves that to RSP. */
    s->out->must_have_one |= moves_stack_unevenly(&in) || (is_between(&in, MOV, -1, X86_RSP) &&
                                                           !is_between(&in, MOV, X86_RBP, X86_RSP));
    if (in.opcode == DIRECT_CALL || flow == X86_JUMP)
        note_target(s, s->function.start + next + (uint64_t)in.immediate);
    /* Any call will do, since one that grows the stack precedes the frame. */
    if (flow == X86_CALL && !s->is_followed) {
        const struct unwind_target target = {.find_code = find_code, .context = s->module};
        uint64_t offset = (uint64_t)(s->code.data - s->module->binary->image.data) + next;
        s->is_followed = unwind_link_at(&target, offset, false) != UNWIND_LINK_OTHER;
    }
    s->out->calls |= flow == X86_CALL;
    *is_branch = flow != X86_NEXT;
    return in.size;
}

bool function_scan(struct unwind_module *module, struct function_extent function,
                   struct function_scan *out, branch_addresses *branches, size_t stride,
                   whet_error *err)
{
    struct scanner s = {.module = module,
                        .function = function,
                        .code = elf_bytes_at(module->binary, function.start),
                        .out = out};
    s.code.size = (size_t)MIN(s.code.size, function.size);
    *out = (struct function_scan){0};
    bool is_aarch64 = module->binary->machine == EM_AARCH64;
    for (size_t at = 0, size = 1; size && at + 1 < s.code.size; at += size) {
        bool is_branch = false;
        size = (is_aarch64 ? scan_aarch64 : scan_x86)(&s, at, &is_branch);
        if (branches && is_branch && at && (function.start + at) % stride == 0 &&
            !vec_push(branches, err, function.start + at))
            return false;
    }
    /* Without CFI, the unwinder follows RBP for want of anything better. */
    out->has_frame_pointer |= s.is_followed && (s.sets_frame_pointer || module->has_go ||
                                                module_has_cfi(module, function.start));
    return true;
}

uint64_t function_scan_find_main(const struct elf *binary)
{
    enum {
        LEA = 0x8d,
        MOV_IMMEDIATE = 0xc7,
    };
    whet_bytes code = elf_bytes_at(binary, binary->entry);
    struct x86_instruction in;
    uint64_t main = 0;
    for (size_t at = 0; binary->machine == EM_X86_64 && at < MAX_ENTRY_SIZE &&
                        x86_decode(bytes_from(code, at), &in) && x86_flow(&in) == X86_NEXT;
         at += in.size) {
        if (in.opcode == LEA && in.reg == X86_RDI && in.base == X86_RIP)
            main = binary->entry + at + in.size + (uint64_t)(int64_t)in.displacement;
        if (in.opcode == MOV_IMMEDIATE && !in.in_memory && in.base == X86_RDI)
            main = (uint64_t)in.immediate;
    }
    return main;
}
