/* SPDX-License-Identifier: MIT
 * Compressed sections that are inflated on demand give the frames of plain ones, cost only what is
 * asked for, and still show their damage. Chunks are small here, so that small programs have many.
 */
#include "base/memory.h"
#include "dwarf/lookup/details.h"
#include "support/source_frames.h"

enum {
    CHUNK_SIZE = 1024,
    UNIT_COUNT = 24,
    MANY_CHUNKS = 100,
};

static const char *const compressions[] = {"zlib", "zstd"};

/* Unit N has the function fN, names that are short enough to lie in their entries, and enough types
 * to fill many chunks. Every unit has a copy of `shared`. */
static void write_sources(void)
{
    sh("test -e f00.cc && exit;"
       "{ echo 'static inline int in(int x) { return x * x + 3; }';"
       "  echo '__attribute__((noinline)) inline int shared(int x) { return in(x) - 1; }';"
       "  seq -f 'struct common%%g { int a, b; };' 30; } > common.h;"
       "for i in $(seq -w 0 %d); do {"
       "  echo '#include \"common.h\"';"
       "  seq -f \"struct own${i}_%%g { int a, b, c, d, e, f; };\" 90;"
       "  echo \"int variable$i;\";"
       "  seq -f \"int g${i}_%%g(int x) { return in(x + 1) * in(x - 1); }\" 30;"
       "  echo \"extern \\\"C\\\" int f$i(int x) { return in(x) + shared(variable$i); }\";"
       "} > f$i.cc; done",
       UNIT_COUNT - 1);
}

#define FLAGS "-g -O1 -fno-eliminate-unused-debug-types -nostdlib -shared -fPIC "

/* Leaves the objects too. */
static void build_plain(void)
{
    write_sources();
    sh("test -e plain || { g++ " FLAGS "-c f??.cc && g++ " FLAGS "f??.o -o plain; }");
}

static void compress(const char *path, const char *compression)
{
    sh("llvm-objcopy-22 --compress-debug-sections=%s %s packed", compression, path);
}

struct session {
    struct elf *elf;
    struct pool *pool;
    struct dwarf_lookup *lookup;
};

static struct session open_packed(unsigned workers)
{
    whet_error err;
    struct session s;
    CHECK_OK(s.elf = elf_open("packed", &err));
    CHECK_OK(s.pool = pool_open(workers, &err));
    CHECK_OK(s.lookup = dwarf_lookup_open_lazily(s.elf, "packed", NULL, CHUNK_SIZE, s.pool, &err));
    dwarf_lookup_want_definitions(s.lookup);
    return s;
}

static struct source_frames *look_up(struct session s, const uint64_t *addresses, size_t count)
{
    whet_error err;
    struct source_frames *results = lasting(count, sizeof *results);
    CHECK_OK(
        dwarf_lookup_addresses(s.lookup, addresses, count, results, s.pool, &test_warnings, &err));
    return results;
}

static char *frames_of(struct session s, const char *function)
{
    return describe_frames(*look_up(s, function_addresses("packed", function).items, 1));
}

static struct lazy_counters close_session(struct session s)
{
    struct lazy_counters counters = dwarf_lookup_counters(s.lookup).entries;
    dwarf_lookup_close(s.lookup);
    pool_close(s.pool);
    elf_close(s.elf);
    return counters;
}

static uint64_t size_of_entries(const char *path)
{
    return strtoull(sh("size -A %s | awk '$1 == \".debug_info\" { print $2 }'", path), NULL, 10);
}

/* In one batch, and then one address at a time in a random order. Text is read only at the end,
 * after its unit has left memory. */
static void check_like_plain(const char *path)
{
    struct address_list addresses = code_addresses(path, 600);
    CHECK(addresses.count > 0);
    char **want = describe_addresses(path, addresses, 1, NULL);
    char *want_warnings = take_warnings();
    uint64_t size = size_of_entries(path), seed = 1;
    for (size_t c = 0; c < COUNT_OF(compressions); c++) {
        compress(path, compressions[c]);
        for (unsigned workers = 1; workers <= 4; workers += 3) {
            struct session s = open_packed(workers);
            struct source_frames *got = look_up(s, addresses.items, addresses.count);
            for (size_t i = 0; i < addresses.count; i++)
                assert_string_equal(describe_frames(got[i]), want[i]);
            assert_int_equal(*take_warnings() != 0, *want_warnings != 0);
            CHECK(close_session(s).inflated >= size / 2);

            s = open_packed(workers);
            for (int n = 0; n < 100; n++) {
                size_t i = random_below(&seed, addresses.count);
                assert_string_equal(describe_frames(*look_up(s, &addresses.items[i], 1)), want[i]);
            }
            CHECK(close_session(s).inflated <= 2 * size);
            CHECK(*want_warnings || !*take_warnings());
            take_warnings();
        }
    }
}

TEST(frames_are_those_of_plain_sections)
{
    build_plain();
    check_against_llvm("plain", function_addresses("plain", "f07"));
    check_like_plain("plain");
}

TEST(references_lead_into_earlier_and_later_units)
{
    build_plain();
    sh("dwz plain -o shrunk; g++ " FLAGS "-gdwarf-4 -flto f0[0-5].cc -o optimized");
    CHECK_CONTAINS(sh("readelf --debug-dump=abbrev shrunk"), "DW_TAG_partial_unit");
    CHECK_CONTAINS(sh("readelf --debug-dump=abbrev optimized"), "DW_FORM_ref_addr");
    check_like_plain("shrunk");
    check_like_plain("optimized");
}

