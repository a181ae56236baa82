/* SPDX-License-Identifier: MIT
 * The walk: finds each frame's rule, applies it, and checks where it led. */
#include "unwind/unwind.h"

#include "dwarf/read/expression_opcodes.h"
#include "unwind/aarch64.h"
#include "unwind/module.h"

enum {
    REMEMBERED_MAPPINGS = 4,
    MAX_ROOT_DISTANCE = 256,
};

struct walk {
    const struct unwind_target *target;
    struct unwind_code code; /* The mapping of the last address that was looked up. */
    struct unwind_code earlier[REMEMBERED_MAPPINGS];
    unsigned earlier_count;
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

static const struct rule *just_called(const struct unwind_target *target)
{
    static const struct rule x86 = {.cfa_offset = 8,
                                    .cfa_register = UNWIND_RSP,
                                    .depth = 1,
                                    .kind = RULE_OFFSETS,
                                    .exact = true};
    static const struct rule aarch64 = {
        .general = &aarch64_leaf, .kind = RULE_GENERAL, .exact = true};
    return target->is_aarch64 ? &aarch64 : &x86;
}

/* NULL if `pc` is not in code. The rule is valid until the next call. */
static ALWAYS_INLINE const struct rule *find_rule(struct walk *walk, uint64_t pc, bool exact)
{
    static const struct rule generated = {.kind = RULE_FRAME_POINTER, .returnable = true};
    /* Following RBP through a binary that may not keep it would drop callers unnoticed. */
    static const struct rule lacking = {.kind = RULE_NONE, .returnable = true};
    const struct unwind_code *code = &walk->code;
    if (unlikely(!holds(code, pc - !exact)) && !change_mapping(walk, pc - !exact))
        return exact && walk->target->knows_all_code ? just_called(walk->target) : NULL;
    if (unlikely(!code->module))
        return code->generated ? &generated : &lacking;
    return module_rule(code->module, pc - code->start + code->offset, exact);
}

static ALWAYS_INLINE struct unwind_frame frame_of(const struct unwind_registers *registers)
{
    const uint64_t *v = registers->value;
    uint64_t mixed = v[UNWIND_RBP] * 0x9e3779b97f4a7c15 + v[UNWIND_RBX] * 0xbf58476d1ce4e5b9 +
                     v[UNWIND_R12] * 0x94d049bb133111eb + v[UNWIND_R12 + 1] * 0xd6e8feb86659fd93 +
                     v[UNWIND_R12 + 2] * 0xa0761d6478bd642f + v[UNWIND_R15] * 0xe7037ed1a0b428db;
    return (struct unwind_frame){v[UNWIND_RIP], v[UNWIND_RSP], (uint32_t)(mixed >> 32),
                                 registers->exact};
}

/* The common step, made in place: RULE_OFFSETS with every slot in the copy, and a caller that is
 * code. Returns the caller's rule, or NULL with the registers untouched. */
static ALWAYS_INLINE const struct rule *step_quickly(struct walk *walk, struct rule rule,
                                                     struct unwind_registers *registers)
{
    uint64_t *value = registers->value;
    uint64_t cfa = value[rule.cfa_register] + (uint64_t)(int64_t)rule.cfa_offset, pc;
    size_t size = 8 * (size_t)rule.depth;

