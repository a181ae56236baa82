/* SPDX-License-Identifier: MIT
 * Follows references between entries: within a unit, to another unit, and into the supplementary
 * file (DWARF 5, section 7.5.5). Each worker has its own struct. */
#pragma once

#include "base/table.h"
#include "dwarf/lookup/index.h"

/* Zeroed and given its indexes, it is ready. */
struct dwarf_references {
    const struct dwarf_index *own, *supplementary;
    const struct dwarf_unit *skeleton; /* Set if `own` lists split units. */
    struct dwarf_unit visited;         /* The other unit that a reference led to last. */
    /* Abbreviations are kept by table, since dwz has thousands of small units share one. */
    VEC(struct visited_abbrevs *) tables;
    struct table by_offset;
    size_t size; /* The rough size of `tables` in bytes. */
};

/* Moves `*unit` and `*offset` from an entry to the target of its attribute `value`. If the target
 * is in another unit, `*unit` is valid until the next call. `*unit` becomes NULL if there is
 * nothing to follow: the value is absent, names a type unit, or leads to a missing file. */
bool dwarf_references_follow(struct dwarf_references *references, struct dwarf_value value,
                             const struct dwarf_unit **unit, uint64_t *offset, whet_error *err);

/* Frees the abbreviations of the visited units. `references` can still be used. */
void dwarf_references_forget(struct dwarf_references *references);

/* What an entry says of a function or an inlined call. Names come through DW_AT_abstract_origin and
 * DW_AT_specification (sections 3.3.8 and 2.13.2), which may lead into other units. */
struct dwarf_function {
    whet_bytes name, linkage_name;
    uint32_t decl_line;
    uint32_t parameter_line; /* The first parameter's line, if `decl_line` is missing. */
    struct dwarf_value call_file;
    uint32_t call_line, call_column, call_discriminator;
};

/* Fills the zeroed `function` from the entry at `offset`. What was found before a failure stays. */
bool dwarf_function_read(struct dwarf_function *function, const struct dwarf_unit *unit,
                         uint64_t offset, struct dwarf_references *references, whet_error *err);
