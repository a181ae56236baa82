/* SPDX-License-Identifier: MIT
 * Reads a unit's root entry, and resolves string attributes. */
#include "dwarf/read/unit.h"

#include "elf/compressed/lazy.h"

static void note_root_attribute(struct dwarf_unit *unit, uint32_t name, struct dwarf_value value)
{
    switch (name) {
    case DW_AT_stmt_list:
        unit->stmt_list = value;
        break;
    case DW_AT_comp_dir:
        unit->comp_dir = value;
        break;
    case DW_AT_producer:
        unit->producer = value;
        break;
    case DW_AT_str_offsets_base:
        unit->str_offsets_base = value.number;
        break;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        unit->addr_base = value.number;
        break;
    case DW_AT_loclists_base:
        unit->loclists_base = value.number;
        break;
    case DW_AT_rnglists_base:
        unit->rnglists_base = value.number;
        break;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        unit->dwo_name = value;
        break;
    case DW_AT_GNU_dwo_id:
        unit->dwo_id = value.number;
        break;
    case DW_AT_GNU_ranges_base:
        unit->split_ranges_base = value.number;
        break;
    default:
        dwarf_extent_note(&unit->extent, name, value);
    }
}

/* A split unit takes its addresses from the skeleton. Its tables of string offsets and of version 5
 * lists are in its own file, and each starts right after its section's header. */
static void inherit_bases(struct dwarf_unit *unit, const struct dwarf_unit *skeleton)
{
    unit->base_address = skeleton->base_address;
    unit->addr_base = skeleton->addr_base;
    if (unit->header.encoding.version >= 5) {
        uint64_t length_size = unit->header.encoding.offset_size == 8 ? 12 : 4;
        unit->str_offsets_base = length_size + 4;
        unit->rnglists_base = unit->loclists_base = length_size + 8;
    } else {
        unit->str_offsets_base = 0;
        unit->ranges_base = skeleton->split_ranges_base;
    }
}

static bool open_unit(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                      const struct dwarf_unit_header *header, const struct dwarf_unit *skeleton,
                      struct dwarf_abbrevs *abbrevs, uint64_t last_code, whet_error *err)
{
    *unit = (struct dwarf_unit){
        .sections = sections,
        .abbrevs = abbrevs,
        .header = *header,
        .str_offsets_base = UINT64_MAX,
        .addr_base = UINT64_MAX,
        .rnglists_base = UINT64_MAX,
        .loclists_base = UINT64_MAX,
        .dwo_id = header->id,
    };
    if (skeleton)
        inherit_bases(unit, skeleton);
    if (!dwarf_abbrevs_read(abbrevs, sections, header->abbrev_offset, header->encoding, last_code,
                            err))
        return false;
    struct dwarf_entries it = dwarf_entries_open(unit, header->root_offset);
    struct dwarf_entry root;
    if (!dwarf_entries_next(&it, &root) || !root.abbrev)
        return dwarf_entries_check(&it, err);
    for (unsigned i = 0; i < root.abbrev->attribute_count; i++) {
        uint32_t name;
        struct dwarf_value value = dwarf_entries_read(&it, root, i, &name);
        note_root_attribute(unit, name, value);
    }
    if (root.abbrev->has_children && cursor_left(&it.cursor))
        unit->children_offset = dwarf_entries_offset(&it);
    /* DW_AT_low_pc is resolved last, because it may need a DW_AT_addr_base that follows it. */
    if (unit->extent.low_pc.kind != DWARF_ABSENT &&
        !dwarf_unit_address(unit, unit->extent.low_pc, &unit->base_address))
        dwarf_entries_fail(&it, "unit has a bad base address");
    return dwarf_entries_check(&it, err);
}

bool dwarf_unit_open(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                     const struct dwarf_unit_header *header, const struct dwarf_unit *skeleton,
                     struct dwarf_abbrevs *abbrevs, whet_error *err)
{
    return open_unit(unit, sections, header, skeleton, abbrevs, 0, err);
}

bool dwarf_unit_open_root(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                          const struct dwarf_unit_header *header, struct dwarf_abbrevs *abbrevs,
                          whet_error *err)
{
    struct cursor c = dwarf_cursor(sections, DWARF_INFO, header->root_offset);
    return open_unit(unit, sections, header, NULL, abbrevs, cursor_uleb(&c), err);
}

bool dwarf_unit_string(const struct dwarf_unit *unit, struct dwarf_value value, whet_bytes *text,
                       whet_error *err)
{
    const struct dwarf_sections *sections = unit->sections;
    enum dwarf_section section = DWARF_STR;
    uint64_t offset = value.number;
    *text = (whet_bytes){0};
    switch (value.kind) {
    case DWARF_ABSENT:
        return true;
    case WHET_DWARF_SUP_STR_OFFSET:
        if (!sections->supplementary)
            return true;
        sections = sections->supplementary;
        break;
    case WHET_DWARF_INLINE_STRING:
        *text = (whet_bytes){value.data, (size_t)value.number};
        return true;
    case WHET_DWARF_STR_OFFSET:
        break;
    case WHET_DWARF_LINE_STR_OFFSET:
        section = DWARF_LINE_STR;
        break;
    case WHET_DWARF_STR_INDEX:
        if (dwarf_table_item(sections, DWARF_STR_OFFSETS, unit->str_offsets_base, value.number,
                             unit->header.encoding.offset_size, &offset))
            break;
        return dwarf_malformed(err, sections, DWARF_INFO, unit->header.offset,
                               "unit has a string index that .debug_str_offsets lacks");
    default:
        return dwarf_malformed(err, sections, DWARF_INFO, unit->header.offset,
                               "unit has a name that is not a string");
    }
    if (unlikely(sections->lazy[DWARF_STR]) && section == DWARF_STR &&
        !lazy_fill_string(sections->lazy[DWARF_STR], offset, err))
        return false;
    struct cursor c = dwarf_cursor(sections, section, offset);
    *text = cursor_string(&c);
    return !c.failed || dwarf_malformed(err, sections, section, offset, "no string here");
}
