/* SPDX-License-Identifier: MIT
 * Finds the definition of each scope in one unit. Each worker has its own struct. */
#pragma once

#include "dwarf/lookup/definition.h"
#include "dwarf/lookup/outline.h"
#include "dwarf/lookup/scopes.h"

/* Zeroed, it is ready. */
struct dwarf_definitions {
    VEC(struct dwarf_definition *) of_scopes; /* The result. NULL where there is none. */

    /* Private. */
    struct dwarf_outlines outlines;
    VEC(struct known_definition) known;
    struct table by_origin, by_name;
    VEC(struct dwarf_inlined_function) neighbours;
    byte_buffer text;
};

/* `files` may be NULL. Results are kept in `arena`, and borrow nothing from a split unit. Fails
 * only when memory runs out. */
bool dwarf_definitions_find(struct dwarf_definitions *d, const struct dwarf_query *query,
                            const struct dwarf_scopes *scopes, struct dwarf_files *files,
                            struct dwarf_references *references, struct arena *arena,
                            whet_error *err);

void dwarf_definitions_free(struct dwarf_definitions *d);
