/* SPDX-License-Identifier: MIT
 * The jobs that parse whole sections. */
#include <stdlib.h>

#include "micro.h"

enum {
    DW_AT_location = 0x02,
    DW_AT_const_value = 0x1c,
    DW_AT_frame_base = 0x40,
    DW_AT_ranges = 0x55,
};

static uint64_t size_of(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    return whet_dwarf_get_section(dwarf, id).bytes.size;
}

static whet_dwarf_unit *new_unit(const whet_dwarf *dwarf)
{
    whet_dwarf_unit *unit = whet_dwarf_unit_new(dwarf, &err);
    must(unit);
    return unit;
}

/* Builds the table that entries are read with, from nothing. */
static uint64_t abbrev(const void *dwarf)
{
    whet_dwarf_unit *unit = new_unit(dwarf);
    whet_dwarf_unit_header header;
    must(whet_dwarf_unit_read(unit, WHET_DEBUG_INFO, 0, &header, &err));
    uint64_t sum = 0, code = 1;
    for (whet_dwarf_abbrev found; whet_dwarf_unit_abbrev(unit, code, &found); code++)
        sum = fold(sum, (uint64_t)found.tag + found.has_children);
    whet_dwarf_unit_free(unit);
    return sum;
}

static uint64_t each_unit(const whet_dwarf *dwarf,
                          uint64_t (*visit)(uint64_t sum, const whet_dwarf_unit *unit))
{
    whet_dwarf_unit *unit = new_unit(dwarf);
    whet_dwarf_unit_header header;
    uint64_t sum = 0;
    for (uint64_t at = 0; at < size_of(dwarf, WHET_DEBUG_INFO); at = header.end_offset) {
        must(whet_dwarf_unit_read(unit, WHET_DEBUG_INFO, at, &header, &err));
        sum = visit(sum, unit);
    }
    whet_dwarf_unit_free(unit);
    return sum;
}

INLINE uint64_t fold_entry(uint64_t sum, whet_dwarf_entries *it, const whet_dwarf_entry *entry)
{
    sum = fold(sum, entry->tag);
    for (whet_dwarf_attribute attribute; whet_dwarf_entries_next_attribute(it, &attribute);)
        sum = fold(sum, attribute.number + attribute.name);
    return sum;
}

static uint64_t by_cursor(uint64_t sum, const whet_dwarf_unit *unit)
{
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, unit, 0);
    for (whet_dwarf_entry entry; whet_dwarf_entries_next(&it, &entry);)
        sum = fold_entry(sum, &it, &entry);
    must(whet_dwarf_entries_check(&it, &err));
    return sum;
}

static uint64_t raw(uint64_t sum, const whet_dwarf_unit *unit)
{
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, unit, 0);
    for (whet_dwarf_entry entry; whet_dwarf_entries_next_raw(&it, &entry);)
        if (entry.code)
            sum = fold_entry(sum, &it, &entry);
    must(whet_dwarf_entries_check(&it, &err));
    return sum;
}

static uint64_t subtree(uint64_t sum, whet_dwarf_entries *it, const whet_dwarf_entry *entry)
{
    sum = fold_entry(sum, it, entry);
    for (whet_dwarf_entry child; whet_dwarf_entries_next_child(it, entry, &child);)
        sum = subtree(sum, it, &child);
    return sum;
}

static uint64_t as_tree(uint64_t sum, const whet_dwarf_unit *unit)
{
    whet_dwarf_entries it;
    whet_dwarf_entry root;
    whet_dwarf_entries_open(&it, unit, 0);
    must(whet_dwarf_entries_next(&it, &root));
    sum = subtree(sum, &it, &root);
    must(whet_dwarf_entries_check(&it, &err));
    return sum;
}

static uint64_t info_cursor(const void *dwarf)
{
    return each_unit(dwarf, by_cursor);
}

static uint64_t info_raw(const void *dwarf)
{
    return each_unit(dwarf, raw);
}

