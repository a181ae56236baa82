/* SPDX-License-Identifier: MIT
 * Where in the source each instruction of the functions that were hit came from. */
#pragma once

#include "code/code.h"
#include "counts/counts.h"
#include "dwarf/lookup/lookup.h"

/* A place in a function's source. */
struct site {
    uint32_t scope;         /* 0 if DWARF does not say. */
    uint32_t line;          /* 0 for code that belongs to no one line. */
    uint32_t column;        /* 0 unless the sites want columns. */
    uint32_t discriminator; /* As DWARF has it. */
};

/* A function, on its own or as inlined at one site. */
struct site_scope {
    struct site call; /* Zeroed unless the function is inlined. */
    uint32_t name;    /* In `names`: the linkage name, or else the plain name. */
    uint32_t start_line;
};

/* The source positions of a binary's code. Fill the first seven members and zero the rest. */
struct sites {
    struct code *code;
    const struct elf_search *search;
    const char *package; /* The .dwp file, or NULL to look beside the binary. */
    struct pool *pool;
    const whet_warnings *warnings;
    bool wants_columns;      /* Then two inlined calls on one line are two scopes. */
    bool wants_only_entries; /* Then only the first instruction of each function gets a site. */

    VEC(struct site_scope) scopes; /* A scope comes after the scope that it is inlined into. */
    struct strings names;

    /* Private. */
    size_t done; /* How many of the code's functions have their sites. */
    struct dwarf_lookup *dwarf;
    struct table index;
    struct arena arena;
};

/* The binary's DWARF, opened on first use and kept until sites_free(). Fails if there is none. */
struct dwarf_lookup *sites_dwarf(struct sites *sites, whet_error *err);

/* Sets `sites` in each disassembled function that lacks them, and in the fragments that such a
 * function jumps to. Without DWARF, every site is zeroed. */
bool sites_find(struct sites *sites, whet_error *err);

static inline const struct site_scope *sites_scope(const struct sites *sites, uint32_t scope)
{
    return &sites->scopes.data[scope - 1];
}

/* The scope of the top-level function that holds `scope`; 0 for scope 0. */
uint32_t sites_outermost(const struct sites *sites, uint32_t scope);

/* `*out` is zeroed unless an instruction with a known site starts at the address. */
bool sites_at(struct sites *sites, uint64_t address, struct site *out, whet_error *err);

/* Warns if much of what ran has no source, or is in functions whose first line is not known. */
bool sites_warn_of_gaps(struct sites *sites, const struct counts_table *ranges, whet_error *err);

void sites_free(struct sites *sites);
