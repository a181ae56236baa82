/* SPDX-License-Identifier: MIT
 * The former way to call `next_call`, until its caller has been converted. */
#pragma once

#include "arch/arch.h"

static inline bool call_scan_next(struct call_scan *scan)
{
    return (scan->elf_machine == EM_X86_64 ? &arch_x86_64 : &arch_aarch64)->next_call(scan);
}
