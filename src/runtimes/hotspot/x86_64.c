/* SPDX-License-Identifier: MIT
 * The JVM's frames on x86-64 (HotSpot's cpu/x86/frame_x86.hpp). */
#include "arch/x86_64/x86.h"
#include "runtimes/hotspot/step.h"

enum {
    SLOT_BYTECODE = 64,
    FIXED_FRAME = 72,

    DWARF_RAX = 0,
    DWARF_RBX = 3,
    DWARF_R13 = 13,

    LONGEST_EXIT = 40,
    LONGEST_CALL = 8,
};

#define POP_RETURN_ADDRESS "\x58\x4c\x8d\x74\xcc\xf8" /* pop %rax; lea -8(%rsp,%rcx,8),%r14 */
#define BEGIN_FRAME "\x50\x55\x48\x8b\xec\x41\x55" /* push %rax, %rbp; mov %rsp,%rbp; push %r13 */
#define END_FRAME "\xc9\x41\x5d\x48\x8b\xe3"       /* leave; pop %r13; mov %rbx,%rsp */

static bool follows_call(whet_bytes before)
{
    for (size_t size = 2; size <= MIN(before.size, (size_t)LONGEST_CALL); size++) {
        struct x86_instruction in;
        if (x86_decode(bytes_from(before, before.size - size), &in) && in.size == size &&
            (x86_branch_kind(&in) == BRANCH_CALL || x86_branch_kind(&in) == BRANCH_INDIRECT_CALL))
            return true;
    }
    return false;
}

static uint64_t find_in(whet_bytes code, uint64_t start, uint64_t end, const char *pattern)
{
    const uint8_t *at = memmem(code.data + start, end - start, pattern, strlen(pattern));
    return at ? (uint64_t)(at - code.data) : 0;
}

static void study_entry(whet_bytes interpreter, struct method_entry *entry)
{
    entry->push = find_in(interpreter, entry->start, entry->end, BEGIN_FRAME);
    if (entry->push)
        entry->pop = find_in(interpreter, entry->start, entry->push, POP_RETURN_ADDRESS);
}

/* As a method begins, R13 has the caller's stack pointer. */
static bool find_in_entry(struct stepper *s, const struct method_entry *entry, uint64_t at,
                          struct caller *caller)
{
    uint64_t r13 = stepper_register(s, DWARF_R13);
    if (entry->push && at > entry->push + 5 && s->fp - s->sp >= FIXED_FRAME)
        return false;
    if (!entry->push || at <= (entry->pop ?: entry->push - 1) || at == entry->push + 1)
        *caller = caller_without_frame(s, stepper_word(s, s->sp), r13);
    else if (at <= entry->push)
        *caller = caller_without_frame(s, stepper_register(s, DWARF_RAX), r13);
    else
        *caller = caller_above_record(s, at == entry->push + 2 ? s->sp : s->fp);
    caller->sp =
        entry->push && at > entry->push + 5 ? stepper_word(s, s->fp - SLOT_CALLER_SP) : r13;
    return true;
}

/* As a method ends, RBX has the caller's stack pointer. */
static bool find_in_exit(struct stepper *s, uint64_t at, struct caller *caller)
{
    whet_bytes code = hotspot_interpreter(s->vm);
    uint64_t leave =
        find_in(code, at - MIN(at, (uint64_t)LONGEST_EXIT), MIN(code.size, at + 5), END_FRAME);
    struct x86_instruction in;
    uint64_t next = leave + 1;
    while (leave && next < at && x86_decode(bytes_from(code, next), &in) &&
           x86_branch_kind(&in) != BRANCH_RETURN && x86_branch_kind(&in) != BRANCH_INDIRECT_JUMP)
        next += in.size;
    if (!leave || next != at)
        return false;
    *caller = caller_without_frame(
        s, at == leave + 1 ? stepper_word(s, s->sp) : stepper_register(s, DWARF_R13),
        stepper_register(s, DWARF_RBX));
    return true;
}

