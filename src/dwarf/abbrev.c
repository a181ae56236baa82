/* SPDX-License-Identifier: MIT
 * Compiles abbreviation tables. */
#include "dwarf/abbrev.h"

#include "dwarf/constants.h"

static bool add_attribute(struct dwarf_abbrevs *table, struct dwarf_abbrev *abbrev,
                          struct dwarf_attribute attribute, whet_error *err)
{
    bool fixed = attribute.layout <= DWARF_LAYOUT_DATA16;
    if (fixed) {
        abbrev->tail += attribute.layout;
    } else {
        struct dwarf_skip_step step = {abbrev->tail, abbrev->attribute_count, attribute.layout};
        if (!vec_push(&table->steps, err, step))
            return false;
        abbrev->step_count++;
        abbrev->tail = 0;
    }
    bool sibling = attribute.name == DW_AT_sibling && attribute.meaning == DWARF_UNIT_REFERENCE;
    abbrev->has_sibling |= sibling;
    abbrev->sibling_size = sibling && fixed ? attribute.layout : 0;
    abbrev->has_code |= attribute.name == DW_AT_low_pc || attribute.name == DW_AT_ranges;
    abbrev->attribute_count++;
    return vec_push(&table->attributes, err, attribute);
}

/* Reads what follows the code. */
static bool read_abbrev(struct dwarf_abbrevs *table, const struct dwarf_sections *sections,
                        struct cursor *c, uint64_t code, whet_error *err)
{
    uint64_t tag = cursor_uleb(c);
    struct dwarf_abbrev abbrev = {
        .code = code,
        .first_attribute = (uint32_t)table->attributes.count,
        .first_step = (uint32_t)table->steps.count,
        .tag = (uint16_t)tag,
        .has_children = cursor_u8(c) != 0,
    };
    const char *problem = tag > UINT16_MAX ? "bad tag" : NULL;
    while (!problem) {
        uint64_t name = cursor_uleb(c), form = cursor_uleb(c);
        struct dwarf_attribute attribute = {.name = (uint32_t)name};
        if (c->failed) {
            problem = "abbreviation is cut short";
        } else if (name == 0 && form == 0) {
            return vec_push(&table->items, err, abbrev);
        } else if (name > UINT32_MAX || !dwarf_form_compile(form, table->encoding, &attribute)) {
            problem = "attribute has an unknown name or form";
        } else if (abbrev.attribute_count == DWARF_MAX_ATTRIBUTES) {
            problem = "abbreviation has more than 1024 attributes";
        } else {
            if (form == DW_FORM_implicit_const)
                attribute.implicit = (uint64_t)cursor_sleb(c);
            if (!add_attribute(table, &abbrev, attribute, err))
                return false;
        }
    }
    return dwarf_malformed(err, sections, DWARF_ABBREV,
                           dwarf_offset(sections, DWARF_ABBREV, c->pos), problem);
}

static bool holds(const struct dwarf_abbrevs *table, uint64_t offset, struct dwarf_encoding wanted)
{
    return table->whole && table->offset == offset && table->encoding.version == wanted.version &&
           table->encoding.address_size == wanted.address_size &&
           table->encoding.offset_size == wanted.offset_size;
}

bool dwarf_abbrevs_read(struct dwarf_abbrevs *table, const struct dwarf_sections *sections,
                        uint64_t offset, struct dwarf_encoding encoding, uint64_t last_code,
                        whet_error *err)
{
    if (holds(table, offset, encoding))
        return true;
    table->items.count = table->attributes.count = table->steps.count = 0;
    table->whole = false;
    table->offset = offset;
    table->encoding = encoding;
    struct cursor c = dwarf_cursor(sections, DWARF_ABBREV, offset);
    /* The end of the section also ends a table. */
    for (uint64_t code; cursor_left(&c) && (code = cursor_uleb(&c)) != 0;) {
        if (!read_abbrev(table, sections, &c, code, err))
            return false;
        if (code == last_code)
            break;
    }
    if (c.failed || table->attributes.count > UINT32_MAX)
        return dwarf_malformed(err, sections, DWARF_ABBREV, offset, "no abbreviation table here");
    if (!sort_by_key(table->items.data, table->items.count, sizeof *table->items.data, err))
        return false;
    table->whole = last_code == 0;
    return true;
}

void dwarf_abbrevs_free(struct dwarf_abbrevs *table)
{
    vec_free(&table->items);
    vec_free(&table->attributes);
    vec_free(&table->steps);
    table->whole = false;
}
