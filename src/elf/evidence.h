/* SPDX-License-Identifier: MIT
 * What an input knows of a binary beside its path and build id, which may also be its twin's. */
#pragma once

#include "elf/fingerprint.h"

/* Zeroed, it rules out no file. Only whet's recordings have a fingerprint; the other members are
 * what is left to go by without one. */
struct elf_evidence {
    struct elf_fingerprint fingerprint;
    uint64_t offset, size; /* In the file, of the first executable mapping that was seen. */
    uint64_t end;          /* The furthest offset that any reached, or 0 if that is not known. */
    uint64_t inode, generation;
    bool was_replaced; /* Its path had another inode later in the same recording. */
};

/* Whether both would choose the same files. */
bool elf_evidence_equal(const struct elf_evidence *a, const struct elf_evidence *b);

/* Equal for equal evidence. */
uint32_t elf_evidence_hash(const struct elf_evidence *evidence);

/* Whether `elf`, a binary or a debug file, can be the one. */
bool elf_fits_evidence(const struct elf *elf, const struct elf_evidence *evidence);

/* Whether `elf` was opened from the very inode that was mapped. */
bool elf_is_mapped_inode(const struct elf *elf, const struct elf_evidence *evidence);
