/* SPDX-License-Identifier: MIT
 * Recognizes by their bytes the places where stacks begin or pass through the kernel. CFI for them
 * is often missing or wrong, and stripped binaries do not name them. */
#pragma once

#include "elf/elf.h"

enum landmark {
    LANDMARK_NONE,
    LANDMARK_SIGRETURN,
    LANDMARK_CONTEXT_START, /* A made-up return address: the first byte of its function. */
    LANDMARK_THREAD_START,
    LANDMARK_VFORK, /* The return address has been popped into RDX. */
};

enum landmark landmark_at(const struct elf *binary, uint64_t pc);

/* The size of the straight-line code at the binary's entry point, which has no caller. */
uint64_t landmark_entry_size(const struct elf *binary);

/* Whether the bytes before `pc` could be a call instruction. */
bool landmark_follows_call(const struct elf *binary, uint64_t pc);
