/* SPDX-License-Identifier: MIT
 * Opens the units that references lead into. */
#include "dwarf/lookup/references.h"

enum {
    MAX_KEPT_SIZE = 16 << 20,
};

struct visited_abbrevs {
    const struct dwarf_sections *sections;
    uint64_t offset;
    struct dwarf_abbrevs abbrevs;
};

static struct dwarf_abbrevs *find_abbrevs(struct dwarf_references *references,
                                          const struct dwarf_sections *sections, uint64_t offset,
                                          whet_error *err)
{
    uint32_t hash = hash_pair(offset, (uintptr_t)sections);
    struct table_probe probe = table_find(&references->by_offset, hash);
    for (uint32_t id; table_next(&probe, &id);) {
        struct visited_abbrevs *known = references->tables.data[id];
        if (known->sections == sections && known->offset == offset)
            return &known->abbrevs;
    }
    if (references->size > MAX_KEPT_SIZE)
        dwarf_references_forget(references);
    struct visited_abbrevs *added = heap_new(struct visited_abbrevs, 1, err);
    if (!added || !vec_push(&references->tables, err, added)) {
        free(added);
        return NULL;
    }
    *added = (struct visited_abbrevs){.sections = sections, .offset = offset};
    references->size += sizeof *added;
    return table_add(&references->by_offset, hash, references->tables.count - 1, err)
               ? &added->abbrevs
               : NULL;
}

static size_t size_of(const struct dwarf_abbrevs *abbrevs)
{
    return abbrevs->items.capacity * sizeof *abbrevs->items.data +
           abbrevs->attributes.capacity * sizeof *abbrevs->attributes.data;
}

static bool visit(struct dwarf_references *references, const struct dwarf_sections *sections,
                  struct dwarf_indexed_unit *target, whet_error *err)
{
    const struct dwarf_unit_header *header = &target->header;
    struct dwarf_abbrevs *abbrevs = find_abbrevs(references, sections, header->abbrev_offset, err);
    if (!abbrevs)
        return false;
    atomic_store_explicit(&target->decoded, true, memory_order_relaxed);
    size_t before = size_of(abbrevs);
    bool opened =
        dwarf_unit_open(&references->visited, sections, header, references->skeleton, abbrevs, err);
    references->size += size_of(abbrevs) - before;
    return opened;
}

/* The index of the file that a reference to another unit leads into, or NULL. */
static const struct dwarf_index *index_for(const struct dwarf_references *references,
                                           const struct dwarf_unit *from, struct dwarf_value value)
{
    if (value.kind == WHET_DWARF_SUP_REFERENCE)
        return from->sections->supplementary ? references->supplementary : NULL;
    if (value.kind != WHET_DWARF_INFO_REFERENCE)
        return NULL;
    return from->sections == references->own->sections ? references->own
                                                       : references->supplementary;
}

bool dwarf_references_follow(struct dwarf_references *references, struct dwarf_value value,
                             const struct dwarf_unit **unit, uint64_t *offset, whet_error *err)
{
    const struct dwarf_unit *from = *unit;
    bool local = value.kind == WHET_DWARF_UNIT_REFERENCE;
    const struct dwarf_index *index = index_for(references, from, value);
    if (!local && !index) {
        *unit = NULL;
        return true;
    }
    uint64_t target = saturating_add(local ? from->header.offset : 0, value.number);
    if (value.kind == WHET_DWARF_SUP_REFERENCE || target < from->header.offset ||
        target >= from->header.end_offset) {
        struct dwarf_indexed_unit *other = index ? dwarf_index_unit_at(index, target) : NULL;
        if (!other)
            return dwarf_malformed(err, from->sections, DWARF_INFO, *offset,
                                   "reference is out of bounds");
        if (!visit(references, index->sections, other, err))
            return false;
        *unit = &references->visited;
    }
    *offset = target;
    return true;
}

void dwarf_references_forget(struct dwarf_references *references)
{
    for (size_t i = 0; i < references->tables.count; i++) {
        dwarf_abbrevs_free(&references->tables.data[i]->abbrevs);
        free(references->tables.data[i]);
    }
    vec_free(&references->tables);
    table_free(&references->by_offset);
    references->size = 0;
}
