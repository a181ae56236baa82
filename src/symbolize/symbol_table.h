/* SPDX-License-Identifier: MIT
 * The symbols of one binary, wherever they are kept, and names for the entries of its PLT. */
#pragma once

#include "base/strings.h"
#include "symbolize/index.h"
#include "symbolize/names/demangle.h"
#include "symbolize/plt.h"

/* Links the symbols that share a name into a list. It is built when first needed. */
struct symbols_by_name {
    struct strings names;
    VEC(uint32_t) first; /* For each name, the number of its first symbol. */
    VEC(uint32_t) next;  /* For each symbol, the next symbol with its name, or 0. */
    bool is_built;
};

struct symbol_table {
    enum model model;
    struct elf *binary;
    const whet_warnings *warnings;
    /* Symbols are numbered through both parts. The second part is MiniDebugInfo's table. */
    struct elf_symbols parts[2];
    struct elf *mini_debug;
    bool is_partial; /* The first part has only the exported symbols, if any. */
    bool is_vdso;

    /* Private. */
    struct symbol_index index;
    unsigned passes;
    VEC(uint64_t) files; /* The numbers of the STT_FILE symbols. */
    struct plt plt;
    struct symbol_index ifuncs; /* Resolvers, to name the PLT entries that have no symbol. */
    bool has_ifunc_index;
    struct arena names;
    struct symbols_by_name by_name, by_demangled_name;
};

/* Fill `model`, `binary`, `warnings` and `is_vdso`, and zero the rest. `debug_file` may be NULL. A
 * damaged table gives a warning. Close the table even after a failure. */
bool symbol_table_open(struct symbol_table *table, struct elf *debug_file, whet_error *err);

static inline size_t symbol_table_count(const struct symbol_table *table)
{
    return table->parts[0].count + table->parts[1].count;
}

/* False unless the symbol names code, or data when the model is another tool. The name runs on to
 * the end of the string table, so cut it at its NUL. */
bool symbol_table_get(const struct symbol_table *table, size_t number, struct symbol *out);

/* The name of a function that the binary defines, with what follows its NUL; empty for any other
 * symbol. Quicker than symbol_table_get(). For a caller that goes through all symbols, it
 * also fetches a later one's name, since names lie in another order. */
static inline whet_bytes symbol_table_function_name(const struct symbol_table *table, size_t number)
{
    bool is_second = number >= table->parts[0].count;
    const struct elf_symbols *part = &table->parts[is_second];
    size_t index = is_second ? number - table->parts[0].count : number, later = index + 16;
    struct elf_symbol symbol = elf_symbols_get_stored(part, index);
    if (later < part->count)
        __builtin_prefetch(
            bytes_from(part->strings, elf_symbols_get_stored(part, later).name).data);
    return symbol.type == STT_FUNC && symbol.section != SHN_UNDEF
               ? elf_symbols_name_onward(part, symbol.name)
               : (whet_bytes){0};
}

/* Gets ready to find these ascending addresses. Each call is one pass over the symbols; a caller
 * that keeps asking gets an index of all symbols. */
bool symbol_table_prepare(struct symbol_table *table, const uint64_t *addresses, size_t count,
                          whet_error *err);

/* `*out` is zeroed if the address has no symbol. A damaged PLT gives one warning. */
bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *out,
                       whet_error *err);

/* The name of the source file that the table gives for a symbol that was found. The name may be
 * empty; its data is NULL if the table gives no file. */
whet_bytes symbol_table_file(const struct symbol_table *table, const struct symbol *symbol);

/* How many STT_FILE symbols come before the symbol, which tells files of one name apart. */
uint32_t symbol_table_file_number(const struct symbol_table *table, const struct symbol *symbol);

/* The symbols of one name. Once it is open, iterating cannot fail. */
struct named_symbols {
    const struct symbols_by_name *index;
    const struct symbol_table *table;
    uint32_t number; /* Of the next symbol, or 0. */
};

/* With MODEL_GNU, demangled names are tried if no symbol has the name. */
bool named_symbols_open(struct named_symbols *it, struct symbol_table *table, whet_bytes name,
                        whet_error *err);
bool named_symbols_next(struct named_symbols *it, struct symbol *out);

void symbol_table_close(struct symbol_table *table);

/* Turns a failure that costs only one source of names into a warning. False if it is fatal. */
bool symbolize_carry_on(const char *without, const whet_warnings *warnings, const whet_error *err);
