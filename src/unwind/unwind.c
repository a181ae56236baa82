/* SPDX-License-Identifier: MIT
 * The walk: finds each frame's rule, applies it, and checks where it led. */
#include "unwind/unwind.h"

#include "dwarf/read/expression_opcodes.h"
#include "unwind/calls.h"
#include "unwind/module.h"
#include "unwind/runtime.h"

enum {
    REMEMBERED_MAPPINGS = 4,
    MAX_ROOT_DISTANCE = 256,
    SMALL_VALUE = 1 << 20,
    STACK_DISTANCE = 8 << 20,
};

struct walk {
    const struct unwind_target *target;
    struct stack_piece piece; /* The memory in which the walk can take quick steps. */
    struct unwind_code code;  /* The mapping of the last address that was looked up. */
    struct unwind_code earlier[REMEMBERED_MAPPINGS];
    unsigned earlier_count;
    struct rule kept_rule, runtime_rule;
};

static bool holds(const struct unwind_code *code, uint64_t address)
{
    return address - code->start < code->end - code->start;
}

static bool change_mapping(struct walk *walk, uint64_t address)
{
    for (unsigned i = 0; i < MIN(walk->earlier_count, (unsigned)REMEMBERED_MAPPINGS); i++) {
        if (holds(&walk->earlier[i], address)) {
            walk->code = walk->earlier[i];
            return true;
        }
    }
    struct unwind_code code;
    if (!walk->target->find_code(walk->target->context, address, &code))
        return false;
    walk->code = walk->earlier[walk->earlier_count++ % REMEMBERED_MAPPINGS] = code;
    return true;
}

static const struct rule *find_generated_rule(struct walk *walk, uint64_t pc, bool exact)
{
    const struct unwind_target *target = walk->target;
    const struct unwind_runtime *runtime = target->runtime;
    if (runtime && runtime->find_rule(runtime->context, pc, exact, &walk->runtime_rule))
        return &walk->runtime_rule;
    return generated_rule(target->generated, target->arch, pc, exact, walk->code.start,
                          walk->code.end);
}

/* NULL if `pc` is not in code. The rule is valid until the next call. */
static ALWAYS_INLINE const struct rule *find_rule(struct walk *walk, uint64_t pc, bool exact)
{
    /* A missing binary may keep no frame pointer, and following one would drop callers. */
    static const struct rule lacking = {.kind = RULE_NONE, .returnable = true};
    const struct unwind_code *code = &walk->code;
    if (unlikely(!holds(code, pc - !exact)) && !change_mapping(walk, pc - !exact))
        return exact && walk->target->knows_all_code ? walk->target->arch->first_rule : NULL;
    if (unlikely(!code->module))
        return code->generated ? find_generated_rule(walk, pc, exact) : &lacking;
    return module_rule(code->module, pc - code->start + code->offset, exact);
}

/* The mask of the registers that a step by the rule loads from the stack. */
static uint32_t saved_by(const struct rule *rule)
{
    if (rule->kind != RULE_GENERAL)
        return rule->kind == RULE_FRAME_POINTER ? 1 << REGISTER_FP : rule->saved_mask;
    uint32_t mask = 0;
    for (uint32_t i = 0; i < rule->general->count; i++)
        mask |= 1u << rule->general->rules[i].column;
    return mask & SAVED_MASK;
}

/* A register that the callee did not save is left out, since memory alone cannot show it. */
static void mark_frame(struct unwind_frame *frame, const struct registers *registers,
                       uint32_t saved)
{
    uint64_t hash = 0;
    unsigned pointers = 0;
    for (; saved; saved &= saved - 1) {
        uint64_t value = registers->value[__builtin_ctz(saved)];
        uint64_t mixed = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
        bool is_pointer = value + SMALL_VALUE >= UINT64_C(2) * SMALL_VALUE &&
                          value - frame->sp + STACK_DISTANCE >= UINT64_C(2) * STACK_DISTANCE;
        pointers |= (unsigned)is_pointer << (mixed >> 60);
        hash = (hash << 7 | hash >> 57) ^ mixed;
    }
    frame->mark = (uint32_t)(hash ^ hash >> 32);
    frame->pointers = (uint16_t)pointers;
    frame->has_mark = true;
}

/* The common step, made in place: RULE_OFFSETS with every slot in the current piece, and a caller
 * that is code. Returns the caller's rule, or NULL with the registers untouched. */
