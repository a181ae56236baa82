/* SPDX-License-Identifier: MIT
 * Walks a unit's entries in search of scopes.
 *
 * Most entries describe types, so there are three passes. Each enters more of the tree than the
 * last, looks only for the addresses that still lack a function, and stops when none are left. */
#include "dwarf/lookup/query.h"

enum pass {
    /* Functions lie at the top of the tree. Clang also puts them in namespaces, but GCC, which
     * DW_AT_sibling gives away, puts only their declarations there. */
    PASS_TOP,
    /* GCC puts lambdas, methods of local classes and nested functions under a function whose ranges
     * don't hold them. */
    PASS_FUNCTIONS,
    /* Some compilers put methods under their types. */
    PASS_ALL,
};

enum {
    /* Without prefetching, each jump to a sibling would wait for a cache miss in turn. */
    PREFETCH_BYTES = 2048,
    CACHE_LINE = 64,
    MAX_INLINE_DEPTH = 1024,
};

struct walk {
    struct dwarf_scopes *scopes;
    const struct dwarf_query *query;
    enum pass pass;
    size_t function_depth; /* Of the outermost function that the walk is in, or SIZE_MAX. */
    uint32_t current;      /* The scope that the walk is in. */
    uint32_t complete;     /* Scopes below this index were read to their end. */
    size_t unclaimed;      /* How many addresses still lack a function. */
    uint64_t range_budget;
};

