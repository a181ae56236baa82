/* SPDX-License-Identifier: MIT
 * Infers a rule for x86 code that has no CFI, from the instructions that it has yet to run.
 *
 * The search follows the paths from an address to a return, keeping RSP and RBP as offsets from
 * their starting values. Whatever a path pops without having pushed it was on the stack already.
 *
 * A call may never return, and the code after it is then another function. C keeps the stack
 * aligned at calls, which exposes that mistake. Go and generated code need not, so their paths end
 * at a call. */
#include "arch/targets.h"
#include "arch/x86_64/x86.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    MAX_GENERATED_INSTRUCTIONS = 128, /* Only a prologue, an epilogue or a stub needs a rule. */
    MAX_PENDING = 32,
    LONGEST_CLEANUP = 8, /* In instructions. */
    NO_BASE = REGISTER_COUNT,
};

/* The starting value of REGISTER_SP or REGISTER_FP, plus an offset. */
struct place {
    uint8_t base;
    int64_t offset;
};

static const struct place nowhere = {.base = NO_BASE};

struct path {
    uint64_t pc;
    int64_t word; /* The size of one. */
    struct place sp, bp;
    struct place sp_at_call; /* At the first call on the path. */
    struct place pushed[SAVED_COUNT], popped[SAVED_COUNT];
    struct place ecx; /* Where that was loaded from. */
    bool called;
    uint16_t summed; /* A bit for each register that another was added to. */
};

struct search {
    const struct elf *binary; /* NULL for generated code, of which `code` is at `start`. */
    whet_bytes code;
    uint64_t start;
    unsigned word;
    struct rule *rule;
    unsigned budget, pending_count;
    struct targets targets;
    struct path pending[MAX_PENDING];
};

static whet_bytes code_at(const struct search *search, uint64_t address)
{
    if (search->binary)
        return elf_bytes_at(search->binary, address);
    return bytes_from(search->code, address - search->start);
}

static struct place moved(struct place place, int64_t distance)
{
    return (struct place){.base = place.base, .offset = place.offset + distance};
}

static bool same_place(struct place a, struct place b)
{
    return a.base == b.base && a.offset == b.offset;
}

/* The register's index in `struct registers`; SAVED_COUNT unless callees preserve it. */
static unsigned saved_index_of(const struct path *path, uint8_t reg)
{
    if (path->word == 4 && (reg == X86_RSI || reg == X86_RDI))
        return reg - 4U;
    if (reg >= 12 && reg <= 15)
        return reg - 10U;
    if (reg == X86_RBP)
        return REGISTER_FP;
    return reg == X86_RBX ? 1 : SAVED_COUNT;
}

static struct place value_of(const struct path *path, uint8_t reg)
{
    return reg == X86_RSP ? path->sp : reg == X86_RBP ? path->bp : nowhere;
}

static void assign(struct path *path, uint8_t reg, struct place value)
{
    if (reg == X86_RSP)
        path->sp = value;
    else if (reg == X86_RBP)
        path->bp = value;
}

static void push(struct path *path, uint8_t reg)
{
    path->sp.offset -= path->word;
    unsigned index = saved_index_of(path, reg);
    if (index < SAVED_COUNT && path->pushed[index].base == NO_BASE)
        path->pushed[index] = path->sp;
}

static void load(struct path *path, uint8_t reg, struct place from)
{
    unsigned index = saved_index_of(path, reg);
    if (index < SAVED_COUNT)
        path->popped[index] = same_place(from, path->pushed[index]) ? nowhere : from;
    if (reg == X86_RCX)
        path->ecx = from;
    assign(path, reg, nowhere);
}

static void pop(struct path *path, uint8_t reg)
{
    path->sp.offset += path->word;
    load(path, reg, moved(path->sp, -path->word));
}

static void apply_arithmetic(struct path *path, const struct x86_instruction *in)
{
    enum {
        ADD = 0,
        SUB = 5,
        CMP = 7
    };
    unsigned operation = in->reg & 7;
    if (in->in_memory || operation == CMP)
        return;
    int64_t distance = operation == ADD ? in->immediate : -in->immediate;
    bool moves = in->wide && (operation == ADD || operation == SUB);
    assign(path, in->base, moves ? moved(value_of(path, in->base), distance) : nowhere);
}

