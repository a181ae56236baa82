/* SPDX-License-Identifier: MIT
 * A program gives the same frames after dwz has moved its names to partial units and other files.
 */
#include "support/source_frames.h"

static const char *const link_styles[] = {"", "--dwarf-5"};

/* Leaves "program" and "twin", each of two units that have much in common. Returns the frames. */
static char *build(int version)
{
    sh("rm -rf common tree; test -e built%1$d || { "
       "g++ -O1 -gdwarf-%1$d -c $FIXTURES/inline_shapes.cpp -o one.o &&"
       "g++ -O1 -gdwarf-%1$d -c $FIXTURES/inline_shapes.cpp -o two.o "
       "    -Dmain=second -Dsink=drain -Dshapes=forms && g++ one.o two.o -o built%1$d; } &&"
       "cp built%1$d program && cp built%1$d twin",
       version);
    char *frames = describe_file("program", NULL);
    CHECK_CONTAINS(frames, "area|_ZNK6shapes6Square4areaEv|");
    return frames;
}

static void check_frames(const char *path, const struct elf_search *search, const char *want)
{
    char *got = describe_file(path, search);
    assert_string_equal(take_warnings(), "");
    check_same_frames(got, want);
}

TEST(names_are_found_in_partial_units)
{
    for (int version = 4; version <= 5; version++) {
        char *want = build(version);
        sh("dwz program");
        CHECK_CONTAINS(sh("readelf --debug-dump=abbrev program"), "DW_TAG_imported_unit");
        check_frames("program", NULL, want);
    }
}

TEST(names_are_found_through_both_kinds_of_link)
{
    const char *forms[] = {"DW_FORM_GNU_ref_alt", "DW_FORM_ref_sup4"};
    for (int version = 4; version <= 5; version++) {
        for (size_t i = 0; i < COUNT_OF(link_styles); i++) {
            char *want = build(version);
            sh("dwz %s -m $PWD/common program twin", link_styles[i]);
            CHECK_CONTAINS(sh("readelf --debug-dump=abbrev program"), forms[i]);
            check_frames("program", NULL, want);
        }
    }
}

/* Distributions reach a debug file through a link in .build-id, from where the path leads nowhere.
 */
TEST(a_relative_path_starts_from_the_real_file)
{
    char *want = build(5);
    sh("mkdir -p tree/bin tree/links/deep && mv program twin tree/bin &&"
       "dwz -r -m tree/common tree/bin/* && ln -s ../../bin/program tree/links/deep/program");
    check_frames("tree/links/deep/program", NULL, want);
}

TEST(the_file_is_found_under_other_roots_and_by_its_id)
{
    for (size_t i = 0; i < COUNT_OF(link_styles); i++) {
        char *want = build(5);
        sh("dwz %s -m common -M /usr/lib/debug/.dwz/whet-test program twin &&"
           "mkdir -p tree/usr/lib/debug/.dwz && cp common tree/usr/lib/debug/.dwz/whet-test",
           link_styles[i]);
        check_frames("program", &(struct elf_search){.symfs = "tree"}, want);
        check_frames("program", &(struct elf_search){.debug_dir = "tree/usr/lib/debug"}, want);
        sh("objcopy --dump-section %s=link program copy &&"
           "id=$(tail -c 20 link | od -An -v -tx1 | tr -d ' \\n') &&"
           "mkdir -p tree/.build-id/${id:0:2} && mv common tree/.build-id/${id:0:2}/${id:2}.debug",
           i ? ".debug_sup" : ".gnu_debugaltlink");
        check_frames("program", &(struct elf_search){.debug_dir = "tree"}, want);
    }
}

/* Keeps each frame's file name, line and column. The build's folder is a string that dwz moves. */
static char *places_of(const char *frames)
{
    write_file("frames", bytes_of(frames));
    return sh(
        "sed -E 's,[^|;]*\\|[^|]*\\|([^|]*/)?([^|/]*\\|[0-9]+\\|[0-9]+)[^;]*;,\\2;,g' frames");
}

TEST(lines_are_right_when_the_file_is_missing_or_of_another_build)
{
    for (size_t i = 0; i < COUNT_OF(link_styles); i++) {
        build(4);
        sh("dwz %s -m other program twin", link_styles[i]);
        char *want = places_of(build(5));
        sh("dwz %s -m common program twin", link_styles[i]);
        const char *changes[] = {"mv other common", "rm common"};
        for (size_t k = 0; k < COUNT_OF(changes); k++) {
            sh("%s", changes[k]);
            char *frames = describe_file("program", NULL), *warnings = take_warnings();
            CHECK_LACKS(frames, "_ZNK6shapes6Square4areaEv");
            check_same_frames(places_of(frames), want);
            CHECK_CONTAINS(next_line(&warnings), "program: found no supplementary file /");
            CHECK(!next_line(&warnings));
        }
    }
}

TEST(random_damage_to_the_file_is_survived)
{
    build(5);
    sh("dwz --dwarf-5 -m common program twin");
    CHECK_CONTAINS(warnings_after_damage("program", "common"), "common: .debug_");
}
