/* SPDX-License-Identifier: MIT
 * Copies a stopped thread's stack into memory notes (record/sources/notes.h): from the stack
 * pointer to the top, and on through any stack that a signal handler has interrupted. */
#pragma once

#include "record/sources/trace/cpu.h"
#include "record/sources/trace/space.h"

enum {
    STACK_DEEPEST = 5 << 18, /* In bytes, for each stack: 1 MiB of frames, with room to spare. */
    STACK_ABOVE_OUTERMOST = 1024, /* Bytes to copy above what seems the outermost frame. */
    GO_HEAP_CHUNK = 4 << 20,
};

struct stack_source {
    const struct arch *arch;
    struct space *space;
    struct overlay *overlay; /* What a burst has stored there is copied in place of the memory. */
    bool reads_overlay;      /* It then keeps the stack for a burst's other samples. */
    uint64_t first_stack;    /* The stack pointer with which the program started. */
    size_t limit;            /* The most bytes to copy of each stack. */
};

/* Returns how many leading bytes it could read. */
size_t stack_source_read(const struct stack_source *source, uint64_t address, uint8_t *out,
                         size_t size);

void stack_copy(const struct stack_source *source, const struct cpu_sample *at,
                struct encoder *out);
