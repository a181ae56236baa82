/* SPDX-License-Identifier: MIT
 * Steps out of the JVM's frames on x86-64 (HotSpot's cpu/x86/frame_x86.hpp).
 *
 * An interpreted frame hangs on RBP, and holds its caller's stack pointer. A compiled frame has a
 * fixed size, and saves RBP below its return address but uses that register freely. A thread may
 * be interrupted while a frame is half made, which only the code around the pc tells. Each step
 * must end where the JVM could return to. */
#include "arch/x86_64/x86.h"
#include "base/sort.h"
#include "runtimes/hotspot/hotspot.h"

enum {
    /* In an interpreted frame, as distances below RBP. */
    SLOT_CALLER_SP = 8,
    SLOT_METHOD = 24,
    SLOT_BYTECODE = 64,
    FIXED_FRAME = 72,

    DWARF_RAX = 0,
    DWARF_RBX = 3,
    DWARF_R13 = 13,

    LONGEST_PROLOGUE = 64,
    LONGEST_EXIT = 40,
    LONGEST_CALL = 8,
    LONGEST_SLOW_PATH = 64, /* In instructions. */
    LARGEST_STUB_FRAME = 8 << 10,
    LARGEST_ARGUMENTS = 256 * 8 + 32,
};

#define POP_RETURN_ADDRESS "\x58\x4c\x8d\x74\xcc\xf8" /* pop %rax; lea -8(%rsp,%rcx,8),%r14 */
#define BEGIN_FRAME "\x50\x55\x48\x8b\xec\x41\x55" /* push %rax, %rbp; mov %rsp,%rbp; push %r13 */
#define END_FRAME "\xc9\x41\x5d\x48\x8b\xe3"       /* leave; pop %r13; mov %rbx,%rsp */

struct stepper {
    struct hotspot *vm;
    const struct unwind_target *target;
    struct registers *registers;
    uint64_t pc, sp, fp;
    bool has_fp, lacked_memory; /* The latter if a word of the stack was not copied. */
};

/* The registers in the calling frame. */
struct caller {
    uint64_t pc, sp, fp;
    bool has_fp;
};

static uint64_t word_at(struct stepper *s, uint64_t address)
{
    uint64_t word = 0;
    s->lacked_memory |= !stack_read(s->target, address, &word) && address - s->sp < 1 << 20;
    return word;
}

static uint64_t register_value(const struct stepper *s, unsigned dwarf)
{
    unsigned index = arch_register_index(&arch_x86_64, dwarf);
    return registers_has(s->registers, index) ? s->registers->value[index] : 0;
}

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

/* A Java method returns to a safepoint. A stub may return after any call. */
static bool is_return_address(const struct stepper *s, uint64_t pc, bool from_stub)
{
    struct hotspot *vm = s->vm;
    struct unwind_code code;
    if (hotspot_is_in_interpreter(vm, pc) || pc == vm->call_stub_return)
        return true;
    if (!hotspot_find_heap(vm, pc))
        return from_stub && s->target->find_code(s->target->context, pc, &code);
    const struct blob *blob = hotspot_find_blob(vm, pc);
    if (!blob)
        return false;
    const struct safepoint *next = blob_next_safepoint(blob, pc);
    if ((next && blob->code_start + next->offset == pc) || pc == blob->deoptimizers[0] ||
        pc == blob->deoptimizers[1])
        return true;
    uint8_t before[LONGEST_CALL];
    if (!blob->method)
        return runtime_read(&vm->runtime, pc - sizeof before, before, sizeof before) &&
               follows_call((whet_bytes){before, sizeof before});
    return from_stub && pc - blob->code_start <= blob->code.size &&
           follows_call((whet_bytes){blob->code.data, pc - blob->code_start});
}

/* A return address may be left over from an earlier call. A compiled caller that is real has its
 * own where its size says. */
static bool leads_on(const struct stepper *s, struct caller caller)
{
    bool is_compiled =
        !hotspot_is_in_interpreter(s->vm, caller.pc) && hotspot_find_heap(s->vm, caller.pc);
    const struct blob *blob = is_compiled ? hotspot_find_blob(s->vm, caller.pc) : NULL;
    const struct safepoint *at = blob ? blob_next_safepoint(blob, caller.pc) : NULL;
    uint64_t next;
    return !at || blob->code_start + at->offset != caller.pc ||
           !stack_read(s->target, caller.sp + blob->frame_size - 8, &next) ||
           is_return_address(s, next, true);
}

