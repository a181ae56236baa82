/* SPDX-License-Identifier: MIT
 * How often each place in the source was seen to run, in each copy of its function. This is all
 * that reconstruction needs of the sampled binaries, and it outlives them. */
#pragma once

#include "counts/sites.h"

/* Instructions of a kind are trusted alike. The optimizer keeps calls where they are, may skip a
 * branch whose outcome it knows, and moves other instructions freely. */
enum place_kind {
    PLACE_PLAIN, /* Any instruction, so a branch or a call is at two places. */
    PLACE_BRANCH,
    PLACE_CALL,
    /* Where the optimizer has merged calls, they have no line. Only the callee says what they
     * were, so such a place has no line either, and the callee's name for its column. */
    PLACE_MERGED_CALL,
};

struct place {
    uint32_t line, column;
    uint32_t kind;          /* An enum place_kind. */
    uint32_t discriminator; /* Tells apart the basic blocks of one line, as in a macro. */
};

/* Orders by each member in turn, so places that differ only by discriminator are neighbours. */
int place_compare(const struct place *a, const struct place *b);

struct sampled_place {
    uint32_t scope;
    struct place place;
    uint64_t count;
};

/* Calls from a place through a pointer. */
struct sampled_target {
    uint32_t scope;
    struct place place;
    uint32_t name; /* Of the symbol, or 0 for code in another binary. */
    uint64_t count;
};

/* One copy of a function in a binary: on its own, or inlined at one call. */
struct sampled_scope {
    uint32_t name, start_line;
    uint32_t caller; /* 0 unless the copy is inlined. A scope comes after its caller. */
    struct place call;
    uint64_t calls;          /* Of a copy that is not inlined. */
    bool has_discriminators; /* The binary's are those that the compiler gives in every build. */
};

/* Zeroed, it is empty. Scope 0 is none. Both lists are sorted by scope. */
struct place_counts {
    struct strings names;
    VEC(struct sampled_scope) scopes;
    VEC(struct sampled_place) list;
    VEC(struct sampled_target) targets;
};

/* Adds what ran in one binary. The counts have ranges and no contexts, and are left sorted. `sites`
 * must have `wants_columns`. Fails with WHET_NOT_FOUND if none of that code has debug info. */
bool place_counts_add(struct place_counts *places, struct counts *counts, struct sites *sites,
                      whet_error *err);

void place_counts_free(struct place_counts *places);
