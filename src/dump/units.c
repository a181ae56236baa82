/* SPDX-License-Identifier: MIT
 * Prints units, their entries, and the range and location lists that the entries refer to. */
#include <unistd.h>

#include "dump/printer.h"

enum {
    MAX_INDENT = 64, /* In levels. */
};

/* A unit that is being printed. */
struct walk {
    struct printer *p;
    const whet_dwarf_unit *unit;
    whet_dwarf_unit_header header;
    const char *section;
    bool lacks_skeleton; /* A .dwo file read alone: unknown addresses are not damage. */
    whet_dwarf_entry entry;
    whet_bytes dwo_name, comp_dir;
    uint64_t dwo_id;
};

/* DWARF 5, table 7.5: the attributes of the class loclist. */
static bool may_be_location_list(uint32_t attribute)
{
    static const uint8_t attributes[] = {DW_AT_location,
                                         DW_AT_string_length,
                                         DW_AT_return_addr,
                                         DW_AT_data_member_location,
                                         DW_AT_frame_base,
                                         DW_AT_segment,
                                         DW_AT_static_link,
                                         DW_AT_use_location,
                                         DW_AT_vtable_elem_location};
    return attribute <= UINT8_MAX && memchr(attributes, (int)attribute, sizeof attributes);
}

/* Before version 4, offsets were stored as DW_FORM_data4 or DW_FORM_data8. */
static bool is_offset(const struct walk *w, const whet_dwarf_attribute *a)
{
    return a->kind == WHET_DWARF_SECTION_OFFSET ||
           (w->header.encoding.version < 4 &&
            (a->form == DW_FORM_data4 || a->form == DW_FORM_data8));
}

/* Before version 4, expressions were stored as blocks. */
static bool is_expression(const struct walk *w, const whet_dwarf_attribute *a)
{
    return a->form == DW_FORM_exprloc ||
           (w->header.encoding.version < 4 && dwarf_name(FAMILY_AT, a->name) &&
            a->name != DW_AT_const_value && a->name != DW_AT_discr_list);
}

/* Indents by the depth of the entry, plus `columns`. */
static void indent(const struct walk *w, size_t columns)
{
    static const uint8_t spaces[2 * MAX_INDENT + 16] = {[0 ... 2 * MAX_INDENT + 15] = ' '};
    int64_t depth = w->p->parts->info ? MAX(w->entry.depth, 0) : 0;
    output_bytes(w->p->out, (whet_bytes){spaces, 2 * (size_t)MIN(depth, MAX_INDENT) + columns});
}

static void print_string(struct walk *w, const whet_dwarf_attribute *a)
{
    whet_bytes text;
    if (whet_dwarf_unit_string(w->unit, a, &text, &w->p->err)) {
        print_quoted(w->p->out, " ", text);
    } else {
        output_text(w->p->out, " ?");
        print_damage(w->p, "a string");
    }
}

static void print_supplementary_string(struct walk *w, const whet_dwarf_attribute *a)
{
    struct printer *p = w->p;
    struct elf *elf = p->supplementary;
    whet_bytes strings;
    if (elf && elf_section_data(elf, elf_find_section(elf, ".debug_str"), &strings, &p->err)) {
        struct cursor c = cursor_open_at(strings, a->number, false);
        whet_bytes text = cursor_string(&c);
        if (!c.failed) {
            print_quoted(p->out, " ", text);
            return;
        }
        dwarf_fail_in(&p->err, WHET_MALFORMED, elf->path, ".debug_str", a->number,
                      "no string there");
    }
    print_offset(p->out, " supplementary ", a->number);
    if (elf)
        print_damage(p, "a string");
}

static void print_indexed_address(struct walk *w, const whet_dwarf_attribute *a)
{
    uint64_t address;
    if (whet_dwarf_unit_address(w->unit, a, &address, &w->p->err)) {
        print_address(w->p->out, " ", address);
        return;
    }
    if (a->kind == WHET_DWARF_ADDRESS_INDEX_OFFSET) {
        print_unsigned(w->p->out, " index ", a->number >> 32);
        print_address(w->p->out, " +", (uint32_t)a->number);
    } else {
        print_unsigned(w->p->out, " index ", a->number);
    }
    if (!w->lacks_skeleton)
        print_damage(w->p, "an address");
}

