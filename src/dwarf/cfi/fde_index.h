/* SPDX-License-Identifier: MIT
 * Finds the FDE that covers an address, in one section of call frame information. */
#pragma once

#include "base/memory.h"
#include "dwarf/cfi/cfi.h"
#include "elf/elf.h"

struct fde_start {
    uint64_t address, offset;
};

/* The FDEs of one section, by address. It borrows its ELF file. Zeroed, it is empty. */
struct fde_index {
    whet_cfi_section section;
    struct cfi_header header;
    VEC(struct fde_start) starts; /* Sorted. Built only if the header has no table. */
    bool lacked_memory;           /* Memory ran out, so some FDEs are missing. */
};

/* Each fills an empty index with whatever is sound in the file's section, which may be nothing.
 * `binary` says where the code is; `from` is the binary or its debug file. */
void fde_index_open_eh_frame(struct fde_index *index, struct elf *binary);
void fde_index_open_debug_frame(struct fde_index *index, const struct elf *binary,
                                struct elf *from);

void fde_index_close(struct fde_index *index);

bool fde_index_find(const struct fde_index *index, uint64_t address, whet_cfi_cie *cie,
                    whet_cfi_fde *fde);
