/* SPDX-License-Identifier: MIT
 * One step up the stack, by each kind of rule. */
#include "unwind/step.h"

#include "unwind/aarch64.h"
#include "whet/dwarf.h"

enum {
    /* A frame pointer further than this from the stack pointer is taken for some other value. */
    MAX_FRAME_SIZE = 8 << 20,
    UCONTEXT_REGISTERS = 40, /* The offset of uc_mcontext. */
};

static bool is_known(const struct unwind_registers *registers, uint64_t number)
{
    return number < UNWIND_REGISTER_COUNT && registers->known >> number & 1;
}

void registers_keep(struct unwind_registers *registers, uint32_t kept)
{
    registers->known = (registers->known & kept) | ALWAYS_KNOWN;
    for (unsigned i = 0; i < SAVED_COUNT; i++)
        if (!is_known(registers, saved_registers[i]))
            registers->value[saved_registers[i]] = 0;
}

enum step step_return(const struct unwind_target *target, uint64_t slot, uint32_t kept,
                      struct unwind_registers *registers)
{
    registers->value[UNWIND_RSP] = slot + 8;
    registers->exact = false;
    registers_keep(registers, kept);
    return stack_read(target, slot, &registers->value[UNWIND_RIP]) ? STEP_TAKEN : STEP_CUT;
}

enum step step_offsets(const struct unwind_target *target, const struct rule *rule,
                       struct unwind_registers *registers)
{
    uint64_t cfa = registers->value[rule->cfa_register] + (uint64_t)(int64_t)rule->cfa_offset;
    if (!is_known(registers, rule->cfa_register) || cfa <= registers->value[UNWIND_RSP])
        return STEP_LOST;
    /* Compilers leave a register's rule in force after an epilogue has popped it. Its slot is then
     * below the copy, and the register holds the right value already. */
    for (unsigned i = 0; i < SAVED_COUNT; i++) {
        unsigned number = saved_registers[i];
        uint64_t slot = cfa - 8 * (uint64_t)rule->slots[i];
        if (rule->slots[i] && stack_read(target, slot, &registers->value[number]))
            registers->known |= 1u << number;
    }
    return step_return(target, cfa - 8, rule->go ? 1 << UNWIND_RBP : SAVED_MASK, registers);
}

enum step step_frame_pointer(const struct unwind_target *target, bool go,
                             struct unwind_registers *registers)
{
    uint64_t record = registers->value[UNWIND_RBP], sp = registers->value[UNWIND_RSP];
    if (!is_known(registers, UNWIND_RBP) || record % 8)
        return STEP_LOST;
    /* Go's chain leads from a thread's own stack to a goroutine's, which may lie anywhere. */
    bool switches = go && !(stack_holds(target, sp, 1) && stack_holds(target, record, 1));
    if (record - sp > MAX_FRAME_SIZE && !switches)
        return STEP_LOST;
    if (!stack_read(target, record, &registers->value[UNWIND_RBP]))
        return STEP_CUT;
    return step_return(target, record + 8, 1 << UNWIND_RBP, registers);
}

enum step step_sigreturn(const struct unwind_target *target, struct unwind_registers *registers)
{
    /* As in struct sigcontext, after R8 to R15. */
    static const uint8_t order[] = {UNWIND_RDI, UNWIND_RSI, UNWIND_RBP, UNWIND_RBX, UNWIND_RDX,
                                    UNWIND_RAX, UNWIND_RCX, UNWIND_RSP, UNWIND_RIP};
    uint64_t sp = registers->value[UNWIND_RSP];
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        size_t number = i < 8 ? UNWIND_R8 + i : order[i - 8];
        if (!stack_read(target, sp + UCONTEXT_REGISTERS + 8 * i, &registers->value[number]))
            return STEP_CUT;
    }
    registers->known = (1u << UNWIND_REGISTER_COUNT) - 1;
    registers->exact = true;
    return registers->value[UNWIND_RSP] == sp ? STEP_LOST : STEP_TAKEN;
}

/* The frame that a general rule is evaluated in. */
struct callee {
    const struct unwind_target *target;
    struct unwind_registers registers;
    uint64_t load_bias, cfa;
    bool lacks_memory; /* That is why the last expression failed. */
};

static bool read_register(const struct callee *callee, uint64_t number, uint64_t *value)
{
    if (!is_known(&callee->registers, number))
        return false;
    *value = callee->registers.value[number];
    return true;
}

static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    struct callee *callee = context;
    if (request->need != WHET_DWARF_NEED_MEMORY)
        return request->need == WHET_DWARF_NEED_REGISTER &&
               read_register(callee,
                             callee->target->is_aarch64 ? aarch64_slot(request->number)
                                                        : request->number,
                             value);
    callee->lacks_memory = !stack_holds(callee->target, request->number, request->size);
    if (callee->lacks_memory)
        return false;
    *value = 0;
    memcpy(value, stack_at(callee->target, request->number), request->size);
    return true;
}

static enum step evaluate(struct callee *callee, whet_bytes code, const uint64_t *initial,
                          uint64_t *value)
{
    whet_dwarf_machine machine = {supply, callee, callee->load_bias, NULL};
    whet_dwarf_encoding encoding = {.version = 4, .address_size = 8, .offset_size = 4};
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
    if (callee->registers.sp_is_low && cfa->column != UNWIND_RBP) {
        if (!aarch64_record_offset(rule, &offset) ||
            !read_register(callee, UNWIND_RBP, &callee->cfa))
            return STEP_LOST;
        callee->cfa -= (uint64_t)offset;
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
    /* A function that realigns its stack saves registers relative to RBP, and gcc leaves those
     * rules in force when RBP is the caller's again. Its slots lie between RSP and the CFA. */
    bool preserved = SAVED_MASK >> rule->column & 1;
    bool stale =
        rule->kind == WHET_CFI_EXPRESSION && callee->registers.exact && address >= callee->cfa;
    if (!(preserved && stale) && stack_read(callee->target, address, value))
        return STEP_TAKEN;
    if (preserved && (stale || address < callee->registers.value[UNWIND_RSP]))
        return read_register(callee, rule->column, value) ? STEP_TAKEN : STEP_LOST;
    return STEP_CUT;
}

enum step step_general(const struct unwind_target *target, const struct general_rule *rule,
                       struct unwind_registers *registers)
{
    uint64_t sp = registers->value[UNWIND_RSP], pc = registers->value[UNWIND_RIP];
    struct callee callee = {target, *registers, pc - rule->address, 0, false};
    callee.registers.exact &= !rule->signal_frame;
    enum step step = find_cfa(&callee, rule);
    if (step != STEP_TAKEN)
        return step;
    registers->value[UNWIND_RSP] = callee.cfa;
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
    uint64_t caller_sp = registers->value[UNWIND_RSP];
    if (caller_sp == sp)
        return callee.registers.exact ? STEP_TAKEN : STEP_LOST;
    return caller_sp > sp || rule->signal_frame ? STEP_TAKEN : STEP_LOST;
}
