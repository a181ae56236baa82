/* SPDX-License-Identifier: MIT
 * One step up the stack, by each kind of rule. */
#include "unwind/step.h"

enum {
    /* A frame pointer further than this from the stack pointer is taken for some other value. */
    MAX_FRAME_SIZE = 8 << 20,
};

struct stack_piece stack_find(const struct unwind_target *target, uint64_t address, size_t size)
{
    struct stack_piece first = {.address = target->stack_start, .bytes = target->stack};
    if (piece_holds(&first, address, size))
        return first;
    for (size_t i = 0; i < target->more_count; i++)
        if (piece_holds(&target->more[i], address, size))
            return target->more[i];
    return (struct stack_piece){0};
}

bool stack_read(const struct unwind_target *target, uint64_t address, uint64_t *out)
{
    unsigned size = target->arch->word_size;
    struct stack_piece piece = stack_find(target, address, size);
    if (!piece.bytes.size)
        return false;
    struct cursor c = cursor_open((whet_bytes){piece_at(&piece, address), size}, false);
    *out = cursor_uint(&c, size);
    return true;
}

void registers_keep(struct registers *registers, uint32_t kept)
{
    registers->known = (registers->known & kept) | ALWAYS_KNOWN;
    for (unsigned i = 0; i < SAVED_COUNT; i++)
        if (!registers_has(registers, i))
            registers->value[i] = 0;
}

enum step step_return(const struct unwind_target *target, uint64_t slot, uint32_t kept,
                      struct registers *registers)
{
    registers->value[REGISTER_SP] = slot + target->arch->word_size;
    registers->exact = false;
    registers_keep(registers, kept);
    return stack_read(target, slot, &registers->value[REGISTER_PC]) ? STEP_TAKEN : STEP_CUT;
}

/* Only an interrupted function can have its return address in a register, and an empty frame. */
static enum step step_linked(const struct unwind_target *target, const struct rule *rule,
                             uint64_t cfa, struct registers *registers)
{
    uint64_t word = target->arch->word_size, *value = registers->value;
    bool is_sp_based = rule->cfa_register == REGISTER_SP;
    bool reads_memory = rule->link_slot || rule->slots[REGISTER_FP];
    if (!registers_has(registers, rule->cfa_register) || cfa < value[REGISTER_SP] + reads_memory ||
        (is_sp_based && registers->sp_is_low && reads_memory) ||
        (!rule->link_slot && !(registers->exact && registers_has(registers, REGISTER_LINK))))
        return STEP_LOST;
    value[REGISTER_PC] = value[REGISTER_LINK];
    if ((rule->link_slot &&
         !stack_read(target, cfa - word * rule->link_slot, &value[REGISTER_PC])) ||
        (rule->slots[REGISTER_FP] &&
         !stack_read(target, cfa - word * rule->slots[REGISTER_FP], &value[REGISTER_FP])))
        return STEP_CUT;
    registers->known |= rule->saved_mask;
    registers_keep(registers, 1 << REGISTER_FP);
    value[REGISTER_SP] = cfa;
    registers->sp_is_low = rule->leaves_sp_low || (is_sp_based && registers->sp_is_low);
    registers->exact = false;
    return STEP_TAKEN;
}

static enum step step_realigned(const struct unwind_target *target, uint64_t slot,
                                struct registers *registers)
{
    uint64_t cfa, *fp = &registers->value[REGISTER_FP];
    if (!registers_has(registers, REGISTER_FP) || slot < registers->value[REGISTER_SP])
        return STEP_LOST;
    if (!stack_read(target, slot, &cfa) || !stack_read(target, *fp, fp))
        return STEP_CUT;
    return cfa > slot
               ? step_return(target, cfa - target->arch->word_size, 1 << REGISTER_FP, registers)
               : STEP_LOST;
}

enum step step_offsets(const struct unwind_target *target, const struct rule *rule,
                       struct registers *registers)
{
    uint64_t cfa = registers->value[rule->cfa_register] + (uint64_t)(int64_t)rule->cfa_offset;
    if (target->arch->has_link)
        return step_linked(target, rule, cfa, registers);
    if (rule->loads_cfa)
        return step_realigned(target, cfa, registers);
    if (!registers_has(registers, rule->cfa_register) || cfa <= registers->value[REGISTER_SP])
        return STEP_LOST;
    /* Compilers leave a register's rule in force after an epilogue has popped it. Its slot is then
     * below the copy, and the register holds the right value already. */
    uint64_t word = target->arch->word_size;
    for (unsigned i = 0; i < SAVED_COUNT; i++) {
        uint64_t slot = cfa - word * rule->slots[i];
        if (!rule->slots[i])
            continue;
        if (stack_read(target, slot, &registers->value[i]))
            registers->known |= 1u << i;
        else if (slot >= registers->value[REGISTER_SP])
            registers->known &= ~(1u << i);
    }
    return step_return(target, cfa - word, rule->go ? 1 << REGISTER_FP : SAVED_MASK, registers);
}

