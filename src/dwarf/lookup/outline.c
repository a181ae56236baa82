/* SPDX-License-Identifier: MIT
 * Builds outlines, reads nodes, and keeps open the units that references lead into. */
#include "dwarf/lookup/outline.h"

enum {
    MAX_KEPT_UNITS = 256, /* Kept open when the current unit changes. */
    MAX_ORIGINS = 8,      /* Compilers need up to three. */
    MAX_DEPTH = 256,      /* Deeper entries are left out of an outline. */
};

bool dwarf_outlines_note(struct dwarf_outlines *all, bool ok, const whet_error *err)
{
    if (!ok && !error_is_survivable(err)) {
        all->failed = true;
        all->err = *err;
    }
    return ok;
}

static void forget_others(struct dwarf_outlines *all)
{
    for (size_t i = 0; i < all->others.count; i++) {
        struct dwarf_outline *outline = all->others.data[i];
        vec_free(&outline->items);
        vec_free(&outline->names);
        dwarf_abbrevs_free(&outline->own_abbrevs);
        dwarf_files_free(&outline->own_files);
        free(outline);
    }
    all->others.count = 0;
    table_clear(&all->by_offset);
}

void dwarf_outlines_enter(struct dwarf_outlines *all, const struct dwarf_unit *unit,
                          struct dwarf_files *files)
{
    if (all->others.count > MAX_KEPT_UNITS)
        forget_others(all);
    all->own.unit = *unit;
    all->own.files = files;
    all->own.is_walked = false;
    all->own.items.count = all->own.names.count = 0;
}

void dwarf_outlines_free(struct dwarf_outlines *all)
{
    forget_others(all);
    vec_free(&all->others);
    table_free(&all->by_offset);
    vec_free(&all->own.items);
    vec_free(&all->own.names);
}

static bool is_same_unit(const struct dwarf_unit *a, const struct dwarf_unit *b)
{
    return a->sections == b->sections && a->header.offset == b->header.offset;
}

static struct dwarf_outline *outline_of(struct dwarf_outlines *all, const struct dwarf_unit *unit)
{
    if (is_same_unit(unit, &all->own.unit))
        return &all->own;
    if (all->references->skeleton) /* A .dwo file closes too soon for its units to be kept. */
        return NULL;
    uint32_t hash = hash_pair(unit->header.offset, (uintptr_t)unit->sections), id;
    for (struct table_probe probe = table_find(&all->by_offset, hash); table_next(&probe, &id);)
        if (is_same_unit(unit, &all->others.data[id]->unit))
            return all->others.data[id];
    whet_error err;
    struct dwarf_outline *added = heap_new(struct dwarf_outline, 1, &err);
    if (!dwarf_outlines_note(all, added && vec_push(&all->others, &err, added), &err)) {
        free(added);
        return NULL;
    }
    bool ok = dwarf_unit_open(&added->unit, unit->sections, &unit->header, NULL,
                              &added->own_abbrevs, &err) &&
              table_add(&all->by_offset, hash, all->others.count - 1, &err);
    return dwarf_outlines_note(all, ok, &err) ? added : NULL;
}

/* Moves past the next entry's attributes, and the ends of any lists of children before it. False
 * once the walk has left the unit's root. */
static ALWAYS_INLINE bool pass_entry(struct dwarf_entries *it, struct dwarf_entry *entry,
                                     uint64_t *offset, size_t *depth)
{
    for (; *depth > 0; --*depth) {
        *offset = dwarf_entries_offset(it);
        if (!dwarf_entries_next(it, entry))
            return false;
        if (entry->abbrev) {
            dwarf_entries_skip_values(it, *entry);
            return true;
        }
    }
    return false;
}

void dwarf_outline_list_functions(const struct dwarf_outline *outline,
                                  void (*see)(void *context, uint64_t offset), void *context)
{
    struct dwarf_entries it = dwarf_entries_open(&outline->unit, outline->unit.children_offset);
    struct dwarf_entry entry;
    size_t depth = 1;
    for (uint64_t offset; pass_entry(&it, &entry, &offset, &depth);) {
        if (entry.abbrev->tag == DW_TAG_subprogram)
            see(context, offset);
        /* GCC, which DW_AT_sibling gives away, puts only declarations in namespaces. */
        if (entry.abbrev->tag == DW_TAG_namespace && !entry.abbrev->has_sibling)
            depth += entry.abbrev->has_children;
        else if (entry.abbrev->has_children)
            dwarf_entries_skip_children(&it, entry);
    }
}

