/* SPDX-License-Identifier: MIT
 * The search follows the paths from an address to a return, keeping SP and the frame pointer as
 * offsets from their starting values. Whatever a path loads without having stored it was on the
 * stack already. A return address that it never loads is still in the link register.
 *
 * A call may never return, and the code after it is then another function, which gives itself away
 * by saving the link register. Generated code has no such habits, so its paths end at a call. */
#include "arch/linked.h"

#include "arch/targets.h"

enum {
    WORD = 8,
    MAX_INSTRUCTIONS = 4096,
    MAX_GENERATED_INSTRUCTIONS = 128,
    MAX_PENDING = 32,
    LONGEST_FUNCTION = 8 << 10, /* That is searched for its prologue. */
    LONGEST_PROLOGUE = 128,
    NO_BASE = REGISTER_COUNT,
};

const struct rule linked_first_rule = {
    .cfa_register = REGISTER_SP, .kind = RULE_INFERRED, .exact = true};

/* The starting value of REGISTER_SP or REGISTER_FP, plus an offset. */
struct place {
    uint8_t base;
    int64_t offset;
};

static const struct place nowhere = {.base = NO_BASE};

/* Where a path has put a register's first value, and where it has got its present one. */
struct saved {
    struct place stored, loaded;
};

struct path {
    uint64_t pc;
    struct place sp, fp;
    struct saved caller_fp, link;
    bool has_called, has_lost_link;
};

struct search {
    frame_effect_reader *read;
    const struct elf *binary; /* NULL for generated code, of which `code` is at `start`. */
    whet_bytes code;
    uint64_t start;
    struct rule *rule;
    unsigned budget, pending_count;
    struct targets targets;
    struct path pending[MAX_PENDING];
};

static struct place moved(struct place place, int64_t distance)
{
    return (struct place){.base = place.base, .offset = place.offset + distance};
}

static void access_slot(struct saved *saved, struct place slot, bool is_load)
{
    if (is_load)
        saved->loaded =
            slot.base == saved->stored.base && slot.offset == saved->stored.offset ? nowhere : slot;
    else if (saved->stored.base == NO_BASE)
        saved->stored = slot;
}

/* False if the path can tell nothing more. */
static bool apply(struct path *path, const struct frame_effect *effect)
{
    path->sp.offset += effect->added_before;
    if ((effect->fp.is_made || effect->link.is_made) && path->sp.base == NO_BASE)
        return !effect->is_load;
    if (effect->link.is_made && !effect->is_load && path->has_lost_link)
        return false;
    if (effect->fp.is_made)
        access_slot(&path->caller_fp, moved(path->sp, effect->fp.offset), effect->is_load);
    if (effect->link.is_made)
        access_slot(&path->link, moved(path->sp, effect->link.offset), effect->is_load);
    path->has_lost_link &= !effect->link.is_made;
    path->sp.offset += effect->added_after;
    if (effect->move == FRAME_SP_FROM_FP)
        path->sp = moved(path->fp, effect->distance);
    else if (effect->move == FRAME_FP_FROM_SP)
        path->fp = moved(path->sp, effect->distance);
    else if (effect->move == FRAME_SP_IS_LOST)
        path->sp = nowhere;
    return true;
}

static struct rule inferred_from(const struct rule *rule)
{
    return (struct rule){.kind = RULE_INFERRED,
                         .cfa_register = REGISTER_SP,
                         .exact = rule->exact,
                         .returnable = rule->returnable};
}

/* False if no slot can say where the register is. One that was not loaded gets the slot 0. */
static bool find_slot(struct place loaded, struct place cfa, uint8_t *slot)
{
    int64_t below = cfa.offset - loaded.offset;
    *slot = loaded.base == NO_BASE ? 0 : (uint8_t)(below / WORD);
    return loaded.base == NO_BASE ||
           (loaded.base == cfa.base && below > 0 && below == (int64_t)*slot * WORD);
}

/* Writes the rule for a path that is about to return, unless no function could return so. */
static bool conclude(struct search *search, const struct path *path)
{
    struct place cfa = path->sp;
    struct rule rule = inferred_from(search->rule);
    if (path->has_lost_link || cfa.base == NO_BASE || cfa.offset < 0 || cfa.offset > INT32_MAX ||
        !find_slot(path->link.loaded, cfa, &rule.link_slot) ||
        !find_slot(path->caller_fp.loaded, cfa, &rule.slots[REGISTER_FP]))
        return false;
    rule.cfa_register = cfa.base;
    rule.cfa_offset = (int32_t)cfa.offset;
    rule.saved_mask = rule.slots[REGISTER_FP] ? 1 << REGISTER_FP : 0;
    *search->rule = rule;
    return true;
}

/* A prologue shows that the return address is still in its register, but not how much of the frame
 * has been made. The rule stands unless a path reaches a return. */