/* Whether the pass enters an entry that holds no wanted address. */
static ALWAYS_INLINE bool must_enter(const struct walk *walk, const struct dwarf_abbrev *abbrev,
                                     size_t depth)
{
    unsigned tag = abbrev->tag;
    if (walk->pass == PASS_ALL)
        return true;
    if (walk->pass == PASS_FUNCTIONS && (depth > walk->function_depth || tag == DW_TAG_subprogram))
        return tag != DW_TAG_inlined_subroutine;
    return tag == DW_TAG_namespace ? !abbrev->has_sibling
                                   : tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
                                         tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Whether the pass would have come here whatever addresses were wanted. */
static bool is_always_reached(const struct walk *walk)
{
    return !walk->current || walk->pass == PASS_ALL ||
           (walk->pass == PASS_FUNCTIONS &&
            walk->scopes->items.data[walk->current].frame_count == 1);
}

/* Assigns the addresses in `range` to the scope that is about to be added; false if it gets none. A
 * scope takes addresses only from its enclosing scope, so that no answer depends on which other
 * addresses led the walk into an entry. */
static bool claim_range(struct walk *walk, whet_dwarf_range range, bool inlined)
{
    const struct dwarf_query *query = walk->query;
    uint32_t *innermost = walk->scopes->innermost.data;
    bool claimed = false;
    size_t i = dwarf_query_from(query, range.start);
    if (i == query->count || query->addresses[i] >= range.end ||
        !dwarf_object_is_live(query->object, range.start))
        return false;
    bool takes_unclaimed = !inlined && is_always_reached(walk);
    for (; i < query->count && query->addresses[i] < range.end; i++) {
        if (innermost[i] ? !walk->current || innermost[i] < walk->current : !takes_unclaimed)
            continue;
        walk->unclaimed -= !innermost[i];
        innermost[i] = (uint32_t)walk->scopes->items.count;
        claimed = true;
    }
    return claimed;
}

/* Makes the entry the current scope if it holds a wanted address. */
static bool try_scope(struct walk *walk, const struct dwarf_extent *extent, bool inlined,
                      struct dwarf_scope scope, whet_error *err)
{
    const struct dwarf_unit *unit = walk->query->unit;
    struct dwarf_scopes *scopes = walk->scopes;
    bool claimed = false;
    struct dwarf_ranges it = dwarf_ranges_open(unit, extent);
    for (whet_dwarf_range range; dwarf_ranges_next(&it, &range);)
        claimed |= claim_range(walk, range, inlined);
    if (!dwarf_ranges_check(&it, err) || !dwarf_ranges_charge(&it, &walk->range_budget, err))
        return false;
    if (!claimed)
        return true;
    scope.outer = walk->current;
    scope.frame_count = inlined ? scopes->items.data[walk->current].frame_count + 1 : 1;
    if (scope.frame_count > MAX_INLINE_DEPTH || scopes->items.count == UINT32_MAX)
        return dwarf_malformed(err, unit->sections, DWARF_INFO, scope.offset,
                               "calls are inlined more than 1024 deep, or too often");
    walk->current = (uint32_t)scopes->items.count;
    return vec_push(&scopes->items, err, scope);
}

/* Leaves the scopes that do not enclose an entry at `depth`. False once nothing is left to find. */
static bool leave_scopes(struct walk *walk, size_t depth)
{
    const struct dwarf_scope *items = walk->scopes->items.data;
    while (walk->current && items[walk->current].depth >= depth)
        walk->current = items[walk->current].outer;
    if (walk->current)
        return true;
    walk->complete = (uint32_t)walk->scopes->items.count;
    return walk->unclaimed > 0;
}

static ALWAYS_INLINE void prefetch_ahead(const uint8_t *pos)
{
    for (uintptr_t line = 0; line < 2; line++)
        __builtin_prefetch((const void *)((uintptr_t)pos + PREFETCH_BYTES + line * CACHE_LINE));
}

static bool walk_entries(struct walk *walk, whet_error *err)
{
    const struct dwarf_unit *unit = walk->query->unit;
    struct dwarf_entries it = dwarf_entries_open(unit, unit->children_offset);
    struct dwarf_entry entry;
    walk->function_depth = SIZE_MAX;
    for (size_t depth = 1; depth > 0;) {
        prefetch_ahead(it.cursor.pos);
        uint64_t offset = dwarf_entries_offset(&it);
        if (!dwarf_entries_next(&it, &entry))
            break;
        if (!entry.abbrev) {
            if (--depth == walk->function_depth)
                walk->function_depth = SIZE_MAX;
            if (!leave_scopes(walk, depth))
                break;
            continue;
        }
        unsigned tag = entry.abbrev->tag;
        bool inlined = tag == DW_TAG_inlined_subroutine, entered = false;
        if (entry.abbrev->has_code && (inlined ? walk->current != 0 : tag == DW_TAG_subprogram)) {
            struct dwarf_extent extent = dwarf_entries_read_extent(&it, entry);
            uint32_t outer = walk->current;
            struct dwarf_scope scope = {.offset = offset, .depth = depth};
            if (!dwarf_entries_check(&it, err) || !try_scope(walk, &extent, inlined, scope, err))
                return false;
            entered = walk->current != outer;
        } else {
            dwarf_entries_skip_values(&it, entry);
        }
        if (!entry.abbrev->has_children) {
            if (entered && !leave_scopes(walk, depth))
                break;
        } else if (entered || must_enter(walk, entry.abbrev, depth)) {
            if (tag == DW_TAG_subprogram)
                walk->function_depth = MIN(walk->function_depth, depth);
            depth++;
        } else {
            dwarf_entries_skip_children(&it, entry);
        }
    }
    if (!dwarf_entries_check(&it, err))
        return false;
    leave_scopes(walk, 0);
    return true;
}

static bool has_siblings(const struct dwarf_abbrevs *abbrevs)
{
    for (size_t i = 0; i < abbrevs->items.count; i++)
        if (abbrevs->items.data[i].has_sibling)
            return true;
    return false;
}

static bool run_passes(struct walk *walk, whet_error *err)
{
    for (walk->pass = PASS_TOP; walk->pass <= PASS_ALL && walk->unclaimed > 0; walk->pass++) {
        /* Without DW_AT_sibling to jump by, this pass would cost as much as PASS_ALL. */
        if (walk->pass == PASS_FUNCTIONS && !has_siblings(walk->query->unit->abbrevs))
            continue;
        if (!walk_entries(walk, err))
            return false;
    }
    return true;
}

bool dwarf_scopes_find(struct dwarf_scopes *scopes, const struct dwarf_query *query,
                       whet_error *err)
{
    scopes->items.count = 0;
    if (!vec_reserve(&scopes->innermost, query->count, err) ||
        !vec_push(&scopes->items, err, (struct dwarf_scope){0}))
        return false;
    uint32_t *innermost = memset(scopes->innermost.data, 0, query->count * sizeof *innermost);
    if (!query->unit->children_offset)
        return true;
    struct walk walk = {
        .scopes = scopes,
        .query = query,
        .complete = 1,
        .unclaimed = query->count,
        .range_budget = dwarf_ranges_budget(query->unit->sections),
    };
    if (run_passes(&walk, err))
        return true;
    scopes->items.count = walk.complete;
    for (size_t i = 0; i < query->count; i++)
        if (innermost[i] >= walk.complete)
            innermost[i] = 0;
    return dwarf_damage_note(query->damage, err, "the unit's functions from there on");
}
