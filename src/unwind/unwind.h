/* SPDX-License-Identifier: MIT
 * Walks an x86-64 or AArch64 stack from its registers and a copy of its memory. */
#pragma once

#include "elf/search/locate.h"

/* DWARF's numbering (System V x86-64 psABI, "DWARF Register Number Mapping"). */
enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_RBP,
    UNWIND_RSP,
    UNWIND_R8,
    UNWIND_R12 = 12,
    UNWIND_R15 = 15,
    UNWIND_RIP,
    UNWIND_REGISTER_COUNT,
    /* AArch64's registers take the slots of those with their roles, and x30 this one. */
    UNWIND_X30 = UNWIND_RAX,
    UNWIND_AARCH64_NUMBERS = 33, /* x0 to x30, SP and PC. */
};

struct unwind_registers {
    uint64_t value[UNWIND_REGISTER_COUNT];
    uint32_t known; /* A bit for each. RSP and RIP must be. */
    bool exact;     /* RIP is where the thread was interrupted, not a return address. */
    bool sp_is_low; /* An AArch64 frame record gave this frame, and does not tell its SP. */
};

/* By its DWARF number. */
void unwind_set_aarch64_register(struct unwind_registers *registers, unsigned number,
                                 uint64_t value);

/* The CFI of one binary, and the rules compiled from it so far. It belongs to one thread. */
struct unwind_module;

/* Reads nothing until a stack needs it. `binary` was mapped from `path`; its debug file is looked
 * for only if .eh_frame leaves an address out. The arguments must outlive the module. */
struct unwind_module *unwind_module_open(struct elf *binary, const char *path,
                                         const struct elf_search *search, whet_error *err);
void unwind_module_close(struct unwind_module *module);

/* Fails if memory ever ran out, so that stacks may have been cut or guessed. Takes NULL. */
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
    bool is_aarch64;
    bool knows_all_code; /* So a thread that stopped anywhere else has called a bad pointer. */
};

/* An AArch64 return address without its signature, which fills the bits above the address. No
 * recording says how many those are, so they are the fewest that leave it in code. */
uint64_t unwind_strip_signature(const struct unwind_target *target, uint64_t pc);

struct unwind_frame {
    uint64_t pc;
    uint64_t sp; /* The stack pointer in this frame. */
    uint32_t
        mark; /* A hash of its callee-saved registers, which tells one activation from the next. */
    bool exact; /* Look `pc` up as it is. Otherwise it is a return address: look up `pc - 1`. */
};

enum unwind_end {
    UNWIND_COMPLETE, /* The last frame is the thread's outermost. */
    UNWIND_CUT,      /* The next frame lies outside the copied stack, or `capacity` was reached. */
    UNWIND_LOST,     /* No rule, or one that leads nowhere. */
};

/* Writes the frame that `registers` describe, then its callers, and sets `*count`, which is
 * never 0, nor may `capacity` be. `registers` are left describing the last frame, so a walk can go
 * on with more memory. A rule that cannot be read, for want of memory too, ends the walk as
 * UNWIND_LOST. */
enum unwind_end unwind_stack(const struct unwind_target *target, struct unwind_registers *registers,
                             struct unwind_frame *frames, size_t capacity, size_t *count);

enum unwind_link {
    UNWIND_LINK_FRAME_POINTER, /* RBP points at the frame's record, or no rule says otherwise. */
    UNWIND_LINK_OTHER,         /* A frame-pointer chain skips this frame's caller or goes astray. */
    UNWIND_LINK_OUTERMOST,
    UNWIND_LINK_NOT_CODE,
};

/* How the frame at `pc` leads to its caller: the test of an entry in a frame-pointer chain. */
enum unwind_link unwind_link_at(const struct unwind_target *target, uint64_t pc, bool exact);
