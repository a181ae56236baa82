/* SPDX-License-Identifier: MIT
 * A binary's functions and their instructions. Opening a binary makes one pass over its symbols; a
 * function is disassembled when an address in it is first asked for. */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"
#include "base/memory.h"
#include "base/table.h"
#include "elf/search/locate.h"
#include "elf/symbols.h"

/* The code from one function symbol to the next. The PLT has no functions. */
struct code_function {
    uint64_t start, end;
    uint64_t size;   /* The symbol's size, which leaves out padding. */
    whet_bytes name; /* Of the first symbol at `start`. */
    uint32_t symbol; /* The index of that symbol. */
    uint32_t number; /* The function's index in `code.functions`. */
    const struct classified *instructions;
    size_t count;
    const struct code_function *whole; /* The function that this fragment was split off, or NULL. */
    const struct site *sites; /* For each instruction, once sites_find() has seen the function. */
};

struct code {
    const struct arch *arch;
    struct elf *binary;
    struct elf *debug_file; /* NULL unless DWARF is in a file of its own. */
    struct elf_symbols symbols;
    uint64_t base; /* The first executable segment's address, rounded down to 4 KiB. */
    /* Whether LLVM built the binary with pseudo probes, and with flow-sensitive discriminators. */
    bool has_probes, is_flow_sensitive;
    VEC(struct code_function *) functions; /* Those disassembled so far. */

    /* Private. */
    VEC(struct code_section) sections;
    uint32_t *first_in_page, *next_in_page; /* Each page's list of function symbols, ended by 0. */
    struct code_function *latest;
    uint64_t hash;
    struct table by_start;
    VEC(struct classified) scratch;
    struct arena arena;
};

static inline bool code_holds(const struct code_function *function, uint64_t address)
{
    return address >= function->start && address < function->end;
}

/* `code` starts zeroed; close it even after a failure. `debug_path` may be NULL. */
bool code_open(struct code *code, const char *path, const char *debug_path,
               const struct elf_search *search, whet_error *err);

/* As code_open(), for a binary that is open already. `code` owns it, even on failure. */
bool code_adopt(struct code *code, struct elf *elf, const char *debug_path,
                const struct elf_search *search, whet_error *err);

/* A hash of the binary's code and layout. The first call reads all of the code. */
uint64_t code_hash(struct code *code);

/* `*out` is NULL if no function holds the address, and otherwise lasts until close. */
bool code_function_at(struct code *code, uint64_t address, struct code_function **out,
                      whet_error *err);

/* The index of the first instruction at or after the address; `count` if there is none. */
size_t code_index_from(const struct code_function *function, uint64_t address);

/* `*out` is NULL unless an instruction starts at the address. */
bool code_instruction_at(struct code *code, uint64_t address, const struct classified **out,
                         whet_error *err);

/* Sets `*call` to the address of the call that returns to `address`, or to 0. */
bool code_call_before(struct code *code, uint64_t address, uint64_t *call, whet_error *err);

/* Whether execution can pass from the instruction at `first` to `last` without a taken branch. */
bool code_falls_through(struct code *code, uint64_t first, uint64_t last, bool *out,
                        whet_error *err);

/* The next symbol after index `symbol` that also names the function, or 0. */
uint32_t code_next_alias(const struct code *code, const struct code_function *function,
                         uint32_t symbol);

whet_bytes code_symbol_name(const struct code *code, size_t symbol);

/* Whether a symbol names a fragment: a split-off part of a function, such as "f.cold". */
bool code_is_fragment(whet_bytes name);

/* If a fragment holds the address, disassembles it and notes that it is part of `whole`. */
bool code_add_fragment_at(struct code *code, uint64_t address, const struct code_function *whole,
                          whet_error *err);

void code_close(struct code *code);

/* The file in which to look for the binary's DWARF. */
static inline struct elf *code_debug_info(const struct code *code)
{
    return code->debug_file ? code->debug_file : code->binary;
}
