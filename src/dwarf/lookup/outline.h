/* SPDX-License-Identifier: MIT
 * Reads single entries (nodes) at random, and finds the scopes around them. DWARF has no link from
 * an entry to its parent, so the first request for a parent walks the unit and builds its outline:
 * the tree of its namespaces, classes and functions. */
#pragma once

#include "dwarf/lookup/references.h"
#include "dwarf/read/line_program.h"

/* A namespace, a type that can have members, or a function. */
struct dwarf_outline_item {
    uint64_t offset;
    uint32_t parent; /* The index of the enclosing item plus one, or 0. */
    uint16_t tag;
    uint32_t name_start, name_size; /* Its scoped name in the outline's `names`, once spelled. */
};

/* A unit with its outline, its files and the names that were spelled from it. */
struct dwarf_outline {
    struct dwarf_unit unit;
    struct dwarf_files *files; /* NULL until they are read. */
    bool is_walked;
    VEC(struct dwarf_outline_item) items; /* By offset. */
    byte_buffer names;
    struct dwarf_abbrevs own_abbrevs;
    struct dwarf_files own_files;
};

/* The outlines of the current unit and of the units that its references led to. Zeroed and given
 * `references`, it is ready. Damage ends a search quietly, since the readers of names and lines
 * report it. Running out of memory sets `failed` for good, with the cause in `err`. */
struct dwarf_outlines {
    struct dwarf_references *references;
    struct dwarf_outline own;
    VEC(struct dwarf_outline *) others;
    struct table by_offset;
    bool failed;
    whet_error err;
};

/* The attributes of one entry that names are made from. Zeroed, it stands for no entry. */
struct dwarf_node {
    struct dwarf_outline *outline;
    uint64_t offset, end_offset; /* The first child, or else the sibling, is at the end. */
    uint16_t tag;
    bool has_children, is_external, is_artificial, is_abstract;
    const char *reference_qualifier; /* " &", " &&" or NULL. */
    uint32_t language, line, column;
    struct dwarf_value name, linkage_name, file, type, containing_type, upper_bound;
    struct dwarf_value abstract_origin, specification;
    struct dwarf_extent extent;
};

/* Makes `unit` the current unit. `files` is its table of files, or NULL. */
void dwarf_outlines_enter(struct dwarf_outlines *all, const struct dwarf_unit *unit,
                          struct dwarf_files *files);
void dwarf_outlines_free(struct dwarf_outlines *all);

/* Returns `ok`. If `ok` is false because memory ran out, also sets `all->failed`. */
bool dwarf_outlines_note(struct dwarf_outlines *all, bool ok, const whet_error *err);

/* Calls `see` with the offset of each function's entry that is outside any type or function. */
void dwarf_outline_list_functions(const struct dwarf_outline *outline,
                                  void (*see)(void *context, uint64_t offset), void *context);

/* NULL unless the node is a namespace, a type that can have members, or a function. */
struct dwarf_outline_item *dwarf_node_item(struct dwarf_outlines *all,
                                           const struct dwarf_node *node);

/* Each of these five returns a zeroed node if there is no such entry. */
struct dwarf_node dwarf_node_at(struct dwarf_outline *outline, uint64_t offset);
struct dwarf_node dwarf_node_follow(struct dwarf_outlines *all, const struct dwarf_node *from,
                                    struct dwarf_value reference);
struct dwarf_node dwarf_node_parent(struct dwarf_outlines *all, const struct dwarf_node *node);
struct dwarf_node dwarf_node_first_child(const struct dwarf_node *node);
struct dwarf_node dwarf_node_next_sibling(const struct dwarf_node *node);

/* The end of the node's chain of DW_AT_abstract_origin, which all copies of a function share. */
struct dwarf_node dwarf_node_origin(struct dwarf_outlines *all, struct dwarf_node node);

/* The declaration that the node's origin completes, or else the origin itself. The result is the
 * entry that is nested in the function's or type's scope. */
struct dwarf_node dwarf_node_declaration(struct dwarf_outlines *all, struct dwarf_node node);

/* A string attribute of the node, and the path of its file in `arena`; empty if unknown. */
whet_bytes dwarf_node_text(const struct dwarf_node *node, struct dwarf_value value);
whet_bytes dwarf_node_file(struct dwarf_outlines *all, const struct dwarf_node *node,
                           struct arena *arena);

/* Spells a C++ function that GCC gave no linkage name, as the demangler would spell its symbol.
 * Appends the scoped name and then, from `*name_end` on, the parameters and qualifiers, as in
 * "(anonymous namespace)::Box<long>::get" and "(char const*) const". False if spelling takes too
 * many steps, as for types that refer to themselves, or memory runs out. */
bool dwarf_spell_function(struct dwarf_outlines *all, const struct dwarf_node *function,
                          byte_buffer *out, size_t *name_end);