    if (unlikely(!stack_holds(walk->target, cfa - size, size) || cfa <= value[UNWIND_RSP] ||
                 !(registers->known >> rule.cfa_register & 1)))
        return NULL;
    const uint8_t *top = stack_at(walk->target, cfa);
    memcpy(&pc, top - 8, sizeof pc);
    const struct rule *next = find_rule(walk, pc, false);
    if (unlikely(!next))
        return NULL;
#pragma GCC unroll 6
    for (unsigned i = 0; i < SAVED_COUNT; i++) {
        /* Which registers a frame saves is too erratic to branch on. */
        uint64_t loaded, unsaved = rule.slots[i] == 0;
        memcpy(&loaded, top - 8 * (rule.slots[i] + unsaved), sizeof loaded);
        value[saved_registers[i]] ^= (value[saved_registers[i]] ^ loaded) & (unsaved - 1);
    }
    value[UNWIND_RSP] = cfa;
    value[UNWIND_RIP] = pc;
    registers->known = (registers->known & (SAVED_MASK | ALWAYS_KNOWN)) | rule.saved_mask;
    registers->exact = next->exact;
    return next;
}

/* A frame that a step may lead to. */
struct caller {
    struct unwind_registers registers;
    const struct rule *rule;
};

/* A signal's trampoline is known by its frame where the vDSO is not at hand. */
static const struct rule *find_aarch64_caller(struct walk *walk, struct unwind_registers *registers)
{
    static const struct rule trampoline = {
        .kind = RULE_SIGRETURN, .exact = true, .returnable = true};
    uint64_t *pc = &registers->value[UNWIND_RIP];
    *pc = unwind_strip_signature(walk->target, *pc);
    const struct rule *rule = find_rule(walk, *pc, registers->exact);
    bool lacks_code = !rule || rule->kind == RULE_NONE || rule->kind == RULE_FRAME_POINTER;
    return lacks_code && aarch64_is_at_signal_frame(walk->target, registers) ? &trampoline : rule;
}

/* Looks up where a step led. One that was a guess must lead to a likely return address. */
static enum step arrive(struct walk *walk, enum step step, bool guessed, struct caller *caller)
{
    if (step != STEP_TAKEN)
        return step;
    struct unwind_registers *registers = &caller->registers;
    caller->rule = walk->target->is_aarch64
                       ? find_aarch64_caller(walk, registers)
                       : find_rule(walk, registers->value[UNWIND_RIP], registers->exact);
    if (!caller->rule || (guessed && !caller->rule->returnable))
        return STEP_LOST;
    registers->exact |= caller->rule->exact;
    return STEP_TAKEN;
}

/* The function that a thread's root calls never returns, so its code does not show its frame, and
 * in musl it has no CFI or frame pointer either. The root's return address is then the first on the
 * stack. Any other might be left over from an earlier call, and is not trusted. */
static bool reach_root(struct walk *walk, const struct unwind_registers *registers,
                       struct caller *caller)
{
    for (uint64_t distance = 0; distance < MAX_ROOT_DISTANCE; distance += 8) {
        caller->registers = *registers;
        uint64_t slot = registers->value[UNWIND_RSP] + distance;
        enum step step = step_return(walk->target, slot, 0, &caller->registers);
        if (arrive(walk, step, true, caller) == STEP_TAKEN)
            return caller->rule->kind == RULE_OUTERMOST;
    }
    return false;
}

static enum step guess(struct walk *walk, const struct rule *rule,
                       const struct unwind_registers *registers, struct caller *caller)
{
    const struct unwind_target *target = walk->target;
    if (rule->kind == RULE_INFERRED) {
        enum step step = arrive(walk, step_offsets(target, rule, &caller->registers), true, caller);
        if (step != STEP_LOST)
            return step;
        caller->registers = *registers;
    }
    enum step step =
        arrive(walk, step_frame_pointer(target, rule->go, &caller->registers), true, caller);
    caller->registers.sp_is_low = target->is_aarch64;
    if (step != STEP_TAKEN && !rule->go && !target->is_aarch64 &&
        reach_root(walk, registers, caller))
        return STEP_TAKEN;
    return step;
}

/* `rule` is a copy, because finding the caller's may replace the original. */
static enum step step_carefully(struct walk *walk, struct rule rule,
                                const struct unwind_registers *registers, struct caller *caller)
{
    const struct unwind_target *target = walk->target;
    caller->registers = *registers;
    switch (rule.kind) {
    case RULE_OFFSETS:
        return arrive(walk, step_offsets(target, &rule, &caller->registers), false, caller);
    case RULE_GENERAL:
        return arrive(walk, step_general(target, rule.general, &caller->registers), false, caller);
    case RULE_SIGRETURN:
        return arrive(walk,
                      (target->is_aarch64 ? aarch64_step_sigreturn
                                          : step_sigreturn)(target, &caller->registers),
                      false, caller);
    case RULE_INFERRED:
    case RULE_FRAME_POINTER:
        return guess(walk, &rule, registers, caller);
    default:
        return STEP_LOST;
    }
}

static bool is_outermost(const struct rule *rule, const struct unwind_registers *registers)
{
    if (likely(!rule->go))
        return rule->kind == RULE_OUTERMOST;
    /* A function that the root has just called sees the same RBP, until its prologue has run. */
    bool has_frame = rule->kind == RULE_FRAME_POINTER || !registers->exact;
    return has_frame && registers->known >> UNWIND_RBP & 1 && registers->value[UNWIND_RBP] == 0;
}

enum unwind_end unwind_stack(const struct unwind_target *target, struct unwind_registers *registers,
                             struct unwind_frame *frames, size_t capacity, size_t *count)
{
    struct walk walk = {.target = target};
    registers_keep(registers, UINT32_MAX);
    const struct rule *rule = find_rule(&walk, registers->value[UNWIND_RIP], registers->exact);
    registers->exact |= rule && rule->exact;
    for (size_t depth = 1;; depth++) {
        frames[depth - 1] = frame_of(registers);
        *count = depth;
        if (unlikely(!rule))
            return UNWIND_LOST;
        if (unlikely(is_outermost(rule, registers)))
            return UNWIND_COMPLETE;
        if (unlikely(depth >= capacity))
            return UNWIND_CUT;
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
        }
        rule = next;
    }
}

/* gcc realigns a stack by copying the return address next to a frame record, and then gives RBP's
 * slot as an expression. */
static bool general_keeps_record(const struct general_rule *general)
{
    static const uint8_t at_rbp[] = {DW_OP_breg0 + UNWIND_RBP, 0};
    for (const whet_cfi_rule *r = general->rules; r < general->rules + general->count; r++)
        if (r->column == UNWIND_RBP && r->kind == WHET_CFI_EXPRESSION)
            return general->cfa.expression.data &&
                   bytes_equal((whet_bytes){r->expression, r->expression_size},
                               (whet_bytes){at_rbp, sizeof at_rbp});
    return !general->cfa.expression.data && general->cfa.column == UNWIND_RBP &&
           general->cfa.offset == 16;
}

static bool keeps_record(const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_OFFSETS:
        return rule->cfa_register == UNWIND_RBP && rule->cfa_offset == 16 &&
               rule->slots[SAVED_RBP] == 2;
    case RULE_INFERRED:
        return rule->slots[SAVED_RBP] == 2;
    case RULE_GENERAL:
        return general_keeps_record(rule->general);
    default:
        return rule->kind != RULE_SIGRETURN;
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
    int64_t offset;
    bool keeps = target->is_aarch64 && rule->kind == RULE_GENERAL
                     ? aarch64_record_offset(rule->general, &offset)
                     : keeps_record(rule);
    return keeps ? UNWIND_LINK_FRAME_POINTER : UNWIND_LINK_OTHER;
}
