/* SPDX-License-Identifier: MIT
 * Damaged debug sections lose no more than they must, and never crash or hang a lookup. */
#include "base/memory.h"
#include "dwarf/read/sections.h"
#include "support/source_frames.h"

enum {
    UNIT_COUNT = 12,
};

/* A program whose unit N has the function fN, on line 1 of fN.c. */
static void build_units(void)
{
    sh("test -e units || { for i in $(seq -w 0 %d); do "
       "echo \"int f$i(int x) { return x + 1; }\" > f$i.c; done;"
       "gcc -g -nostdlib -Wl,-e,f00 f??.c -o units; }",
       UNIT_COUNT - 1);
}

/* The file offset of the `index`th length-prefixed part of a section. */
static size_t part_offset(whet_bytes image, const char *section_name, size_t index)
{
    whet_error err;
    struct elf *elf = elf_open_image("units", image, &err);
    CHECK_OK(elf);
    struct cursor c = cursor_open_at(image, elf_find_section(elf, section_name)->offset, false);
    elf_close(elf);
    for (size_t i = 0; i < index; i++)
        cursor_take(&c, cursor_u32(&c));
    return (size_t)(c.pos - image.data);
}

static void overwrite(whet_bytes image, size_t offset, uint8_t byte, size_t count)
{
    memset((uint8_t *)image.data + offset, byte, count);
}

static char **describe_units(whet_bytes image, unsigned workers)
{
    write_file("damaged", image);
    struct address_list starts = {lasting(UNIT_COUNT, sizeof(uint64_t)), UNIT_COUNT};
    char *rest = sh("nm units | awk '/ f[0-9]+$/ { print $1 }'");
    for (size_t i = 0; i < UNIT_COUNT; i++)
        starts.items[i] = strtoull(rest, &rest, 16);
    return describe_addresses("damaged", starts, workers, NULL);
}

/* Overwrites bytes of unit 1's part of a section, checks that no other unit suffers, and returns
 * unit 1's frames. */
static char *damage_unit_1(const char *section, size_t offset, uint8_t byte, size_t count)
{
    build_units();
    whet_bytes image = read_file("units");
    char **sound = describe_units(image, 1);
    overwrite(image, part_offset(image, section, 1) + offset, byte, count);
    char **got = describe_units(image, 2);
    for (size_t i = 0; i < UNIT_COUNT; i++) {
        CHECK_CONTAINS(sound[i], text("f%02zu.c|1|", i));
        if (i != 1)
            assert_string_equal(got[i], sound[i]);
    }
    return got[1];
}

TEST(a_bad_line_program_loses_only_its_lines)
{
    assert_string_equal(damage_unit_1(".debug_line", 4, 0xff, 2), "f01|f01||0|0|0|1;");
    char *warnings = take_warnings();
    CHECK_CONTAINS(warnings, "damaged: .debug_line+0x");
    CHECK_CONTAINS(warnings, "version is not 2 to 5; skipped the unit's files and lines\n");
}

TEST(a_bad_line_opcode_loses_only_that_program)
{
    build_units();
    whet_bytes image = read_file("units");
    size_t size = part_offset(image, ".debug_line", 2) - part_offset(image, ".debug_line", 1);
    assert_string_equal(damage_unit_1(".debug_line", size - 2, 0x7f, 1), "f01|f01||0|0|0|1;");
    CHECK_CONTAINS(take_warnings(), "bad line opcode");
}

TEST(bad_entries_leave_the_units_lines)
{
    size_t root_size = 12 + 34; /* The header, and the root entry as GCC writes it. */
    char *frames = damage_unit_1(".debug_info", root_size, 0x7f, 8);
    CHECK(strncmp(frames, "||/", 3) == 0);
    CHECK_CONTAINS(frames, "f01.c|1|");
    CHECK_CONTAINS(take_warnings(), "unknown abbreviation code");
}

TEST(units_after_a_bad_length_are_found_through_aranges)
{
    assert_string_equal(damage_unit_1(".debug_info", 0, 0xee, 4), "");
    CHECK_CONTAINS(take_warnings(), "unit runs past the section; skipped the unit\n");
}

TEST(a_bad_arange_set_loses_nothing)
{
    CHECK_CONTAINS(damage_unit_1(".debug_aranges", 0, 0xee, 4), "f01|f01|/");
    CHECK_CONTAINS(take_warnings(), ".debug_aranges+0x30: bad header");
}

