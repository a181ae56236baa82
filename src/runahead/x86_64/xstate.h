/* SPDX-License-Identifier: MIT
 * Takes the vector, mask and x87 registers from a thread's XSAVE area (Intel SDM volume 1, 13.4).
 */
#pragma once

#include "runahead/x86_64/machine.h"

/* The parts that follow the legacy area, by the numbers that CPUID gives them. */
enum xstate_part {
    XSTATE_YMM = 2,
    XSTATE_MASKS = 5,
    XSTATE_ZMM = 6,
    XSTATE_UPPER_REGISTERS = 7,
};

/* Where this processor keeps a part; 0 if it has none. */
size_t xstate_offset(enum xstate_part part);

void xstate_load(struct machine *m);

static inline void xstate_need(struct machine *m)
{
    if (unlikely(!m->has_vectors))
        xstate_load(m);
}

/* Makes `mxcsr` the thread's and ours, but with every exception masked for us. */
void xstate_set_mxcsr(struct machine *m, uint32_t mxcsr);

/* The thread's, with the flags that have been raised since. */
uint32_t xstate_get_mxcsr(const struct machine *m);
