/* SPDX-License-Identifier: MIT
 * What the public headers promise: they stand alone, the example works, the ways to move mix, and
 * threads share a unit. */
#include <pthread.h>

#include "dwarf/read/constants.h"
#include "support/raw_sections.h"

#define CHAIN " \"$FIXTURES\"/inline_chain_{main,other}.c"

static whet_error err;

TEST(each_header_compiles_alone_as_c_and_as_cpp)
{
    const char *compilers[] = {"gcc -xc -std=c11", "g++ -xc++ -std=c++11",
                               "clang-22 -xc++ -std=c++20"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        sh("%s -fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Werror -I \"$SOURCE/include\" "
           "\"$SOURCE\"/include/whet/{dwarf,dwarf/*}.h",
           compilers[i]);
}

TEST(cpp_sees_every_function_by_its_c_name_and_the_library_has_it)
{
    sh("grep -ohP '\\bwhet_\\w+(?=\\()' \"$SOURCE\"/include/whet/dwarf/*.h | sort -u > declared && "
       "{ echo '#include <dwarf.h>'; echo '#include <whet/dwarf.h>'; "
       "sed 's/.*/auto *use_& = \\&&;/' declared; } | g++ -xc++ -c -I \"$SOURCE/include\" - -o "
       "use.o");
    assert_string_equal(sh("nm -uj use.o | grep -v ^_GLOBAL | sort"), sh("cat declared"));
    assert_string_equal(
        sh("nm --defined-only -j \"$(dirname \"$(command -v whet)\")/libwhet.a\" | sort -u | "
           "comm -13 - declared"),
        "");
}

TEST(the_example_finds_functions_where_nm_does)
{
    sh("gcc -g -O0" CHAIN " -o plain");
    const char *ours = sh("example_dwarf_functions plain | sort");
    CHECK_CONTAINS(ours, " chain_other\n");
    assert_string_equal(ours, sh("nm -S plain | sed -En 's/ [tT] (main|chain_)/ \\1/p' | sort"));
    struct outcome missing = attempt("example_dwarf_functions absent");
    assert_int_equal(missing.status, 1);
    CHECK_CONTAINS(missing.err, "absent: No such file");
}

struct opened {
    whet_dwarf *dwarf;
    whet_dwarf_unit *unit;
    whet_dwarf_unit_header header;
};

/* With its first unit read. */
static struct opened open_file(const char *path)
{
    struct opened o = {.dwarf = whet_dwarf_open(path, &err)};
    CHECK_OK(o.dwarf && (o.unit = whet_dwarf_unit_new(o.dwarf, &err)) &&
             whet_dwarf_unit_read(o.unit, WHET_DEBUG_INFO, 0, &o.header, &err));
    return o;
}

static void close_file(struct opened *o)
{
    whet_dwarf_unit_free(o->unit);
    whet_dwarf_close(o->dwarf);
}

/* Reads some attributes and some children, and must meet the entries that `flat` does. */
static void wander(whet_dwarf_entries *it, whet_dwarf_entry parent, uint64_t *seed)
{
    whet_dwarf_entries flat = *it;
    whet_dwarf_attribute attribute;
    for (uint64_t n = random_below(seed, 6); n > 0; n--)
        whet_dwarf_entries_next_attribute(it, &attribute);
    while (parent.depth == 0 || random_below(seed, 5)) {
        whet_dwarf_entry want, got = {0};
        bool more;
        while ((more = whet_dwarf_entries_next(&flat, &want)) && want.depth > parent.depth + 1)
            ;
        more = more && want.depth > parent.depth;
        assert_int_equal(whet_dwarf_entries_next_child(it, &parent, &got), more);
        if (!more) {
            CHECK(!whet_dwarf_entries_next_child(it, &parent, &got));
            return;
        }
        CHECK(got.offset == want.offset && got.depth == want.depth && got.tag == want.tag);
        wander(it, got, seed);
    }
}

/* GCC writes DW_AT_sibling, and Clang does not. */
TEST(a_tree_may_be_left_anywhere)
{
    const char *compilers[] = {"gcc", "clang-22"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s -g -O2" CHAIN " -o tree", compilers[i]);
        struct opened o = open_file("tree");
        for (uint64_t round = 0, seed = 1; round < 300; round++) {
            whet_dwarf_entries it;
            whet_dwarf_entry root;
            whet_dwarf_entries_open(&it, o.unit, 0);
            CHECK(whet_dwarf_entries_next(&it, &root) && root.has_children);
            wander(&it, root, &seed);
            CHECK_OK(whet_dwarf_entries_check(&it, &err));
        }
        close_file(&o);
    }
}

/* A checksum of the ranges of every entry but the root, and of the ranges of their locations. */
static uint64_t fold_addresses(const whet_dwarf_unit *unit)
{
    uint64_t sum = 0;
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, unit, 0);
    for (whet_dwarf_entry entry; whet_dwarf_entries_next(&it, &entry);) {
        whet_dwarf_ranges ranges;
        whet_dwarf_ranges_open_entry(&ranges, unit, entry.offset);
        for (whet_dwarf_range r; entry.depth && whet_dwarf_ranges_next(&ranges, &r);)
            sum = sum * 31 + r.start * 7 + r.end;
        for (whet_dwarf_attribute a; whet_dwarf_entries_next_attribute(&it, &a);) {
            whet_dwarf_locations list;
            whet_dwarf_locations_open(&list, unit, &a);
            for (whet_dwarf_location at;
                 a.name == DW_AT_location && whet_dwarf_locations_next(&list, &at);)
                sum = sum * 31 + at.range.start * 7 + at.range.end;
        }
    }
    return sum;
}

