/* SPDX-License-Identifier: MIT
 * The table of processors, and conversions from their numberings of registers. */
#include "arch/arch.h"

const struct arch *const arches[] = {&arch_x86_64,  &arch_aarch64, &arch_i386,
                                     &arch_riscv64, &arch_x32,     NULL};

const struct arch *arch_of_elf(const struct elf *elf)
{
    for (const struct arch *const *a = arches; *a; a++)
        if ((*a)->elf_machine == elf->machine && ((*a)->word_size == 8) == elf->is_64)
            return *a;
    return NULL;
}

const struct arch *arch_named(whet_bytes name)
{
    for (const struct arch *const *a = arches; *a; a++)
        if (bytes_is(name, (*a)->name) || ((*a)->alias && bytes_is(name, (*a)->alias)))
            return *a;
    return NULL;
}

const struct arch *arch_of_host(void)
{
    for (const struct arch *const *a = arches; *a; a++)
        if ((*a)->is_host)
            return *a;
    return NULL;
}

unsigned arch_register_index(const struct arch *arch, uint64_t dwarf)
{
    for (unsigned i = 0; i < arch->register_count; i++)
        if (arch->registers[i].dwarf == dwarf)
            return i;
    return REGISTER_COUNT;
}

uint64_t arch_sample_mask(const struct arch *arch)
{
    uint64_t mask = 0;
    for (unsigned i = 0; i < arch->register_count; i++)
        mask |= UINT64_C(1) << arch->registers[i].perf;
    return mask;
}

bool arch_read_sample(const struct arch *arch, uint64_t mask, whet_bytes words,
                      struct registers *out)
{
    *out = (struct registers){.exact = true};
    for (unsigned i = 0; i < arch->register_count; i++) {
        size_t offset = arch_sample_place(&arch->registers[i], mask) * sizeof(uint64_t);
        struct cursor c = cursor_open_at(words, offset, false);
        if (mask >> arch->registers[i].perf & 1)
            registers_set(out, i, cursor_u64(&c) & UINT64_MAX >> (64 - 8 * arch->word_size));
    }
    return (out->known & ALWAYS_KNOWN) == ALWAYS_KNOWN;
}

bool arch_read_status(const struct arch *arch, whet_bytes words, struct registers *out)
{
    *out = (struct registers){.exact = true};
    if (!arch_can_unwind(arch) || words.size / arch->word_size < arch->status_words)
        return false;
    for (unsigned i = 0; i < arch->register_count; i++) {
        size_t offset = (size_t)arch->registers[i].status * arch->word_size;
        struct cursor c = cursor_open_at(words, offset, false);
        registers_set(out, i, cursor_uint(&c, arch->word_size));
    }
    return true;
}

/* A call's result is not known yet. It is given as 1, since a thread that blocks in clone is the
 * parent. */
struct registers arch_registers_of_blocked(const struct blocked_thread *blocked)
{
    const struct arch *arch = arch_running(arch_of_host(), blocked_word_size(blocked));
    const struct arch_system_call *call = arch && blocked->call >= 0 ? arch->system_call : NULL;
    struct registers registers = {.exact = true};
    registers_set(&registers, REGISTER_SP, blocked->sp);
    registers_set(&registers, REGISTER_PC, blocked->pc);
    for (unsigned i = 0; call && i < arch->register_count; i++) {
        for (size_t k = 0; k < COUNT_OF(blocked->arguments); k++)
            if (arch->registers[i].status == call->arguments[k])
                registers_set(&registers, i, blocked->arguments[k]);
        if (arch->registers[i].status == call->result)
            registers_set(&registers, i, 1);
    }
    return registers;
}
