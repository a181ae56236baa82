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
    VEC(uint32_t) next;  /* For each symbol, that of the next of its name, or 0. */
    bool is_built;
};

/* Sets `*symbol` to the next one after it, or the first if it is zeroed, whose name in that style
 * is `name`. It is zeroed if there is none. An index serves one table and one style. */
bool symbols_by_name_next(struct symbols_by_name *index, const struct symbol_table *table,
                          enum demangle_style style, whet_bytes name, struct symbol *symbol,
                          whet_error *err);

void symbols_by_name_free(struct symbols_by_name *index);