TEST(warnings_are_capped_and_do_not_depend_on_the_workers)
{
    build_units();
    whet_bytes image = read_file("units");
    for (size_t i = 0; i < UNIT_COUNT; i++)
        overwrite(image, part_offset(image, ".debug_line", i) + 4, 0xff, 2);
    describe_units(image, 1);
    char *want = take_warnings();
    describe_units(image, 6);
    assert_string_equal(take_warnings(), want);
    CHECK_CONTAINS(want, "damaged: more units are damaged");
    size_t count = 0;
    while (next_line(&want))
        count++;
    assert_int_equal(count, 9);
}

/* A copy of the file with a section moved to its very end, where the sanitizer sees any read past
 * it, and then cut short or overwritten in places. */
static whet_bytes mutate(const struct elf *elf, const struct elf_section *section, uint64_t *seed)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff};
    size_t size = random_below(seed, 8) ? section->size : 1 + random_below(seed, section->size);
    uint8_t *copy = malloc(elf->image.size + size);
    CHECK(copy);
    memcpy(copy, elf->image.data, elf->image.size);
    uint8_t *moved = memcpy(copy + elf->image.size, elf->image.data + section->offset, size);
    Elf64_Shdr *header = (Elf64_Shdr *)(copy + ((Elf64_Ehdr *)copy)->e_shoff);
    header[section - elf->sections].sh_offset = elf->image.size;
    header[section - elf->sections].sh_size = size;
    for (uint64_t left = 1 + random_below(seed, 4); left > 0; left--) {
        size_t at = random_below(seed, size), run = random_below(seed, 4) ? 1 : 10;
        uint64_t pick = random_below(seed, 512);
        memset(moved + at, pick < 256 ? (int)pick : edges[pick % COUNT_OF(edges)],
               MIN(run, size - at));
    }
    return (whet_bytes){copy, elf->image.size + size};
}

/* Reads all the text of the results, so that the sanitizer sees a slice that is out of bounds. */
static size_t count_text(whet_bytes image, struct address_list addresses)
{
    whet_error err;
    struct elf *elf = elf_open_image("mutant", image, &err);
    CHECK_OK(elf);
    struct dwarf_lookup *lookup = dwarf_lookup_open(elf, elf->path, NULL, NULL, &err);
    CHECK_OK(lookup);
    AUTO_FREE struct source_frames *results = heap_new(struct source_frames, addresses.count, &err);
    CHECK_OK(results && dwarf_lookup_addresses(lookup, addresses.items, addresses.count, results,
                                               NULL, &test_warnings, &err));
    size_t total = 0;
    for (size_t i = 0; i < addresses.count; i++) {
        for (size_t k = 0; k < results[i].count; k++) {
            const struct source_frame *frame = &results[i].frames[k];
            total += bytes_until_nul(frame->name).size + bytes_until_nul(frame->file).size +
                     bytes_until_nul(frame->linkage_name).size;
        }
    }
    dwarf_lookup_close(lookup);
    elf_close(elf);
    return total;
}

TEST(random_damage_to_each_section_is_survived)
{
    sh("main=$FIXTURES/inline_chain_main.c other=$FIXTURES/inline_chain_other.c;"
       "flags='-O2 -ffunction-sections -nostdlib -Wl,-e,main,-z,noseparate-code';"
       "gcc -gdwarf-3 $flags $main $other -o program0 &&"
       "gcc -gdwarf-5 -flto $flags $main $other -o program1 &&"
       "clang-22 -gdwarf-5 $flags $main $other -o program2");
    uint64_t seed = 1;
    size_t noticed[DWARF_SECTION_COUNT] = {0};
    for (int program = 0; program < 3; program++) {
        whet_error err;
        struct elf *elf = elf_open(text("program%d", program), &err);
        CHECK_OK(elf);
        struct address_list addresses = code_addresses(elf->path, 60);
        CHECK(count_text(elf->image, addresses) > 0);
        for (enum dwarf_section id = 0; id < DWARF_SECTION_COUNT; id++) {
            const struct elf_section *section = elf_find_section(elf, dwarf_section_name(id));
            for (int round = 0; section && round < 1000; round++) {
                whet_bytes image = mutate(elf, section, &seed);
                count_text(image, addresses);
                free((void *)image.data);
                noticed[id] += strstr(take_warnings(), "mutant: .debug_") != NULL;
            }
        }
        elf_close(elf);
    }
    for (enum dwarf_section id = 0; id < DWARF_SECTION_COUNT; id++)
        CHECK(noticed[id] > 0);
}