static void print_constant(struct output *out, const whet_dwarf_attribute *a)
{
    static const uint8_t families[] = {
        [DW_AT_language] = FAMILY_LANG,         [DW_AT_encoding] = FAMILY_ATE,
        [DW_AT_accessibility] = FAMILY_ACCESS,  [DW_AT_visibility] = FAMILY_VIS,
        [DW_AT_virtuality] = FAMILY_VIRTUALITY, [DW_AT_identifier_case] = FAMILY_ID,
        [DW_AT_calling_convention] = FAMILY_CC, [DW_AT_inline] = FAMILY_INL,
        [DW_AT_ordering] = FAMILY_ORD,          [DW_AT_decimal_sign] = FAMILY_DS,
        [DW_AT_endianity] = FAMILY_END,         [DW_AT_defaulted] = FAMILY_DEFAULTED};
    if (a->name < COUNT_OF(families) && families[a->name])
        print_name(out, " ", families[a->name], a->number);
    else if (a->name == DW_AT_high_pc)
        print_address(out, " +", a->number);
    else if (a->name == DW_AT_GNU_dwo_id)
        print_hex(out, " ", a->number, 16);
    else if (a->form == DW_FORM_sdata || a->form == DW_FORM_implicit_const)
        print_signed(out, " ", a->number);
    else
        print_unsigned(out, " ", a->number);
}

static void print_value(struct walk *w, const whet_dwarf_attribute *a)
{
    struct output *out = w->p->out;
    switch (a->kind) {
    case WHET_DWARF_ADDRESS:
        print_address(out, " ", a->number);
        break;
    case WHET_DWARF_ADDRESS_INDEX:
    case WHET_DWARF_ADDRESS_INDEX_OFFSET:
        print_indexed_address(w, a);
        break;
    case WHET_DWARF_CONSTANT:
        print_constant(out, a);
        break;
    case WHET_DWARF_FLAG:
        output_text(out, a->number ? " true" : " false");
        break;
    case WHET_DWARF_BLOCK: {
        whet_bytes block = {a->data, (size_t)a->number};
        output_text(out, " ");
        if (is_expression(w, a))
            print_expression(w->p, block, w->header.encoding, w->section, w->entry.offset);
        else
            print_block(out, "", block);
        break;
    }
    case WHET_DWARF_RNGLIST_INDEX:
    case WHET_DWARF_LOCLIST_INDEX:
        print_unsigned(out, " index ", a->number);
        break;
    case WHET_DWARF_UNIT_REFERENCE:
        print_offset(out, " ", w->header.offset + a->number);
        break;
    case WHET_DWARF_SUP_REFERENCE:
        print_offset(out, " supplementary ", a->number);
        break;
    case WHET_DWARF_SUP_STR_OFFSET:
        print_supplementary_string(w, a);
        break;
    case WHET_DWARF_TYPE_SIGNATURE:
        print_hex(out, " signature ", a->number, 16);
        break;
    case WHET_DWARF_SECTION_OFFSET:
    case WHET_DWARF_INFO_REFERENCE:
        print_offset(out, " ", a->number);
        break;
    default:
        print_string(w, a);
    }
}

static void print_range_list(struct walk *w, const whet_dwarf_attribute *a)
{
    whet_dwarf_ranges it;
    whet_dwarf_ranges_open(&it, w->unit, a);
    for (whet_dwarf_range range; whet_dwarf_ranges_next(&it, &range);) {
        indent(w, 15);
        print_range(w->p->out, "", range);
        output_text(w->p->out, "\n");
    }
    if (!whet_dwarf_ranges_check(&it, &w->p->err))
        print_damage(w->p, "the rest of the list");
}

static void print_location_list(struct walk *w, const whet_dwarf_attribute *a)
{
    whet_dwarf_locations it;
    whet_dwarf_locations_open(&it, w->unit, a);
    for (whet_dwarf_location location; whet_dwarf_locations_next(&it, &location);) {
        indent(w, 15);
        if (location.range.start == 0 && location.range.end == UINT64_MAX)
            output_text(w->p->out, "default");
        else
            print_range(w->p->out, "", location.range);
        output_text(w->p->out, " ");
        print_expression(w->p, location.expression, w->header.encoding, w->section,
                         w->entry.offset);
        output_text(w->p->out, "\n");
    }
    if (!whet_dwarf_locations_check(&it, &w->p->err))
        print_damage(w->p, "the rest of the list");
}

static void print_attribute(struct walk *w, const whet_dwarf_attribute *a)
{
    struct printer *p = w->p;
    bool ranges =
        a->kind == WHET_DWARF_RNGLIST_INDEX || (a->name == DW_AT_ranges && is_offset(w, a));
    bool locations =
        a->kind == WHET_DWARF_LOCLIST_INDEX || (is_offset(w, a) && may_be_location_list(a->name));
    if (p->parts->info)
        indent(w, 13);
    else if ((ranges && p->parts->ranges) || (locations && p->parts->locations))
        print_offset(p->out, "", w->entry.offset);
    else
        return;
    print_name(p->out, p->parts->info ? "" : " ", FAMILY_AT, a->name);
    print_value(w, a);
    output_text(p->out, "\n");
    if (ranges && !w->lacks_skeleton)
        print_range_list(w, a);
    else if (locations && !w->lacks_skeleton)
        print_location_list(w, a);
}