/* Applies what an instruction does to RSP, RBP and the saved registers. */
static void apply(struct path *path, const struct x86_instruction *in)
{
    struct place operand = moved(value_of(path, in->base), in->displacement);
    switch (in->opcode) {
    case 0x50 ... 0x57:
        push(path, in->reg);
        break;
    case 0x58 ... 0x5f:
        pop(path, in->reg);
        break;
    case 0x68: /* push imm */
    case 0x6a:
    case 0x9c: /* pushf */
        push(path, X86_OTHER);
        break;
    case 0xff:
        if ((in->reg & 7) == 6)
            push(path, X86_OTHER);
        break;
    case 0x8f: /* pop r/m */
    case 0x9d: /* popf */
        pop(path, X86_OTHER);
        break;
    case 0xc9: /* leave */
        path->sp = path->bp;
        pop(path, X86_RBP);
        break;
    case 0x81:
    case 0x83:
        apply_arithmetic(path, in);
        break;
    case 0x8d: /* lea */
        assign(path, in->reg, operand);
        break;
    case 0x89: /* mov to r/m */
        if (!in->in_memory)
            assign(path, in->base, value_of(path, in->reg));
        else if (in->reg == X86_RBP && same_place(path->bp, (struct place){.base = REGISTER_FP}))
            path->pushed[REGISTER_FP] = operand;
        break;
    case 0x8b: /* mov from r/m */
        if (in->in_memory && (in->reg == X86_RBP || in->reg == X86_RCX))
            load(path, in->reg, operand);
        else
            assign(path, in->reg, in->in_memory ? nowhere : operand);
        break;
    case 0x01: /* add, and, sub, xor and xchg, to r/m */
    case 0x21:
    case 0x29:
    case 0x31:
    case 0x87:
        if (in->in_memory)
            break;
        assign(path, in->base, nowhere);
        path->summed |= (uint16_t)((in->opcode == 0x01) << in->base);
        break;
    case 0x03: /* add, and and sub, from r/m */
    case 0x23:
    case 0x2b:
        assign(path, in->reg, nowhere);
        path->summed |= (uint16_t)((in->opcode == 0x03 && path->word == 4) << in->reg);
        break;
    case 0x60: /* pusha and popa */
    case 0x61:
    case 0xc8: /* enter */
        path->sp = path->bp = nowhere;
        break;
    default:
        break;
    }
}

/* Writes the rule for a return address at `slot`, unless no return address can be there. */
static bool conclude(struct search *search, const struct path *path, struct place slot)
{
    struct place cfa = moved(slot, path->word);
    if (cfa.base == NO_BASE || cfa.offset < path->word || cfa.offset > INT32_MAX)
        return false;
    if (path->sp_at_call.base == cfa.base && (cfa.offset - path->sp_at_call.offset) % 16)
        return false;
    if (path->called && path->sp_at_call.base == NO_BASE && cfa.base == REGISTER_SP)
        return false;
    struct rule *rule = search->rule;
    *rule = (struct rule){.kind = RULE_INFERRED,
                          .cfa_register = cfa.base,
                          .cfa_offset = (int32_t)cfa.offset,
                          .depth = 1,
                          .exact = rule->exact,
                          .returnable = rule->returnable,
                          .go = rule->go};
    for (unsigned i = 0; i < SAVED_COUNT; i++)
        if (path->popped[i].base == cfa.base)
            rule_save(rule, i, path->popped[i].offset - cfa.offset, path->word);
    return true;
}

/* A 32-bit main() aligns its stack before it makes its frame record, and keeps its CFA in the
 * frame. It ends with "lea -4(%ecx), %esp". */
static bool conclude_realigned(struct search *search, const struct path *path,
                               const struct x86_instruction *in)
{
    if (path->word != 4 || in->opcode != 0x8d || in->reg != X86_RSP || in->base != X86_RCX ||
        in->displacement != -4 || path->ecx.base != REGISTER_FP)
        return false;
    struct rule *rule = search->rule;
    *rule = (struct rule){.kind = RULE_INFERRED,
                          .cfa_register = REGISTER_FP,
                          .cfa_offset = (int32_t)path->ecx.offset,
                          .slots[REGISTER_FP] = 2,
                          .loads_cfa = true,
                          .exact = rule->exact,
                          .returnable = rule->returnable};
    return true;
}

/* Some paths only suggest a rule, which stands unless another path reaches a return. */
static void suggest(struct search *search, const struct path *path, struct place slot)
{
    if (!path->called && search->rule->kind != RULE_INFERRED)
        conclude(search, path, slot);
}

/* The jump that ends a PLT's first entry follows a push of the GOT's second word. */
static bool enters_resolver(const struct search *search, uint64_t jump_address)
{
    whet_bytes before = code_at(search, jump_address - 6);
    return bytes_starts_with(before, "\xff\x35") ||
           (search->word == 4 && bytes_starts_with(before, "\xff\xb3"));
}

static bool jump_indirectly(struct search *search, const struct path *path,
                            const struct x86_instruction *in)
{
    /* A jump through the GOT is a tail call. A lazy PLT has pushed two words for the resolver. */
    if (path->word == 8 ? in->base == X86_RIP : in->size == 6) {
        bool lazy = enters_resolver(search, path->pc - in->size);
        return conclude(search, path, moved(path->sp, lazy ? 2 * path->word : 0));
    }
    /* A switch indexes a table, or adds the table's address to an entry. */
    bool is_switch = in->base == X86_OTHER || (!in->in_memory && path->summed >> in->base & 1);
    if (!is_switch || path->sp.offset > 0)
        suggest(search, path, path->sp);
    return false;
}