static ALWAYS_INLINE const struct rule *step_quickly(struct walk *walk, struct rule rule,
                                                     struct registers *registers)
{
    uint64_t *value = registers->value;
    uint64_t cfa = value[rule.cfa_register] + (uint64_t)(int64_t)rule.cfa_offset, pc;
    size_t size = sizeof pc * rule.depth;

    if (unlikely(!piece_holds(&walk->piece, cfa - size, size) || cfa <= value[REGISTER_SP] ||
                 !(registers->known >> rule.cfa_register & 1)))
        return NULL;
    const uint8_t *top = piece_at(&walk->piece, cfa);
    memcpy(&pc, top - sizeof pc, sizeof pc);
    const struct rule *next = find_rule(walk, pc, false);
    if (unlikely(!next))
        return NULL;
#pragma GCC unroll 6
    for (unsigned i = 0; i < SAVED_COUNT; i++) {
        /* Which registers a frame saves is too erratic to branch on. */
        uint64_t loaded, unsaved = rule.slots[i] == 0;
        memcpy(&loaded, top - sizeof loaded * (rule.slots[i] + unsaved), sizeof loaded);
        value[i] ^= (value[i] ^ loaded) & (unsaved - 1);
    }
    value[REGISTER_SP] = cfa;
    value[REGISTER_PC] = pc;
    registers->known = (registers->known & (SAVED_MASK | ALWAYS_KNOWN)) | rule.saved_mask;
    registers->exact = next->exact;
    return next;
}

/* Whether the CFA is just above the frame record that the frame pointer leads to. */
static bool is_above_record(const struct arch *arch, uint64_t cfa_register, int64_t cfa_offset)
{
    return cfa_register == REGISTER_FP && cfa_offset == arch->record_offset + 2 * arch->word_size;
}

static bool general_keeps_record(const struct arch *arch, const struct general_rule *general)
{
    int64_t offset;
    if (arch->record_floats)
        return general_record_offset(arch, general, &offset);
    /* gcc realigns a stack by copying the return address next to a frame record, and then gives the
     * frame pointer's slot as an expression. */
    const uint8_t at_fp[] = {(uint8_t)(DW_OP_breg0 + arch->registers[REGISTER_FP].dwarf), 0};
    for (const whet_cfi_rule *r = general->rules; r < general->rules + general->count; r++)
        if (r->column == REGISTER_FP && r->kind == WHET_CFI_EXPRESSION)
            return general->cfa.expression.data &&
                   bytes_equal((whet_bytes){r->expression, r->expression_size},
                               (whet_bytes){at_fp, sizeof at_fp});
    return !general->cfa.expression.data &&
           is_above_record(arch, general->cfa.column, general->cfa.offset);
}

static bool keeps_record(const struct arch *arch, const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_OFFSETS:
        return is_above_record(arch, rule->cfa_register, rule->cfa_offset) &&
               rule->slots[REGISTER_FP] == 2;
    case RULE_INFERRED:
        return arch->has_link ? rule->link_slot && rule->slots[REGISTER_FP] == rule->link_slot + 1
                              : rule->slots[REGISTER_FP] == 2;
    case RULE_RUNTIME:
        return rule->slots[REGISTER_FP] == 2;
    case RULE_GENERAL:
        return general_keeps_record(arch, rule->general);
    default:
        return rule->kind != RULE_UNREAD && rule->kind != RULE_SIGRETURN &&
               rule->kind != RULE_AFTER_CLONE;
    }
}

/* A frame that a step may lead to. */
struct caller {
    struct registers registers;
    const struct rule *rule;
};

uint64_t unwind_strip_signature(const struct unwind_target *target, uint64_t pc)
{
    struct unwind_code code;
    for (const uint8_t *width = target->arch->address_widths; width && *width; width++) {
        uint64_t bare = pc & ((UINT64_C(1) << *width) - 1);
        if (target->find_code(target->context, bare - 1, &code) ||
            target->find_code(target->context, bare, &code))
            return bare;
    }
    return pc;
}

static bool is_signal_frame(const struct unwind_target *target, uint64_t sp)
{
    const struct arch *arch = target->arch;
    uint64_t tag;
    return arch->signal_tag && stack_read(target, sp + arch->signal_tag_offset, &tag) &&
           tag == arch->signal_tag;
}