static void suggest_prologue(struct search *search, const struct path *path)
{
    if (search->rule->kind == RULE_INFERRED || path->has_called ||
        path->link.loaded.base != NO_BASE)
        return;
    *search->rule = inferred_from(search->rule);
    search->rule->leaves_sp_low = true;
}

/* True if the path reaches a return. Branches that it does not take are left pending. */
static bool follow(struct search *search, struct path *path)
{
    for (; search->budget; search->budget--) {
        struct frame_effect effect =
            search->read(search->binary ? elf_bytes_at(search->binary, path->pc)
                                        : bytes_from(search->code, path->pc - search->start));
        effect.flow.address = path->pc;
        path->pc += effect.flow.size;
        uint64_t target = classified_target(&effect.flow);
        switch (effect.flow.kind) {
        case BRANCH_NONE:
            if (!apply(path, &effect))
                return false;
            if (effect.move == FRAME_FP_FROM_SP)
                suggest_prologue(search, path);
            break;
        case BRANCH_CALL:
        case BRANCH_INDIRECT_CALL:
            if (!search->binary)
                return false;
            path->has_called = path->has_lost_link = true;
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
            return effect.is_tail_call && conclude(search, path);
        case BRANCH_RETURN:
            return conclude(search, path);
        case BRANCH_TRAP:
            return false;
        }
    }
    return false;
}

static void infer(struct search *search, uint64_t pc)
{
    const struct saved unsaved = {.stored = nowhere, .loaded = nowhere};
    struct path path = {.pc = pc,
                        .sp.base = REGISTER_SP,
                        .fp.base = REGISTER_FP,
                        .caller_fp = unsaved,
                        .link = unsaved,
                        .has_called = !search->rule->exact,
                        .has_lost_link = !search->rule->exact};
    while (!follow(search, &path) && search->pending_count)
        path = search->pending[--search->pending_count];
}

/* Reads the straight code from `start` on. It gives a rule if it makes a frame of a fixed size
 * without a frame pointer, and saves the link register at `saving`. */
static void read_prologue(frame_effect_reader *read, const struct elf *binary, uint64_t start,
                          uint64_t saving, struct rule *rule)
{
    struct path path = {
        .sp.base = REGISTER_SP, .caller_fp.stored = nowhere, .link.stored = nowhere};
    bool has_met_saving = false;
    struct frame_effect effect;
    for (uint64_t at = start; (at - start) / 2 < LONGEST_PROLOGUE; at += effect.flow.size) {
        effect = read(elf_bytes_at(binary, at));
        if (effect.flow.kind != BRANCH_NONE || effect.added_before + effect.added_after > 0)
            break;
        if (effect.move != FRAME_STAYS || !apply(&path, &effect))
            return;
        has_met_saving |= at == saving;
    }
    struct rule found = inferred_from(rule);
    const struct place cfa = {.base = REGISTER_SP};
    if (!has_met_saving || !find_slot(path.link.stored, cfa, &found.link_slot) ||
        !find_slot(path.caller_fp.stored, cfa, &found.slots[REGISTER_FP]))
        return;
    found.cfa_offset = (int32_t)-path.sp.offset;
    found.saved_mask = found.slots[REGISTER_FP] ? 1 << REGISTER_FP : 0;
    *rule = found;
}

/* No path leads from a call that never returns to an epilogue. The nearest prologue before the call
 * is then taken for its function's. */
static void infer_from_prologue(frame_effect_reader *read, const struct elf *binary, uint64_t pc,
                                struct rule *rule)
{
    const uint64_t step = binary->machine == EM_RISCV ? 2 : 4;
    uint64_t saving = 0;
    for (uint64_t at = pc - step; pc - at < LONGEST_FUNCTION; at -= step) {
        struct frame_effect effect = read(elf_bytes_at(binary, at));
        if (!saving && effect.link.is_made && !effect.is_load)
            saving = at;
        if (saving && (effect.added_before < 0 || saving - at > LONGEST_PROLOGUE)) {
            read_prologue(read, binary, at, saving, rule);
            return;
        }
    }
}

void linked_infer_rule(frame_effect_reader *read, const struct elf *binary, uint64_t pc,
                       struct rule *rule)
{
    infer(
        &(struct search){.read = read, .binary = binary, .rule = rule, .budget = MAX_INSTRUCTIONS},
        pc);
    if (rule->kind != RULE_INFERRED && !rule->exact)
        infer_from_prologue(read, binary, pc, rule);
}

void linked_infer_generated_rule(frame_effect_reader *read, whet_bytes code, uint64_t start,
                                 uint64_t pc, struct rule *rule)
{
    struct search search = {.read = read,
                            .code = code,
                            .start = start,
                            .rule = rule,
                            .budget = MAX_GENERATED_INSTRUCTIONS};
    infer(&search, pc);
}
