/* SPDX-License-Identifier: MIT
 * A query is the addresses to look up in one unit. These find their line rows and their scopes. */
#pragma once

#include "dwarf/files/object.h"
#include "dwarf/read/line_program.h"

struct dwarf_query {
    const struct dwarf_object *object;
    const struct dwarf_unit *unit;
    const uint64_t *addresses; /* Ascending, and at least one. */
    size_t count;
    struct dwarf_damage *damage;
};

/* The index of the first address that is at least `start`. */
static inline size_t dwarf_query_from(const struct dwarf_query *query, uint64_t start)
{
    return sort_count_below(query->addresses, query->count, sizeof start, start);
}

/* Whether the text is part of an entry that may leave memory when the query is done. */
static inline bool dwarf_is_in_lazy_unit(const struct dwarf_query *query, whet_bytes text)
{
    const struct dwarf_sections *sections = &query->object->sections;
    whet_bytes entries = sections->data[DWARF_INFO];
    return sections->lazy[DWARF_INFO] &&
           (uintptr_t)text.data - (uintptr_t)entries.data < entries.size;
}

struct dwarf_place {
    uint32_t file, line, column, discriminator;
    uint64_t sequence; /* Counted from 1; 0 if no row holds the address. */
};

/* Fills a zeroed place for each address. Where sequences overlap, the first one wins. Damage loses
 * the sequence that it is in, and later sequences only if their opcodes cannot be decoded. */
void dwarf_places_find(struct dwarf_place *places, const struct dwarf_line_program *program,
                       const struct dwarf_query *query);

/* A function or an inlined call (DWARF 5, 3.3) that holds some of the addresses. */
struct dwarf_scope {
    uint64_t offset;      /* Of its entry. */
    size_t depth;         /* Of its entry, in the tree. */
    uint32_t outer;       /* The index of the enclosing scope, or 0. */
    uint32_t frame_count; /* 1 for a function, and 1 more than `outer` for an inlined call. */
};

/* Zeroed, it is empty. Each search reuses its memory. */
struct dwarf_scopes {
    VEC(struct dwarf_scope) items; /* In the order of their entries; item 0 stands for none. */
    VEC(uint32_t) innermost;       /* For each address. */
};

/* Where functions overlap, the first one wins. Damage loses the function that it is in and all
 * later ones. Fails only when memory runs out. */
bool dwarf_scopes_find(struct dwarf_scopes *scopes, const struct dwarf_query *query,
                       whet_error *err);
