/* SPDX-License-Identifier: MIT
 * Finds direct calls and jumps in x86-64 or AArch64 code without disassembling it. */
#pragma once

#include "base/bytes.h"

/* Fill the first two members and zero the rest. */
struct call_scan {
    whet_bytes code;
    uint16_t elf_machine;

    /* Of the latest find, as offsets in `code`. The target may be outside it, and wraps around. */
    uint64_t source, target;

    size_t next; /* Private. */
};

/* Finds every unconditional one. On x86-64 it also finds bytes that only look like one. */
bool call_scan_next(struct call_scan *scan);