/* Looks up where a step led. A guessed step must lead to a likely return address. */
static enum step arrive(struct walk *walk, enum step step, bool guessed, struct caller *caller)
{
    static const struct rule trampoline = {
        .kind = RULE_SIGRETURN, .exact = true, .returnable = true};
    if (step != STEP_TAKEN)
        return step;
    struct registers *registers = &caller->registers;
    uint64_t *pc = &registers->value[REGISTER_PC];
    *pc = unwind_strip_signature(walk->target, *pc);
    const struct rule *rule = find_rule(walk, *pc, registers->exact);
    /* Where the vDSO is not at hand, a signal's trampoline is known by its frame. */
    bool lacks_code = !rule || rule->kind == RULE_NONE || rule->kind == RULE_FRAME_POINTER;
    if (lacks_code && is_signal_frame(walk->target, registers->value[REGISTER_SP]))
        rule = &trampoline;
    if (!rule || (guessed && !rule->returnable))
        return STEP_LOST;
    caller->rule = rule;
    registers->exact |= rule->exact;
    return STEP_TAKEN;
}

/* The function that a thread's root calls never returns, so its code does not show its frame, and
 * in musl it has no CFI or frame pointer either. The root's return address is then the first on the
 * stack. Any other return address might be left over from an earlier call, and is not trusted. */
static bool reach_root(struct walk *walk, const struct registers *registers, struct caller *caller)
{
    uint64_t word = walk->target->arch->word_size;
    for (uint64_t distance = 0; distance < MAX_ROOT_DISTANCE; distance += word) {
        caller->registers = *registers;
        uint64_t slot = registers->value[REGISTER_SP] + distance;
        enum step step = step_return(walk->target, slot, 0, &caller->registers);
        if (arrive(walk, step, true, caller) == STEP_TAKEN)
            return caller->rule->kind == RULE_OUTERMOST;
    }
    return false;
}

/* Code without CFI may have no frame record. The frame pointer is then some outer function's, and
 * leads to a call of that function instead. */
static enum step check_call(struct walk *walk, enum step step, const struct registers *registers,
                            struct caller *caller)
{
    if (step != STEP_TAKEN ||
        (caller->rule->kind != RULE_OFFSETS && caller->rule->kind != RULE_GENERAL))
        return step;
    const struct unwind_frame frames[] = {
        {.pc = registers->value[REGISTER_PC], .exact = registers->exact},
        {.pc = caller->registers.value[REGISTER_PC], .exact = caller->registers.exact}};
    /* Reading the code looks up other rules, which may take the place of this one. */
    walk->kept_rule = *caller->rule;
    caller->rule = &walk->kept_rule;
    return calls_count_connected(walk->target, frames, 2) == 2 ? STEP_TAKEN : STEP_LOST;
}

/* Without its frame record, a function has its return address on top of the stack, or just above
 * the frame pointer that it has pushed. An earlier call may have left the same there. A link
 * register shows the record to be the function's own only if it has the same return address. */
static bool may_lack_record(struct walk *walk, const struct registers *registers)
{
    const struct arch *arch = walk->target->arch;
    uint64_t sp = registers->value[REGISTER_SP], fp = registers->value[REGISTER_FP], top;
    if (arch->has_link)
        return !registers_has(registers, REGISTER_LINK) ||
               !stack_read(walk->target, fp + (uint64_t)arch->record_offset + arch->word_size,
                           &top) ||
               top != registers->value[REGISTER_LINK];
    if (!stack_read(walk->target, sp, &top) ||
        (top == fp && !stack_read(walk->target, sp + arch->word_size, &top)))
        return false;
    const struct rule *caller = find_rule(walk, top, false);
    return caller && caller->returnable;
}

static enum step guess(struct walk *walk, const struct rule *rule,
                       const struct registers *registers, struct caller *caller)
{
    const struct unwind_target *target = walk->target;
    if (rule->kind == RULE_INFERRED) {
        enum step step = arrive(walk, step_offsets(target, rule, &caller->registers), true, caller);
        /* Without a frame record, the frame pointer would lead past the caller. */
        if (step != STEP_LOST || (target->arch->has_link && !keeps_record(target->arch, rule)))
            return step;
        caller->registers = *registers;
    }
    enum step step =
        arrive(walk, step_frame_pointer(target, rule->go, &caller->registers), true, caller);
    if (!rule->go)
        step = check_call(walk, step, registers, caller);
    caller->registers.sp_is_low = target->arch->record_floats;
    if (step != STEP_TAKEN && !rule->go && !target->arch->has_link &&
        reach_root(walk, registers, caller))
        return STEP_TAKEN;
    return step;
}

