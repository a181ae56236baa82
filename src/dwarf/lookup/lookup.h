/* SPDX-License-Identifier: MIT
 * Addresses to source frames, from the DWARF of one ELF file. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "elf/compressed/lazy.h"
#include "elf/search/locate.h"

enum __attribute__((packed)) dwarf_language {
    DWARF_OTHER_LANGUAGE,
    DWARF_C,
    DWARF_CXX,
    DWARF_RUST,
};

/* A function that a unit has inlined. It has a linkage name, or a scoped name and parameters. */
struct dwarf_inlined_function {
    whet_bytes linkage_name, scoped_name, parameters;
};

struct dwarf_inlined_functions {
    const struct dwarf_inlined_function *items;
    size_t count;
};

/* The definition in the source that a frame comes from, which tells apart functions of one name.
 * All frames of one function in one unit share it, until close. What is unknown is empty or 0. */
struct dwarf_definition {
    whet_bytes file;
    uint32_t line, column;
    enum dwarf_language language;
    bool is_external;
    /* The function has no linkage name, and its unit has no scopes (as with line tables only). */
    bool lacks_scope;
    whet_bytes scoped_name, parameters; /* For C++ without a readable linkage name. */
    whet_bytes closure_numbers;         /* "#1#0" for Rust's {closure#1}::{closure#0}. */
    uint64_t copy_address;              /* In an out-of-line copy, if there is no linkage name. */
    /* The unit's other inlined functions that may be overloads or other template instances of the
     * functions that were looked up. All definitions of a unit share the list. */
    const struct dwarf_inlined_functions *neighbours;
};

/* A function and a place in it. Whatever is unknown is empty or 0. */
struct source_frame {
    whet_bytes name, linkage_name;
    whet_bytes file; /* Of `line`, with its directories. */
    uint32_t line, column, discriminator;
    uint32_t start_line;                       /* Where the function is declared. */
    const struct dwarf_definition *definition; /* See dwarf_lookup_want_definitions(). */
};

/* The frames at one address, innermost first. Each but the last is inlined into the next. */
struct source_frames {
    struct source_frame *frames;
    size_t count;
};

/* What lookups have cost so far. */
struct dwarf_counters {
    size_t units;         /* Found so far, not counting those lost to damage. */
    size_t units_decoded; /* Entries below the root were read. */
    size_t line_programs_run;
    struct lazy_counters entries; /* Of .debug_info, if it is lazy. */
};

struct dwarf_lookup;

/* Reads only the unit index, and fails unless elf_has_dwarf(). `elf` must outlive the handle.
 * Damage that is skipped here is reported with the first batch. The .dwo, .dwp and supplementary
 * files are found from `binary_path`, the program that `elf` describes, and from `search`, which
 * may be NULL. */
struct dwarf_lookup *dwarf_lookup_open(struct elf *elf, const char *binary_path,
                                       const struct elf_search *search, struct pool *pool,
                                       whet_error *err);

/* As dwarf_lookup_open(), but large compressed sections are inflated only as far as batches need,
 * and units leave memory once they are read. `chunk_size` is LAZY_CHUNK_SIZE except in tests. A
 * section's checksum is verified only by a batch that gets near its end. Once compressed data
 * proves damaged, that batch warns, and no address gets frames from then on. */
struct dwarf_lookup *dwarf_lookup_open_lazily(struct elf *elf, const char *binary_path,
                                              const struct elf_search *search, size_t chunk_size,
                                              struct pool *pool, whet_error *err);

/* For a caller that will read the same units again: what is inflated from now on stays. */
void dwarf_lookup_keep_units(struct dwarf_lookup *lookup);

/* Makes later lookups set each frame's `definition`, which costs another pass over some units. */
void dwarf_lookup_want_definitions(struct dwarf_lookup *lookup);

/* Fills `results[i]` for each of the ascending, distinct `addresses`. An address that no unit
 * covers gets no frames; one with a line but no function gets one nameless frame. Results are the
 * caller's to change, and last until close. Damage loses only the sequence or unit that it is in,
 * and goes to `warnings`. One batch at a time runs on a handle. */
bool dwarf_lookup_addresses(struct dwarf_lookup *lookup, const uint64_t *addresses, size_t count,
                            struct source_frames *results, struct pool *pool,
                            const whet_warnings *warnings, whet_error *err);

/* The DW_AT_producer of the unit that holds the address, or empty. The text lasts until close.
 * Not for a lazy handle. */
bool dwarf_lookup_producer(const struct dwarf_lookup *lookup, uint64_t address, whet_bytes *out,
                           whet_error *err);

struct dwarf_counters dwarf_lookup_counters(const struct dwarf_lookup *lookup);

/* `lookup` may be NULL. */
void dwarf_lookup_close(struct dwarf_lookup *lookup);
