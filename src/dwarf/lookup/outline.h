/* SPDX-License-Identifier: MIT
 * Entries read at random, and the scopes that they lie in. DWARF has no link from an entry to its
 * parent, so a unit is walked once, when the first parent is asked for. */
#pragma once

#include "dwarf/lookup/references.h"
#include "dwarf/read/line_files.h"

/* A namespace, a type that can have members, or a function. */
struct dwarf_outline_item {
    uint64_t offset;
    uint32_t parent; /* The index of the item around it plus one, or 0. */
    uint16_t tag;
    uint32_t name_start, name_size; /* In `names`, once it has been spelled. */
};

/* A unit, and what has been learnt of it. */
struct dwarf_outline {
    struct dwarf_unit unit;
    struct dwarf_files *files; /* NULL until they are read. */
    bool is_walked;
    VEC(struct dwarf_outline_item) items; /* By offset. */
    byte_buffer names;
    struct dwarf_abbrevs own_abbrevs;
    struct dwarf_files own_files;
};

/* The unit in hand, and those that its references led to. Zeroed and given `references`, it is
 * ready. Damage ends a search quietly, since the readers of names and lines report it. A lack of
 * memory sticks in `failed`, with its cause in `err`. */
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
    uint64_t offset, end_offset; /* Its first child or else its sibling is at the second. */
    uint16_t tag;
    bool has_children, is_external, is_artificial, is_abstract;
    const char *reference_qualifier; /* " &", " &&" or NULL. */
    uint32_t language, line, column;
    struct dwarf_value name, linkage_name, file, type, containing_type, upper_bound;
    struct dwarf_value abstract_origin, specification;
    struct dwarf_extent extent;
};

/* Makes `unit` the one in hand. `files` are its own, or NULL. */
void dwarf_outlines_enter(struct dwarf_outlines *all, const struct dwarf_unit *unit,
                          struct dwarf_files *files);
void dwarf_outlines_free(struct dwarf_outlines *all);

/* Returns `ok`. If that is false for want of memory, the failure sticks. */
bool dwarf_outlines_note(struct dwarf_outlines *all, bool ok, const whet_error *err);

/* Calls `see` with the offset of each function's entry that is outside any type or function. */
void dwarf_outline_list_functions(const struct dwarf_outline *outline,
                                  void (*see)(void *context, uint64_t offset), void *context);

/* NULL if the entry is not of a kind that is listed. */
struct dwarf_outline_item *dwarf_node_item(struct dwarf_outlines *all,
                                           const struct dwarf_node *node);

/* Each gives a zeroed node if there is none. */
struct dwarf_node dwarf_node_at(struct dwarf_outline *outline, uint64_t offset);
struct dwarf_node dwarf_node_follow(struct dwarf_outlines *all, const struct dwarf_node *from,
                                    struct dwarf_value reference);
struct dwarf_node dwarf_node_parent(struct dwarf_outlines *all, const struct dwarf_node *node);
struct dwarf_node dwarf_node_first_child(const struct dwarf_node *node);
struct dwarf_node dwarf_node_next_sibling(const struct dwarf_node *node);

/* The end of its chain of DW_AT_abstract_origin, which all copies of a function share. */
struct dwarf_node dwarf_node_origin(struct dwarf_outlines *all, struct dwarf_node node);

/* The declaration that its origin completes, or else the origin. That lies in its scope. */
struct dwarf_node dwarf_node_declaration(struct dwarf_outlines *all, struct dwarf_node node);

/* These are empty if unknown. The path is kept in `arena`. */
whet_bytes dwarf_node_text(const struct dwarf_node *node, struct dwarf_value value);
whet_bytes dwarf_node_file(struct dwarf_outlines *all, const struct dwarf_node *node,
                           struct arena *arena);
