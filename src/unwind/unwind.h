/* SPDX-License-Identifier: MIT
 * Walks a stack from its registers and a copy of its memory. */
#pragma once

#include "arch/arch.h"
#include "elf/search/locate.h"
#include "unwind/generated.h"
#include "unwind/piece.h"

/* The CFI of one binary, and the rules compiled from it so far. It belongs to one thread. */
struct unwind_module;

/* Reads nothing until a stack needs it. `binary` was mapped from `path`; its debug file is looked
 * for only if .eh_frame leaves an address out. The arguments must outlive the module. */
struct unwind_module *unwind_module_open(struct elf *binary, const char *path,
                                         const struct elf_search *search, whet_error *err);
void unwind_module_close(struct unwind_module *module);

/* Fails if memory ever ran out, which may have cut or misled a walk. `module` may be NULL. */
bool unwind_module_check(const struct unwind_module *module, whet_error *err);

/* An executable mapping. */
struct unwind_code {
    uint64_t start, end;
    uint64_t offset;              /* In the file, of `start`. */
    struct unwind_module *module; /* NULL for generated code and for a binary that we lack. */
    bool generated;               /* Not from a file, so it may be taken to keep frame pointers. */
};

/* What is known of the thread's process. */
struct unwind_target {
    /* False if no code is mapped at `address`. */
    bool (*find_code)(void *context, uint64_t address, struct unwind_code *out);
    void *context;
    uint64_t stack_start; /* The address that `stack` was copied from. */
    whet_bytes stack;
    const struct stack_piece *more; /* Further memory, in any order. All else is unknown. */
    size_t more_count;
    const struct arch *arch;              /* One that arch_can_unwind() accepts. */
    struct generated_code *generated;     /* Optional: reads the process's generated code. */
    const struct unwind_runtime *runtime; /* Optional: knows more of that code. */
    bool knows_all_code; /* If so, a pc outside known code means a call through a bad pointer. */
    bool marks_frames;   /* Give each caller its mark, which only stitching needs. */
};

/* A return address without its signature, on a processor that signs them. No recording says how
 * many high bits a signature fills, so this clears the fewest that leave the address in code. */
uint64_t unwind_strip_signature(const struct unwind_target *target, uint64_t pc);

struct unwind_frame {
    uint64_t pc;
    uint64_t sp; /* The stack pointer in this frame. */
    /* The mark tells one call from another. It is a hash of the registers that the callee saved. */
    uint32_t mark;
    uint16_t pointers; /* Each saved value that is neither small nor on the stack sets one bit. */
    bool has_mark;
    bool exact; /* Look `pc` up as it is. Otherwise it is a return address: look up `pc - 1`. */
};

static inline bool frames_are_equal(const struct unwind_frame *a, const struct unwind_frame *b)
{
    return a->pc == b->pc && a->sp == b->sp && a->mark == b->mark && a->has_mark == b->has_mark;
}

/* Whether the `pointers` of some frames, joined by |, show at least `least` different values. */
static inline bool has_pointers(unsigned pointers, unsigned least)
{
    while (--least)
        pointers &= pointers - 1;
    return pointers != 0;
}

enum unwind_end {
    UNWIND_COMPLETE, /* The last frame is the thread's outermost. */
    UNWIND_CUT,      /* The next frame lies outside the copied stack, or `capacity` was reached. */
    UNWIND_LOST,     /* No rule, or one that leads nowhere. */
};

/* Writes the frame that `registers` describe and then its callers. `capacity` must not be 0, and
 * `*count` never is. `registers` are left describing the last frame, so a walk can go on with more
 * memory. A rule that cannot be read, even for want of memory, ends the walk as UNWIND_LOST. */
enum unwind_end unwind_stack(const struct unwind_target *target, struct registers *registers,
                             struct unwind_frame *frames, size_t capacity, size_t *count);

enum unwind_link {
    UNWIND_LINK_FRAME_POINTER, /* The frame has a frame record, as far as any rule says. */
    UNWIND_LINK_OTHER,         /* A frame-pointer chain skips this frame's caller or goes astray. */
    UNWIND_LINK_OUTERMOST,
    UNWIND_LINK_NOT_CODE,
};

/* How the frame at `pc` leads to its caller, which tells whether to trust a frame pointer. */
enum unwind_link unwind_link_at(const struct unwind_target *target, uint64_t pc, bool exact);