/* 32-bit code learns its address by a call of the next instruction, or of "mov (%esp), %reg; ret".
 * The stack need not be aligned for either. */
static bool fetches_pc(const struct search *search, struct path *path,
                       const struct x86_instruction *call)
{
    if (path->word != 4 || call->opcode != 0xe8)
        return false;
    if (call->immediate == 0)
        push(path, X86_OTHER);
    whet_bytes callee = code_at(search, path->pc + (uint64_t)call->immediate);
    return call->immediate == 0 || (bytes_starts_with(callee, "\x8b") &&
                                    bytes_starts_with(bytes_from(callee, 2), "\x24\xc3"));
}

/* 32-bit code pushes its arguments, and soon pops them unless the call never returns. */
static bool pops_arguments(const struct search *search, const struct path *after_call)
{
    struct path path = *after_call;
    struct x86_instruction in;
    for (size_t i = 0;
         i < LONGEST_CLEANUP && x86_decode_in(4, code_at(search, path.pc), &in) &&
         x86_branch_kind(&in) == BRANCH_NONE && path.sp.offset >= after_call->sp.offset;
         i++, path.pc += in.size) {
        apply(&path, &in);
        if (path.sp.base != after_call->sp.base || path.sp.offset > after_call->sp.offset)
            return true;
    }
    return false;
}

/* True if the path reaches a return. Branches that it does not take are left pending. */
static bool follow(struct search *search, struct path *path)
{
    struct x86_instruction in;
    while (search->budget && x86_decode_in(search->word, code_at(search, path->pc), &in)) {
        search->budget--;
        path->pc += in.size;
        uint64_t target = path->pc + (uint64_t)in.immediate;
        switch (x86_branch_kind(&in)) {
        case BRANCH_NONE:
            if (conclude_realigned(search, path, &in))
                return true;
            apply(path, &in);
            /* A prologue has set up the frame pointer. */
            if (path->bp.base == REGISTER_SP && path->popped[REGISTER_FP].base == NO_BASE &&
                (in.opcode == 0x89 || in.opcode == 0x8b || in.opcode == 0x8d))
                suggest(search, path, moved(path->bp, path->word));
            break;
        case BRANCH_CALL:
        case BRANCH_INDIRECT_CALL:
            if (search->rule->go || !search->binary)
                return false;
            if (fetches_pc(search, path, &in))
                break;
            if (path->word == 4 && !pops_arguments(search, path))
                return false;
            if (!path->called)
                path->sp_at_call = path->sp;
            path->called = true;
            break;
        case BRANCH_CONDITIONAL:
            if (search->pending_count < MAX_PENDING && targets_visit(&search->targets, target)) {
                search->pending[search->pending_count] = *path;
                search->pending[search->pending_count++].pc = target;
            }
            break;
        case BRANCH_JUMP:
            if (!targets_visit(&search->targets, target))
                return false;
            path->pc = target;
            break;
        case BRANCH_INDIRECT_JUMP:
            return jump_indirectly(search, path, &in);
        case BRANCH_RETURN:
            return conclude(search, path, path->sp);
        case BRANCH_TRAP:
            return false;
        }
    }
    return false;
}

static void infer(struct search *search, uint64_t pc)
{
    struct path path = {
        .pc = pc, .word = search->word, .sp.base = REGISTER_SP, .bp.base = REGISTER_FP};
    path.ecx = nowhere;
    path.called = !search->rule->exact;
    path.sp_at_call = path.called ? path.sp : nowhere;
    for (unsigned i = 0; i < SAVED_COUNT; i++)
        path.pushed[i] = path.popped[i] = nowhere;
    while (!follow(search, &path) && search->pending_count)
        path = search->pending[--search->pending_count];
}

void x86_infer_rule(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    struct search search = {
        .binary = binary, .word = x86_word_of(binary), .rule = rule, .budget = MAX_INSTRUCTIONS};
    infer(&search, pc);
}

static void infer_generated(unsigned word, whet_bytes code, uint64_t start, uint64_t pc,
                            struct rule *rule)
{
    struct search search = {.code = code,
                            .start = start,
                            .word = word,
                            .rule = rule,
                            .budget = MAX_GENERATED_INSTRUCTIONS};
    infer(&search, pc);
}

void x86_infer_generated_rule(whet_bytes code, uint64_t start, uint64_t pc, struct rule *rule)
{
    infer_generated(8, code, start, pc, rule);
}

void i386_infer_generated_rule(whet_bytes code, uint64_t start, uint64_t pc, struct rule *rule)
{
    infer_generated(4, code, start, pc, rule);
}
