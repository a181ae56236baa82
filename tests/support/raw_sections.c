/* SPDX-License-Identifier: MIT
 * Lists sections with llvm-readelf, and slices them from the file. */
#include "support/raw_sections.h"

#include <elf.h>
#include <stdlib.h>

struct raw_sections raw_sections_of(const char *binary)
{
    whet_bytes image = read_file(binary);
    struct raw_sections raw = {.address_size = image.data[EI_CLASS] == ELFCLASS64 ? 8 : 4,
                               .big_endian = image.data[EI_DATA] == ELFDATA2MSB};
    char *rest = sh("llvm-readelf-22 -SW %s | grep -oP '\\] \\K\\.(debug_|eh_frame ).*' | "
                    "awk '{ print $3, $4, $5, $1 }'",
                    binary);
    for (char *line; (line = next_line(&rest));) {
        uint64_t address = strtoull(line, &line, 16), offset = strtoull(line, &line, 16);
        whet_bytes bytes = {image.data + offset, strtoull(line, &line, 16)};
        CHECK(raw.count < COUNT_OF(raw.items));
        raw.items[raw.count++] = (whet_dwarf_section){line + 1, bytes, address};
    }
    return raw;
}

whet_dwarf *raw_sections_open(const struct raw_sections *raw)
{
    whet_error err;
    whet_dwarf *dwarf = whet_dwarf_open_sections("raw", raw->items, raw->count, raw->address_size,
                                                 raw->big_endian, &err);
    CHECK_OK(dwarf);
    return dwarf;
}