static bool arrive(struct stepper *s, struct caller caller, bool from_stub)
{
    if (caller.sp <= s->sp - s->registers->exact * (uint64_t)LARGEST_ARGUMENTS ||
        !is_return_address(s, caller.pc, from_stub) ||
        (s->registers->exact && !leads_on(s, caller)))
        return false;
    registers_keep(s->registers, 0);
    s->registers->value[REGISTER_PC] = caller.pc;
    s->registers->value[REGISTER_SP] = caller.sp;
    s->registers->exact = false;
    if (caller.has_fp)
        registers_set(s->registers, REGISTER_FP, caller.fp);
    return true;
}

/* RBP is the caller's still, or again. */
static struct caller without_frame(const struct stepper *s, uint64_t pc, uint64_t sp)
{
    return (struct caller){.pc = pc, .sp = sp, .fp = s->fp, .has_fp = s->has_fp};
}

static struct caller above_record(struct stepper *s, uint64_t record)
{
    return (struct caller){
        .pc = word_at(s, record + 8), .sp = record + 16, .fp = word_at(s, record), .has_fp = true};
}

static struct caller above_frame(struct stepper *s, uint64_t size)
{
    return size < 16 ? without_frame(s, word_at(s, s->sp), s->sp + 8)
                     : above_record(s, s->sp + size - 16);
}

static uint64_t find_in(whet_bytes code, uint64_t start, uint64_t end, const char *pattern)
{
    const uint8_t *at = memmem(code.data + start, end - start, pattern, strlen(pattern));
    return at ? (uint64_t)(at - code.data) : 0;
}

static whet_bytes interpreter_of(const struct hotspot *vm)
{
    return (whet_bytes){vm->interpreter_code.data, vm->interpreter_code.count};
}

void hotspot_study_entry(const struct hotspot *vm, struct method_entry *entry)
{
    entry->push = find_in(interpreter_of(vm), entry->start, entry->end, BEGIN_FRAME);
    if (entry->push)
        entry->pop = find_in(interpreter_of(vm), entry->start, entry->push, POP_RETURN_ADDRESS);
}

static uint64_t source_of(struct hotspot *vm, uint64_t method, const uint64_t *bytecodes,
                          size_t count)
{
    const struct java_method *m = hotspot_find_method(vm, method);
    for (size_t i = 0; m && i < count; i++)
        if (bytecodes[i] - m->bytecode <= m->bytecode_size)
            return stream_source_address(m->interpreted,
                                         hotspot_line_at(vm, m, bytecodes[i] - m->bytecode));
    /* A native method has no bytecode. */
    return m && (!count || !m->bytecode_size)
               ? stream_source_address(m->interpreted, hotspot_line_at(vm, m, 0))
               : 0;
}

/* As a method begins, RBX has the method and R13 the caller's stack pointer. */
static bool find_in_entry(struct stepper *s, struct caller *caller, uint64_t *source)
{
    const struct hotspot *vm = s->vm;
    uint64_t at = s->pc - vm->interpreter, r13 = register_value(s, DWARF_R13);
    size_t count =
        sort_count_up_to(vm->entries.data, vm->entries.count, sizeof *vm->entries.data, at);
    const struct method_entry *entry = count ? &vm->entries.data[count - 1] : NULL;
    if (!entry || at >= entry->end ||
        (entry->push && at > entry->push + 5 && s->fp - s->sp >= FIXED_FRAME))
        return false;
    if (!entry->push || at <= (entry->pop ?: entry->push - 1) || at == entry->push + 1)
        *caller = without_frame(s, word_at(s, s->sp), r13);
    else if (at <= entry->push)
        *caller = without_frame(s, register_value(s, DWARF_RAX), r13);
    else
        *caller = above_record(s, at == entry->push + 2 ? s->sp : s->fp);
    caller->sp = entry->push && at > entry->push + 5 ? word_at(s, s->fp - SLOT_CALLER_SP) : r13;
    *source = source_of(s->vm, register_value(s, DWARF_RBX), NULL, 0);
    return true;
}

