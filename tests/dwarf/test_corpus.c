/* SPDX-License-Identifier: MIT
 * The readers count in raw sections what llvm-dwarfdump counted. */
#include "dwarf/aranges.h"
#include "dwarf/line_program.h"
#include "support/support.h"

static struct dwarf_sections load_sections(void)
{
    struct dwarf_sections sections = {.path = "corpus",
                                      .swap = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
    const enum dwarf_section present[] = {DWARF_INFO, DWARF_ABBREV, DWARF_ARANGES,
                                          DWARF_LINE, DWARF_RANGES, DWARF_STR};
    for (size_t i = 0; i < COUNT_OF(present); i++)
        sections.data[present[i]] =
            read_file(corpus_path(text("dwarf-sections/%s", dwarf_section_name(present[i]) + 1)));
    return sections;
}

static uint64_t expected(const char *name)
{
    const char *path = corpus_path("dwarf-sections/counts.expected");
    return strtoull(sh("grep '^%s ' %s | cut -d ' ' -f 2", name, path), NULL, 10);
}

struct counts {
    uint64_t units, entries, subprograms, inlined, rows;
};

/* Skipping an entry by its plan must end where reading each attribute does. */
static void count_entries(const struct dwarf_unit *unit, struct counts *counts)
{
    whet_error err;
    struct dwarf_entries it = dwarf_unit_entries(unit, unit->header.root_offset);
    for (struct dwarf_entry entry; dwarf_entries_next(&it, &entry);) {
        if (!entry.abbrev)
            continue;
        counts->entries++;
        counts->subprograms += entry.abbrev->tag == DW_TAG_subprogram;
        counts->inlined += entry.abbrev->tag == DW_TAG_inlined_subroutine;
        struct dwarf_entries skipping = it;
        dwarf_entries_skip_values(&skipping, entry);
        for (uint32_t i = 0, name; i < entry.abbrev->attribute_count; i++)
            dwarf_entries_read(&it, entry, i, &name);
        CHECK(skipping.cursor.pos == it.cursor.pos);
    }
    CHECK_OK(dwarf_entries_check(&it, &err));
}

static void count_rows(const struct dwarf_unit *unit, struct counts *counts)
{
    whet_error err;
    struct dwarf_line_program program;
    CHECK_OK(dwarf_line_program_open(&program, unit->sections, unit->stmt_list.number, &err));
    struct dwarf_rows rows = dwarf_rows_open(&program);
    while (dwarf_rows_next(&rows))
        counts->rows++;
    CHECK_OK(dwarf_rows_check(&rows, &err));
}

TEST(units_entries_and_rows_are_all_found)
{
    whet_error err;
    struct dwarf_sections sections = load_sections();
    CLEANUP(dwarf_abbrevs_free) struct dwarf_abbrevs abbrevs = {0};
    struct counts counts = {0};
    struct dwarf_unit_header header;
    for (uint64_t at = 0; at < sections.data[DWARF_INFO].size; at = header.end_offset) {
        struct dwarf_unit unit;
        CHECK_OK(dwarf_unit_header_read(&sections, at, &header, &err) &&
                 dwarf_unit_open(&unit, &sections, &header, &abbrevs, &err));
        counts.units++;
        count_entries(&unit, &counts);
        count_rows(&unit, &counts);
    }
    assert_int_equal(counts.units, expected("units"));
    assert_int_equal(counts.entries, expected("entries"));
    assert_int_equal(counts.subprograms, expected("DW_TAG_subprogram"));
    assert_int_equal(counts.inlined, expected("DW_TAG_inlined_subroutine"));
    assert_int_equal(counts.rows, expected("line_rows"));
}

TEST(address_ranges_are_all_found)
{
    whet_error err;
    struct dwarf_sections sections = load_sections();
    uint64_t count = 0;
    struct dwarf_arange_set set;
    for (uint64_t at = 0; at < sections.data[DWARF_ARANGES].size; at = set.next_offset) {
        CHECK_OK(dwarf_arange_set_read(&sections, at, &set, &err));
        for (struct dwarf_range range; dwarf_arange_set_next(&set, &range);)
            count++;
    }
    assert_int_equal(count, expected("aranges"));
}
