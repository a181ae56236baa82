/* SPDX-License-Identifier: MIT
 * Follows references between entries: within a unit, to another unit, and into the supplementary
 * file (DWARF 5, section 7.5.5). Each worker has a set. */
#pragma once

#include "base/table.h"
#include "dwarf/lookup/index.h"

/* Zeroed and given its indexes, it is ready. */
struct dwarf_references {
    const struct dwarf_index *own, *supplementary;
    const struct dwarf_unit *skeleton; /* Set if `own` is of split units. */
    struct dwarf_unit visited;         /* The other unit that a reference led to last. */
    /* Abbreviations are kept by table, since dwz has thousands of small units share one. */
    VEC(struct visited_abbrevs *) tables;
    struct table by_offset;
    size_t size; /* In bytes, roughly. */
};

/* Moves `*unit` and `*offset` from an entry to the one that its attribute `value` refers to. A unit
 * other than the first lasts until the next call. `*unit` becomes NULL if there is nothing to
 * follow: the value is absent, names a type unit, or leads to a file that is missing. */
bool dwarf_references_follow(struct dwarf_references *references, struct dwarf_value value,
                             const struct dwarf_unit **unit, uint64_t *offset, whet_error *err);

/* Frees what was kept of the units that were visited. The set can still be used. */
void dwarf_references_forget(struct dwarf_references *references);
