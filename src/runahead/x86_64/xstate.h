/* SPDX-License-Identifier: MIT
 * Reads the vector, mask and x87 registers from a thread's XSAVE area (Intel SDM 1, 13.4). */
#pragma once

#include "runahead/x86_64/machine.h"

/* The parts that follow the legacy area, by the numbers that CPUID gives them. */
enum xstate_part {
    XSTATE_YMM = 2,
    XSTATE_MASKS = 5,
    XSTATE_ZMM = 6,
    XSTATE_UPPER_REGISTERS = 7,
};

/* The offset of a part in this processor's XSAVE area; 0 if it lacks the part. */
size_t xstate_offset(enum xstate_part part);

void xstate_load(struct machine *m);

static inline void xstate_need(struct machine *m)
{
    if (unlikely(!m->has_vectors))
        xstate_load(m);
}

/* Sets the thread's MXCSR, and ours to the same value with every exception masked. */
void xstate_set_mxcsr(struct machine *m, uint32_t mxcsr);

/* The thread's MXCSR, with the exception flags that our processor has raised since it was set. */
uint32_t xstate_get_mxcsr(const struct machine *m);
