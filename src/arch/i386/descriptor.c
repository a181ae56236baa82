/* SPDX-License-Identifier: MIT
 * The descriptor of 32-bit x86 (System V i386 psABI). */
#include "arch/x86_64/x86.h"

const struct arch arch_i386 = {
    .name = "i386",
    .alias = "i686",
    .title = "i386",
    .elf_machine = EM_386,
    .word_size = 4,
    .read_plt = x86_read_plt,
    .ifunc_relocation = R_386_IRELATIVE,
    .addends_in_place = true,
};