static uint64_t info_tree(const void *dwarf)
{
    return each_unit(dwarf, as_tree);
}

/* In C the count is on the handle, and not on each slice that is cut from its bytes. */
struct shared {
    const whet_dwarf *dwarf;
    volatile size_t *owners;
};

static uint64_t info_shared(const void *input)
{
    const struct shared *shared = input;
    ++*shared->owners;
    uint64_t sum = each_unit(shared->dwarf, by_cursor);
    must(--*shared->owners > 0);
    return sum;
}

INLINE uint64_t fold_range(uint64_t sum, whet_dwarf_range range, uint64_t more)
{
    return fold(sum, (range.start ^ range.end << 1) + more);
}

static uint64_t aranges(const void *dwarf)
{
    whet_dwarf_aranges it;
    uint64_t sum = 0, size = size_of(dwarf, WHET_DEBUG_ARANGES);
    for (uint64_t at = 0; at < size; at = it.end_offset) {
        must(whet_dwarf_aranges_open(&it, dwarf, at, &err));
        for (whet_dwarf_range range; whet_dwarf_aranges_next(&it, &range);)
            sum = fold_range(sum, range, 0);
    }
    return sum;
}

INLINE uint64_t names(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    whet_dwarf_pubnames it;
    uint64_t sum = 0, size = size_of(dwarf, id);
    for (uint64_t at = 0; at < size; at = it.end_offset) {
        must(whet_dwarf_pubnames_open(&it, dwarf, id, at, &err));
        for (whet_dwarf_pubname name; whet_dwarf_pubnames_next(&it, &name);)
            sum = fold(sum, name.offset + name.name.size);
        must(whet_dwarf_pubnames_check(&it, &err));
    }
    return sum;
}

static uint64_t pubnames(const void *dwarf)
{
    return names(dwarf, WHET_DEBUG_PUBNAMES);
}

static uint64_t pubtypes(const void *dwarf)
{
    return names(dwarf, WHET_DEBUG_PUBTYPES);
}

static uint64_t line_opcodes(const void *dwarf)
{
    whet_dwarf_line_program program;
    uint64_t sum = 0;
    for (uint64_t at = 0; at < size_of(dwarf, WHET_DEBUG_LINE); at = program.end_offset) {
        must(whet_dwarf_line_program_open(&program, dwarf, at, &err));
        whet_dwarf_line_opcodes it;
        whet_dwarf_line_opcodes_open(&it, &program);
        for (whet_dwarf_line_opcode op; whet_dwarf_line_opcodes_next(&it, &op);)
            sum = fold(sum, op.operand + op.opcode);
        must(whet_dwarf_line_opcodes_check(&it, &err));
    }
    return sum;
}

static uint64_t line_rows(const void *dwarf)
{
    whet_dwarf_line_program program;
    uint64_t sum = 0;
    for (uint64_t at = 0; at < size_of(dwarf, WHET_DEBUG_LINE); at = program.end_offset) {
        must(whet_dwarf_line_program_open(&program, dwarf, at, &err));
        whet_dwarf_rows it;
        whet_dwarf_rows_open(&it, &program);
        for (whet_dwarf_row row; whet_dwarf_rows_next(&it, &row);)
            sum = fold(sum, row.address + row.file + row.line + row.column + row.is_stmt +
                                row.end_sequence);
        must(whet_dwarf_rows_check(&it, &err));
    }
    return sum;
}

struct lists {
    struct list {
        const whet_dwarf_unit *unit;
        whet_dwarf_attribute attribute;
    } *items;
    size_t count;
};

static uint64_t loc(const void *input)
{
    const struct lists lists = *(const struct lists *)input;
    uint64_t sum = 0;
    for (const struct list *list = lists.items; list < lists.items + lists.count; list++) {
        whet_dwarf_locations it;
        whet_dwarf_locations_open(&it, list->unit, &list->attribute);
        for (whet_dwarf_location location; whet_dwarf_locations_next(&it, &location);)
            sum = fold_range(sum, location.range, location.expression.size);
        must(whet_dwarf_locations_check(&it, &err));
    }
    return sum;
}

