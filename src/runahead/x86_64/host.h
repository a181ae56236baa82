/* SPDX-License-Identifier: MIT
 * Which extensions of the instruction set this processor has. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdint.h>

enum host_support {
    HOST_UNKNOWN, /* Not an extension that host.c lists: only mnemonics with a form are run. */
    HOST_LACKS,   /* The thread would get SIGILL, and so would we. */
    HOST_COMPUTES /* Present, and safe to run here: its instructions touch only their operands. */
};

typedef uint8_t host_sets[ZYDIS_ISA_SET_MAX_VALUE + 1]; /* An `enum host_support` for each set. */

void host_find_sets(host_sets out);