/* As a method ends, RBX has the caller's stack pointer. */
static bool find_in_exit(struct stepper *s, struct caller *caller)
{
    whet_bytes code = interpreter_of(s->vm);
    uint64_t at = s->pc - s->vm->interpreter;
    uint64_t leave =
        find_in(code, at - MIN(at, (uint64_t)LONGEST_EXIT), MIN(code.size, at + 5), END_FRAME);
    struct x86_instruction in;
    uint64_t next = leave + 1;
    while (leave && next < at && x86_decode(bytes_from(code, next), &in) &&
           x86_branch_kind(&in) != BRANCH_RETURN && x86_branch_kind(&in) != BRANCH_INDIRECT_JUMP)
        next += in.size;
    if (!leave || next != at)
        return false;
    *caller = without_frame(s, at == leave + 1 ? word_at(s, s->sp) : register_value(s, DWARF_R13),
                            register_value(s, DWARF_RBX));
    return true;
}

/* R13 has the place in the bytecode, which is stored in the frame only for a call. */
static bool step_interpreted(struct stepper *s)
{
    struct interpreted_frame frame = {.sp = s->sp, .pc = s->pc};
    struct caller caller;
    if (!s->registers->exact ||
        !(find_in_entry(s, &caller, &frame.source) || find_in_exit(s, &caller))) {
        if (!s->has_fp || s->fp % 8 || s->fp - s->sp - FIXED_FRAME > INT32_MAX)
            return false;
        const uint64_t bytecodes[] = {s->registers->exact ? register_value(s, DWARF_R13) : 0,
                                      word_at(s, s->fp - SLOT_BYTECODE)};
        frame.source =
            source_of(s->vm, word_at(s, s->fp - SLOT_METHOD), bytecodes, COUNT_OF(bytecodes));
        caller = above_record(s, s->fp);
        caller.sp = word_at(s, s->fp - SLOT_CALLER_SP);
        if (!frame.source && hotspot_read(s->vm, s->vm->facts[VM_HEAPS], 8))
            return false;
    }
    /* Stitching also walks, but has nothing named. Its frames are of another moment. */
    if (s->vm->interpreted_in != s->vm->runtime.walks)
        s->vm->interpreted.count = 0;
    s->vm->interpreted_in = s->vm->runtime.walks;
    return vec_push(&s->vm->interpreted, &s->vm->failure, frame) && arrive(s, caller, false);
}

