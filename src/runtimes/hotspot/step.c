/* SPDX-License-Identifier: MIT
 * Steps out of each kind of the JVM's frames. */
#include "runtimes/hotspot/step.h"

#include "base/sort.h"

enum {
    LONGEST_CALL = 8,
    LARGEST_STUB_FRAME = 8 << 10,
};

static const struct hotspot_processor *processor_of(const struct hotspot *vm)
{
    return vm->runtime.arch == &arch_aarch64 ? &hotspot_aarch64 : &hotspot_x86_64;
}

uint64_t stepper_word(struct stepper *s, uint64_t address)
{
    uint64_t word = 0;
    s->lacked_memory |= !stack_read(s->target, address, &word) && address - s->sp < 1 << 20;
    return word;
}

uint64_t stepper_register(const struct stepper *s, unsigned dwarf)
{
    unsigned index = arch_register_index(s->target->arch, dwarf);
    return registers_has(s->registers, index) ? s->registers->value[index] : 0;
}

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
               s->processor->follows_call((whet_bytes){before, sizeof before});
    return from_stub && pc - blob->code_start <= blob->code.size &&
           s->processor->follows_call((whet_bytes){blob->code.data, pc - blob->code_start});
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

bool stepper_arrive(struct stepper *s, struct caller caller, bool from_stub)
{
    if (!hotspot_find_heap(s->vm, caller.pc))
        caller.pc = unwind_strip_signature(s->target, caller.pc);
    if (caller.sp <= s->sp - s->registers->exact * (uint64_t)LARGEST_ARGUMENTS ||
        !is_return_address(s, caller.pc, from_stub) ||
        (s->registers->exact && !leads_on(s, caller)))
        return false;
    registers_keep(s->registers, 0);
    s->registers->value[REGISTER_PC] = caller.pc;
    s->registers->value[REGISTER_SP] = caller.sp;
    s->registers->exact = s->registers->sp_is_low = false;
    if (caller.has_fp)
        registers_set(s->registers, REGISTER_FP, caller.fp);
    return true;
}

struct caller caller_above_record(struct stepper *s, uint64_t record)
{
    return (struct caller){.pc = stepper_word(s, record + 8),
                           .sp = record + 16,
                           .fp = stepper_word(s, record),
                           .has_fp = true};
}

struct caller caller_above_frame(struct stepper *s, uint64_t size)
{
    if (size >= 16)
        return caller_above_record(s, s->sp + size - 16);
    if (!s->target->arch->has_link)
        return caller_without_frame(s, stepper_word(s, s->sp), s->sp + 8);
    bool has_link = registers_has(s->registers, REGISTER_LINK);
    return caller_without_frame(s, has_link ? s->registers->value[REGISTER_LINK] : 0, s->sp);
}