enum step step_frame_pointer(const struct unwind_target *target, bool go,
                             struct registers *registers)
{
    uint64_t word = target->arch->word_size, sp = registers->value[REGISTER_SP];
    uint64_t record = registers->value[REGISTER_FP] + (uint64_t)target->arch->record_offset;
    if (!registers_has(registers, REGISTER_FP) || record & (word - 1))
        return STEP_LOST;
    /* Go's chain leads from a thread's own stack to a goroutine's, which may lie anywhere. */
    struct stack_piece around_sp = stack_find(target, sp, 1);
    bool switches = go && !piece_holds(&around_sp, record, 1);
    if (record - sp > MAX_FRAME_SIZE && !switches)
        return STEP_LOST;
    if (!stack_read(target, record, &registers->value[REGISTER_FP]))
        return STEP_CUT;
    /* Where C enters Go, the frame pointer leads to a lone word just below the real record. */
    if (go && !target->arch->has_link && registers->value[REGISTER_FP] == record + word &&
        !stack_read(target, record += word, &registers->value[REGISTER_FP]))
        return STEP_CUT;
    return step_return(target, record + word, 1 << REGISTER_FP, registers);
}

enum step step_sigreturn(const struct unwind_target *target, const struct rule *rule,
                         struct registers *registers)
{
    const struct arch *arch = target->arch;
    uint64_t sp = registers->value[REGISTER_SP], value;
    uint64_t saved = sp + (uint64_t)(int64_t)(rule->cfa_offset + arch->signal_registers);
    for (unsigned i = 0; i < arch->register_count; i++) {
        uint64_t offset = (uint64_t)arch->registers[i].signal * arch->word_size;
        if (!stack_read(target, saved + offset, &value))
            return STEP_CUT;
        registers_set(registers, i, value);
    }
    registers->sp_is_low = false;
    registers->exact = true;
    return registers->value[REGISTER_SP] == sp ? STEP_LOST : STEP_TAKEN;
}

bool general_record_offset(const struct arch *arch, const struct general_rule *rule,
                           int64_t *offset)
{
    const whet_cfi_rule *returns = rule->rules;
    *offset = (int64_t)((uint64_t)returns->offset - arch->word_size);
    for (const whet_cfi_rule *r = rule->rules; r < rule->rules + rule->count; r++)
        if (r->column == REGISTER_FP)
            return r->kind == WHET_CFI_OFFSET && returns->kind == WHET_CFI_OFFSET &&
                   r->offset == *offset;
    return false;
}

/* The frame that a general rule is evaluated in. */
struct callee {
    const struct unwind_target *target;
    struct registers registers;
    uint64_t load_bias, cfa;
    bool lacks_memory; /* The last expression failed because it read outside the copy. */
};

static bool read_register(const struct callee *callee, uint64_t index, uint64_t *value)
{
    if (!registers_has(&callee->registers, index))
        return false;
    *value = callee->registers.value[index];
    return true;
}

static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    struct callee *callee = context;
    if (request->need != WHET_DWARF_NEED_MEMORY)
        return request->need == WHET_DWARF_NEED_REGISTER &&
               read_register(callee, arch_register_index(callee->target->arch, request->number),
                             value);
    struct stack_piece piece = stack_find(callee->target, request->number, request->size);
    callee->lacks_memory = piece.bytes.size == 0;
    if (callee->lacks_memory)
        return false;
    *value = 0;
    memcpy(value, piece_at(&piece, request->number), request->size);
    return true;
}

static enum step evaluate(struct callee *callee, whet_bytes code, const uint64_t *initial,
                          uint64_t *value)
{
    whet_dwarf_machine machine = {
        .supply = supply, .context = callee, .load_bias = callee->load_bias, .unit = NULL};
    whet_dwarf_encoding encoding = {
        .version = 4, .address_size = callee->target->arch->word_size, .offset_size = 4};
    whet_dwarf_piece result;
    size_t count = 1;
    callee->lacks_memory = false;
    if (whet_dwarf_evaluate(code, encoding, &machine, initial, &result, &count) != WHET_OK)
        return callee->lacks_memory ? STEP_CUT : STEP_LOST;
    *value = result.value;
    return result.place == WHET_DWARF_IN_MEMORY ? STEP_TAKEN : STEP_LOST;
}

