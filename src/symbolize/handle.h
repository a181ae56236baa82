/* SPDX-License-Identifier: MIT
 * The definition of whet_symbolizer, for symbolizer.c and batch.c. */
#pragma once

#include "dwarf/lookup/details.h"
#include "symbolize/by_name.h"
#include "symbolize/names/demangled.h"
#include "symbolize/symbolizer.h"

struct whet_symbolizer {
    struct symbolizer_setup setup;
    struct elf *binary, *debug_file;
    struct dwarf_lookup *dwarf;
    struct dwarf_details *details; /* Opened when first needed. */
    struct symbol_table symbols;
    struct symbols_by_name by_name, by_demangled_name;
    struct demangled demangled;
    struct arena arena;
    /* Frames are remembered from the second batch on, as many callers have only one. */
    bool has_answered;
    VEC(struct remembered) remembered;
    struct table by_address;
    /* whet_symbolizer_open() points `setup` at these two. */
    struct pool *own_pool;
    whet_warnings own_warnings;
};

/* Sets `s->details`. `s` must have DWARF. */
bool symbolizer_open_details(whet_symbolizer *s, whet_error *err);

/* Where the variable of a symbol is declared; zeroed if DWARF does not say. */
bool symbolizer_find_declaration(whet_symbolizer *s, const struct symbol *symbol,
                                 struct dwarf_declaration *out, whet_error *err);