static whet_bytes code_at(const struct blob *blob, uint64_t pc)
{
    return bytes_from(blob->code, pc - blob->code_start);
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

/* False once the frame is whole. */
static bool find_in_prologue(struct stepper *s, const struct blob *blob, struct caller *caller)
{
    uint64_t size = 8;
    bool has_moved_fp = false;
    struct x86_instruction in;
    if (s->pc >= MIN(blob->frame_complete, blob->verified_entry + LONGEST_PROLOGUE) &&
        s->pc > blob->verified_entry)
        return false;
    for (uint64_t at = blob->verified_entry; at < s->pc && x86_decode(code_at(blob, at), &in);
         at += in.size) {
        size += (uint64_t)growth_by(&in);
        has_moved_fp |= (in.opcode == 0x8b || in.opcode == 0x8d) && in.reg == X86_RBP;
    }
    *caller = above_frame(s, size);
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
    for (size_t i = 0; i < LONGEST_SLOW_PATH && x86_decode(code_at(blob, pc), &in);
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

static bool step_compiled(struct stepper *s, const struct blob *blob)
{
    uint64_t whole = blob->frame_size, size = whole;
    const struct safepoint *next = blob_next_safepoint(blob, s->pc);
    struct caller caller;
    bool is_exact = s->registers->exact;
    if (is_exact && find_in_prologue(s, blob, &caller))
        return arrive(s, caller, false);
    if (is_exact || !next || blob->code_start + next->offset != s->pc || s->vm->describes_all_code)
        size = size_by_code(blob, s->pc);
    if (s->pc == blob->deoptimizers[0] || s->pc == blob->deoptimizers[1])
        size = whole;
    return arrive(s, above_frame(s, size), false) ||
           (size != whole && arrive(s, above_frame(s, whole), false)) ||
           (is_exact && !s->lacked_memory && arrive(s, above_frame(s, 8), false));
}

/* An adapter moves the arguments between an interpreted and a compiled frame, and holds the return
 * address in RAX meanwhile. */
static bool step_adapter(struct stepper *s)
{
    uint64_t r13 = register_value(s, DWARF_R13), rax = register_value(s, DWARF_RAX);
    uint64_t top = word_at(s, s->sp);
    bool has_r13 = r13 - s->sp <= LARGEST_ARGUMENTS;
    return (has_r13 && arrive(s, without_frame(s, top, r13), false)) ||
           arrive(s, without_frame(s, top, s->sp + 8), false) ||
           (has_r13 && arrive(s, without_frame(s, rax, r13), false)) ||
           arrive(s, without_frame(s, rax, s->sp), false);
}

static bool step_by_inference(struct stepper *s, const struct blob *blob)
{
    const struct rule *rule = generated_rule(s->target->generated, &arch_x86_64, s->pc,
                                             s->registers->exact, blob->address, blob->end);
    struct registers next = *s->registers;
    return rule->kind == RULE_INFERRED && step_offsets(s->target, rule, &next) == STEP_TAKEN &&
           arrive(s,
                  (struct caller){.pc = next.value[REGISTER_PC],
                                  .sp = next.value[REGISTER_SP],
                                  .fp = next.value[REGISTER_FP],
                                  .has_fp = registers_has(&next, REGISTER_FP)},
                  true);
}

static bool is_interpreted_frame(struct stepper *s)
{
    uint64_t method, bytecode;
    return stack_read(s->target, s->fp - SLOT_METHOD, &method) &&
           stack_read(s->target, s->fp - SLOT_BYTECODE, &bytecode) &&
           source_of(s->vm, method, &bytecode, 1);
}

/* The stub that guards the entry of a compiled method has a word of ones in its frame record. */
static struct caller above_stub_record(struct stepper *s)
{
    struct caller caller = above_record(s, s->fp);
    if (caller.pc == UINT64_MAX) {
        caller.pc = word_at(s, caller.sp);
        caller.sp += 8;
    }
    return caller;
}

/* `blob` is a copy, since looking up the caller may replace the original. */
static bool step_stub(struct stepper *s, struct blob blob)
{
    bool is_exact = s->registers->exact;
    if (is_exact && blob.is_adapter)
        return step_adapter(s);
    if (is_exact && blob.is_dispatch)
        return arrive(s, above_frame(s, 8), false);
    /* RBP may be an interpreted frame's, if the stub has no frame. */
    return (is_exact && step_by_inference(s, &blob)) ||
           (blob.frame_size && arrive(s, above_frame(s, blob.frame_size), true)) ||
           (s->has_fp && s->fp - s->sp < LARGEST_STUB_FRAME && !is_interpreted_frame(s) &&
            arrive(s, above_stub_record(s), true)) ||
           (!is_exact && step_by_inference(s, &blob)) ||
           (is_exact && arrive(s, above_frame(s, 8), true));
}

enum step hotspot_step(struct runtime *runtime, const struct unwind_target *target,
                       struct registers *registers)
{
    struct stepper s = {.vm = (struct hotspot *)runtime,
                        .target = target,
                        .registers = registers,
                        .pc = registers->value[REGISTER_PC],
                        .sp = registers->value[REGISTER_SP],
                        .fp = registers->value[REGISTER_FP],
                        .has_fp = registers_has(registers, REGISTER_FP)};
    bool is_taken;
    if (hotspot_is_in_interpreter(s.vm, s.pc)) {
        is_taken = step_interpreted(&s);
    } else if (s.pc == s.vm->call_stub_return) {
        is_taken = s.has_fp && arrive(&s, above_record(&s, s.fp), true);
    } else {
        const struct blob *blob = hotspot_find_blob(s.vm, s.pc);
        is_taken = blob && (blob->method ? step_compiled(&s, blob) : step_stub(&s, *blob));
    }
    return is_taken ? STEP_TAKEN : s.lacked_memory ? STEP_CUT : STEP_LOST;
}
