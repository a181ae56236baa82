/* SPDX-License-Identifier: MIT
 * Describes each distinct abstract origin of a unit's scopes once. For C++ and Rust, a pass over
 * the unit's other functions then finds their overloads and their out-of-line copies, so that names
 * do not depend on which addresses were looked up. */
#include "dwarf/lookup/resolver.h"

#include "base/scan.h"

enum {
    MAX_NESTED_CLOSURES = 16,
};

struct known_definition {
    const struct dwarf_outline *outline;
    uint64_t offset;
    whet_bytes name; /* Set only if the function has no linkage name. */
    struct dwarf_definition *definition;
};

struct search {
    struct dwarf_definitions *d;
    struct dwarf_outlines *all;
    const struct dwarf_query *query;
    struct arena *arena;
    struct dwarf_inlined_functions *neighbours;
    bool has_overloading, has_unlinked;
    whet_error err;
};

static bool note(struct search *s, bool ok)
{
    return dwarf_outlines_note(s->all, ok, &s->err);
}

static whet_bytes copy_to_arena(struct search *s, whet_bytes text)
{
    const char *copy = arena_string(s->arena, text, &s->err);
    return (whet_bytes){(const uint8_t *)copy, note(s, copy != NULL) ? text.size : 0};
}

/* The partial units that dwz makes name no language, so they take the current unit's. */
static enum dwarf_language language_of(struct search *s, struct dwarf_outline *outline)
{
    uint32_t language = dwarf_node_at(outline, outline->unit.header.root_offset).language;
    if (!language)
        language = dwarf_node_at(&s->all->own, s->all->own.unit.header.root_offset).language;
    switch (language) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case DW_LANG_C17:
    case DW_LANG_C23:
        return DWARF_C;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case DW_LANG_C_plus_plus_17:
    case DW_LANG_C_plus_plus_20:
    case DW_LANG_C_plus_plus_23:
        return DWARF_CXX;
    case DW_LANG_Rust:
        return DWARF_RUST;
    default:
        return DWARF_OTHER_LANGUAGE;
    }
}

