/* SPDX-License-Identifier: MIT
 * Finds the scopes that hold a query's addresses: functions and inlined calls (DWARF 5, 3.3). */
#pragma once

#include "dwarf/lookup/query.h"

enum {
    DWARF_MAX_INLINE_DEPTH = 1024,
};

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

void dwarf_scopes_free(struct dwarf_scopes *scopes);
