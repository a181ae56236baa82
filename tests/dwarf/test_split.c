/* SPDX-License-Identifier: MIT
 * A build with split units or type units gives the frames of the same build without them. */
#include "support/source_frames.h"

#define CHAIN "$FIXTURES/inline_chain_main.c $FIXTURES/inline_chain_other.c"
#define SHAPES "$FIXTURES/inline_shapes.cpp"

static const char *const compilers[] = {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -gdwarf-4",
                                        "clang-22 -gdwarf-5"};

/* dwp knows only version 4, and llvm-dwp loops for ever on GCC's version 5 and on 64-bit DWARF. */
static const char *const packers[] = {"dwp", NULL, "llvm-dwp-22", "llvm-dwp-22"};

/* Compiles each source to an object of its own, in a clean folder, and links them. */
static void build(const char *compiler, const char *sources)
{
    sh("rm -rf *.o *.dwo *.dwp moved && %s -c %s && %s *.o -o program -lstdc++", compiler, sources,
       compiler);
}

static char *frames_of_build(const char *compiler, const char *sources)
{
    build(compiler, sources);
    char *frames = describe_file("program", NULL);
    assert_string_equal(take_warnings(), "");
    return frames;
}

static void check_frames(const char *path, const struct elf_search *search, const char *want)
{
    char *got = describe_file(path, search);
    assert_string_equal(take_warnings(), "");
    check_same_frames(got, want);
}

/* Checks the .dwo files, then a package of them unless `packer` is NULL. Returns the frames. */
static char *check_split(const char *compiler, const char *sources, const char *packer)
{
    char *want = frames_of_build(compiler, sources);
    build(text("%s -gsplit-dwarf", compiler), sources);
    check_frames("program", NULL, want);
    if (!packer)
        return want;
    sh("timeout 60 %s *.dwo -o program.dwp && rm *.dwo", packer);
    check_frames("program", NULL, want);
    return want;
}

/* Only a unit after the first has bases other than 0, and only range lists use some of them. */
TEST(split_units_take_the_right_bases_from_the_skeleton)
{
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        char *frames =
            check_split(text("%s -O2", compilers[i]), CHAIN " -ffunction-sections", packers[i]);
        CHECK_CONTAINS(frames, "\nchain_leaf|chain_leaf|/");
        CHECK_CONTAINS(frames, ";chain_other|chain_other|/");
        check_split(text("%s -O2", compilers[i]), CHAIN, packers[i]);
    }
}

TEST(other_encodings_of_split_units)
{
    check_split("clang-22 -O2 -gdwarf-5 -gdwarf64 -ffunction-sections", CHAIN, NULL);
    check_split("gcc -O2 -gdwarf-4 -gz=zlib", CHAIN, "dwp");
    const char *big_endian = "clang-22 -O2 -g --target=powerpc-linux-gnu -ffunction-sections";
    const char *link = "ld.lld-22 -e main *.o -o program";
    sh("rm -f *.o *.dwp && %s -c " CHAIN " && %s", big_endian, link);
    char *want = describe_file("program", NULL);
    sh("%s -gsplit-dwarf -c " CHAIN " && %s", big_endian, link);
    check_frames("program", NULL, want);
    sh("rm *.dwo && %s -gsplit-dwarf=single -c " CHAIN " && %s", big_endian, link);
    check_frames("program", NULL, want);
}

/* Methods are declared in their class, which moves to a type unit. GCC gives each such unit a
 * section of its own in a .dwo file, ahead of the one that is wanted. */
TEST(type_units_lose_no_names)
{
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        char *want = frames_of_build(text("%s -O1", compilers[i]), SHAPES);
        CHECK_CONTAINS(want, "area|_ZNK6shapes6Square4areaEv|");
        char *compiler = text("%s -O1 -fdebug-types-section", compilers[i]);
        check_same_frames(check_split(compiler, SHAPES, packers[i]), want);
        CHECK_CONTAINS(sh("llvm-dwarfdump-22 --debug-abbrev *.dw[op]"), "DW_TAG_type_unit");
    }
}

TEST(units_of_one_file_refer_to_each_other)
{
    for (int version = 4; version <= 5; version++) {
        char *clang = text("clang-22 -O2 -gdwarf-%d -flto -fuse-ld=lld " CHAIN, version);
        sh("rm -f *.dwp && %s -o program", clang);
        char *want = describe_file("program", NULL);
        sh("%s -gsplit-dwarf -Wl,-mllvm,-split-dwarf-cross-cu-references -o program", clang);
        CHECK_CONTAINS(sh("llvm-dwarfdump-22 --debug-abbrev program[-_]dwo/*"), "DW_FORM_ref_addr");
        check_frames("program", NULL, want);
    }
}

