/* SPDX-License-Identifier: MIT
 * Compiles abbreviation tables. */
#include "dwarf/read/abbrev.h"

enum {
    USUAL_TABLE_SIZE = 2048,
};

/* Extends the plan for skipping `abbrev` by its next attribute. */
static ALWAYS_INLINE bool plan_attribute(struct dwarf_abbrevs *table, struct dwarf_abbrev *abbrev,
                                         const struct dwarf_attribute *attribute, whet_error *err)
{
    uint8_t layout = attribute->layout;
    uint32_t name = attribute->name;
    bool fixed = layout <= DWARF_LAYOUT_DATA16;
    abbrev->sibling_size = 0;
    if (unlikely(name == DW_AT_sibling) && attribute->kind == WHET_DWARF_UNIT_REFERENCE) {
        abbrev->has_sibling = true;
        abbrev->sibling_size = fixed ? layout : 0;
    }
    if (unlikely(name == DW_AT_low_pc || name == DW_AT_ranges))
        abbrev->has_code = true;
    uint16_t index = abbrev->attribute_count++;
    if (likely(fixed)) {
        abbrev->tail_size += layout;
        return true;
    }
    struct dwarf_skip_step step = {
        .fixed = abbrev->tail_size, .attribute = index, .layout = layout};
    abbrev->step_count++;
    abbrev->tail_size = 0;
    return vec_push(&table->steps, err, step);
}

/* Abbreviations and attributes are built in place, because copying a struct just after writing its
 * narrow fields stalls the processor. */
static ALWAYS_INLINE bool read_abbrev(struct dwarf_abbrevs *table, struct dwarf_declarations *it,
                                      whet_dwarf_abbrev head, whet_error *err)
{
    if (!vec_reserve(&table->items, 1, err))
        return false;
    struct dwarf_abbrev *abbrev = &table->items.data[table->items.count];
    *abbrev = (struct dwarf_abbrev){
        .code = head.code,
        .first_attribute = (uint32_t)table->attributes.count,
        .first_step = (uint32_t)table->steps.count,
        .tag = head.tag,
        .has_children = head.has_children,
    };
    for (whet_dwarf_spec spec; dwarf_declarations_next_spec(it, &spec);) {
        if (unlikely(abbrev->attribute_count == DWARF_MAX_ATTRIBUTES))
            return dwarf_declarations_fail(it, "abbreviation has more than 1024 attributes", err);
        if (!vec_reserve(&table->attributes, 1, err))
            return false;
        struct dwarf_attribute *attribute = &table->attributes.data[table->attributes.count++];
        if (unlikely(!dwarf_form_compile(spec.form, table->encoding, attribute)))
            return dwarf_declarations_fail(it, "attribute has an unknown form", err);
        attribute->name = spec.name;
        attribute->implicit |= (uint64_t)spec.implicit_const;
        if (!plan_attribute(table, abbrev, attribute, err))
            return false;
    }
    table->items.count += !it->cursor.failed;
    return dwarf_declarations_check(it, err);
}

static bool is_loaded(const struct dwarf_abbrevs *table, uint64_t offset,
                      struct dwarf_encoding wanted)
{
    return table->is_complete && table->offset == offset &&
           table->encoding.version == wanted.version &&
           table->encoding.address_size == wanted.address_size &&
           table->encoding.offset_size == wanted.offset_size;
}

bool dwarf_abbrevs_read(struct dwarf_abbrevs *table, const struct dwarf_sections *sections,
                        uint64_t offset, struct dwarf_encoding encoding, uint64_t last_code,
                        whet_error *err)
{
    if (is_loaded(table, offset, encoding))
        return true;
    table->items.count = table->attributes.count = table->steps.count = 0;
    table->is_complete = false;
    table->offset = offset;
    table->encoding = encoding;
    struct dwarf_declarations it = dwarf_declarations_open(sections, offset);
    /* Room for a usual table, so that the arrays seldom grow. */
    size_t room = MIN(cursor_left(&it.cursor), USUAL_TABLE_SIZE) / 2 + 1;
    if (!vec_reserve(&table->attributes, room, err) || !vec_reserve(&table->items, room / 6, err) ||
        !vec_reserve(&table->steps, room / 6, err))
        return false;
    bool is_sorted = true;
    uint64_t previous = 0;
    for (whet_dwarf_abbrev head; dwarf_declarations_next(&it, &head); previous = head.code) {
        if (!read_abbrev(table, &it, head, err))
            return false;
        is_sorted &= head.code > previous;
        if (head.code == last_code)
            break;
    }
    if (it.cursor.failed || table->attributes.count > UINT32_MAX)
        return dwarf_malformed(err, sections, DWARF_ABBREV, offset, "no abbreviation table here");
    if (!is_sorted &&
        !sort_by_key(table->items.data, table->items.count, sizeof *table->items.data, err))
        return false;
    table->is_complete = last_code == 0;
    return true;
}

void dwarf_abbrevs_free(struct dwarf_abbrevs *table)
{
    vec_free(&table->items);
    vec_free(&table->attributes);
    vec_free(&table->steps);
    table->is_complete = false;
}
