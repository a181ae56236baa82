/* SPDX-License-Identifier: MIT
 * What the steps out of the JVM's frames share on all processors, and what each processor adds.
 *
 * An interpreted frame hangs on the frame pointer, and holds its caller's stack pointer. A compiled
 * frame has a fixed size, and ends in a frame record but uses the frame pointer freely. A thread
 * may be interrupted while a frame is half made, which only the code around the pc tells. Each step
 * must end where the JVM could return to. */
#pragma once

#include "runtimes/hotspot/hotspot.h"

enum {
    /* In an interpreted frame, as distances below the frame pointer. */
    SLOT_CALLER_SP = 8,
    SLOT_METHOD = 24,

    LONGEST_PROLOGUE = 64,
    LONGEST_SLOW_PATH = 64, /* In instructions. */
    LARGEST_ARGUMENTS = 256 * 8 + 32,
};

struct stepper {
    struct hotspot *vm;
    const struct hotspot_processor *processor;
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

/* Each `find` is false unless the interrupted thread is in such code. */
struct hotspot_processor {
    uint8_t bytecode_slot;                      /* The lowest of the fixed slots but one. */
    uint8_t method_register, bytecode_register; /* By their DWARF numbers. */
    bool (*follows_call)(whet_bytes before);
    void (*study_entry)(whet_bytes interpreter, struct method_entry *entry);
    /* `at` is an offset in the interpreter. */
    bool (*find_in_entry)(struct stepper *s, const struct method_entry *entry, uint64_t at,
                          struct caller *caller);
    bool (*find_in_exit)(struct stepper *s, uint64_t at, struct caller *caller);
    bool (*find_in_prologue)(struct stepper *s, const struct blob *blob, struct caller *caller);
    /* For code between safepoints, which may be in an epilogue or have saved more registers. */
    struct caller (*find_by_code)(struct stepper *s, const struct blob *blob);
    bool (*step_adapter)(struct stepper *s);
};

extern const struct hotspot_processor hotspot_x86_64, hotspot_aarch64;

/* These two give 0 for what is not known. */
uint64_t stepper_word(struct stepper *s, uint64_t address);
uint64_t stepper_register(const struct stepper *s, unsigned dwarf);

/* Takes the step if the JVM could return there. A Java method returns only to a safepoint, but a
 * stub may return after any call. */
bool stepper_arrive(struct stepper *s, struct caller caller, bool from_stub);

/* The frame pointer is the caller's still, or again. */
static inline struct caller caller_without_frame(const struct stepper *s, uint64_t pc, uint64_t sp)
{
    return (struct caller){.pc = pc, .sp = sp, .fp = s->fp, .has_fp = s->has_fp};
}

struct caller caller_above_record(struct stepper *s, uint64_t record);

/* `size` counts the frame record. A frame that is smaller than that has only what its call left. */
struct caller caller_above_frame(struct stepper *s, uint64_t size);

static inline whet_bytes hotspot_interpreter(const struct hotspot *vm)
{
    return (whet_bytes){vm->interpreter_code.data, vm->interpreter_code.count};
}

static inline whet_bytes blob_code_at(const struct blob *blob, uint64_t pc)
{
    return bytes_from(blob->code, pc - blob->code_start);
}
