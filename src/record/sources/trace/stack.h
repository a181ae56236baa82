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
    uint64_t first_stack;    /* The stack pointer with which the program started. */
    size_t limit;            /* The most bytes to copy of each stack. */
};

void stack_copy(const struct stack_source *source, const struct cpu_sample *at,
                struct encoder *out);
