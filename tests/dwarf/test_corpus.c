/* SPDX-License-Identifier: MIT
 * The public API counts in raw sections all that llvm-dwarfdump counted. */
#include "dump/names.h"
#include "support/raw_sections.h"

struct counts {
    uint64_t units, entries, rows, aranges, cies, fdes;
    uint64_t tags[UINT16_MAX + 1];
};

static whet_error err;

static whet_dwarf *open_corpus(void)
{
    struct raw_sections raw = {.address_size = 8};
    const char *names[] = {".debug_info",     ".debug_abbrev",   ".debug_aranges", ".debug_line",
                           ".debug_pubnames", ".debug_pubtypes", ".debug_inlined", ".eh_frame"};
    for (; raw.count < COUNT_OF(names); raw.count++) {
        const char *path = corpus_path(text("dwarf-sections/%s", names[raw.count] + 1));
        raw.items[raw.count] = (whet_dwarf_section){names[raw.count], read_file(path), 0};
    }
    return raw_sections_open(&raw);
}

static void count_entries(const whet_dwarf *dwarf, struct counts *counts)
{
    whet_dwarf_unit *unit = whet_dwarf_unit_new(dwarf, &err);
    CHECK_OK(unit);
    whet_dwarf_unit_header header;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_INFO); at = header.end_offset) {
        CHECK_OK(whet_dwarf_unit_read(unit, WHET_DEBUG_INFO, at, &header, &err));
        counts->units++;
        whet_dwarf_entries skipping, reading;
        whet_dwarf_entries_open(&skipping, unit, 0);
        reading = skipping;
        for (whet_dwarf_entry entry, same; whet_dwarf_entries_next(&skipping, &entry);) {
            counts->entries++;
            counts->tags[entry.tag]++;
            CHECK(whet_dwarf_entries_next(&reading, &same) && same.offset == entry.offset);
            for (whet_dwarf_attribute a; whet_dwarf_entries_next_attribute(&reading, &a);)
                ;
        }
        CHECK_OK(whet_dwarf_entries_check(&skipping, &err));
    }
    whet_dwarf_unit_free(unit);
}

static void count_rows(const whet_dwarf *dwarf, struct counts *counts)
{
    whet_dwarf_line_program program;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_LINE); at = program.end_offset) {
        CHECK_OK(whet_dwarf_line_program_open(&program, dwarf, at, &err));
        whet_dwarf_rows it;
        whet_dwarf_rows_open(&it, &program);
        for (whet_dwarf_row row; whet_dwarf_rows_next(&it, &row);)
            counts->rows++;
        CHECK_OK(whet_dwarf_rows_check(&it, &err));
    }
}

static void count_aranges(const whet_dwarf *dwarf, struct counts *counts)
{
    whet_dwarf_aranges it;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_ARANGES); at = it.end_offset) {
        CHECK_OK(whet_dwarf_aranges_open(&it, dwarf, at, &err));
        for (whet_dwarf_range range; whet_dwarf_aranges_next(&it, &range);)
            counts->aranges++;
    }
}

static uint64_t count_names(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    uint64_t count = 0;
    whet_dwarf_pubnames it;
    for (uint64_t at = 0; at < section_size(dwarf, id); at = it.end_offset) {
        CHECK_OK(whet_dwarf_pubnames_open(&it, dwarf, id, at, &err));
        for (whet_dwarf_pubname name; whet_dwarf_pubnames_next(&it, &name);)
            count++;
        CHECK_OK(whet_dwarf_pubnames_check(&it, &err));
    }
    return count;
}

static void check_rows_cover(const whet_cfi_section *section, const whet_cfi_entry *entry)
{
    whet_cfi_cie cie;
    whet_cfi_fde fde;
    CHECK_OK(whet_cfi_read_cie(section, entry->cie_offset, &cie, &err));
    CHECK_OK(whet_cfi_read_fde(section, entry, &cie, &fde, &err));
    whet_cfi_rows rows;
    whet_cfi_rows_open(&rows, section, &cie, &fde);
    uint64_t covered = 0;
    for (const whet_cfi_row *row; (row = whet_cfi_rows_next(&rows));)
        covered += row->end - row->start;
    CHECK_OK(whet_cfi_rows_check(&rows, &err));
    assert_int_equal(covered, fde.size);
}

static void count_frames(const whet_dwarf *dwarf, struct counts *counts)
{
    whet_cfi_section section = whet_dwarf_get_cfi(dwarf, WHET_EH_FRAME);
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &section, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry);) {
        ++*(entry.is_cie ? &counts->cies : &counts->fdes);
        if (!entry.is_cie)
            check_rows_cover(&section, &entry);
    }
    CHECK_OK(whet_cfi_entries_check(&it, &err));
}

TEST(every_count_matches)
{
    whet_dwarf *dwarf = open_corpus();
    struct counts *c = lasting(1, sizeof *c);
    count_entries(dwarf, c);
    count_rows(dwarf, c);
    count_aranges(dwarf, c);
    count_frames(dwarf, c);
    const char *got =
        text("units %" PRIu64 "\nentries %" PRIu64 "\nline_rows %" PRIu64 "\naranges %" PRIu64
             "\npubnames %" PRIu64 "\npubtypes %" PRIu64 "\neh_frame_cies %" PRIu64
             "\neh_frame_fdes %" PRIu64 "\n",
             c->units, c->entries, c->rows, c->aranges, count_names(dwarf, WHET_DEBUG_PUBNAMES),
             count_names(dwarf, WHET_DEBUG_PUBTYPES), c->cies, c->fdes);
    for (size_t tag = 0; tag < COUNT_OF(c->tags); tag++)
        if (c->tags[tag])
            got = text("%sDW_TAG_%s %" PRIu64 "\n", got, dwarf_name(FAMILY_TAG, tag), c->tags[tag]);
    write_file("counts", bytes_of(got));
    assert_string_equal(sh("sort counts"),
                        sh("sort %s", corpus_path("dwarf-sections/counts.expected")));
    whet_dwarf_close(dwarf);
}