void hotspot_study_entry(const struct hotspot *vm, struct method_entry *entry)
{
    processor_of(vm)->study_entry(hotspot_interpreter(vm), entry);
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

/* As a method begins, only a register tells which it is. */
static bool find_at_either_end(struct stepper *s, struct caller *caller, uint64_t *source)
{
    const struct hotspot *vm = s->vm;
    uint64_t at = s->pc - vm->interpreter;
    size_t count =
        sort_count_up_to(vm->entries.data, vm->entries.count, sizeof *vm->entries.data, at);
    const struct method_entry *entry = count ? &vm->entries.data[count - 1] : NULL;
    if (!entry || at >= entry->end || !s->processor->find_in_entry(s, entry, at, caller))
        return s->processor->find_in_exit(s, at, caller);
    *source = source_of(s->vm, stepper_register(s, s->processor->method_register), NULL, 0);
    return true;
}

/* A register has the place in the bytecode, which is stored in the frame only for a call. */
static bool step_interpreted(struct stepper *s)
{
    struct interpreted_frame frame = {.sp = s->sp, .pc = s->pc};
    struct caller caller;
    if (!s->registers->exact || !find_at_either_end(s, &caller, &frame.source)) {
        if (!s->has_fp || s->fp % 8 || s->fp - s->sp - s->processor->bytecode_slot - 8 > INT32_MAX)
            return false;
        const uint64_t bytecodes[] = {
            s->registers->exact ? stepper_register(s, s->processor->bytecode_register) : 0,
            stepper_word(s, s->fp - s->processor->bytecode_slot)};
        frame.source =
            source_of(s->vm, stepper_word(s, s->fp - SLOT_METHOD), bytecodes, COUNT_OF(bytecodes));
        caller = caller_above_record(s, s->fp);
        caller.sp = stepper_word(s, s->fp - SLOT_CALLER_SP);
        if (!frame.source && hotspot_read(s->vm, s->vm->facts[VM_HEAPS], 8))
            return false;
    }
    /* Stitching also walks, but has nothing named. Its frames are of another moment. */
    if (s->vm->interpreted_in != s->vm->runtime.walks)
        s->vm->interpreted.count = 0;
    s->vm->interpreted_in = s->vm->runtime.walks;
    return vec_push(&s->vm->interpreted, &s->vm->failure, frame) &&
           stepper_arrive(s, caller, false);
}

static bool step_compiled(struct stepper *s, const struct blob *blob)
{
    uint64_t size = blob->frame_size;
    const struct safepoint *next = blob_next_safepoint(blob, s->pc);
    struct caller caller;
    bool is_exact = s->registers->exact;
    if (is_exact && s->processor->find_in_prologue(s, blob, &caller))
        return stepper_arrive(s, caller, false);
    bool is_at_safepoint =
        !is_exact && next && blob->code_start + next->offset == s->pc && !s->vm->describes_all_code;
    bool is_whole =
        is_at_safepoint || s->pc == blob->deoptimizers[0] || s->pc == blob->deoptimizers[1];
    caller = is_whole ? caller_above_frame(s, size) : s->processor->find_by_code(s, blob);
    return stepper_arrive(s, caller, false) ||
           (caller.sp != s->sp + size && stepper_arrive(s, caller_above_frame(s, size), false)) ||
           (is_exact && !s->lacked_memory && stepper_arrive(s, caller_above_frame(s, 0), false));
}

static bool step_by_inference(struct stepper *s, const struct blob *blob)
{
    const struct rule *rule = generated_rule(s->target->generated, s->target->arch, s->pc,
                                             s->registers->exact, blob->address, blob->end);
    struct registers next = *s->registers;
    return rule->kind == RULE_INFERRED && !rule->leaves_sp_low &&
           step_offsets(s->target, rule, &next) == STEP_TAKEN &&
           stepper_arrive(s,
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
           stack_read(s->target, s->fp - s->processor->bytecode_slot, &bytecode) &&
           source_of(s->vm, method, &bytecode, 1);
}

/* The stub that guards the entry of a compiled method has a word of ones in its frame record. */
static struct caller above_stub_record(struct stepper *s)
{
    struct caller caller = caller_above_record(s, s->fp);
    if (caller.pc == UINT64_MAX) {
        caller.pc = stepper_word(s, caller.sp);
        caller.sp += 8;
    }
    return caller;
}

/* `blob` is a copy, since looking up the caller may replace the original. */
static bool step_stub(struct stepper *s, struct blob blob)
{
    bool is_exact = s->registers->exact;
    if (is_exact && blob.is_adapter)
        return s->processor->step_adapter(s);
    if (is_exact && blob.is_dispatch)
        return stepper_arrive(s, caller_above_frame(s, 0), false);
    /* The frame pointer may be an interpreted frame's, if the stub has no frame. */
    return (is_exact && step_by_inference(s, &blob)) ||
           (blob.frame_size && stepper_arrive(s, caller_above_frame(s, blob.frame_size), true)) ||
           (s->has_fp && s->fp - s->sp < LARGEST_STUB_FRAME && !is_interpreted_frame(s) &&
            stepper_arrive(s, above_stub_record(s), true)) ||
           (!is_exact && step_by_inference(s, &blob)) ||
           (is_exact && stepper_arrive(s, caller_above_frame(s, 0), true));
}

enum step hotspot_step(struct runtime *runtime, const struct unwind_target *target,
                       struct registers *registers)
{
    struct stepper s = {.vm = (struct hotspot *)runtime,
                        .processor = processor_of((struct hotspot *)runtime),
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
        is_taken = s.has_fp && stepper_arrive(&s, caller_above_record(&s, s.fp), true);
    } else {
        const struct blob *blob = hotspot_find_blob(s.vm, s.pc);
        is_taken = blob && (blob->method ? step_compiled(&s, blob) : step_stub(&s, *blob));
    }
    return is_taken ? STEP_TAKEN : s.lacked_memory ? STEP_CUT : STEP_LOST;
}
