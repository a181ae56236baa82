/* SPDX-License-Identifier: MIT
 * Follows chains of references to a function's names. */
#include "dwarf/lookup/function.h"

enum {
    MAX_STEPS = 16,   /* Compilers need up to four. */
    MAX_CHILDREN = 8, /* How many children to search for a parameter. */
};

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
