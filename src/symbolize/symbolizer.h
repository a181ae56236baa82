/* SPDX-License-Identifier: MIT
 * The symbolizer of one binary, which uses its DWARF, its symbol table and its PLT, or those of its
 * debug file. These declarations extend whet/symbolize.h for use inside the library. */
#pragma once

#include "dwarf/lookup/lookup.h"
#include "elf/search/locate.h"
#include "symbolize/symbol_table.h"
#include "whet/symbolize.h"

/* The answer for an address: what DWARF says and what the symbols say. The two are kept apart,
 * since tools differ on which of them names a function. Zeroed, nothing is known. */
struct answer {
    struct source_frames source;
    struct symbol symbol;
};

/* The possibly mangled name of a source frame's function, or of the symbol if there are no source
 * frames. Pieces of one function, such as "f.cold" and "f.part.0", get one name if DWARF describes
 * them. Empty if unknown. */
whet_bytes answer_function(const struct answer *answer, size_t frame);

/* As answer_function(), but by the rules of the tool that `model` names. */
whet_bytes answer_function_as(enum model model, const struct answer *answer, size_t frame);

enum function_names {
    NAMES_BY_MODEL,
    NAMES_SHORT, /* DW_AT_name, and nothing from the symbols. */
    NAMES_NONE,
};

/* Zeroed, it selects whet's own rules and one thread. What it points to must last until close. */
struct symbolizer_setup {
    struct elf_search search;
    struct pool *pool;
    const whet_warnings *warnings;
    enum model model;
    const char *package;    /* The .dwp file, if it is not beside the binary. It ends in ".dwp". */
    bool wants_definitions; /* Sets `definition` in the source frames of answers. */
    /* If it is "a.so", a function that only CFI tells of gets a symbol such as "[a.so+0x1a40]". */
    whet_bytes ranges_of;
    /* How answers become whet_frames. */
    enum function_names names;
    bool only_innermost;
    bool wants_details, skips_line_zero; /* skips_line_zero needs wants_details. */
    struct demangling demangling;
};

/* What is known of a frame beyond whet_frame, at the cost of reading its unit again. */
struct frame_details {
    whet_bytes start_file, comp_dir;
    uint64_t start_address;
    bool has_start_address;
    bool is_approximate; /* The line was 0, so the frame has the line of earlier code. */
};

/* The details of each frame. Only for a setup that has `wants_details`. */
static inline const struct frame_details *frames_details(whet_frames frames)
{
    return (const struct frame_details *)(frames.items + frames.count);
}

/* Whatever is unknown is empty or 0. */
struct data_symbol {
    whet_bytes name, file;
    uint64_t start, size;
    uint32_t line;
};

/* Takes ownership of `binary`, even on failure, and looks for its debug file. `path` is where the
 * binary was mapped from. Damage in either file gives a warning, here or in a lookup, and the
 * undamaged parts are used. */
whet_symbolizer *symbolizer_open(struct elf *binary, const char *path,
                                 const struct symbolizer_setup *setup, whet_error *err);

/* As whet_symbolizer_lookup_batch(), but gives what DWARF and the symbols each say. */
bool symbolizer_lookup(whet_symbolizer *s, const uint64_t *addresses, size_t count,
                       struct answer *answers, whet_error *err);

/* The symbol that holds the address, and where it is declared. Its text lasts until close. */
bool symbolizer_find_data(whet_symbolizer *s, uint64_t address, struct data_symbol *out,
                          whet_error *err);

/* The MD5 of a source file, as the unit at `address` gives it; or NULL. It lasts until close. */
bool symbolizer_find_checksum(whet_symbolizer *s, uint64_t address, whet_bytes path,
                              const uint8_t **md5, whet_error *err);

/* Lets the symbolizer outlive its setup's pool and warnings. Returns its binary. */
struct elf *symbolizer_detach(whet_symbolizer *s);

/* The table lasts until close. */
struct symbol_table *symbolizer_symbols(whet_symbolizer *s);

/* Whether the only names are exported symbols, if any: there is no DWARF or full table. */
bool symbolizer_is_stripped(const whet_symbolizer *s);
