/* SPDX-License-Identifier: MIT
 * Compiles abbreviation tables. */
#include "dwarf/read/abbrev.h"

enum {
    USUAL_TABLE_SIZE = 2048,
};

struct compiled_form {
    uint8_t kind, layout;
};

/* The standard forms in one encoding. An item is zero until its form has been met. */
typedef struct compiled_form form_cache[DW_FORM_addrx4 + 1];

/* The kind is DWARF_ABSENT if the form is unknown. */
static struct compiled_form compile_form(form_cache cache, uint32_t form,
                                         struct dwarf_encoding encoding)
{
    struct dwarf_attribute attribute;
    dwarf_form_compile(form, encoding, &attribute);
    struct compiled_form compiled = {.kind = attribute.kind, .layout = attribute.layout};
    if (form <= DW_FORM_addrx4)
        cache[form] = compiled;
    return compiled;
}

/* Ends the run of the attributes from `start` to `end`, which take `size` bytes. */
static ALWAYS_INLINE void end_run(struct dwarf_abbrev *abbrev, struct dwarf_attribute *first,
                                  size_t start, size_t end, size_t size)
{
    struct whet_inline_run *run = start ? &first[start - 1].run : &abbrev->run;
    run->count = (uint16_t)(end - start);
    run->size = (uint16_t)size;
}

/* Reads the attributes of `abbrev`, and divides them into runs. Everything is built in place,
 * because copying a struct just after writing its narrow fields stalls the processor. */
static ALWAYS_INLINE bool read_attributes(struct dwarf_abbrevs *table, struct dwarf_abbrev *abbrev,
                                          struct dwarf_declarations *it, form_cache cache,
                                          whet_error *err)
{
    struct dwarf_attribute *first = table->attributes.data + table->attributes.count;
    size_t room = MIN(table->attributes.capacity - table->attributes.count, DWARF_MAX_ATTRIBUTES);
    size_t count = 0, run_start = 0, run_size = 0;
    for (whet_dwarf_spec spec; dwarf_declarations_next_spec(it, &spec); count++) {
        if (unlikely(count == room)) {
            if (count == DWARF_MAX_ATTRIBUTES)
                return dwarf_declarations_fail(it, "abbreviation has more than 1024 attributes",
                                               err);
            room++;
            if (!vec_reserve(&table->attributes, room, err))
                return false;
            first = table->attributes.data + table->attributes.count;
        }
        struct dwarf_attribute *attribute = &first[count];
        struct compiled_form form;
        if (likely(spec.form <= DW_FORM_addrx4 && cache[spec.form].kind))
            form = cache[spec.form];
        else if (!(form = compile_form(cache, spec.form, table->encoding)).kind)
            return dwarf_declarations_fail(it, "attribute has an unknown form", err);
        attribute->implicit = (uint64_t)spec.implicit_const | (spec.form == DW_FORM_flag_present);
        attribute->name = spec.name;
        attribute->form = (uint16_t)spec.form;
        attribute->kind = form.kind;
        attribute->layout = form.layout;
        if (unlikely(spec.name == DW_AT_sibling))
            abbrev->has_sibling |= form.kind == WHET_DWARF_UNIT_REFERENCE;
        if (unlikely(spec.name == DW_AT_low_pc || spec.name == DW_AT_ranges))
            abbrev->has_code = true;
        if (likely(form.layout <= WHET_LAYOUT_WORD)) {
            run_size += form.layout;
        } else {
            end_run(abbrev, first, run_start, count, run_size);
            run_start = count + 1;
            run_size = 0;
        }
    }
    end_run(abbrev, first, run_start, count, run_size);
    if (abbrev->has_sibling && count > run_start && first[count - 1].name == DW_AT_sibling &&
        first[count - 1].kind == WHET_DWARF_UNIT_REFERENCE)
        abbrev->sibling_size = first[count - 1].layout;
    abbrev->attribute_count = (uint16_t)count;
    table->attributes.count += count;
    return dwarf_declarations_check(it, err);
}

static ALWAYS_INLINE bool read_abbrev(struct dwarf_abbrevs *table, struct dwarf_declarations *it,
                                      whet_dwarf_abbrev head, form_cache cache, whet_error *err)
{
    if (!vec_reserve(&table->items, 1, err))
        return false;
    struct dwarf_abbrev *abbrev = &table->items.data[table->items.count];
    *abbrev = (struct dwarf_abbrev){
        .code = head.code,
        .first_attribute = (uint32_t)table->attributes.count,
        .tag = head.tag,
        .has_children = head.has_children,
    };
    if (!read_attributes(table, abbrev, it, cache, err))
        return false;
    table->items.count++;
    return true;
}

static size_t count_dense(const struct dwarf_abbrevs *table)
{
    size_t count = 0;
    while (count < table->items.count && table->items.data[count].code == count + 1)
        count++;
    return count;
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
    table->items.count = table->attributes.count = table->dense_count = 0;
    table->is_complete = false;
    table->offset = offset;
    table->encoding = encoding;
    struct dwarf_declarations it = dwarf_declarations_open(sections, offset);
    /* Room for a usual table, so that the arrays seldom grow. */
    size_t room = MIN(cursor_left(&it.cursor), USUAL_TABLE_SIZE) / 2 + 1;
    if (!vec_reserve(&table->attributes, room, err) || !vec_reserve(&table->items, room / 6, err))
        return false;
    form_cache cache = {0};
    bool is_sorted = true;
    uint64_t previous = 0;
    for (whet_dwarf_abbrev head; dwarf_declarations_next(&it, &head); previous = head.code) {
        if (!read_abbrev(table, &it, head, cache, err))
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
    table->dense_count = count_dense(table);
    table->is_complete = last_code == 0;
    return true;
}

void dwarf_abbrevs_free(struct dwarf_abbrevs *table)
{
    vec_free(&table->items);
    vec_free(&table->attributes);
    table->dense_count = 0;
    table->is_complete = false;
}
