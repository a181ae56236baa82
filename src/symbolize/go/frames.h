/* SPDX-License-Identifier: MIT
 * Answers for Go code that has no DWARF. */
#pragma once

#include "symbolize/go/tables.h"
#include "symbolize/symbolizer.h"

/* Gives an answer without source frames those of the address, and a symbol if it has none. */
bool go_complete_answer(const struct go_tables *tables, uint64_t address, struct answer *answer,
                        struct arena *arena, whet_error *err);