static enum step find_cfa(struct callee *callee, const struct general_rule *rule)
{
    const whet_cfi_cfa *cfa = &rule->cfa;
    int64_t offset;
    if (callee->registers.sp_is_low && cfa->column != REGISTER_FP) {
        if (!callee->target->arch->record_floats ||
            !general_record_offset(callee->target->arch, rule, &offset) ||
            !read_register(callee, REGISTER_FP, &callee->cfa))
            return STEP_LOST;
        callee->cfa += (uint64_t)callee->target->arch->record_offset - (uint64_t)offset;
        return STEP_TAKEN;
    }
    if (cfa->expression.data)
        return evaluate(callee, cfa->expression, NULL, &callee->cfa);
    if (!read_register(callee, cfa->column, &callee->cfa))
        return STEP_LOST;
    callee->cfa += (uint64_t)cfa->offset;
    return STEP_TAKEN;
}

static enum step recover(struct callee *callee, const whet_cfi_rule *rule, uint64_t *value)
{
    uint64_t address = 0;
    switch (rule->kind) {
    case WHET_CFI_SAME_VALUE:
        return read_register(callee, rule->column, value) ? STEP_TAKEN : STEP_LOST;
    case WHET_CFI_REGISTER:
        return read_register(callee, rule->source, value) ? STEP_TAKEN : STEP_LOST;
    case WHET_CFI_OFFSET:
    case WHET_CFI_VAL_OFFSET:
        address = callee->cfa + (uint64_t)rule->offset;
        break;
    case WHET_CFI_EXPRESSION:
    case WHET_CFI_VAL_EXPRESSION: {
        whet_bytes code = {rule->expression, rule->expression_size};
        enum step step = evaluate(callee, code, &callee->cfa, &address);
        if (step != STEP_TAKEN)
            return step;
        break;
    }
    default:
        return STEP_LOST;
    }
    if (rule->kind == WHET_CFI_VAL_OFFSET || rule->kind == WHET_CFI_VAL_EXPRESSION) {
        *value = address;
        return STEP_TAKEN;
    }
    /* A function that realigns its stack saves registers relative to the frame pointer, and gcc
     * leaves those rules in force once the caller's frame pointer is back. True slots lie between
     * the stack pointer and the CFA. */
    bool preserved = SAVED_MASK >> rule->column & 1;
    bool stale =
        rule->kind == WHET_CFI_EXPRESSION && callee->registers.exact && address >= callee->cfa;
    if (!(preserved && stale) && stack_read(callee->target, address, value))
        return STEP_TAKEN;
    if (preserved && (stale || address < callee->registers.value[REGISTER_SP]))
        return read_register(callee, rule->column, value) ? STEP_TAKEN : STEP_LOST;
    return STEP_CUT;
}

enum step step_general(const struct unwind_target *target, const struct general_rule *rule,
                       struct registers *registers)
{
    uint64_t sp = registers->value[REGISTER_SP], pc = registers->value[REGISTER_PC];
    struct callee callee = {.target = target,
                            .registers = *registers,
                            .load_bias = pc - rule->address,
                            .cfa = 0,
                            .lacks_memory = false};
    callee.registers.exact &= !rule->signal_frame;
    enum step step = find_cfa(&callee, rule);
    if (step != STEP_TAKEN)
        return step;
    registers->value[REGISTER_SP] = callee.cfa;
    registers->sp_is_low = false;
    registers->known &= SAVED_MASK;
    for (const whet_cfi_rule *r = rule->rules; r < rule->rules + rule->count; r++) {
        uint32_t bit = 1u << r->column;
        step = recover(&callee, r, &registers->value[r->column]);
        if (step != STEP_TAKEN && bit & ALWAYS_KNOWN)
            return step;
        registers->known = step == STEP_TAKEN ? registers->known | bit : registers->known & ~bit;
    }
    registers_keep(registers, UINT32_MAX);
    registers->exact = rule->signal_frame;
    /* A signal handler may run on any stack. Only an interrupted function can have an empty frame,
     * as vfork does while it holds its return address in a register. */
    uint64_t caller_sp = registers->value[REGISTER_SP];
    if (caller_sp == sp)
        return callee.registers.exact ? STEP_TAKEN : STEP_LOST;
    return caller_sp > sp || rule->signal_frame ? STEP_TAKEN : STEP_LOST;
}
