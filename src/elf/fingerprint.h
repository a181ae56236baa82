/* SPDX-License-Identifier: MIT
 * Fingerprints tell apart twins, which are binaries with one build id but different code or layout.
 * Twins arise because patchelf keeps a build id and a build can set a fixed one. BOLT flips one bit
 * of the id, but that bit is lost if a recording cuts the id to 20 bytes. */
#pragma once

#include <sys/stat.h>

#include "elf/elf.h"

/* Hashes that identify a binary. Stripping keeps `layout` and `code`, and those two alone decide
 * whether two files are one binary. A zeroed fingerprint is unknown. */
struct elf_fingerprint {
    uint64_t layout;    /* Of the address, file offset and size of each executable section. */
    uint64_t code;      /* Of those sections' contents. Zero if only the layout is known. */
    uint64_t variant;   /* Changes when a copy is stripped or its functions are renamed. */
    uint64_t functions; /* Of .symtab's functions, or 0. A binary's debug file has the same hash. */
    uint64_t stamp;     /* elf_file_stamp(). While it matches, the file need not be hashed again. */
};

/* The fingerprint of a binary that was gone before it could be read. No file matches it. */
#define ELF_FINGERPRINT_LOST ((struct elf_fingerprint){.layout = UINT64_MAX, .code = UINT64_MAX})

/* Reads all of the code. The stamp is left zero. */
struct elf_fingerprint elf_fingerprint_of(const struct elf *elf);

/* As elf_fingerprint_of(), but with only `layout` and `code`. */
struct elf_fingerprint elf_fingerprint_of_code(const struct elf *elf);

/* A file's stamp is a hash of its inode, size and change time, so any write changes it. */
uint64_t elf_file_stamp(const struct stat *status);
bool elf_has_stamp(const struct elf *elf, uint64_t stamp);
bool elf_is_same_file(const struct elf *a, const struct elf *b);

/* Whether `elf` has the fingerprint's layout and code. For a debug file, which has no code, the
 * functions are compared instead. */
bool elf_matches_fingerprint(const struct elf *elf, const struct elf_fingerprint *fingerprint);

/* Whether `elf` has this layout. It reads only the headers. */
bool elf_matches_layout(const struct elf *elf, uint64_t layout);

/* Whether two binaries have the same layout and code. */
bool elf_is_same_binary(const struct elf *a, const struct elf *b);

/* A layout is the sum of this hash over the executable sections, or over the executable segments of
 * a file without section headers. */
uint64_t elf_layout_of_piece(uint64_t address, uint64_t offset, uint64_t size);

/* Whether the section is code. A debug file's empty placeholder for such a section counts too. */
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

/* The file offset that a debug file's segment has in the binary; false if it cannot be inferred. */
bool elf_infer_segment_offset(const struct elf *debug_file, const struct elf_segment *segment,
                              uint64_t *offset);
