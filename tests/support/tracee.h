/* SPDX-License-Identifier: MIT
 * A child under ptrace, whose true stack is known from the calls and returns that it executes. */
#pragma once

#include <sys/types.h>

#include "support/support.h"
#include "unwind/unwind.h"

enum {
    TRACEE_MAX_FRAMES = 256,
    TRACEE_MAX_ITEMS = 64,
};

struct tracee_mapping {
    struct unwind_code code;
    const char *path;
    struct elf *elf;
};

struct tracee {
    pid_t pid;
    pid_t thread; /* The one that last stopped at a breakpoint. */
    int memory;
    struct tracee_mapping mappings[TRACEE_MAX_ITEMS];
    size_t mapping_count;
    const char *symbols; /* As `nm -n` prints them. */
    uint64_t bias;
    bool check_marks; /* Every frame's callee-saved registers can be recovered. */
    size_t signals;   /* Handlers entered while stepping. */
};

struct tracee_stack {
    struct unwind_frame frames[TRACEE_MAX_FRAMES];
    size_t count;
    enum unwind_end end;
};

/* Stops at the first instruction. Names come from `named`: the program, before it was stripped. */
struct tracee *tracee_start(const char *program, const char *named);
void tracee_end(struct tracee *t);

/* Runs until a thread enters the program's function. */
void tracee_run_to(struct tracee *t, const char *function);
void tracee_freeze_other_threads(struct tracee *t);

struct registers tracee_registers(const struct tracee *t);

/* A target with a copy of up to `size` bytes at `address`, valid until the next call. */
struct unwind_target tracee_target(struct tracee *t, uint64_t address, size_t size);

/* Unwinds the thread, copying more memory whenever the walk is cut. */
struct tracee_stack tracee_unwind(struct tracee *t);

/* Leaf first. A frame outside the program is named after its file. */
char *tracee_names(const struct tracee *t, const struct unwind_frame *frames, size_t count);

/* Single-steps, and fails unless the unwinder gives the true and complete stack at every
 * instruction. The frames that are there at the start are taken on trust. Stops when the current
 * function returns, the program exits or `limit` is reached, and returns the number of steps. */
size_t tracee_check_steps(struct tracee *t, size_t limit);
