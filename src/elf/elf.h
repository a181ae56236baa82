/* SPDX-License-Identifier: MIT
 * An ELF file of either class and byte order (System V gABI, chapters 4 and 5). Opening one reads
 * only its headers and notes. A handle may be used from several threads at once.
 *
 * A relocatable file (ET_REL) reads as if linked with .text at 0: its sections and symbols have
 * addresses, and its debug and unwind sections are relocated. */
#pragma once

#include <elf.h>

#include "base/error.h"
#include "base/pool.h"

/* The most that one compressed section may claim to hold. */
#define ELF_MAX_INFLATED_SIZE (UINT64_C(64) << 30)

/* The most that a file compressed whole may hold. */
#define ELF_MAX_UNPACKED_SIZE (UINT64_C(4) << 30)

struct elf_section {
    whet_bytes name;
    uint32_t type, link, info;
    uint64_t flags, address, offset, size, entry_size, alignment;
    /* In a relocatable file: the relocations of a debug or unwind section, or a symbol table's
     * extended section indexes. Otherwise NULL. */
    const struct elf_section *amended_by;
};

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, memory_size, alignment;
};

struct elf {
    const char *path; /* The file that was opened; for messages. */
    whet_bytes image;
    bool is_64, swap;
    uint16_t type, machine;
    uint64_t entry;
    whet_bytes build_id; /* Empty if it has none. */
    const struct elf_section *sections;
    size_t section_count;
    const struct elf_segment *segments;
    size_t segment_count;
};

/* The file may be compressed with xz, zstd or gzip, as kernel modules are. Then `image` is on the
 * heap instead of mapped. */
struct elf *elf_open(const char *path, whet_error *err);

/* As elf_open(), for a result of file_map() or file_map_part(). It owns that, even on failure. */
struct elf *elf_open_mapping(const char *name, whet_bytes mapping, whet_error *err);

/* Sets `*out` to NULL if there is no such file. A file that cannot be read is a failure. */
bool elf_open_if_present(const char *path, struct elf **out, whet_error *err);

/* The result of looking for a file that need not exist. It starts zeroed. */
struct elf_found {
    struct elf *elf; /* For elf_close(); NULL if no file would do. */
    whet_error why;  /* Why no file would do. */
};

/* Finds nothing if the file is missing, unreadable or not ELF. */
bool elf_open_if_usable(const char *path, struct elf_found *found, whet_error *err);

/* Opens a file from its compressed bytes, which it does not keep. */
struct elf *elf_open_packed(const char *name, whet_bytes packed, uint64_t limit, whet_error *err);

/* `image` must outlive the handle. */
struct elf *elf_open_image(const char *name, whet_bytes image, whet_error *err);

/* Returns `elf`, which then takes one more elf_close(). It may be NULL. */
struct elf *elf_share(struct elf *elf);

/* `elf` may be NULL. */
void elf_close(struct elf *elf);
DEFINE_CLEANUP(struct elf, elf_close)

/* The section called `name` that has contents in the file, or NULL. ".debug_x" also finds
 * ".zdebug_x". A section in a group, such as an object's type unit, is the last choice. */
const struct elf_section *elf_find_section(const struct elf *elf, const char *name);

static inline bool elf_has_dwarf(const struct elf *elf)
{
    return elf_find_section(elf, ".debug_info") != NULL;
}

/* Whether elf_find_section() would take the section for `name`. */
bool elf_section_is_named(const struct elf_section *section, const char *name);

/* The first section or segment of that type, or NULL. */
const struct elf_section *elf_find_section_of_type(const struct elf *elf, uint32_t type);
const struct elf_segment *elf_find_segment(const struct elf *elf, uint32_t type);

/* The section's contents, valid until close. A compressed or relocated section is built on the
 * heap, once, on first use. A NULL section is empty. */
bool elf_section_data(struct elf *elf, const struct elf_section *section, whet_bytes *out,
                      whet_error *err);

/* The section's bytes as they are in the file. */
bool elf_section_stored(const struct elf *elf, const struct elf_section *section, whet_bytes *out,
                        whet_error *err);

/* As elf_section_data(), but a second worker of `pool` helps to inflate a large section. */
bool elf_section_data_with(struct pool *pool, struct elf *elf, const struct elf_section *section,
                           whet_bytes *out, whet_error *err);

/* Drops the pages between two memory addresses from the process's resident set, as far as they lie
 * in the file's mapping. Their contents stay valid. */
void elf_release(const struct elf *elf, uintptr_t start, uintptr_t end);

/* Converts a file offset of code to its virtual address; false if no PT_LOAD holds it. */
bool elf_offset_to_address(const struct elf *elf, uint64_t offset, uint64_t *address);

/* The file's bytes from a virtual address to the end of its PT_LOAD; empty if none holds it. */
whet_bytes elf_bytes_at(const struct elf *elf, uint64_t address);

/* In a relocatable file every section starts at 0, and GNU's and LLVM's tools take an address to be
 * in the first section of code that is long enough. These convert such an address to the one that
 * this handle gives the same place, and back. Other files' addresses stay as they are. */
uint64_t elf_place_address(const struct elf *elf, uint64_t address);
uint64_t elf_unplace_address(const struct elf *elf, uint64_t address);
