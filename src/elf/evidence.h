/* SPDX-License-Identifier: MIT
 * What an input knows of a binary besides its path and build id. Those two do not identify a file:
 * a twin has the same build id and other code. */
#pragma once

#include "elf/fingerprint.h"

/* Facts about the file that was mapped. Zeroed, they rule out no file. Only whet's recordings have
 * a fingerprint; without one, files are judged by the other members. */
struct elf_evidence {
    struct elf_fingerprint fingerprint;
    uint64_t offset, size; /* The file range of the first executable mapping that was seen. */
    uint64_t end;          /* The furthest file offset that any mapping reached; 0 if unknown. */
    uint64_t inode, generation;
    bool was_replaced; /* The path had another inode later in the same recording. */
};

/* Whether `a` and `b` would accept the same files. */
bool elf_evidence_equal(const struct elf_evidence *a, const struct elf_evidence *b);

/* Equal for equal evidence. */
uint32_t elf_evidence_hash(const struct elf_evidence *evidence);

/* Whether `elf` can be the binary that the evidence describes, or that binary's debug file. */
bool elf_fits_evidence(const struct elf *elf, const struct elf_evidence *evidence);

/* Whether `elf` was opened from the very inode that was mapped. */
bool elf_is_mapped_inode(const struct elf *elf, const struct elf_evidence *evidence);