/* Clang leaves its units out of .debug_aranges. The first of them has the copy of `shared`. */
TEST(unlisted_units_are_found_on_the_way_or_at_the_end)
{
    build_plain();
    sh("for i in 00 23; do clang++-22 -g -O1 -fPIC -c f$i.cc -o clang$i.o; done;"
       "g++ " FLAGS "clang00.o f0[1-9].o f1?.o clang23.o -o mixed");
    check_like_plain("mixed");
    struct session s = open_packed(1);
    CHECK_CONTAINS(frames_of(s, "f23"), "f23|f23|");
    close_session(s);
}

TEST(a_wrong_length_loses_the_same_units_as_in_plain_sections)
{
    build_plain();
    sh("objcopy --dump-section .debug_info=entries plain /dev/null");
    whet_bytes entries = read_file("entries");
    uint32_t length;
    memcpy(&length, entries.data, sizeof length);
    uint8_t *second = (uint8_t *)entries.data + sizeof length + length;
    length = 5 * length + 1;
    memcpy(second, &length, sizeof length);
    write_file("entries", entries);
    sh("objcopy --update-section .debug_info=entries plain overlong");
    check_like_plain("overlong");
}

TEST(inflating_stops_at_the_unit_and_units_leave_memory)
{
    build_plain();
    uint64_t size = size_of_entries("plain");
    CHECK(size > (uint64_t)MANY_CHUNKS * CHUNK_SIZE);
    for (size_t c = 0; c < COUNT_OF(compressions); c++) {
        compress("plain", compressions[c]);
        struct session s = open_packed(2);
        CHECK_CONTAINS(frames_of(s, "f05"), "f05.cc|");
        uint64_t plt =
            strtoull(sh("objdump -h plain | awk '$2 == \".plt\" { print $4 }'"), NULL, 16);
        CHECK(plt && look_up(s, &plt, 1)->count == 0);
        struct lazy_counters counters = close_session(s);
        CHECK(counters.inflated > size * 5 / UNIT_COUNT &&
              counters.inflated < size * 7 / UNIT_COUNT);

        s = open_packed(2);
        uint64_t starts[UNIT_COUNT];
        char *rest = sh("nm -n plain | awk '/ f[0-9]+$/ { print $1 }'");
        for (size_t i = 0; i < UNIT_COUNT; i++)
            starts[i] = strtoull(rest, &rest, 16);
        look_up(s, starts, UNIT_COUNT);
        counters = close_session(s);
        assert_int_equal(counters.inflated, size);
        CHECK(counters.resident < size / 3);
    }
}

TEST(details_return_to_units_that_have_left_memory)
{
    build_plain();
    compress("plain", "zlib");
    whet_error err;
    struct session s = open_packed(1);
    uint64_t address = function_addresses("plain", "f02").items[0];
    frames_of(s, "f02");
    frames_of(s, "f18");
    struct dwarf_details *details = dwarf_details_open(s.lookup, &test_warnings, &err);
    struct dwarf_code_details code = {0};
    struct dwarf_declaration variable;
    CHECK_OK(details && dwarf_details_of_code(details, &address, 1, true, &code, &err));
    CHECK(code.count > 0);
    CHECK_CONTAINS(text("%.*s", BYTES(code.functions[code.count - 1].file)), "f02.cc");
    address = strtoull(sh("nm plain | grep variable22"), NULL, 16);
    CHECK_OK(dwarf_details_of_variable(details, address, &variable, &err));
    CHECK_CONTAINS(text("%.*s:%u", BYTES(variable.file), variable.line), "f22.cc:92");
    assert_string_equal(take_warnings(), "");
    dwarf_details_close(details);
    close_session(s);
}

/* Changes a byte that lies `from_end` bytes before the end of a section in "packed". */
static void damage(const char *name, size_t from_end)
{
    whet_error err;
    whet_bytes image = read_file("packed");
    struct elf *elf = elf_open_image("packed", image, &err);
    CHECK_OK(elf);
    const struct elf_section *section = elf_find_section(elf, name);
    ((uint8_t *)image.data)[section->offset + section->size - from_end] ^= 0x10;
    elf_close(elf);
    write_file("packed", image);
}

TEST(a_lookup_near_the_end_verifies_the_checksum)
{
    build_plain();
    const char *const sections[] = {".debug_info", ".debug_line"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        compress("plain", "zlib");
        damage(sections[i], 1);
        struct session s = open_packed(2);
        CHECK_CONTAINS(frames_of(s, "f01"), "f01|");
        assert_string_equal(take_warnings(), "");
        assert_string_equal(frames_of(s, "f22"), "");
        assert_string_equal(take_warnings(),
                            text("packed: %s: damaged compressed data; going on without lines and "
                                 "inline frames\n",
                                 sections[i]));
        assert_string_equal(frames_of(s, "f01"), "");
        assert_string_equal(take_warnings(), "");
        close_session(s);
        CHECK_CONTAINS(attempt("whet check packed 2>&1").out, "damaged compressed data");
    }
}

/* Another distance may lead to the same bytes, so LLVM says whether a change is damage. */
TEST(damage_anywhere_in_zlib_data_is_reported_by_a_batch_of_all_units)
{
    build_plain();
    struct address_list addresses = code_addresses("plain", 200);
    int damaged = 0;
    for (size_t from_end = 5; from_end < 6000; from_end += 499) {
        compress("plain", "zlib");
        damage(".debug_info", from_end);
        if (attempt("llvm-objcopy-22 --decompress-debug-sections packed unpacked").status == 0)
            continue;
        damaged++;
        struct session s = open_packed(2);
        struct source_frames *got = look_up(s, addresses.items, addresses.count);
        CHECK_CONTAINS(take_warnings(), ".debug_info: damaged compressed data");
        for (size_t i = 0; i < addresses.count; i++)
            assert_int_equal(got[i].count, 0);
        close_session(s);
    }
    CHECK(damaged >= 6);
}
