/* SPDX-License-Identifier: MIT
 * The symbolizer of one binary: from its DWARF, its symbol table and its PLT, wherever they are.
 * This is what the library's own users get beyond whet/symbolize.h. */
#pragma once

#include "elf/locate.h"
#include "symbolize/answer.h"
#include "symbolize/demangle.h"
#include "whet/symbolize.h"

enum function_names {
    NAMES_BY_MODEL,
    NAMES_SHORT, /* DW_AT_name, and nothing from the symbols. */
    NAMES_NONE,
};

enum inline_frames {
    INLINES_ALL,
    INLINES_INNERMOST,
    INLINES_FLATTENED, /* One frame: the innermost place, in the outermost function. */
};

/* Zeroed, it is whet's own way, on one thread. What it points to must last until close. */
struct symbolizer_setup {
    struct elf_search search;
    struct pool *pool;
    const whet_warnings *warnings;
    enum model model;
    /* How answers become whet_frames. */
    enum function_names names;
    enum inline_frames inlines;
    struct demangling demangling;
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

/* Sets `*symbol` to the next symbol of that name after it, or to the first if it is zeroed. It is
 * zeroed if there is none. For GNU's model, a name that no symbol has may be a demangled one. */
bool symbolizer_next_named(whet_symbolizer *s, whet_bytes name, struct symbol *symbol,
                           whet_error *err);

/* Whether it has only the exported symbols to go by, if any. */
bool symbolizer_is_stripped(const whet_symbolizer *s);
