/* SPDX-License-Identifier: MIT
 * The system calls that a signal, or a tracer's stop, makes return after part of their work. */
#pragma once

#include "record/sources/trace/cpu.h"

struct stopped_call {
    pid_t pid, tid;
    unsigned word_size;
    struct cpu_call call;
    uint64_t scratch; /* TRANSFER_SCRATCH bytes of the thread's memory that it does not use. */
};

enum {
    TRANSFER_SCRATCH = 72,
};

bool transfer_may_be_cut(long number);

/* Changes the arguments of a call with a positive result, so that the call does the rest of the
 * work, or the next part of it. False if the call would have stopped there without the tracer. */
bool transfer_aim_at_rest(struct stopped_call *stopped);
