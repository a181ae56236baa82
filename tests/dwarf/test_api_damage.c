/* SPDX-License-Identifier: MIT
 * Every public reader on damaged sections: each ends, stays inside its bytes and names the place.
 */
#include <stdlib.h>

#include "support/raw_sections.h"

static whet_error err;
static size_t faults;
static const struct raw_sections *input;

static bool sound(bool done)
{
    if (!done) {
        faults++;
        CHECK(err.status != WHET_OK);
        if (strncmp(err.message, "raw: .", 6) != 0 || !strchr(err.message, '+'))
            FAIL("a message has no place: %s", err.message);
    }
    return done;
}

static void borrowed(whet_bytes bytes)
{
    for (size_t i = 0; i < input->count; i++) {
        whet_bytes all = input->items[i].bytes;
        uintptr_t at = (uintptr_t)bytes.data - (uintptr_t)all.data;
        if (bytes.size == 0 || (at <= all.size && bytes.size <= all.size - at))
            return;
    }
    FAIL("a slice lies outside every section");
}

static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    (void)context;
    CHECK(request->size >= 1 && request->size <= 8);
    *value = request->number * 0x9e3779b97f4a7c15;
    return true;
}

static void read_expression(const whet_dwarf_unit *unit, whet_dwarf_encoding encoding,
                            whet_bytes code)
{
    borrowed(code);
    whet_dwarf_operations it;
    whet_dwarf_operations_open(&it, code, encoding);
    for (whet_dwarf_operation op; whet_dwarf_operations_next(&it, &op);)
        borrowed(op.block);
    whet_dwarf_piece pieces[2];
    size_t count = COUNT_OF(pieces);
    whet_dwarf_machine machine = {.supply = supply, .unit = unit};
    whet_dwarf_evaluate(code, encoding, &machine, NULL, pieces, &count);
    CHECK(count <= COUNT_OF(pieces));
}

/* Tries it as every class, so most of these fail even without damage. */
static void read_attribute(const whet_dwarf_unit *unit, whet_dwarf_encoding encoding,
                           const whet_dwarf_attribute *a)
{
    whet_bytes string;
    uint64_t address;
    whet_dwarf_reference reference;
    if (whet_dwarf_unit_string(unit, a, &string, &err))
        borrowed((whet_bytes){string.data, string.size + 1});
    whet_dwarf_unit_address(unit, a, &address, &err);
    if (whet_dwarf_unit_reference(unit, a, &reference, &err))
        CHECK(reference.unit_offset < reference.offset);
    whet_dwarf_locations it;
    whet_dwarf_locations_open(&it, unit, a);
    for (whet_dwarf_location at; whet_dwarf_locations_next(&it, &at);)
        read_expression(unit, encoding, at.expression);
}

static void read_unit(const whet_dwarf_unit *unit, whet_dwarf_encoding encoding)
{
    whet_dwarf_entries it;
    whet_dwarf_entry entry, root;
    whet_dwarf_entries_open(&it, unit, 0);
    while (whet_dwarf_entries_next_raw(&it, &entry)) {
        for (whet_dwarf_attribute a; whet_dwarf_entries_next_attribute(&it, &a);)
            read_attribute(unit, encoding, &a);
        whet_dwarf_ranges ranges;
        whet_dwarf_ranges_open_entry(&ranges, unit, entry.offset);
        for (whet_dwarf_range range; whet_dwarf_ranges_next(&ranges, &range);)
            CHECK(range.start < range.end);
        sound(whet_dwarf_ranges_check(&ranges, &err));
    }
    sound(whet_dwarf_entries_check(&it, &err));
    whet_dwarf_entries_open(&it, unit, 0);
    if (whet_dwarf_entries_next(&it, &root))
        while (whet_dwarf_entries_next_child(&it, &root, &entry))
            CHECK(entry.depth == root.depth + 1);
    sound(whet_dwarf_entries_check(&it, &err));
}

