/* SPDX-License-Identifier: MIT
 * The descriptor of AArch64 ("DWARF for the Arm 64-bit Architecture"). */
#include "arch/arch.h"

/* Every numbering has x0 to x30, SP and then the pc. */
#define X(number) {number, number, number, number}

/* x11 and x12 hold the CFA while a large frame is probed. */
static const struct arch_register registers[] = {
    X(29), X(19), X(20), X(21), X(22), X(23), X(31), X(32), X(30), X(11), X(12),
};

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .alias = "arm64",
    .title = "AArch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
#ifdef __aarch64__
    .is_host = true,
#endif
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .status_words = 33,
};
