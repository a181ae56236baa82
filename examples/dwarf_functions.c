/* SPDX-License-Identifier: MIT
 * Prints where the code of each function in a binary lies: dwarf_functions BINARY */
#include <inttypes.h>
#include <stdio.h>

#include <whet/dwarf.h>

/* The standard's numbers, which any <dwarf.h> also has. */
enum {
    DW_TAG_subprogram = 0x2e,
    DW_AT_name = 0x03,
};

static bool print_function(const whet_dwarf_unit *unit, whet_dwarf_entries *it, uint64_t offset,
                           whet_error *err)
{
    whet_bytes name = {(const uint8_t *)"?", 1};
    for (whet_dwarf_attribute attribute; whet_dwarf_entries_next_attribute(it, &attribute);)
        if (attribute.name == DW_AT_name && !whet_dwarf_unit_string(unit, &attribute, &name, err))
            return false;

    whet_dwarf_ranges ranges;
    whet_dwarf_ranges_open_entry(&ranges, unit, offset);
    for (whet_dwarf_range range; whet_dwarf_ranges_next(&ranges, &range);)
        printf("%016" PRIx64 " %016" PRIx64 " %s\n", range.start, range.end - range.start,
               (const char *)name.data);
    return whet_dwarf_ranges_check(&ranges, err);
}

static bool print_unit(const whet_dwarf_unit *unit, whet_error *err)
{
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, unit, 0);
    for (whet_dwarf_entry entry; whet_dwarf_entries_next(&it, &entry);)
        if (entry.tag == DW_TAG_subprogram && !print_function(unit, &it, entry.offset, err))
            return false;
    return whet_dwarf_entries_check(&it, err);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: dwarf_functions BINARY\n", stderr);
        return 2;
    }
    whet_error err;
    whet_dwarf *dwarf = whet_dwarf_open(argv[1], &err);
    whet_dwarf_unit *unit = dwarf ? whet_dwarf_unit_new(dwarf, &err) : NULL;
    bool ok = unit != NULL;
    uint64_t size = ok ? whet_dwarf_get_section(dwarf, WHET_DEBUG_INFO).bytes.size : 0;
    whet_dwarf_unit_header header;
    for (uint64_t at = 0; ok && at < size; at = header.end_offset)
        ok = whet_dwarf_unit_read(unit, WHET_DEBUG_INFO, at, &header, &err) &&
             print_unit(unit, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    whet_dwarf_unit_free(unit);
    whet_dwarf_close(dwarf);
    return ok ? 0 : 1;
}