static void print_header(struct output *out, const whet_dwarf_unit_header *header)
{
    print_offset(out, "\nunit ", header->offset);
    print_name(out, ": ", FAMILY_UT, header->type);
    print_unsigned(out, ", version ", header->encoding.version);
    print_unsigned(out, ", address size ", header->encoding.address_size);
    print_unsigned(out, ", offset size ", header->encoding.offset_size);
    print_offset(out, ", abbreviations ", header->abbrev_offset);
    if (header->id)
        print_hex(out, header->type_offset ? ", signature " : ", id ", header->id, 16);
    if (header->type_offset)
        print_offset(out, ", type ", header->offset + header->type_offset);
    output_text(out, "\n");
}

static void note_split_file(struct walk *w, const whet_dwarf_attribute *a)
{
    bool is_name = a->name == DW_AT_dwo_name || a->name == DW_AT_GNU_dwo_name;
    if (a->name == DW_AT_GNU_dwo_id)
        w->dwo_id = a->number;
    whet_bytes text;
    if ((is_name || a->name == DW_AT_comp_dir) &&
        whet_dwarf_unit_string(w->unit, a, &text, &w->p->err))
        *(is_name ? &w->dwo_name : &w->comp_dir) = text;
}

static void print_unit(struct walk *w)
{
    struct printer *p = w->p;
    print_header(p->out, &w->header);
    w->dwo_id = w->header.id;
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, w->unit, 0);
    while (!p->out->failure && whet_dwarf_entries_next(&it, &w->entry)) {
        if (p->parts->info) {
            print_offset(p->out, "", w->entry.offset);
            indent(w, 1);
            print_name(p->out, "", FAMILY_TAG, w->entry.tag);
            output_text(p->out, "\n");
        }
        for (whet_dwarf_attribute a; whet_dwarf_entries_next_attribute(&it, &a);) {
            print_attribute(w, &a);
            if (w->entry.depth == 0)
                note_split_file(w, &a);
        }
    }
    if (!whet_dwarf_entries_check(&it, &p->err))
        print_damage(p, "the rest of the unit");
}

DEFINE_CLEANUP(whet_dwarf_unit, whet_dwarf_unit_free)

/* Prints the skeleton's split unit, and closes `dwo`. False if `dwo` is NULL or lacks the unit. */
static bool print_split_from(const struct walk *skeleton, whet_dwarf *dwo, const char *label)
{
    struct printer *p = skeleton->p;
    whet_dwarf_unit *unit = dwo ? whet_dwarf_unit_new(dwo, &p->err) : NULL;
    struct walk w = {.p = p, .unit = unit, .section = ".debug_info.dwo"};
    bool found = unit && whet_dwarf_unit_read_split(unit, skeleton->unit, &w.header, &p->err);
    if (found) {
        const char *skeleton_path = p->path;
        print_quoted(p->out, "\nsplit into ", bytes_of(label));
        p->path = label;
        print_unit(&w);
        p->path = skeleton_path;
    }
    whet_dwarf_unit_free(unit);
    whet_dwarf_close(dwo);
    return found;
}

/* On failure, `p->err` is about the last file that existed, or else about the likeliest path. */
static bool print_split_unit(const struct walk *skeleton)
{
    struct printer *p = skeleton->p;
    uint32_t row = dwarf_package_row(&p->package, skeleton->dwo_id);
    char label[MEMBER_LABEL_SIZE];
    if (row)
        return print_split_from(skeleton, member_open(&p->package, row, label, &p->err), label);
    CLEANUP(dwarf_paths_free) struct dwarf_paths paths = {0};
    if (!dwarf_paths_of_dwo(&paths, &p->home, skeleton->comp_dir, skeleton->dwo_name, &p->err))
        return false;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if ((i == 0 || access(path, F_OK) == 0) &&
            print_split_from(skeleton, whet_dwarf_open_dwo(path, &p->err), path))
            return true;
    }
    return false;
}

bool print_units(struct printer *p, whet_dwarf_section_id id)
{
    CLEANUP(whet_dwarf_unit_free_scoped)
    whet_dwarf_unit *unit = whet_dwarf_unit_new(p->dwarf, &p->err);
    if (!unit)
        return false;
    const char *section = whet_dwarf_get_section(p->dwarf, id).name;
    bool is_dwo = bytes_ends_with(bytes_of(section), ".dwo");
    for (uint64_t offset = 0; print_goes_on(p, id, offset);) {
        struct walk w = {.p = p, .unit = unit, .section = section, .lacks_skeleton = is_dwo};
        if (whet_dwarf_unit_read(unit, id, offset, &w.header, &p->err))
            print_unit(&w);
        else if (!error_is_survivable(&p->err))
            return false;
        else
            print_damage(p, w.header.end_offset == UINT64_MAX ? "the rest of the section"
                                                              : "the unit");
        if (w.dwo_name.size && !is_dwo && !print_split_unit(&w))
            print_damage(p, "the split unit");
        offset = w.header.end_offset;
    }
    return true;
}
