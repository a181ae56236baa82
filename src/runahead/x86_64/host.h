/* SPDX-License-Identifier: MIT
 * Which extensions of the instruction set this processor has. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdint.h>

enum host_support {
    HOST_BASE,    /* Not an extension that is known here, so only its listed mnemonics are run. */
    HOST_LACKS,   /* The thread would get SIGILL, and so would we. */
    HOST_COMPUTES /* Each of its instructions only computes on its operands. */
};

typedef uint8_t host_sets[ZYDIS_ISA_SET_MAX_VALUE + 1]; /* An `enum host_support` for each. */

void host_find_sets(host_sets out);
