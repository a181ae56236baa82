/* SPDX-License-Identifier: MIT
 * The symbolizer of one binary: from its DWARF, its symbol table and its PLT, wherever they are.
 * This is what the library's own users get beyond whet/symbolize.h. */
#pragma once

#include "elf/search/locate.h"
#include "symbolize/answer.h"
#include "symbolize/by_name.h"
#include "symbolize/names/demangle.h"
#include "symbolize/symbol_table.h"
#include "whet/symbolize.h"

enum function_names {
    NAMES_BY_MODEL,
    NAMES_SHORT, /* DW_AT_name, and nothing from the symbols. */
    NAMES_NONE,
};

/* Zeroed, it is whet's own way, on one thread. What it points to must last until close. */
struct symbolizer_setup {
    struct elf_search search;
    struct pool *pool;
    const whet_warnings *warnings;
    enum model model;
    const char *package;    /* The .dwp file, if it is not beside the binary. It ends in ".dwp". */
    bool wants_definitions; /* In the source frames of answers. */
    /* How answers become whet_frames. */
    enum function_names names;
    bool only_innermost;
    bool wants_details, skips_line_zero; /* The second needs the first. */
    struct demangling demangling;
};

/* What is known of a frame beyond whet_frame, at the cost of reading its unit again. */
struct frame_details {
    whet_bytes start_file, comp_dir;
    uint64_t start_address;
    bool has_start_address;
    bool is_approximate; /* Its line was 0, and it took that of earlier code. */
};

/* One for each frame, if the setup wants them. */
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

/* Takes `binary`, which was mapped from `path`, also on failure, and looks for its debug file. A
 * damaged part of either is warned of, here or in a lookup, and the rest is used. */
whet_symbolizer *symbolizer_open(struct elf *binary, const char *path,
                                 const struct symbolizer_setup *setup, whet_error *err);

/* As whet_symbolizer_lookup_batch(), but gives what DWARF and the symbols each say. */
bool symbolizer_lookup(whet_symbolizer *s, const uint64_t *addresses, size_t count,
                       struct answer *answers, whet_error *err);

/* The address of the first symbol of that name, found by one pass over them. */
bool symbolizer_find_symbol(const whet_symbolizer *s, whet_bytes name, uint64_t *address);

/* Opens an iterator over the symbols of that name. For GNU's model, a name that no symbol has may
 * be a demangled one. */
bool symbolizer_find_named(whet_symbolizer *s, whet_bytes name, struct named_symbols *it,
                           whet_error *err);

/* The symbol that holds the address, and where it is declared. Its text lasts until close. */
bool symbolizer_find_data(whet_symbolizer *s, uint64_t address, struct data_symbol *out,
                          whet_error *err);

/* Its symbols, which last until close. */
const struct symbol_table *symbolizer_symbols(const whet_symbolizer *s);

/* Whether it has only the exported symbols to go by, if any. */
bool symbolizer_is_stripped(const whet_symbolizer *s);
