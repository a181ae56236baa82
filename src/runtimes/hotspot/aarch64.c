/* SPDX-License-Identifier: MIT
 * The JVM's frames on AArch64 (HotSpot's cpu/aarch64/frame_aarch64.hpp, and generate_fixed_frame()
 * and remove_activation() of its interpreter). */
#include "arch/aarch64/aarch64.h"
#include "runtimes/hotspot/step.h"

enum {
    SLOT_BYTECODE = 72,
    METHOD_REGISTER = 12,
    BYTECODE_REGISTER = 22,
    LONGEST_EXIT = 16, /* In instructions. */
};

#define MOVE_FP_TO_SP UINT32_C(0x910003bf)
#define POP_RECORD UINT32_C(0xa8c17bfd)

static uint32_t word_in(whet_bytes code, uint64_t offset)
{
    return aarch64_word(bytes_from(code, offset));
}

/* The register in which an interpreted method gets its caller's stack pointer. */
static unsigned caller_sp_register(const struct hotspot *vm)
{
    return vm->version == 17 ? 13 : 19;
}

static bool follows_call(whet_bytes before)
{
    return before.size >= 4 &&
           branch_is_call(aarch64_classify(bytes_from(before, before.size - 4)).kind);
}

/* The frame pointer is set by "add x29, sp, #N", and "stp xzr, xS, [sp, #N - 16]" follows. */
static void study_entry(whet_bytes interpreter, struct method_entry *entry)
{
    for (uint64_t at = entry->start, distance = 0; at < entry->end && !entry->last_store; at += 4) {
        uint32_t word = word_in(interpreter, at);
        struct frame_effect effect = aarch64_read_effect(bytes_from(interpreter, at));
        if (effect.move == FRAME_FP_FROM_SP && effect.distance > SLOT_BYTECODE) {
            entry->push = at;
            distance = (uint64_t)effect.distance;
        } else if (entry->push && (word & 0xffff83ff) == (0xa90003ff | (distance - 16) / 8 << 15)) {
            entry->last_store = at;
        }
    }
}

/* An entry that makes no frame may make a record, for a call of C. */
static bool find_in_entry(struct stepper *s, const struct method_entry *entry, uint64_t at,
                          struct caller *caller)
{
    if (entry->last_store && at > entry->last_store)
        return false;
    *caller = entry->last_store && at > entry->push ? caller_above_record(s, s->fp)
                                                    : caller_above_frame(s, 0);
    caller->sp = stepper_register(s, caller_sp_register(s->vm));
    return true;
}

/* The value that SP has by the time of the next return or jump, from "mov" and "and" alone. */
static uint64_t sp_on_leaving(const struct stepper *s, uint64_t at)
{
    whet_bytes code = hotspot_interpreter(s->vm);
    uint64_t sp = s->sp, moved = 0;
    unsigned moved_to = AARCH64_SP;
    for (size_t i = 0;
         i < LONGEST_EXIT && aarch64_classify(bytes_from(code, at)).kind <= BRANCH_CONDITIONAL;
         i++, at += 4) {
        uint32_t word = word_in(code, at), from = aarch64_field(word, 5, 5);
        if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov xD, xM */
            moved = stepper_register(s, aarch64_field(word, 16, 5));
            moved_to = aarch64_field(word, 0, 5);
        } else if ((word & 0xfffffc1f) == 0x927cec1f || (word & 0xfffffc1f) == 0x9100001f) {
            sp = (from == moved_to ? moved : stepper_register(s, from)) & ~UINT64_C(15);
        }
    }
    return sp;
}

/* As a method ends, it has its caller's stack pointer in a register. */
static bool find_in_exit(struct stepper *s, uint64_t at, struct caller *caller)
{
    whet_bytes code = hotspot_interpreter(s->vm);
    uint64_t pop = at;
    for (; word_in(code, pop) != POP_RECORD; pop -= 4)
        if (at - pop >= (uint64_t)4 * LONGEST_EXIT ||
            aarch64_classify(bytes_from(code, pop - 4)).kind > BRANCH_CONDITIONAL)
            return false;
    if (word_in(code, pop - 4) != MOVE_FP_TO_SP)
        return false;
    *caller = caller_above_frame(s, pop == at ? 16 : 0);
    caller->sp = sp_on_leaving(s, at);
    return true;
}

static int64_t growth_by(const struct frame_effect *effect)
{
    return -(int64_t)effect->added_before - effect->added_after;
}

/* The link register keeps the return address until the method's first call. */
static bool find_in_prologue(struct stepper *s, const struct blob *blob, struct caller *caller)
{
    uint64_t size = 0;
    bool has_record = false;
    for (uint64_t at = blob->verified_entry; at < s->pc; at += 4) {
        struct frame_effect effect = aarch64_read_effect(blob_code_at(blob, at));
        size += (uint64_t)growth_by(&effect);
        has_record |= effect.link.is_made;
        if ((has_record && size >= blob->frame_size) || effect.move == FRAME_SP_IS_LOST ||
            at - blob->verified_entry >= (uint64_t)2 * LONGEST_PROLOGUE)
            return false;
    }
    *caller = caller_above_frame(s, has_record ? size : 0);
    caller->sp = s->sp + size;
    return true;
}

/* An epilogue loads the record, raises SP, polls for safepoints and returns. A slow path saves
 * registers below the frame, and pops them before it jumps back. */
static struct caller find_by_code(struct stepper *s, const struct blob *blob)
{
    int64_t growth = 0;
    for (uint64_t i = 0; i < LONGEST_SLOW_PATH; i++) {
        struct frame_effect effect = aarch64_read_effect(blob_code_at(blob, s->pc + 4 * i));
        enum branch_kind kind = effect.flow.kind;
        if (kind == BRANCH_RETURN) {
            struct caller caller = caller_above_frame(s, 0);
            caller.sp -= (uint64_t)growth;
            return caller;
        }
        if (effect.is_load && effect.fp.is_made && effect.link.is_made)
            return caller_above_record(s, s->sp + (uint64_t)(effect.fp.offset - growth));
        if (effect.move == FRAME_SP_FROM_FP || effect.move == FRAME_SP_IS_LOST ||
            kind == BRANCH_TRAP || kind == BRANCH_INDIRECT_JUMP)
            break;
        growth += growth_by(&effect);
        if (kind == BRANCH_JUMP || (branch_is_call(kind) && growth >= 0))
            return caller_above_frame(s, blob->frame_size - (uint64_t)MIN(growth, 0));
    }
    return caller_above_frame(s, blob->frame_size);
}

/* An adapter moves the arguments between an interpreted and a compiled frame. It lowers SP only
 * after it has copied that to the register in which the interpreter expects it. */
static bool step_adapter(struct stepper *s)
{
    struct caller caller = caller_above_frame(s, 0), before_copy = caller;
    caller.sp = stepper_register(s, caller_sp_register(s->vm));
    return (caller.sp - s->sp <= LARGEST_ARGUMENTS && stepper_arrive(s, caller, false)) ||
           stepper_arrive(s, before_copy, false);
}

const struct hotspot_processor hotspot_aarch64 = {
    .bytecode_slot = SLOT_BYTECODE,
    .method_register = METHOD_REGISTER,
    .bytecode_register = BYTECODE_REGISTER,
    .follows_call = follows_call,
    .study_entry = study_entry,
    .find_in_entry = find_in_entry,
    .find_in_exit = find_in_exit,
    .find_in_prologue = find_in_prologue,
    .find_by_code = find_by_code,
    .step_adapter = step_adapter,
};
