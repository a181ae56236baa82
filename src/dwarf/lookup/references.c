/* SPDX-License-Identifier: MIT
 * Opens the units that references lead into, and follows chains of them to a function's names. */
#include "dwarf/lookup/references.h"

enum {
    MAX_KEPT_SIZE = 16 << 20,
    MAX_STEPS = 16,   /* In a chain of references. Compilers need up to four. */
    MAX_CHILDREN = 8, /* How many children to search for a parameter. */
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

static bool visit(struct dwarf_references *references, const struct dwarf_index *index,
                  const struct dwarf_unit_header *header, whet_error *err)
{
    const struct dwarf_sections *sections = index->sections;
    struct dwarf_abbrevs *abbrevs = find_abbrevs(references, sections, header->abbrev_offset, err);
    if (!abbrevs)
        return false;
    dwarf_index_note_decoded(index, header->offset);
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
        struct dwarf_unit_header other = {0};
        if (index && !dwarf_index_keep(index, target, &other, err))
            return false;
        if (!other.end_offset)
            return dwarf_malformed(err, from->sections, DWARF_INFO, *offset,
                                   "reference is out of bounds");
        if (!visit(references, index, &other, err))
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

/* The attributes that an entry inherits, and the reference to the entry that it inherits from. */
struct inherited {
    struct dwarf_value name, linkage_name, decl_line;
    struct dwarf_value origin;
};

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

/* GCC gives a lambda no line of its own. `it` is at the entry's first child. */
static uint32_t first_parameter_line(struct dwarf_entries it)
{
    struct dwarf_entry entry;
    for (unsigned n = 0; n < MAX_CHILDREN && dwarf_entries_next(&it, &entry) && entry.abbrev; n++) {
        for (unsigned i = 0; i < entry.abbrev->attribute_count; i++) {
            uint32_t name;
            struct dwarf_value value = dwarf_entries_read(&it, entry, i, &name);
            if (name == DW_AT_decl_line && entry.abbrev->tag == DW_TAG_formal_parameter)
                return dwarf_small_constant(value);
        }
        if (entry.abbrev->has_children)
            dwarf_entries_skip_children(&it, entry);
    }
    return 0;
}

static bool read_entry(const struct dwarf_unit *unit, uint64_t offset, struct inherited *out,
                       struct dwarf_function *function, bool is_first, whet_error *err)
{
    struct dwarf_entries it = dwarf_entries_open(unit, offset);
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
        else if (is_first)
            note_call(function, name, value);
    }
    bool lacks_line = !function->decl_line && !dwarf_small_constant(out->decl_line);
    if (unlikely(lacks_line && entry.abbrev->tag == DW_TAG_subprogram) &&
        entry.abbrev->has_children && !function->parameter_line)
        function->parameter_line = first_parameter_line(it);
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
                         uint64_t offset, struct dwarf_references *references, whet_error *err)
{
    for (unsigned step = 0; step < MAX_STEPS; step++) {
        struct inherited found = {0};
        if (!read_entry(unit, offset, &found, function, step == 0, err) ||
            !inherit(function, unit, &found, err))
            return false;
        if (function->name.size && function->linkage_name.size && function->decl_line)
            return true;
        if (!dwarf_references_follow(references, found.origin, &unit, &offset, err))
            return false;
        if (!unit)
            return true;
    }
    return dwarf_malformed(err, unit->sections, DWARF_INFO, offset,
                           "references loop, or take more than 16 steps");
}
