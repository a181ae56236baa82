/* SPDX-License-Identifier: MIT
 * All that differs by processor, behind one descriptor. */
#pragma once

#include "arch/registers.h"
#include "elf/elf.h"

/* One register, in each of the numberings that others give it. */
struct arch_register {
    uint8_t dwarf;
    uint8_t perf;   /* Its bit in sample_regs_user (asm/perf_regs.h). */
    uint8_t status; /* Its word in NT_PRSTATUS's registers, which cores and ptrace share. */
    uint8_t signal; /* Its word among the registers of a signal frame. */
};

struct arch {
    const char *name, *alias; /* As uname and perf spell it. `alias` may be NULL. */
    const char *title;        /* As people spell it. */
    uint16_t elf_machine;
    uint8_t word_size;
    bool is_host;

    const struct arch_register *registers; /* By their indexes in `struct registers`. */
    uint8_t register_count;
    uint8_t status_words; /* The least that NT_PRSTATUS has. */
    /* The offset from the frame pointer of the frame record: the caller's frame pointer, and then
     * the return address. */
    int8_t record_offset;
};

extern const struct arch arch_x86_64, arch_x32, arch_aarch64, arch_i386;

/* Every descriptor, and then NULL. */
extern const struct arch *const arches[];

/* Each lookup returns NULL for a processor that has no descriptor. */
const struct arch *arch_of_elf(const struct elf *elf);
const struct arch *arch_named(whet_bytes name);
const struct arch *arch_of_host(void);

/* `arch` may be NULL. */
static inline bool arch_can_unwind(const struct arch *arch)
{
    return arch && arch->registers;
}

/* Reads a perf sample's user registers: 64 bits, in our byte order, for each bit of `mask`. False
 * if the pc or the stack pointer is not among them. */
bool arch_read_sample(const struct arch *arch, uint64_t mask, whet_bytes words,
                      struct registers *out);

/* Reads NT_PRSTATUS's registers. False if there are too few, as for a thread in 32-bit mode. */
bool arch_read_status(const struct arch *arch, whet_bytes words, struct registers *out);