static char *frames_of_main(void)
{
    return describe_addresses("program", function_addresses("program", "main"), 2, NULL)[0];
}

TEST(without_its_file_a_skeleton_gives_lines_and_one_warning)
{
    write_file("a.c", bytes_of("\n\nint main(void) { return 0; }\n"));
    write_file("b.c", bytes_of("int other(void) { return 0; }\n"));
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        build(text("%s -gsplit-dwarf -gno-column-info", compilers[i]), "a.c b.c");
        sh("rm *.dwo");
        CHECK_CONTAINS(describe_file("program", NULL), "/b.c|1|0|0|0;");
        char *warnings = take_warnings();
        CHECK_CONTAINS(next_line(&warnings), "/a.dwo: is missing; program has no inline frames");
        CHECK(!next_line(&warnings));
    }
}

/* The file of a later build has other ranges and names for the same addresses. */
TEST(a_file_of_another_build_is_not_used)
{
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        write_file("a.c", bytes_of("int main(void) { return 0; }\n"));
        build(text("%s -gsplit-dwarf", compilers[i]), "a.c");
        sh("mv a.dwo right && echo 'int later(void) { return 1; }' > a.c && %s -gsplit-dwarf -c "
           "a.c",
           compilers[i]);
        CHECK(strncmp(frames_of_main(), "||/", 3) == 0);
        CHECK_CONTAINS(take_warnings(), "/a.dwo: is of another build");
        if (packers[i]) {
            sh("%s a.dwo -o program.dwp && rm a.dwo", packers[i]);
            CHECK(strncmp(frames_of_main(), "||/", 3) == 0);
            CHECK_CONTAINS(take_warnings(), "program.dwp: is of another build");
        }
        sh("mv right a.dwo");
        CHECK_CONTAINS(frames_of_main(), "main|main|/");
        assert_string_equal(take_warnings(), "");
    }
}

TEST(a_skeleton_may_hold_the_inlined_calls_itself)
{
    for (int version = 4; version <= 5; version++) {
        char *clang = text("clang-22 -O2 -gdwarf-%d", version);
        char *want = frames_of_build(clang, CHAIN);
        build(text("%s -gsplit-dwarf -fsplit-dwarf-inlining", clang), CHAIN);
        check_frames("program", NULL, want);
        sh("rm *.dwo");
        char *frames = describe_file("program", NULL);
        CHECK_CONTAINS(frames, "\nchain_leaf|chain_leaf|/");
        CHECK_CONTAINS(frames, ";chain_other|chain_other|/");
        CHECK_CONTAINS(take_warnings(), "is missing");
    }
}

TEST(files_are_found_after_the_build_has_moved)
{
    const char *gcc = "gcc -O2 -gdwarf-4 -fdebug-prefix-map=$PWD=/gone";
    char *want = frames_of_build(gcc, CHAIN);
    build(text("%s -gsplit-dwarf", gcc), CHAIN);
    sh("mkdir -p moved/store moved/gone && mv program *.dwo moved");
    check_frames("moved/program", NULL, want);
    sh("mv moved/*.dwo moved/gone");
    check_frames("moved/program", &(struct elf_search){.symfs = "moved"}, want);
    sh("mv moved/gone/*.dwo moved/store");
    check_frames("moved/program", &(struct elf_search){.debug_dir = "moved/store"}, want);
    sh("cd moved && llvm-dwp-22 store/*.dwo -o store/program.dwp && rm store/*.dwo");
    check_frames("moved/program", &(struct elf_search){.debug_dir = "moved/store"}, want);
    sh("cd moved && mv store/program.dwp . && objcopy --only-keep-debug program program.debug");
    check_frames("moved/program.debug", NULL, want);
}

TEST(random_damage_to_split_files_is_survived)
{
    for (int version = 4; version <= 5; version++) {
        build(text("clang-22 -O2 -gdwarf-%d -gsplit-dwarf -ffunction-sections", version), CHAIN);
        CHECK_CONTAINS(warnings_after_damage("program", "inline_chain_main.dwo"), ".dwo: .debug_");
        sh("llvm-dwp-22 *.dwo -o program.dwp && rm *.dwo");
        CHECK_CONTAINS(warnings_after_damage("program", "program.dwp"), ".debug_cu_index: ");
    }
}
