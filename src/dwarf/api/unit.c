/* SPDX-License-Identifier: MIT
 * The public functions for abbreviations and units, and for resolving attribute values. */
#include "dwarf/api/handle.h"
#include "whet/dwarf/inline/entries.h"

void whet_dwarf_abbrevs_open(whet_dwarf_abbrevs *it, const whet_dwarf *dwarf, uint64_t offset)
{
    *PRIVATE(struct dwarf_declarations, it) = dwarf_declarations_open(&dwarf->sections, offset);
}

bool whet_dwarf_abbrevs_next(whet_dwarf_abbrevs *it, whet_dwarf_abbrev *abbrev)
{
    for (whet_dwarf_spec unread; whet_dwarf_abbrevs_next_spec(it, &unread);)
        ;
    return dwarf_declarations_next(PRIVATE(struct dwarf_declarations, it), abbrev);
}

bool whet_dwarf_abbrevs_next_spec(whet_dwarf_abbrevs *it, whet_dwarf_spec *spec)
{
    struct dwarf_declarations *self = PRIVATE(struct dwarf_declarations, it);
    return self->in_specs && dwarf_declarations_next_spec(self, spec);
}

bool whet_dwarf_abbrevs_check(const whet_dwarf_abbrevs *it, whet_error *err)
{
    return dwarf_declarations_check(PRIVATE(const struct dwarf_declarations, it), err);
}

uint64_t whet_dwarf_abbrevs_offset(const whet_dwarf_abbrevs *it)
{
    const struct dwarf_declarations *self = PRIVATE(const struct dwarf_declarations, it);
    return dwarf_offset(self->sections, DWARF_ABBREV, self->cursor.pos);
}

static void make_empty(whet_dwarf_unit *unit)
{
    unit->known = (struct whet_inline_unit){0};
    unit->unit =
        (struct dwarf_unit){.sections = &unit->sections,
                            .abbrevs = &unit->abbrevs,
                            .header.encoding = {.version = 4, .address_size = 8, .offset_size = 4}};
}

whet_dwarf_unit *whet_dwarf_unit_new(const whet_dwarf *dwarf, whet_error *err)
{
    whet_dwarf_unit *unit = heap_new(whet_dwarf_unit, 1, err);
    if (!unit)
        return NULL;
    unit->dwarf = dwarf;
    unit->sections = dwarf->sections;
    make_empty(unit);
    return unit;
}

/* Tells the inline functions what they may read by themselves. */
static void enable_fast_paths(whet_dwarf_unit *unit)
{
    const struct dwarf_unit *own = &unit->unit;
    const whet_bytes *data = unit->sections.data;
    struct whet_inline_unit *known = &unit->known;
    unsigned version = own->header.encoding.version;
    *known = (struct whet_inline_unit){.table = {.abbrevs = unit->abbrevs.items.data,
                                                 .specs = unit->abbrevs.attributes.data,
                                                 .dense_count = unit->abbrevs.dense_count}};
    if (own->header.encoding.address_size != 8 || !has_fast_order(unit->sections.swap))
        return;
    known->list_format = version >= 5 ? WHET_LIST_CODED : WHET_LIST_PAIRS;
    if (own->addr_base < data[DWARF_ADDR].size)
        known->addresses = (whet_bytes){data[DWARF_ADDR].data + own->addr_base,
                                        data[DWARF_ADDR].size - (size_t)own->addr_base};
    if (own->base_address >= UINT64_MAX - 1) /* Discarded code. */
        return;
    known->base_address = own->base_address;
    known->list_kind = version >= 4 ? WHET_DWARF_SECTION_OFFSET : WHET_DWARF_CONSTANT;
    if (own->ranges_base == 0)
        known->ranges = data[version >= 5 ? DWARF_RNGLISTS : DWARF_RANGES];
    if (version >= 5 || !unit->dwarf->is_dwo)
        known->locations = dwarf_location_section(unit)->bytes;
}

/* Reads from `unit->sections`. `skeleton` is NULL for a unit that is not split. */
static bool read_unit(whet_dwarf_unit *unit, const struct dwarf_unit *skeleton, uint64_t offset,
                      whet_dwarf_unit_header *out, whet_error *err)
{
    struct dwarf_unit_header header;
    bool read =
        dwarf_unit_header_read(&unit->sections, offset, &header, err) &&
        dwarf_unit_open(&unit->unit, &unit->sections, &header, skeleton, &unit->abbrevs, err);
    *out = (whet_dwarf_unit_header){
        .offset = offset,
        .root_offset = header.root_offset,
        .end_offset = header.end_offset ? header.end_offset : UINT64_MAX,
        .abbrev_offset = header.abbrev_offset,
        .id = header.id,
        .type_offset = header.type_offset,
        .encoding = dwarf_public_encoding(header.encoding, &unit->sections),
        .type = header.type,
    };
    if (read)
        enable_fast_paths(unit);
    else
        make_empty(unit);
    return read;
}

bool whet_dwarf_unit_read(whet_dwarf_unit *unit, whet_dwarf_section_id section, uint64_t offset,
                          whet_dwarf_unit_header *header, whet_error *err)
{
    static const struct dwarf_unit no_skeleton = {.addr_base = UINT64_MAX};
    if (section != WHET_DEBUG_INFO && section != WHET_DEBUG_TYPES) {
        *header = (whet_dwarf_unit_header){.end_offset = UINT64_MAX};
        make_empty(unit);
        return error_set(err, WHET_NOT_FOUND, "%s: only .debug_info and .debug_types hold units",
                         unit->dwarf->path);
    }
    unit->sections = dwarf_sections_for(unit->dwarf, section);
    return read_unit(unit, unit->dwarf->is_dwo ? &no_skeleton : NULL, offset, header, err);
}

