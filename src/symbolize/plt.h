/* SPDX-License-Identifier: MIT
 * What the entries of a procedure linkage table call. */
#pragma once

#include "arch/arch.h"
#include "base/memory.h"
#include "elf/symbols.h"

enum {
    PLT_SECTION_KINDS = 4,
};

struct plt_entry {
    uint64_t start, end; /* Both 0 if there is no entry. */
    whet_bytes name;     /* Of the function; empty for an IRELATIVE entry. */
    uint64_t resolver;   /* The address of an IRELATIVE entry's ifunc; otherwise 0. */
};

/* A relocation section, indexed by GOT slot when it is first needed. */
struct plt_relocations {
    const struct elf_section *section;
    bool is_read;
    whet_bytes entries;
    VEC(struct plt_slot) slots;
};

struct plt {
    struct elf *elf;
    const struct arch *arch;
    const struct elf_section *sections[PLT_SECTION_KINDS];
    struct elf_symbols dynamic_symbols;
    struct plt_relocations lazy, eager;
    uint64_t got; /* The GOT's address, which position-independent entries may count from. */
};

/* Reads nothing but section headers. There are no entries unless the processor has `read_plt`. */
struct plt plt_open(struct elf *elf);

bool plt_find(struct plt *plt, uint64_t address, struct plt_entry *out, whet_error *err);

void plt_close(struct plt *plt);