/* Each of these reads one contribution to a section, and gives the offset of the next. */
static uint64_t read_info(const whet_dwarf *dwarf, whet_dwarf_section_id id, uint64_t at)
{
    whet_dwarf_unit *unit = whet_dwarf_unit_new(dwarf, &err);
    CHECK_OK(unit);
    whet_dwarf_unit_header header;
    if (sound(whet_dwarf_unit_read(unit, id, at, &header, &err)))
        read_unit(unit, header.encoding);
    whet_dwarf_unit_free(unit);
    return header.end_offset;
}

static uint64_t read_abbrevs(const whet_dwarf *dwarf, uint64_t at)
{
    whet_dwarf_abbrevs it;
    whet_dwarf_abbrevs_open(&it, dwarf, at);
    for (whet_dwarf_abbrev abbrev; whet_dwarf_abbrevs_next(&it, &abbrev);)
        CHECK(abbrev.code != 0);
    return sound(whet_dwarf_abbrevs_check(&it, &err)) ? whet_dwarf_abbrevs_offset(&it) : UINT64_MAX;
}

static uint64_t read_lines(const whet_dwarf *dwarf, uint64_t at)
{
    whet_dwarf_line_program program;
    if (!sound(whet_dwarf_line_program_open(&program, dwarf, at, &err)))
        return program.end_offset;
    whet_dwarf_files files;
    whet_dwarf_files_open(&files, &program, NULL);
    for (whet_dwarf_file file; whet_dwarf_files_next(&files, &file);) {
        borrowed(file.path);
        borrowed((whet_bytes){file.md5, file.md5 ? 16 : 0});
    }
    sound(whet_dwarf_files_check(&files, &err));
    whet_dwarf_line_opcodes opcodes;
    whet_dwarf_line_opcodes_open(&opcodes, &program);
    for (whet_dwarf_line_opcode op; whet_dwarf_line_opcodes_next(&opcodes, &op);)
        borrowed(op.bytes);
    whet_dwarf_rows rows;
    whet_dwarf_rows_open(&rows, &program);
    for (whet_dwarf_row row; whet_dwarf_rows_next(&rows, &row);)
        ;
    CHECK(sound(whet_dwarf_rows_check(&rows, &err)) ==
          whet_dwarf_line_opcodes_check(&opcodes, &err));
    return program.end_offset;
}

static uint64_t read_aranges(const whet_dwarf *dwarf, uint64_t at)
{
    whet_dwarf_aranges it;
    bool opened = sound(whet_dwarf_aranges_open(&it, dwarf, at, &err));
    for (whet_dwarf_range range; whet_dwarf_aranges_next(&it, &range);)
        CHECK(opened);
    return it.end_offset;
}

static uint64_t read_names(const whet_dwarf *dwarf, whet_dwarf_section_id id, uint64_t at)
{
    whet_dwarf_pubnames it;
    sound(whet_dwarf_pubnames_open(&it, dwarf, id, at, &err));
    for (whet_dwarf_pubname name; whet_dwarf_pubnames_next(&it, &name);)
        borrowed(name.name);
    sound(whet_dwarf_pubnames_check(&it, &err));
    return it.end_offset;
}

static void read_fde(const whet_cfi_section *section, const whet_cfi_entry *entry)
{
    whet_cfi_cie cie;
    whet_cfi_fde fde;
    if (!sound(whet_cfi_read_cie(section, entry->cie_offset, &cie, &err) &&
               whet_cfi_read_fde(section, entry, &cie, &fde, &err)))
        return;
    whet_cfi_instructions all;
    whet_cfi_instructions_open(&all, section, &cie, fde.instructions);
    for (whet_cfi_instruction in; whet_cfi_instructions_next(&all, &in);)
        borrowed(in.expression);
    sound(whet_cfi_instructions_check(&all, &err));
    whet_cfi_rows rows;
    whet_cfi_rows_open(&rows, section, &cie, &fde);
    uint64_t end = fde.start;
    for (const whet_cfi_row *row; (row = whet_cfi_rows_next(&rows)); end = row->end)
        CHECK(row->start == end && row->end > end);
    sound(whet_cfi_rows_check(&rows, &err));
}

