/* SPDX-License-Identifier: MIT
 * Symbol tables, read in place (System V gABI, "Symbol Table" and "Dynamic Section"). */
#pragma once

#include "base/cursor.h"
#include "elf/elf.h"

struct elf_symbol {
    uint64_t value, size;
    uint32_t name; /* An offset in the table's strings. */
    uint16_t section;
    uint8_t type, binding;
};

/* A symbol table. Zeroed, it is empty. */
struct elf_symbols {
    const struct elf *elf;
    whet_bytes entries, strings;
    size_t count;
    whet_bytes extended_sections; /* SHT_SYMTAB_SHNDX, of a relocatable file. */
};

/* Opens the symbol table in `section`, which may be NULL. */
bool elf_symbols_open(struct elf *elf, const struct elf_section *section, struct elf_symbols *out,
                      whet_error *err);

/* Opens .dynsym, or in a file without that section the table that PT_DYNAMIC points to. */
bool elf_symbols_open_dynamic(struct elf *elf, struct elf_symbols *out, whet_error *err);

/* The amount to add to a symbol's value in a relocatable file: the address of its section, or 0 for
 * a thread-local symbol, whose value stays an offset. */
uint64_t elf_symbols_base(const struct elf_symbols *symbols, size_t index,
                          const struct elf_symbol *symbol);

/* The symbol as the file has it. `index` is below the count. */
static inline struct elf_symbol elf_symbols_get_stored(const struct elf_symbols *symbols,
                                                       size_t index)
{
    bool is_64 = symbols->elf->is_64;
    size_t size = is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    struct cursor c =
        cursor_open((whet_bytes){symbols->entries.data + index * size, size}, symbols->elf->swap);
    struct elf_symbol symbol = {.name = cursor_u32(&c)};
    if (!is_64) {
        symbol.value = cursor_u32(&c);
        symbol.size = cursor_u32(&c);
    }
    uint8_t info = cursor_u8(&c);
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    cursor_u8(&c); /* st_other */
    symbol.section = cursor_u16(&c);
    if (is_64) {
        symbol.value = cursor_u64(&c);
        symbol.size = cursor_u64(&c);
    }
    return symbol;
}

/* The symbol with the value that it would have in a linked file. */
static inline struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index)
{
    struct elf_symbol symbol = elf_symbols_get_stored(symbols, index);
    if (unlikely(symbols->elf->type == ET_REL))
        symbol.value += elf_symbols_base(symbols, index, &symbol);
    return symbol;
}

/* The string table from a name onward, up to 64 KiB. No text is read until the caller ends the name
 * with bytes_until_nul(). */
static inline whet_bytes elf_symbols_name_onward(const struct elf_symbols *symbols, uint32_t name)
{
    whet_bytes rest = bytes_from(symbols->strings, name);
    return (whet_bytes){rest.data, MIN(rest.size, (size_t)1 << 16)};
}

/* The first defined symbol of that name, or only its value. */
bool elf_symbols_find_symbol(const struct elf_symbols *symbols, whet_bytes name,
                             struct elf_symbol *out);
bool elf_symbols_find(const struct elf_symbols *symbols, whet_bytes name, uint64_t *value);
