/* SPDX-License-Identifier: MIT
 * Follows chains of references to a function's names. */
#include "dwarf/function.h"

enum {
    MAX_STEPS = 16, /* Compilers need up to four. */
    MAX_VISITED_SIZE = 16 << 20,
};

struct visited_unit {
    struct dwarf_unit unit;
    struct dwarf_abbrevs abbrevs;
};

/* The attributes that an entry takes from another if it lacks them. */
struct inherited {
    struct dwarf_value name, linkage_name, decl_line;
    struct dwarf_value origin;
};

static void free_unit(struct visited_unit *unit)
{
    dwarf_abbrevs_free(&unit->abbrevs);
    free(unit);
}

static const struct dwarf_unit *visit(struct dwarf_visited *visited,
                                      const struct dwarf_sections *sections,
                                      struct dwarf_indexed_unit *target, whet_error *err)
{
    uint32_t hash = hash_pair(target->header.offset, 0);
    struct table_probe probe = table_find(&visited->by_offset, hash);
    for (uint32_t id; table_next(&probe, &id);)
        if (visited->units.data[id]->unit.header.offset == target->header.offset)
            return &visited->units.data[id]->unit;
    struct visited_unit *added = heap_new(struct visited_unit, 1, err);
    if (!added)
        return NULL;
    if (!dwarf_unit_open(&added->unit, sections, &target->header, &added->abbrevs, err) ||
        !vec_push(&visited->units, err, added)) {
        free_unit(added);
        return NULL;
    }
    atomic_store_explicit(&target->decoded, true, memory_order_relaxed);
    visited->size += sizeof *added + added->abbrevs.items.capacity * sizeof(struct dwarf_abbrev) +
                     added->abbrevs.attributes.capacity * sizeof(struct dwarf_attribute);
    return table_add(&visited->by_offset, hash, visited->units.count - 1, err) ? &added->unit
                                                                               : NULL;
}

static void note_call(struct dwarf_function *function, uint32_t name, struct dwarf_value value)
{
    if (name == DW_AT_call_file)
        function->call_file = value;
    else if (name == DW_AT_call_line)
        function->call_line = dwarf_small_constant(value);
    else if (name == DW_AT_call_column)
        function->call_column = dwarf_small_constant(value);
    else if (name == DW_AT_GNU_discriminator)
        function->call_discriminator = dwarf_small_constant(value);
}

/* `call` is NULL for an entry that a reference led to. */
static bool read_entry(const struct dwarf_unit *unit, uint64_t offset, struct inherited *out,
                       struct dwarf_function *call, whet_error *err)
{
    struct dwarf_entries it = dwarf_unit_entries(unit, offset);
    struct dwarf_entry entry;
    if (!dwarf_entries_next(&it, &entry) || !entry.abbrev) {
        dwarf_entries_fail(&it, "reference leads to no entry");
        return dwarf_entries_check(&it, err);
    }
    for (unsigned i = 0; i < entry.abbrev->attribute_count; i++) {
        uint32_t name;
        struct dwarf_value value = dwarf_entries_read(&it, entry, i, &name);
        if (name == DW_AT_name)
            out->name = value;
        else if (name == DW_AT_linkage_name || name == DW_AT_MIPS_linkage_name)
            out->linkage_name = value;
        else if (name == DW_AT_decl_line)
            out->decl_line = value;
        else if (name == DW_AT_abstract_origin || name == DW_AT_specification)
            out->origin = value;
        else if (call)
            note_call(call, name, value);
    }
    return dwarf_entries_check(&it, err);
}

static bool inherit(struct dwarf_function *function, const struct dwarf_unit *unit,
                    const struct inherited *from, whet_error *err)
{
    if (!function->decl_line)
        function->decl_line = dwarf_small_constant(from->decl_line);
    return (function->name.size || dwarf_unit_string(unit, from->name, &function->name, err)) &&
           (function->linkage_name.size ||
            dwarf_unit_string(unit, from->linkage_name, &function->linkage_name, err));
}

bool dwarf_function_read(struct dwarf_function *function, const struct dwarf_unit *unit,
                         uint64_t offset, const struct dwarf_index *index,
                         struct dwarf_visited *visited, whet_error *err)
{
    const struct dwarf_sections *sections = unit->sections;
    if (visited->size > MAX_VISITED_SIZE)
        dwarf_visited_free(visited);
    for (unsigned step = 0; step < MAX_STEPS; step++) {
        struct inherited found = {0};
        if (!read_entry(unit, offset, &found, step == 0 ? function : NULL, err) ||
            !inherit(function, unit, &found, err))
            return false;
        bool local = found.origin.meaning == DWARF_UNIT_REFERENCE;
        if ((!local && found.origin.meaning != DWARF_INFO_REFERENCE) ||
            (function->name.size && function->linkage_name.size && function->decl_line))
            return true;
        uint64_t target = saturating_add(local ? unit->header.offset : 0, found.origin.number);
        if (target < unit->header.offset || target >= unit->header.end_offset) {
            struct dwarf_indexed_unit *other = local ? NULL : dwarf_index_unit_at(index, target);
            if (!other)
                return dwarf_malformed(err, sections, DWARF_INFO, offset,
                                       "reference is out of bounds");
            if (!(unit = visit(visited, sections, other, err)))
                return false;
        }
        offset = target;
    }
    return dwarf_malformed(err, sections, DWARF_INFO, offset,
                           "references loop, or take more than 16 steps");
}

void dwarf_visited_free(struct dwarf_visited *visited)
{
    for (size_t i = 0; i < visited->units.count; i++)
        free_unit(visited->units.data[i]);
    vec_free(&visited->units);
    table_free(&visited->by_offset);
    *visited = (struct dwarf_visited){0};
}
