/* SPDX-License-Identifier: MIT
 * Finds symbols by name, through an index that is built when it is first needed. */
#pragma once

#include "base/strings.h"
#include "symbolize/names/demangle.h"
#include "symbolize/symbol_table.h"

/* Zeroed, it is ready. */
struct symbols_by_name {
    struct strings names;
    VEC(uint32_t) first; /* For each name, the number of its first symbol. */
    VEC(uint32_t) next;  /* For each symbol, the next symbol with its name, or 0. */
    bool is_built;
};

/* The symbols of one name. Once it is open, iterating cannot fail. */
struct named_symbols {
    const struct symbols_by_name *index;
    const struct symbol_table *table;
    uint32_t number; /* Of the next symbol, or 0. */
};

/* `name` is compared with the symbols as demangled in `style`. Use each index with only one table
 * and one style. */
bool named_symbols_open(struct named_symbols *it, struct symbols_by_name *index,
                        const struct symbol_table *table, enum demangle_style style,
                        whet_bytes name, whet_error *err);
bool named_symbols_next(struct named_symbols *it, struct symbol *out);

void symbols_by_name_free(struct symbols_by_name *index);