/* How far an instruction lowers the stack pointer. */
static int64_t growth_by(const struct x86_instruction *in)
{
    bool is_on_sp =
        (in->opcode == 0x81 || in->opcode == 0x83) && !in->in_memory && in->base == X86_RSP;
    if (is_on_sp && (in->reg & 7) == 5)
        return in->immediate;
    if (is_on_sp && (in->reg & 7) == 0)
        return -in->immediate;
    if (in->opcode >= 0x50 && in->opcode <= 0x5f)
        return in->opcode < 0x58 ? 8 : -8;
    return 0;
}

static bool find_in_prologue(struct stepper *s, const struct blob *blob, struct caller *caller)
{
    uint64_t size = 8;
    bool has_moved_fp = false;
    struct x86_instruction in;
    if (s->pc >= MIN(blob->frame_complete, blob->verified_entry + LONGEST_PROLOGUE) &&
        s->pc > blob->verified_entry)
        return false;
    for (uint64_t at = blob->verified_entry; at < s->pc && x86_decode(blob_code_at(blob, at), &in);
         at += in.size) {
        size += (uint64_t)growth_by(&in);
        has_moved_fp |= (in.opcode == 0x8b || in.opcode == 0x8d) && in.reg == X86_RBP;
    }
    *caller = caller_above_frame(s, size);
    if (!has_moved_fp && size < blob->frame_size + 8U && s->has_fp)
        caller->fp = s->fp;
    return true;
}

/* An epilogue is "add $N,%rsp; pop %rbp", then a poll for safepoints, and a return. A slow path
 * saves registers below the frame, and pops them before it jumps back. So the code up to the next
 * jump tells what is on the stack. */
static uint64_t size_by_code(const struct blob *blob, uint64_t pc)
{
    int64_t growth = 0;
    struct x86_instruction in;
    for (size_t i = 0; i < LONGEST_SLOW_PATH && x86_decode(blob_code_at(blob, pc), &in);
         i++, pc += in.size) {
        enum branch_kind kind = x86_branch_kind(&in);
        growth += growth_by(&in);
        if (kind == BRANCH_RETURN)
            return (uint64_t)(8 - growth);
        if (in.opcode == 0x5d && in.reg == X86_RBP)
            return (uint64_t)(8 - growth);
        if (in.opcode == 0xc9 || kind == BRANCH_TRAP || kind == BRANCH_INDIRECT_JUMP)
            return blob->frame_size;
        if (kind == BRANCH_JUMP || (kind == BRANCH_CALL && growth >= 0))
            return blob->frame_size - (uint64_t)MIN(growth, 0);
    }
    return blob->frame_size;
}

static struct caller find_by_code(struct stepper *s, const struct blob *blob)
{
    return caller_above_frame(s, size_by_code(blob, s->pc));
}

/* An adapter moves the arguments between an interpreted and a compiled frame, and holds the return
 * address in RAX meanwhile. */
static bool step_adapter(struct stepper *s)
{
    uint64_t r13 = stepper_register(s, DWARF_R13), rax = stepper_register(s, DWARF_RAX);
    uint64_t top = stepper_word(s, s->sp);
    bool has_r13 = r13 - s->sp <= LARGEST_ARGUMENTS;
    return (has_r13 && stepper_arrive(s, caller_without_frame(s, top, r13), false)) ||
           stepper_arrive(s, caller_without_frame(s, top, s->sp + 8), false) ||
           (has_r13 && stepper_arrive(s, caller_without_frame(s, rax, r13), false)) ||
           stepper_arrive(s, caller_without_frame(s, rax, s->sp), false);
}

const struct hotspot_processor hotspot_x86_64 = {
    .bytecode_slot = SLOT_BYTECODE,
    .method_register = DWARF_RBX,
    .bytecode_register = DWARF_R13,
    .follows_call = follows_call,
    .study_entry = study_entry,
    .find_in_entry = find_in_entry,
    .find_in_exit = find_in_exit,
    .find_in_prologue = find_in_prologue,
    .find_by_code = find_by_code,
    .step_adapter = step_adapter,
};
