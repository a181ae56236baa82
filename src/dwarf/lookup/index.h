/* SPDX-License-Identifier: MIT
 * The units of a file, and which of them claim an address. Building the index reads
 * .debug_aranges, each unit's header, and the root entry of each unit that .debug_aranges omits. */
#pragma once

#include <stdatomic.h>

#include "dwarf/files/object.h"

struct dwarf_indexed_unit {
    struct dwarf_unit_header header;
    atomic_bool decoded; /* Entries below the root have been read. */
};

struct dwarf_unit_range {
    uint64_t start, end;
    uint32_t unit;
    uint32_t furthest; /* The index of the range that ends last, among those up to this one. */
};

/* Zeroed, it is empty. */
struct dwarf_index {
    const struct dwarf_sections *sections;
    VEC(struct dwarf_indexed_unit) units; /* By offset. */
    VEC(struct dwarf_unit_range) ranges;  /* By start; they may overlap. */
};

bool dwarf_index_build(struct dwarf_index *index, const struct dwarf_object *object,
                       struct dwarf_damage *damage, whet_error *err);

/* Lists only the units, for a file that is reached through references and not by address. */
bool dwarf_index_list(struct dwarf_index *index, const struct dwarf_sections *sections,
                      struct dwarf_damage *damage, whet_error *err);

static inline whet_bytes dwarf_bytes_of_unit(const struct dwarf_sections *sections,
                                             const struct dwarf_unit_header *header)
{
    return (whet_bytes){sections->data[DWARF_INFO].data + header->offset,
                        (size_t)(header->end_offset - header->offset)};
}

/* The unit that holds an offset of .debug_info, or NULL. */
struct dwarf_indexed_unit *dwarf_index_unit_at(const struct dwarf_index *index, uint64_t offset);

/* A unit claims the addresses in its ranges. Ranges overlap when a linker merges functions, and
 * when one unit's low and high pc enclose other units. So the claims on an address are tried in
 * order: the narrower range first, then the earlier unit. */
struct dwarf_claim {
    uint64_t width; /* Of the range. 0 means no claim, which sorts first. */
    uint32_t unit;
};

/* Sets `next[i]` to the claim on `addresses[i]` that follows `tried[i]`, or to no claim. There is
 * at least one address, and they ascend. */
void dwarf_index_next_claims(const struct dwarf_index *index, const uint64_t *addresses,
                             size_t count, const struct dwarf_claim *tried,
                             struct dwarf_claim *next);

void dwarf_index_free(struct dwarf_index *index);
