/* SPDX-License-Identifier: MIT
 * Captures the Python frames of a stopped or blocked thread from user space. */
#pragma once

#include "base/memory.h"
#include "runtimes/python/plan.h"
#include "unwind/generated.h"

/* What is kept from one capture to the next. It serves any number of processes. */
struct python_capturer *python_capturer_open(whet_error *err);

struct python_subject {
    const struct python_plan *plan;
    uint32_t pid;
    uint64_t now;
    /* Its thread pointer, or 0 if that is unknown; and how far below that its pthread_t may be. */
    uint64_t thread_pointer, thread_block_room;
    /* Otherwise its stack pointer and the end of that mapping; or 0 for a process's first stack. */
    uint64_t sp, stack_end;
    code_reader *read;
    void *context;
};

/* The result lasts until the next capture. It is empty if memory ran out. */
whet_bytes python_capture(struct python_capturer *capturer, const struct python_subject *subject);

/* `capturer` may be NULL. */
void python_capturer_close(struct python_capturer *capturer);