/* `rule` is a copy, because finding the caller's may replace the original. */
static enum step step_carefully(struct walk *walk, struct rule rule,
                                const struct registers *registers, struct caller *caller)
{
    const struct unwind_target *target = walk->target;
    caller->registers = *registers;
    switch (rule.kind) {
    case RULE_OFFSETS:
        return arrive(walk, step_offsets(target, &rule, &caller->registers), false, caller);
    case RULE_GENERAL:
        /* In i386's glibc, the CFI of memcpy and its kin is a word off in places. */
        return arrive(walk, step_general(target, rule.general, &caller->registers),
                      target->arch->word_size == 4 && registers->exact &&
                          !rule.general->signal_frame,
                      caller);
    case RULE_AFTER_CLONE:
        if (!registers_has(registers, rule.cfa_register))
            return STEP_LOST;
        return arrive(walk, step_offsets(target, target->arch->first_rule, &caller->registers),
                      true, caller);
    case RULE_SIGRETURN:
        return arrive(walk, step_sigreturn(target, &rule, &caller->registers), false, caller);
    case RULE_RUNTIME:
        return arrive(walk,
                      target->runtime->step(target->runtime->context, target, &caller->registers),
                      false, caller);
    case RULE_UNREAD:
        return may_lack_record(walk, registers) ? STEP_LOST : guess(walk, &rule, registers, caller);
    case RULE_INFERRED:
    case RULE_FRAME_POINTER:
        return guess(walk, &rule, registers, caller);
    default:
        return STEP_LOST;
    }
}

static bool is_outermost(const struct arch *arch, const struct rule *rule,
                         const struct registers *registers)
{
    if (likely(!rule->go && rule->kind < RULE_AFTER_CLONE))
        return false;
    if (rule->kind == RULE_AFTER_CLONE)
        return registers_has(registers, rule->cfa_register) &&
               registers->value[rule->cfa_register] == 0;
    if (!rule->go || arch->has_link)
        return rule->kind == RULE_OUTERMOST;
    /* Until its prologue has run, a function called by the root has the root's frame pointer. */
    bool has_frame = rule->kind == RULE_FRAME_POINTER || !registers->exact;
    return has_frame && registers_has(registers, REGISTER_FP) && registers->value[REGISTER_FP] == 0;
}

enum unwind_end unwind_stack(const struct unwind_target *target, struct registers *registers,
                             struct unwind_frame *frames, size_t capacity, size_t *count)
{
    struct walk walk = {.target = target,
                        .piece = {.address = target->stack_start, .bytes = target->stack}};
    registers_keep(registers, UINT32_MAX);
    const struct rule *rule = find_rule(&walk, registers->value[REGISTER_PC], registers->exact);
    registers->exact |= rule && rule->exact;
    uint32_t saved = 0;
    for (size_t depth = 1;; depth++) {
        frames[depth - 1] = (struct unwind_frame){.pc = registers->value[REGISTER_PC],
                                                  .sp = registers->value[REGISTER_SP],
                                                  .exact = registers->exact};
        if (target->marks_frames && depth > 1)
            mark_frame(&frames[depth - 1], registers, saved);
        *count = depth;
        if (unlikely(!rule))
            return UNWIND_LOST;
        if (unlikely(is_outermost(target->arch, rule, registers)))
            return UNWIND_COMPLETE;
        if (unlikely(depth >= capacity))
            return UNWIND_CUT;
        if (target->marks_frames)
            saved = saved_by(rule);
        /* A quick step that fails has looked up no rule, so `rule` is still valid. */
        const struct rule *next =
            likely(rule->kind == RULE_OFFSETS) ? step_quickly(&walk, *rule, registers) : NULL;
        if (unlikely(!next)) {
            struct caller caller;
            enum step step = step_carefully(&walk, *rule, registers, &caller);
            if (step != STEP_TAKEN)
                return step == STEP_CUT ? UNWIND_CUT : UNWIND_LOST;
            *registers = caller.registers;
            next = caller.rule;
            if (target->more_count)
                walk.piece = stack_find(target, registers->value[REGISTER_SP], 1);
        }
        rule = next;
    }
}

enum unwind_link unwind_link_at(const struct unwind_target *target, uint64_t pc, bool exact)
{
    struct walk walk = {.target = target};
    const struct rule *rule = find_rule(&walk, pc, exact);
    if (!rule)
        return UNWIND_LINK_NOT_CODE;
    if (rule->kind == RULE_OUTERMOST)
        return UNWIND_LINK_OUTERMOST;
    return keeps_record(target->arch, rule) ? UNWIND_LINK_FRAME_POINTER : UNWIND_LINK_OTHER;
}