TEST(a_split_unit_has_the_addresses_of_a_whole_one)
{
    for (int version = 4; version <= 5; version++) {
        sh("clang-22 -O2 -gdwarf-%d" CHAIN
           " -o whole && clang-22 -O2 -gdwarf-%d -gsplit-dwarf" CHAIN " -o split",
           version, version);
        struct opened whole = open_file("whole"), skeleton = open_file("split");
        struct opened own = open_file("split-inline_chain_main.dwo");
        struct opened other = open_file("split-inline_chain_other.dwo");
        CHECK_OK(whet_dwarf_unit_read_split(own.unit, skeleton.unit, &own.header, &err));
        CHECK(fold_addresses(whole.unit) != 0);
        assert_int_equal(fold_addresses(own.unit), fold_addresses(whole.unit));
        CHECK(!whet_dwarf_unit_read_split(other.unit, skeleton.unit, &other.header, &err));
        CHECK_CONTAINS(err.message, "other.dwo: has no split unit with id");
        close_file(&other);
        close_file(&own);
        close_file(&skeleton);
        close_file(&whole);
    }
}

struct reader {
    pthread_t thread;
    const whet_dwarf_unit *unit;
    uint64_t sum;
};

static void *read_often(void *context)
{
    struct reader *reader = context;
    for (int i = 0; i < 1000; i++)
        reader->sum += fold_addresses(reader->unit);
    return NULL;
}

TEST(threads_share_a_unit)
{
    sh("gcc -g -gz -O2" CHAIN " -o shared");
    struct opened o = open_file("shared");
    struct reader readers[4] = {0};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        readers[i].unit = o.unit;
        CHECK(pthread_create(&readers[i].thread, NULL, read_often, &readers[i]) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        CHECK(pthread_join(readers[i].thread, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        CHECK(readers[i].sum && readers[i].sum == 1000 * fold_addresses(o.unit));
    close_file(&o);
}

TEST(what_cannot_be_read_is_refused_with_its_cause)
{
    CHECK(!whet_dwarf_open_sections("odd", NULL, 0, 3, false, &err));
    assert_string_equal(err.message, "odd: an address is not 2, 4 or 8 bytes");

    whet_dwarf *empty = raw_sections_open(&(struct raw_sections){.address_size = 8});
    whet_dwarf_unit *unit = whet_dwarf_unit_new(empty, &err);
    whet_dwarf_unit_header header;
    CHECK(!whet_dwarf_unit_read(unit, WHET_DEBUG_INFO, 0, &header, &err));
    CHECK_CONTAINS(err.message, "raw: .debug_info+0");
    CHECK(!whet_dwarf_unit_read(unit, WHET_DEBUG_LINE, 0, &header, &err));
    CHECK(err.status == WHET_NOT_FOUND && header.end_offset == UINT64_MAX);
    whet_dwarf_entries it;
    whet_dwarf_entry entry;
    whet_dwarf_entries_open(&it, unit, 0);
    CHECK(!whet_dwarf_entries_next(&it, &entry) && !whet_dwarf_entries_check(&it, &err));
    whet_dwarf_unit_free(unit);
    whet_dwarf_close(empty);

    sh("gcc -g -gdwarf-4 -gsplit-dwarf" CHAIN " -o packed && llvm-dwp-22 -e packed -o packed.dwp");
    CHECK(!whet_dwarf_open("packed.dwp", &err) && err.status == WHET_UNSUPPORTED);
    CHECK_CONTAINS(err.message, "packed.dwp: is a package");
}
