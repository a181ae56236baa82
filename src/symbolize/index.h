/* SPDX-License-Identifier: MIT
 * Finds the symbol that an address belongs to, given symbols in any order.
 *
 * Of the sized symbols that cover the address, the one that starts last wins. If none covers it, a
 * label (a symbol without a size) wins, unless another symbol starts between it and the address. */
#pragma once

#include "base/memory.h"

/* A model is the tool whose rules name a function where DWARF and the symbols disagree, or where
 * several symbols share an address. */
enum model {
    MODEL_WHET, /* The best-known name, for all pieces and aliases of a function. */
    MODEL_GNU,  /* As GNU addr2line. */
    MODEL_LLVM, /* As llvm-symbolizer. */
};

/* Among aliases, a later kind is preferred. */
enum __attribute__((packed)) symbol_kind {
    SYMBOL_NONE,
    SYMBOL_BARRIER, /* Names nothing, but ends the label before it. */
    SYMBOL_LABEL,
    SYMBOL_SIZED,
};

enum __attribute__((packed)) symbol_scope {
    SYMBOL_LOCAL,
    SYMBOL_WEAK,
    SYMBOL_GLOBAL,
};

struct symbol {
    uint64_t start;
    uint64_t end;    /* For a label, the furthest that it may reach. */
    whet_bytes name; /* In a symbol that is being added, a NUL may end the name early. */
    enum symbol_kind kind;
    enum symbol_scope scope;
    bool is_data;
    uint32_t number; /* Its place in an ELF file's table; otherwise 0. */
};

/* Zeroed, it is empty and will keep every symbol. Add symbols, finish it, then find addresses. */
struct symbol_index {
    enum model model; /* Whose rules choose among aliases. */
    VEC(struct symbol) symbols;
    VEC(struct symbol_range) ranges;
    const uint64_t *focus;
    size_t focus_count, next_in_focus;
    struct symbol *nearest; /* For each address in focus, the last symbol after the previous one. */
};

/* Puts these ascending addresses in focus until symbol_index_finish(), and borrows them. The index
 * keeps only the symbols that they need, so few are left to sort, and answers for no others. */
bool symbol_index_focus(struct symbol_index *index, const uint64_t *addresses, size_t count,
                        whet_error *err);

bool symbol_index_add(struct symbol_index *index, const struct symbol *symbol, whet_error *err);
bool symbol_index_finish(struct symbol_index *index, whet_error *err);

/* Zeroed if the address has no symbol. The name is without a version such as "@@GLIBC_2.14". */
struct symbol symbol_index_find(const struct symbol_index *index, uint64_t address);

/* As symbol_index_find(), but gives the last symbol that starts at or before the address, even if
 * that symbol ends before it. */
struct symbol symbol_index_nearest(const struct symbol_index *index, uint64_t address);

/* Leaves the index zeroed. Suits CLEANUP(). */
void symbol_index_free(struct symbol_index *index);
