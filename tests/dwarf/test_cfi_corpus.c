/* SPDX-License-Identifier: MIT
 * A real .eh_frame, whose entries llvm-dwarfdump counted. */
#include "dwarf/cfi_rows.h"
#include "support/support.h"

TEST(entries_match_their_counts_and_all_run)
{
    whet_error err;
    const char *path = corpus_path("dwarf-sections/eh_frame");
    whet_cfi_section section = {path, ".eh_frame", read_file(path), .address_size = 8,
                                .is_eh = true};
    size_t cies = 0, fdes = 0;
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &section, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry);) {
        whet_cfi_cie cie;
        CHECK_OK(whet_cfi_read_cie(&section, entry.is_cie ? entry.offset : entry.cie_offset, &cie,
                                   &err));
        cies += entry.is_cie;
        if (entry.is_cie)
            continue;
        whet_cfi_fde fde;
        CHECK_OK(whet_cfi_read_fde(&section, &entry, &cie, &fde, &err));
        whet_cfi_rows rows;
        whet_cfi_rows_open(&rows, &section, &cie, &fde);
        uint64_t covered = 0;
        for (const whet_cfi_row *row; (row = whet_cfi_rows_next(&rows));)
            covered += row->end - row->start;
        CHECK_OK(whet_cfi_rows_check(&rows, &err));
        assert_int_equal(covered, fde.size);
        fdes++;
    }
    CHECK_OK(whet_cfi_entries_check(&it, &err));
    CHECK_CONTAINS((const char *)read_file(corpus_path("dwarf-sections/counts.expected")).data,
                   text("eh_frame_cies %zu\neh_frame_fdes %zu\n", cies, fdes));
}
