/* SPDX-License-Identifier: MIT
 * What tells apart twins: binaries with one build id and different code or layout. patchelf keeps
 * a build id, a build can fix one, and BOLT changes only a bit that recordings may cut off.
 *
 * Recordings and the cache store these hashes, so how they are computed must never change. */
#pragma once

#include <sys/stat.h>

#include "elf/elf.h"

/* Stripping keeps `layout` and `code`, and they alone decide whether two files are one binary.
 * Zeroed, it says nothing. */
struct elf_fingerprint {
    uint64_t layout;  /* Of the address, file offset and size of each executable section. */
    uint64_t code;    /* Of their contents. Zero if only the layout is known. */
    uint64_t variant; /* Tells a copy from one that is stripped or names its functions otherwise. */
    uint64_t functions; /* Of those in .symtab, which its debug file has too. Zero without any. */
    uint64_t stamp;     /* Of the file itself: while it has this, it need not be hashed again. */
};

/* Of a binary that was gone before it could be read. No file matches it. */
#define ELF_FINGERPRINT_LOST ((struct elf_fingerprint){.layout = UINT64_MAX, .code = UINT64_MAX})

/* Reads all of the code. The stamp is left zero. */
struct elf_fingerprint elf_fingerprint_of(const struct elf *elf);

/* The same with only `layout` and `code`. */
struct elf_fingerprint elf_fingerprint_of_code(const struct elf *elf);

/* Changes whenever the file is replaced or written to. */
uint64_t elf_file_stamp(const struct stat *status);
bool elf_has_stamp(const struct elf *elf, uint64_t stamp);
bool elf_is_same_file(const struct elf *a, const struct elf *b);

/* Whether `elf` has the fingerprint's layout and code. A debug file has no code, so its functions
 * stand in.
 */
bool elf_matches_fingerprint(const struct elf *elf, const struct elf_fingerprint *fingerprint);

/* The same for the layout alone, which takes only the headers. */
bool elf_matches_layout(const struct elf *elf, uint64_t layout);

/* Whether two binaries have the same layout and code. */
bool elf_is_same_binary(const struct elf *a, const struct elf *b);

/* A layout is the sum of these. Where section headers are not to be had, the pieces are the
 * executable segments. */
uint64_t elf_layout_of_piece(uint64_t address, uint64_t offset, uint64_t size);

/* Whether the section holds instructions, or in a debug file stands for one that does. */
static inline bool elf_section_is_code(const struct elf_section *section)
{
    return (section->flags & SHF_EXECINSTR) && (section->flags & SHF_ALLOC) && section->size;
}

static inline bool elf_segment_is_code(const struct elf_segment *segment)
{
    return segment->type == PT_LOAD && (segment->flags & PF_X) && segment->memory_size;
}

/* Whether the file is a debug file: one whose executable sections have no contents. */
bool elf_lacks_code(const struct elf *elf);

/* The offset that one of a debug file's segments has in its binary; false if that cannot be told.
 */
bool elf_infer_segment_offset(const struct elf *debug_file, const struct elf_segment *segment,
                              uint64_t *offset);
