/* SPDX-License-Identifier: MIT
 * The symbolizer of one binary: from its DWARF, its symbol table and its PLT, wherever they are. */
#pragma once

#include "elf/locate.h"
#include "symbolize/answer.h"

struct symbolizer;

/* Takes `binary`, which was mapped from `path`, also on failure, and looks for its debug file. A
 * damaged part of either goes to `warnings`, here or in a lookup, and the rest is used. */
struct symbolizer *symbolizer_open(struct elf *binary, const char *path,
                                   const struct elf_search *search, struct pool *pool,
                                   const whet_warnings *warnings, whet_error *err);

/* Fills `answers[i]` for each of the ascending, distinct virtual `addresses`. They last until
 * close. One batch at a time runs on a handle. A first batch costs one pass over the symbols; a
 * caller that keeps asking gets an index of them. */
bool symbolizer_lookup(struct symbolizer *s, const uint64_t *addresses, size_t count,
                       struct answer *answers, struct pool *pool, const whet_warnings *warnings,
                       whet_error *err);

/* The address of the symbol of that name. */
bool symbolizer_find_symbol(const struct symbolizer *s, whet_bytes name, uint64_t *address);

/* Whether it has only the exported symbols to go by, if any. */
bool symbolizer_is_stripped(const struct symbolizer *s);

/* `s` may be NULL. */
void symbolizer_close(struct symbolizer *s);