bool whet_dwarf_unit_read_split(whet_dwarf_unit *unit, const whet_dwarf_unit *skeleton,
                                whet_dwarf_unit_header *header, whet_error *err)
{
    const whet_dwarf *dwarf = unit->dwarf;
    unit->sections = dwarf->sections;
    unit->sections.data[DWARF_ADDR] = skeleton->sections.data[DWARF_ADDR];
    unit->sections.data[DWARF_RANGES] = skeleton->sections.data[DWARF_RANGES];
    for (size_t i = 0; dwarf->is_dwo && i < dwarf->units.count; i++) {
        if (!read_unit(unit, &skeleton->unit, dwarf->units.data[i].offset, header, err))
            return false;
        if (header->type != DW_UT_split_type && unit->unit.dwo_id == skeleton->unit.dwo_id)
            return true;
    }
    make_empty(unit);
    return error_set(err, WHET_NOT_FOUND, "%s: has no split unit with id %#llx", dwarf->path,
                     (unsigned long long)skeleton->unit.dwo_id);
}

bool whet_general_unit_abbrev(const whet_dwarf_unit *unit, uint64_t code, whet_dwarf_abbrev *abbrev)
{
    const struct dwarf_abbrev *found =
        unit->unit.header.end_offset ? dwarf_abbrevs_find(&unit->abbrevs, code) : NULL;
    if (found)
        *abbrev = (whet_dwarf_abbrev){
            .code = code, .tag = found->tag, .has_children = found->has_children};
    return found != NULL;
}

void whet_dwarf_unit_free(whet_dwarf_unit *unit)
{
    if (unit)
        dwarf_abbrevs_free(&unit->abbrevs);
    free(unit);
}

#define unit_fail(unit, status, cause, err)                                                        \
    dwarf_fail(err, status, &(unit)->sections, DWARF_INFO, (unit)->unit.header.offset, cause)

bool whet_dwarf_unit_string(const whet_dwarf_unit *unit, const whet_dwarf_attribute *attribute,
                            whet_bytes *string, whet_error *err)
{
    if (attribute->kind == WHET_DWARF_SUP_STR_OFFSET)
        return unit_fail(unit, WHET_NOT_FOUND, "a string is in a supplementary file", err);
    return dwarf_unit_string(&unit->unit, dwarf_value_of(attribute), string, err);
}

bool whet_dwarf_unit_address(const whet_dwarf_unit *unit, const whet_dwarf_attribute *attribute,
                             uint64_t *address, whet_error *err)
{
    if (dwarf_unit_address(&unit->unit, dwarf_value_of(attribute), address))
        return true;
    if (attribute->kind != WHET_DWARF_ADDRESS_INDEX &&
        attribute->kind != WHET_DWARF_ADDRESS_INDEX_OFFSET)
        return unit_fail(unit, WHET_MALFORMED, "an attribute is not an address", err);
    if (unit->dwarf->is_dwo && unit->unit.addr_base == UINT64_MAX)
        return unit_fail(unit, WHET_NOT_FOUND, "an address is in the skeleton's file", err);
    return unit_fail(unit, WHET_MALFORMED, "unit has an address index that .debug_addr lacks", err);
}

bool whet_dwarf_unit_reference(const whet_dwarf_unit *unit, const whet_dwarf_attribute *attribute,
                               whet_dwarf_reference *reference, whet_error *err)
{
    const whet_dwarf *dwarf = unit->dwarf;
    const struct dwarf_unit_header *header = &unit->unit.header;
    uint64_t number = attribute->number;
    if (attribute->kind == WHET_DWARF_UNIT_REFERENCE) {
        reference->section = unit->sections.is_types ? WHET_DEBUG_TYPES : WHET_DEBUG_INFO;
        reference->unit_offset = header->offset;
        reference->offset = header->offset + number;
        if (number < header->end_offset - header->offset &&
            reference->offset >= header->root_offset)
            return true;
    } else if (attribute->kind == WHET_DWARF_INFO_REFERENCE) {
        const struct dwarf_unit_span *units = dwarf->units.data;
        size_t after = sort_count_below(units, dwarf->units.count, sizeof *units, number);
        if (after && number < units[after - 1].end_offset) {
            *reference = (whet_dwarf_reference){.section = WHET_DEBUG_INFO,
                                                .unit_offset = units[after - 1].offset,
                                                .offset = number};
            return true;
        }
    } else if (attribute->kind == WHET_DWARF_TYPE_SIGNATURE) {
        const struct dwarf_type_place *types = dwarf->types.data;
        size_t after = sort_count_up_to(types, dwarf->types.count, sizeof *types, number);
        if (!after || types[after - 1].signature != number)
            return unit_fail(unit, WHET_NOT_FOUND, "no type unit has a signature that is used",
                             err);
        *reference = types[after - 1].reference;
        return true;
    } else if (attribute->kind == WHET_DWARF_SUP_REFERENCE) {
        return unit_fail(unit, WHET_NOT_FOUND, "an entry is in a supplementary file", err);
    }
    return unit_fail(unit, WHET_MALFORMED, "an attribute is not a reference to an entry", err);
}