static bool describes_scopes(const struct dwarf_outline *outline)
{
    const struct dwarf_abbrevs *abbrevs = outline->unit.abbrevs;
    for (size_t i = 0; i < abbrevs->items.count; i++) {
        unsigned tag = abbrevs->items.data[i].tag;
        if (tag == DW_TAG_base_type || tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            return true;
    }
    return false;
}

static void spell(struct search *s, const struct dwarf_node *function, whet_bytes *name,
                  whet_bytes *parameters)
{
    byte_buffer *text = &s->d->text;
    size_t name_end;
    text->count = 0;
    if (!dwarf_spell_function(s->all, function, text, &name_end))
        return;
    whet_bytes whole = copy_to_arena(s, (whet_bytes){text->data, text->count});
    *name = (whet_bytes){whole.data, MIN(name_end, whole.size)};
    *parameters = bytes_from(whole, name_end);
}

/* Rust names a closure "{closure#0}" or "{async_block#0}", and nests it in namespaces with the
 * names of the closures around it. "{impl#0}" is skipped, since a symbol's path lacks it. */
static whet_bytes closure_numbers(struct search *s, struct dwarf_node node)
{
    whet_bytes numbers[MAX_NESTED_CLOSURES];
    size_t count = 0;
    for (; node.outline && count < MAX_NESTED_CLOSURES; node = dwarf_node_parent(s->all, &node)) {
        whet_bytes name = dwarf_node_text(&node, node.name);
        uint64_t number;
        if (!scan_text(&name, "{") || scan_text(&name, "impl#") || !scan_past(&name, "#"))
            continue;
        whet_bytes rest = name;
        if (scan_decimal(&rest, &number))
            numbers[count++] = (whet_bytes){name.data - 1, name.size - rest.size + 1};
    }
    byte_buffer *text = &s->d->text;
    for (text->count = 0; count-- > 0;)
        note(s, buffer_append(text, numbers[count].data, numbers[count].size, &s->err));
    return copy_to_arena(s, (whet_bytes){text->data, text->count});
}

static whet_bytes linkage_name_of(const struct dwarf_node *origin,
                                  const struct dwarf_node *declaration)
{
    const struct dwarf_node *node =
        origin->linkage_name.kind != DWARF_ABSENT ? origin : declaration;
    return dwarf_node_text(node, node->linkage_name);
}

/* An entry that completes a declaration has only the attributes that differ from the declaration's.
 * GCC puts a lambda's file and line on its class. */
static void find_place(struct search *s, const struct dwarf_node *origin,
                       const struct dwarf_node *declaration, struct dwarf_definition *out)
{
    struct dwarf_node owner;
    if (declaration->is_artificial && !declaration->line && !declaration->is_external) {
        owner = dwarf_node_parent(s->all, declaration);
        declaration = &owner;
    }
    out->file =
        dwarf_node_file(s->all, origin->file.kind != DWARF_ABSENT ? origin : declaration, s->arena);
    out->line = origin->line ? origin->line : declaration->line;
    out->column = origin->column ? origin->column : declaration->column;
}

/* Since release 18, clang may mangle the type of a template's value parameter, as "Tn <type>".
 * libiberty cannot read that, and much of the code that uses enable_if has it. */
static bool may_stay_mangled(whet_bytes linkage_name)
{
    return scan_past(&linkage_name, "Tn");
}

static void describe(struct search *s, const struct dwarf_node *origin,
                     struct known_definition *known)
{
    struct dwarf_definition *out = known->definition;
    struct dwarf_node declaration = dwarf_node_declaration(s->all, *origin);
    out->language = language_of(s, origin->outline);
    out->is_external = origin->is_external || declaration.is_external;
    out->neighbours = s->neighbours;
    find_place(s, origin, &declaration, out);
    if (out->language != DWARF_CXX && out->language != DWARF_RUST)
        return;
    s->has_overloading = true;
    whet_bytes name = dwarf_node_text(&declaration, declaration.name);
    if (out->language == DWARF_RUST && bytes_starts_with(name, "{"))
        out->closure_numbers = closure_numbers(s, declaration);
    bool is_linked =
        origin->linkage_name.kind != DWARF_ABSENT || declaration.linkage_name.kind != DWARF_ABSENT;
    bool is_plain = out->is_external && origin->specification.kind == DWARF_ABSENT &&
                    !bytes_ends_with(name, ">") && !bytes_starts_with(name, "operator");
    if (is_linked && out->language == DWARF_CXX &&
        may_stay_mangled(linkage_name_of(origin, &declaration)) &&
        describes_scopes(declaration.outline))
        spell(s, origin, &out->scoped_name, &out->parameters);
    if (is_linked || is_plain)
        return;
    s->has_unlinked = true;
    known->name = name;
    out->lacks_scope = out->language == DWARF_RUST || !describes_scopes(declaration.outline);
    if (!out->lacks_scope)
        spell(s, origin, &out->scoped_name, &out->parameters);
}

static uint32_t hash_node(const struct dwarf_node *node)
{
    return hash_pair(node->offset, (uintptr_t)node->outline);
}

static struct dwarf_definition *find_known(const struct search *s, const struct dwarf_node *origin)
{
    struct table_probe probe = table_find(&s->d->by_origin, hash_node(origin));
    for (uint32_t id; table_next(&probe, &id);) {
        const struct known_definition *known = &s->d->known.data[id];
        if (known->outline == origin->outline && known->offset == origin->offset)
            return known->definition;
    }
    return NULL;
}

static struct dwarf_definition *find_definition(struct search *s, uint64_t offset)
{
    struct dwarf_definitions *d = s->d;
    struct dwarf_node origin = dwarf_node_origin(s->all, dwarf_node_at(&s->all->own, offset));
    struct known_definition known = {
        .outline = origin.outline, .offset = origin.offset, .definition = find_known(s, &origin)};
    if (known.definition || !origin.outline)
        return known.definition;
    known.definition = arena_new(s->arena, struct dwarf_definition, 1, &s->err);
    if (!note(s, known.definition != NULL))
        return NULL;
    describe(s, &origin, &known);
    uint32_t id;
    note(s, table_append(&d->by_origin, hash_node(&origin), &d->known, &id, &s->err, known) &&
                (!known.name.size || table_add(&d->by_name, hash_bytes(known.name), id, &s->err)));
    return known.definition;
}

static bool is_wanted_name(const struct search *s, whet_bytes name)
{
    struct table_probe probe = table_find(&s->d->by_name, hash_bytes(name));
    for (uint32_t id; table_next(&probe, &id);)
        if (bytes_equal(s->d->known.data[id].name, name))
            return true;
    return false;
}

static void note_copy(struct search *s, const struct dwarf_node *copy)
{
    struct dwarf_node origin = dwarf_node_origin(s->all, *copy);
    struct dwarf_definition *definition = find_known(s, &origin);
    if (!definition || definition->copy_address)
        return;
    struct dwarf_ranges it = dwarf_ranges_open(&copy->outline->unit, &copy->extent);
    whet_dwarf_range range;
    if (dwarf_ranges_next(&it, &range) && dwarf_object_is_live(s->query->object, range.start))
        definition->copy_address = range.start;
}

static void see_function(void *context, uint64_t offset)
{
    struct search *s = context;
    struct dwarf_node node = dwarf_node_at(&s->all->own, offset);
    if (s->has_unlinked && node.abstract_origin.kind != DWARF_ABSENT)
        note_copy(s, &node);
    if (!node.is_abstract || find_known(s, &node))
        return;
    struct dwarf_node declaration =
        node.linkage_name.kind != DWARF_ABSENT ? node : dwarf_node_declaration(s->all, node);
    struct dwarf_inlined_function found = {.linkage_name = linkage_name_of(&node, &declaration)};
    if (!found.linkage_name.size && s->has_unlinked &&
        is_wanted_name(s, dwarf_node_text(&declaration, declaration.name)) &&
        describes_scopes(declaration.outline))
        spell(s, &node, &found.scoped_name, &found.parameters);
    if (found.linkage_name.size &&
        (s->all->references->skeleton || dwarf_is_in_lazy_unit(s->query, found.linkage_name)))
        found.linkage_name = copy_to_arena(s, found.linkage_name);
    if (found.linkage_name.size || found.scoped_name.size)
        note(s, vec_push(&s->d->neighbours, &s->err, found));
}

/* GCC puts the methods of local classes, lambdas among them, under their classes. */
static void see_nested_functions(struct search *s)
{
    const struct dwarf_outline *own = &s->all->own;
    for (size_t i = 0; i < own->items.count; i++) {
        struct dwarf_outline_item item = own->items.data[i];
        if (item.tag != DW_TAG_subprogram || !item.parent)
            continue;
        uint32_t outer = own->items.data[item.parent - 1].parent;
        if (outer && own->items.data[outer - 1].tag == DW_TAG_subprogram)
            see_function(s, item.offset);
    }
}

static void find_neighbours(struct search *s)
{
    dwarf_outline_list_functions(&s->all->own, see_function, s);
    if (s->has_unlinked)
        see_nested_functions(s);
    size_t count = s->d->neighbours.count;
    struct dwarf_inlined_function *items =
        arena_new(s->arena, struct dwarf_inlined_function, count, &s->err);
    if (note(s, items != NULL) && count)
        *s->neighbours = (struct dwarf_inlined_functions){
            .items = memcpy(items, s->d->neighbours.data, count * sizeof *items), .count = count};
}

bool dwarf_definitions_find(struct dwarf_resolver *resolver, const struct dwarf_query *query,
                            whet_error *err)
{
    struct dwarf_definitions *d = &resolver->definitions;
    const struct dwarf_scopes *scopes = &resolver->scopes;
    struct search s = {.d = d, .all = &d->outlines, .query = query, .arena = &resolver->arena};
    d->of_scopes.count = d->known.count = d->neighbours.count = 0;
    table_clear(&d->by_origin);
    table_clear(&d->by_name);
    d->outlines.references = &resolver->references;
    dwarf_outlines_enter(&d->outlines, query->unit, resolver->has_files ? &resolver->files : NULL);
    if (!vec_extend(&d->of_scopes, scopes->items.count, err) ||
        !(s.neighbours = arena_new(s.arena, struct dwarf_inlined_functions, 1, err)))
        return false;
    for (size_t i = 1; i < scopes->items.count; i++)
        d->of_scopes.data[i] = find_definition(&s, scopes->items.data[i].offset);
    if (s.has_overloading)
        find_neighbours(&s);
    if (d->outlines.failed)
        *err = d->outlines.err;
    return !d->outlines.failed;
}

void dwarf_definitions_free(struct dwarf_definitions *d)
{
    dwarf_outlines_free(&d->outlines);
    vec_free(&d->of_scopes);
    vec_free(&d->known);
    table_free(&d->by_origin);
    table_free(&d->by_name);
    vec_free(&d->neighbours);
    vec_free(&d->text);
}