static uint64_t read_frames(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    whet_cfi_section section = whet_dwarf_get_cfi(dwarf, id);
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &section, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry);) {
        borrowed(entry.body);
        if (!entry.is_cie)
            read_fde(&section, &entry);
    }
    sound(whet_cfi_entries_check(&it, &err));
    return UINT64_MAX;
}

static uint64_t read_part(const whet_dwarf *dwarf, whet_dwarf_section_id id, uint64_t at)
{
    switch (id) {
    case WHET_DEBUG_INFO:
    case WHET_DEBUG_TYPES:
        return read_info(dwarf, id, at);
    case WHET_DEBUG_ABBREV:
        return read_abbrevs(dwarf, at);
    case WHET_DEBUG_LINE:
        return read_lines(dwarf, at);
    case WHET_DEBUG_ARANGES:
        return read_aranges(dwarf, at);
    case WHET_DEBUG_PUBNAMES ... WHET_DEBUG_GNU_PUBTYPES:
        return read_names(dwarf, id, at);
    case WHET_DEBUG_FRAME:
    case WHET_EH_FRAME:
        return read_frames(dwarf, id);
    default:
        return UINT64_MAX;
    }
}

static bool has_faults(const struct raw_sections *raw)
{
    input = raw;
    faults = 0;
    whet_dwarf *dwarf = raw_sections_open(raw);
    for (whet_dwarf_section_id id = WHET_DEBUG_INFO; id <= WHET_EH_FRAME; id++) {
        for (uint64_t at = 0, next; at < section_size(dwarf, id); at = next) {
            next = read_part(dwarf, id, at);
            CHECK(next > at);
        }
    }
    whet_dwarf_close(dwarf);
    return faults > 0;
}

/* The copy has a block of exactly its size, so that a sanitizer sees any read beyond it. */
static bool damage_is_noticed(struct raw_sections raw, uint64_t *seed)
{
    whet_bytes *victim = &raw.items[random_below(seed, raw.count)].bytes;
    bool cut = random_below(seed, 4) == 0;
    size_t size = cut ? 1 + random_below(seed, victim->size) : victim->size;
    uint8_t *copy = malloc(size);
    CHECK(copy);
    *victim = (whet_bytes){memcpy(copy, victim->data, size), size};
    for (uint64_t left = cut ? 0 : 1 + random_below(seed, 4); left > 0; left--) {
        const uint8_t values[] = {0, 0x80, 0xff, (uint8_t)random_next(seed),
                                  (uint8_t)random_below(seed, 48)};
        copy[random_below(seed, size)] = values[random_below(seed, COUNT_OF(values))];
    }
    bool noticed = has_faults(&raw);
    free(copy);
    return noticed;
}

TEST(damage_is_reported_and_never_crashes)
{
    const char *compilers[] = {
        "gcc -gdwarf-2 -m32 -gpubnames",
        "g++ -gdwarf-4 -fdebug-types-section -ggnu-pubnames",
        "gcc -gdwarf-5",
        "clang-22 -gdwarf-5 -gdwarf64 -ffunction-sections -fuse-ld=lld --target=s390x-linux",
    };
    enum {
        ROUNDS = 1500
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s -O2 -shared -nostdlib -fPIC \"$FIXTURES\"/{known_locations,inline_chain_other}.c "
           "-o sound",
           compilers[i]);
        struct raw_sections raw = raw_sections_of("sound");
        if (has_faults(&raw))
            FAIL("%s: a fault without damage", compilers[i]);
        size_t noticed = 0;
        for (int round = 0; round < ROUNDS; round++)
            noticed += damage_is_noticed(raw, &seed);
        assert_in_range(noticed, ROUNDS / 4, ROUNDS);
    }
}
