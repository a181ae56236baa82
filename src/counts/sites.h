/* SPDX-License-Identifier: MIT
 * Where in the source each instruction of the functions that were hit came from. */
#pragma once

#include "base/strings.h"
#include "code/code.h"
#include "counts/counts.h"
#include "dwarf/lookup/lookup.h"

/* A place in a function's source. */
struct site {
    uint32_t scope;         /* 0 if DWARF does not say. */
    uint32_t line;          /* 0 for code that belongs to no one line. */
    uint32_t discriminator; /* As DWARF has it. */
};

/* A function, on its own or as inlined at one site. */
struct site_scope {
    struct site call; /* Zeroed for one on its own. */
    uint32_t name;    /* The linkage name if it has one; in `names`. */
    uint32_t start_line;
};

/* Fill the first members and zero the rest. */
struct sites {
    struct code *code;
    const struct elf_search *search;
    const char *package; /* The .dwp file, or NULL if it is beside the binary. */
    struct pool *pool;
    const whet_warnings *warnings;

    VEC(struct site_scope) scopes; /* Each is after the one that it is inlined into. */
    struct strings names;

    /* Private. */
    size_t done; /* Of the code's functions. */
    struct dwarf_lookup *dwarf;
    struct table index;
    struct arena arena;
};

/* It lasts as long as `sites`. It fails for a binary without DWARF. */
struct dwarf_lookup *sites_dwarf(struct sites *sites, whet_error *err);

/* Sets the `sites` of every function that has been disassembled and lacks them, after adding the
 * fragments that those jump to. Without DWARF they are all zeroed. */
bool sites_find(struct sites *sites, whet_error *err);

static inline const struct site_scope *sites_scope(const struct sites *sites, uint32_t scope)
{
    return &sites->scopes.data[scope - 1];
}

/* The scope of the function that holds `scope`, which may be 0. */
uint32_t sites_outermost(const struct sites *sites, uint32_t scope);

/* Zeroed unless an instruction with known sites starts at the address. */
bool sites_at(struct sites *sites, uint64_t address, struct site *out, whet_error *err);

/* Warns if much of what ran has no source, or is in functions whose first line is not known. */
bool sites_warn_of_gaps(struct sites *sites, const struct counts_table *ranges, whet_error *err);

/* Suits CLEANUP(). */
void sites_free(struct sites *sites);
