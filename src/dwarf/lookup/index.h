/* SPDX-License-Identifier: MIT
 * The units of a file, and the addresses that they claim. These come from .debug_aranges, and from
 * a scan of each unit's header and of the root entry of each unit that .debug_aranges omits.
 *
 * If .debug_info is inflated lazily, the scan goes only as far as units are asked for. Several
 * threads may then call the functions that take a const index. The members of the index may be read
 * only while none does. */
#pragma once

#include <stdatomic.h>

#include "dwarf/files/object.h"
#include "dwarf/lookup/claims.h"

struct dwarf_indexed_unit {
    struct dwarf_unit_header header;
    atomic_bool decoded; /* Entries below the root have been read. */
};

/* Zeroed, it is empty. */
struct dwarf_index {
    const struct dwarf_sections *sections;
    VEC(struct dwarf_indexed_unit) units; /* By offset. */
    struct dwarf_claims claims;           /* The scan adds ranges, but does not sort them. */
    struct dwarf_scan *scan;              /* NULL unless it is lazy. */
};

/* `index` must stay in place, and `damage` must last as long. */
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

/* At least the size of the listed unit at `offset`, before the scan has reached it; 0 unless the
 * index is lazy. */
uint64_t dwarf_index_size_bound(const struct dwarf_index *index, uint64_t offset);

/* Finds the unit that holds an offset of .debug_info. If none does, `*header` is zeroed. */
bool dwarf_index_find(const struct dwarf_index *index, uint64_t offset,
                      struct dwarf_unit_header *header, whet_error *err);

/* As dwarf_index_find(), but also makes the unit's bytes readable until close. */
bool dwarf_index_keep(const struct dwarf_index *index, uint64_t offset,
                      struct dwarf_unit_header *header, whet_error *err);

static inline bool dwarf_index_finish(const struct dwarf_index *index, whet_error *err)
{
    return dwarf_index_find(index, UINT64_MAX - 1, &(struct dwarf_unit_header){0}, err);
}

/* Sets `decoded` for a unit that has been found. */
void dwarf_index_note_decoded(const struct dwarf_index *index, uint64_t offset);

void dwarf_index_free(struct dwarf_index *index);