static uint64_t ranges(const void *input)
{
    const struct lists lists = *(const struct lists *)input;
    uint64_t sum = 0;
    for (const struct list *list = lists.items; list < lists.items + lists.count; list++) {
        whet_dwarf_ranges it;
        whet_dwarf_ranges_open(&it, list->unit, &list->attribute);
        for (whet_dwarf_range range; whet_dwarf_ranges_next(&it, &range);)
            sum = fold_range(sum, range, 0);
        must(whet_dwarf_ranges_check(&it, &err));
    }
    return sum;
}

#define APPEND(to, ...)                                                                            \
    (must(((to)->items = reallocarray((to)->items, (to)->count + 1, sizeof *(to)->items))),        \
     (to)->items[(to)->count++] = (__VA_ARGS__))

struct found {
    struct lists units, loc, ranges;
    struct expressions *in_entries, *in_lists;
};

static void note(struct found *found, struct list list, whet_dwarf_encoding encoding)
{
    uint32_t name = list.attribute.name;
    if (name == DW_AT_ranges) {
        APPEND(&found->ranges, list);
    } else if (list.attribute.kind == WHET_DWARF_BLOCK && name != DW_AT_const_value) {
        APPEND(found->in_entries,
               (struct expression){{list.attribute.data, list.attribute.number}, encoding});
    } else if (name == DW_AT_location || name == DW_AT_frame_base) {
        APPEND(&found->loc, list);
        whet_dwarf_locations it;
        whet_dwarf_locations_open(&it, list.unit, &list.attribute);
        for (whet_dwarf_location location; whet_dwarf_locations_next(&it, &location);)
            APPEND(found->in_lists, (struct expression){location.expression, encoding});
    }
}

static void find_lists(const whet_dwarf *dwarf, struct found *found)
{
    whet_dwarf_unit_header header;
    for (uint64_t at = 0; at < size_of(dwarf, WHET_DEBUG_INFO); at = header.end_offset) {
        whet_dwarf_unit *unit = new_unit(dwarf);
        struct list list = {.unit = unit};
        APPEND(&found->units, list);
        must(whet_dwarf_unit_read(unit, WHET_DEBUG_INFO, at, &header, &err));
        whet_dwarf_entries it;
        whet_dwarf_entries_open(&it, unit, 0);
        for (whet_dwarf_entry entry; whet_dwarf_entries_next(&it, &entry);)
            while (whet_dwarf_entries_next_attribute(&it, &list.attribute))
                note(found, list, header.encoding);
    }
}

void run_sections(const whet_dwarf *dwarf, struct expressions *in_entries,
                  struct expressions *in_lists)
{
    measure("abbrev", abbrev, dwarf);
    measure("info-cursor", info_cursor, dwarf);
    measure("info-raw", info_raw, dwarf);
    measure("info-tree", info_tree, dwarf);
    measure("info-shared", info_shared, &(struct shared){dwarf, &(size_t){1}});
    measure("aranges", aranges, dwarf);
    if (size_of(dwarf, WHET_DEBUG_PUBNAMES)) {
        measure("pubnames", pubnames, dwarf);
        measure("pubtypes", pubtypes, dwarf);
    }
    measure("line-opcodes", line_opcodes, dwarf);
    measure("line-rows", line_rows, dwarf);
    struct found found = {.in_entries = in_entries, .in_lists = in_lists};
    find_lists(dwarf, &found);
    measure("loc", loc, &found.loc);
    measure("ranges", ranges, &found.ranges);
    for (size_t i = 0; i < found.units.count; i++)
        whet_dwarf_unit_free((whet_dwarf_unit *)found.units.items[i].unit);
    free(found.units.items);
    free(found.loc.items);
    free(found.ranges.items);
}