static bool is_listed(unsigned tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

/* Fills `outline->items`, once. */
static void list_items(struct dwarf_outlines *all, struct dwarf_outline *outline)
{
    if (outline->is_walked)
        return;
    outline->is_walked = true;
    whet_error err;
    uint32_t parents[MAX_DEPTH + 1] = {0};
    struct dwarf_entries it = dwarf_entries_open(&outline->unit, outline->unit.children_offset);
    struct dwarf_entry entry;
    size_t depth = 1;
    for (uint64_t offset; pass_entry(&it, &entry, &offset, &depth);) {
        const struct dwarf_abbrev *abbrev = entry.abbrev;
        struct dwarf_outline_item item = {
            .offset = offset, .parent = parents[depth], .tag = abbrev->tag};
        if (is_listed(item.tag) &&
            !dwarf_outlines_note(all, vec_push(&outline->items, &err, item), &err))
            return;
        if (!abbrev->has_children)
            continue;
        if (depth == MAX_DEPTH || item.tag == DW_TAG_inlined_subroutine ||
            item.tag == DW_TAG_enumeration_type)
            dwarf_entries_skip_children(&it, entry);
        else
            parents[++depth] = is_listed(item.tag) ? (uint32_t)outline->items.count : item.parent;
    }
}

static void note_attribute(struct dwarf_node *node, uint32_t name, struct dwarf_value value)
{
    switch (name) {
    case DW_AT_name:
        node->name = value;
        break;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        node->linkage_name = value;
        break;
    case DW_AT_decl_file:
        node->file = value;
        break;
    case DW_AT_decl_line:
        node->line = dwarf_small_constant(value);
        break;
    case DW_AT_decl_column:
        node->column = dwarf_small_constant(value);
        break;
    case DW_AT_language:
        node->language = dwarf_small_constant(value);
        break;
    case DW_AT_type:
        node->type = value;
        break;
    case DW_AT_containing_type:
        node->containing_type = value;
        break;
    case DW_AT_upper_bound:
        node->upper_bound = value;
        break;
    case DW_AT_abstract_origin:
        node->abstract_origin = value;
        break;
    case DW_AT_specification:
        node->specification = value;
        break;
    case DW_AT_external:
        node->is_external = value.number != 0;
        break;
    case DW_AT_artificial:
        node->is_artificial = value.number != 0;
        break;
    case DW_AT_inline:
        node->is_abstract = true;
        break;
    case DW_AT_reference:
        node->reference_qualifier = " &";
        break;
    case DW_AT_rvalue_reference:
        node->reference_qualifier = " &&";
        break;
    default:
        dwarf_extent_note(&node->extent, name, value);
    }
}

struct dwarf_node dwarf_node_at(struct dwarf_outline *outline, uint64_t offset)
{
    struct dwarf_node node = {0};
    struct dwarf_entries it = dwarf_entries_open(&outline->unit, offset);
    struct dwarf_entry entry;
    if (!dwarf_entries_next(&it, &entry) || !entry.abbrev)
        return node;
    for (unsigned i = 0; i < entry.abbrev->attribute_count; i++) {
        uint32_t name;
        struct dwarf_value value = dwarf_entries_read(&it, entry, i, &name);
        note_attribute(&node, name, value);
    }
    if (it.cursor.failed)
        return (struct dwarf_node){0};
    node.outline = outline;
    node.offset = offset;
    node.end_offset = dwarf_entries_offset(&it);
    node.tag = entry.abbrev->tag;
    node.has_children = entry.abbrev->has_children;
    return node;
}

struct dwarf_node dwarf_node_follow(struct dwarf_outlines *all, const struct dwarf_node *from,
                                    struct dwarf_value reference)
{
    if (!from->outline || reference.kind == DWARF_ABSENT)
        return (struct dwarf_node){0};
    whet_error err;
    const struct dwarf_unit *unit = &from->outline->unit;
    uint64_t offset = from->offset;
    bool ok = dwarf_references_follow(all->references, reference, &unit, &offset, &err);
    struct dwarf_outline *outline =
        dwarf_outlines_note(all, ok, &err) && unit ? outline_of(all, unit) : NULL;
    return outline ? dwarf_node_at(outline, offset) : (struct dwarf_node){0};
}

struct dwarf_outline_item *dwarf_node_item(struct dwarf_outlines *all,
                                           const struct dwarf_node *node)
{
    if (!node->outline)
        return NULL;
    list_items(all, node->outline);
    struct dwarf_outline_item *items = node->outline->items.data;
    size_t after = sort_count_up_to(items, node->outline->items.count, sizeof *items, node->offset);
    return after && items[after - 1].offset == node->offset ? &items[after - 1] : NULL;
}

struct dwarf_node dwarf_node_parent(struct dwarf_outlines *all, const struct dwarf_node *node)
{
    const struct dwarf_outline_item *item = dwarf_node_item(all, node);
    if (!item || !item->parent)
        return (struct dwarf_node){0};
    return dwarf_node_at(node->outline, node->outline->items.data[item->parent - 1].offset);
}

struct dwarf_node dwarf_node_first_child(const struct dwarf_node *node)
{
    return node->has_children ? dwarf_node_at(node->outline, node->end_offset)
                              : (struct dwarf_node){0};
}

struct dwarf_node dwarf_node_next_sibling(const struct dwarf_node *node)
{
    if (!node->has_children)
        return dwarf_node_at(node->outline, node->end_offset);
    struct dwarf_entries it = dwarf_entries_open(&node->outline->unit, node->offset);
    struct dwarf_entry entry;
    if (!dwarf_entries_next(&it, &entry) || !entry.abbrev)
        return (struct dwarf_node){0};
    dwarf_entries_skip_values(&it, entry);
    dwarf_entries_skip_children(&it, entry);
    return it.cursor.failed ? (struct dwarf_node){0}
                            : dwarf_node_at(node->outline, dwarf_entries_offset(&it));
}

struct dwarf_node dwarf_node_origin(struct dwarf_outlines *all, struct dwarf_node node)
{
    for (unsigned i = 0; i < MAX_ORIGINS && node.abstract_origin.kind != DWARF_ABSENT; i++)
        node = dwarf_node_follow(all, &node, node.abstract_origin);
    return node;
}

struct dwarf_node dwarf_node_declaration(struct dwarf_outlines *all, struct dwarf_node node)
{
    node = dwarf_node_origin(all, node);
    struct dwarf_node declaration = dwarf_node_follow(all, &node, node.specification);
    return declaration.outline ? declaration : node;
}

whet_bytes dwarf_node_text(const struct dwarf_node *node, struct dwarf_value value)
{
    whet_error ignored;
    whet_bytes text;
    return node->outline && dwarf_unit_string(&node->outline->unit, value, &text, &ignored)
               ? text
               : (whet_bytes){0};
}

static void read_files(struct dwarf_outlines *all, struct dwarf_outline *outline)
{
    whet_error err;
    const struct dwarf_unit *unit = &outline->unit;
    struct dwarf_line_program program;
    outline->files = &outline->own_files;
    outline->own_files.unit = unit;
    if (dwarf_is_section_offset(unit->stmt_list) &&
        dwarf_keep_line_program(&program, unit->sections, unit->stmt_list.number, &err))
        dwarf_outlines_note(all, dwarf_files_read(outline->files, &program, unit, &err), &err);
}

whet_bytes dwarf_node_file(struct dwarf_outlines *all, const struct dwarf_node *node,
                           struct arena *arena)
{
    struct dwarf_outline *outline = node->outline;
    if (!outline || node->file.kind != WHET_DWARF_CONSTANT)
        return (whet_bytes){0};
    if (!outline->files && outline != &all->own)
        read_files(all, outline);
    whet_error err;
    whet_bytes path = {0};
    if (outline->files)
        dwarf_outlines_note(
            all, dwarf_files_path(outline->files, node->file.number, arena, &path, &err), &err);
    return path;
}
