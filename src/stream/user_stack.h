/* SPDX-License-Identifier: MIT
 * The user frames of one sample, from its registers, its stack copy and the kernel's walk of its
 * frame pointers. */
#pragma once

#include "perf/data/record.h"
#include "unwind/unwind.h"

enum {
    /* With the kernel's frames and some markers, this many fit a record. */
    PERF_MAX_USER_FRAMES = 7000,
};

struct perf_user_stack {
    size_t count;
    enum unwind_end end;
    struct unwind_registers innermost; /* As sampled. */
    struct unwind_registers outermost; /* Of the last frame that came from the copy. */
    struct unwind_frame frames[PERF_MAX_USER_FRAMES];
};

/* False if the sample has no 64-bit user state. */
bool perf_sample_registers(const struct perf_event_attr *attr, const struct perf_sample *sample,
                           bool is_aarch64, struct unwind_registers *out);

/* Continues a stack that `target`'s copy left unfinished, for as long as the kernel's chain can be
 * trusted. The frames that it adds have no stack pointer. */
void perf_user_stack_extend(struct perf_user_stack *stack, const struct unwind_target *target,
                            const struct perf_record *record);
