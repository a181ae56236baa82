/* SPDX-License-Identifier: MIT
 * Rows become general rules over the slots that x86-64's registers have, so one walk serves both.
 */
#include "unwind/aarch64.h"

#include "base/cursor.h"

enum {
    DWARF_SP = 31,
    DWARF_PC = 32,
    /* From the stack pointer: a siginfo, the start of a ucontext, and the fault's address. */
    SIGNAL_REGISTERS = 128 + 176 + 8,
    SIGNAL_VECTORS = SIGNAL_REGISTERS + 280,
};

unsigned aarch64_slot(uint64_t number)
{
    /* The first two scratch registers hold the CFA while a large frame is probed. */
    static const uint8_t slots[] = {
        [11] = 1 + UNWIND_RCX,       [12] = 1 + UNWIND_RDX,       [19] = 1 + UNWIND_RBX,
        [20] = 1 + UNWIND_R12,       [21] = 2 + UNWIND_R12,       [22] = 3 + UNWIND_R12,
        [23] = 1 + UNWIND_R15,       [29] = 1 + UNWIND_RBP,       [30] = 1 + UNWIND_X30,
        [DWARF_SP] = 1 + UNWIND_RSP, [DWARF_PC] = 1 + UNWIND_RIP,
    };
    return number < COUNT_OF(slots) && slots[number] ? slots[number] - 1U : UNWIND_REGISTER_COUNT;
}

void unwind_set_aarch64_register(struct unwind_registers *registers, unsigned number,
                                 uint64_t value)
{
    unsigned slot = aarch64_slot(number);
    if (slot < UNWIND_REGISTER_COUNT) {
        registers->value[slot] = value;
        registers->known |= 1U << slot;
    }
}

uint64_t unwind_strip_signature(const struct unwind_target *target, uint64_t pc)
{
    static const uint8_t address_bits[] = {52, 48, 47, 42, 39, 36}; /* Those that Linux offers. */
    struct unwind_code code;
    for (size_t i = 0; i < COUNT_OF(address_bits); i++) {
        uint64_t bare = pc & ((UINT64_C(1) << address_bits[i]) - 1);
        if (target->find_code(target->context, bare - 1, &code) ||
            target->find_code(target->context, bare, &code))
            return bare;
    }
    return pc;
}

static const whet_cfi_rule in_link = {UNWIND_RIP, WHET_CFI_REGISTER, .source = UNWIND_X30};
const struct general_rule aarch64_leaf = {.cfa.column = UNWIND_RSP, .count = 1, .rules = &in_link};

bool aarch64_compile_row(struct arena *arena, const whet_cfi_row *row, const whet_cfi_cie *cie,
                         uint64_t pc, struct rule *rule)
{
    whet_error err;
    const whet_cfi_rule *returns = cfi_row_rule(row, cie->return_column);
    if (returns && returns->kind == WHET_CFI_UNDEFINED) {
        rule->kind = RULE_OUTERMOST;
        return true;
    }
    struct general_rule *general = arena_new(arena, struct general_rule, 1, &err);
    whet_cfi_rule *rules = arena_new(arena, whet_cfi_rule, row->rule_count + 1, &err);
    if (!general || !rules)
        return false;
    *general = (struct general_rule){row->cfa, pc, cie->signal_frame, 1, rules};
    general->cfa.column = (__typeof__(general->cfa.column))aarch64_slot(row->cfa.column);
    rules[0] = in_link;
    for (const whet_cfi_rule *r = row->rules; r < row->rules + row->rule_count; r++) {
        whet_cfi_rule moved = *r;
        moved.column =
            (__typeof__(moved.column))(r == returns ? UNWIND_RIP : aarch64_slot(r->column));
        if (r->kind == WHET_CFI_REGISTER)
            moved.source = aarch64_slot(r->source);
        if (r->kind != WHET_CFI_SAME_VALUE && moved.column < UNWIND_REGISTER_COUNT)
            rules[r == returns ? 0 : general->count++] = moved;
    }
    rule->kind = RULE_GENERAL;
    rule->general = general;
    rule->exact |= cie->signal_frame;
    rule->returnable |= cie->signal_frame;
    return true;
}

bool aarch64_record_offset(const struct general_rule *rule, int64_t *offset)
{
    const whet_cfi_rule *returns = rule->rules;
    *offset = (int64_t)((uint64_t)returns->offset - 8);
    for (const whet_cfi_rule *r = rule->rules; r < rule->rules + rule->count; r++)
        if (r->column == UNWIND_RBP)
            return r->kind == WHET_CFI_OFFSET && returns->kind == WHET_CFI_OFFSET &&
                   r->offset == *offset;
    return false;
}

static uint32_t instruction_at(const struct elf *binary, uint64_t address)
{
    struct cursor c = cursor_open(elf_bytes_at(binary, address), order_flip(false));
    return cursor_u32(&c);
}

/* The vDSO's CFI for it gives only the frame pointer's chain, or nothing. */
bool aarch64_landmark(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    const uint32_t load_number = 0xd2801168, call_kernel = 0xd4000001; /* mov x8, #139; svc #0 */
    pc -= instruction_at(binary, pc) == call_kernel && rule->exact ? 4 : 0;
    if (instruction_at(binary, pc) != load_number || instruction_at(binary, pc + 4) != call_kernel)
        return false;
    rule->kind = RULE_SIGRETURN;
    rule->exact = rule->returnable = true;
    return true;
}

void aarch64_guess_rule(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    const struct elf_section *plt = elf_find_section(binary, ".plt");
    bool is_leaf = rule->exact && plt && pc - plt->address < plt->size;
    rule->kind = is_leaf ? RULE_GENERAL : RULE_FRAME_POINTER;
    if (is_leaf)
        rule->general = &aarch64_leaf;
}

/* BL, or BLR with or without authentication. */
bool aarch64_follows_call(const struct elf *binary, uint64_t pc)
{
    uint32_t word = instruction_at(binary, pc - 4);
    return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000;
}

/* The vector registers always come first among the extras, after their tag and size. */
bool aarch64_is_at_signal_frame(const struct unwind_target *target,
                                const struct unwind_registers *registers)
{
    uint64_t head;
    return stack_read(target, registers->value[UNWIND_RSP] + SIGNAL_VECTORS, &head) &&
           head == (UINT64_C(528) << 32 | 0x46508001);
}

enum step aarch64_step_sigreturn(const struct unwind_target *target,
                                 struct unwind_registers *registers)
{
    uint64_t sp = registers->value[UNWIND_RSP], value;
    for (unsigned number = 0; number <= DWARF_PC; number++) {
        if (!stack_read(target, sp + SIGNAL_REGISTERS + UINT64_C(8) * number, &value))
            return STEP_CUT;
        unwind_set_aarch64_register(registers, number, value);
    }
    registers->exact = true;
    registers->sp_is_low = false;
    return registers->value[UNWIND_RSP] == sp ? STEP_LOST : STEP_TAKEN;
}
