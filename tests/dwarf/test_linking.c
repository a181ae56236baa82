/* SPDX-License-Identifier: MIT
 * What linkers and build systems do to debug information, on programs whose answers are known. */
#include "support/source_frames.h"

static void write_source(const char *path, const char *source)
{
    write_file(path, bytes_of(source));
}

static char *first_frames(const char *function, struct dwarf_counters *counters)
{
    char *frames =
        describe_addresses("program", function_addresses("program", function), 1, counters)[0];
    assert_string_equal(take_warnings(), "");
    return frames;
}

/* A discarded function is moved to address 0, from where a large one reaches over live code. */
TEST(discarded_code_does_not_take_the_addresses_of_live_code)
{
    write_source("dead.c", "void dead(void) { __asm__(\".fill 0x4000,1,0x90\"); }\n");
    write_source("live.c", "int main(void) { return 0; }\n");
    write_source("both.c", "#include \"dead.c\"\n#include \"live.c\"\n");
    const char *builds[] = {"clang-22 -g dead.c live.c", "clang-22 -g -fuse-ld=lld both.c",
                            "clang-22 -gdwarf-4 both.c", "gcc -g dead.c live.c", "gcc -g both.c"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("%s -fPIE -pie -ffunction-sections -Wl,--gc-sections -o program", builds[i]);
        CHECK(function_addresses("program", "main").items[0] < 0x4000);
        char *frames = first_frames("main", NULL);
        CHECK_CONTAINS(frames, "main|main|");
        CHECK_CONTAINS(frames, "live.c|1|");
        assert_string_equal(first_frames("_start", NULL), "");
    }
}

TEST(folded_functions_give_the_first_with_its_own_line)
{
    write_source("twins.c", "int first(int x) { return x * 3; }\n"
                            "int second(int x) { return x * 3; }\n"
                            "int main(int n, char **v) { return first(n) + second(n); }\n");
    sh("clang-22 -g -O1 -fno-inline -ffunction-sections -fuse-ld=lld -Wl,--icf=all twins.c "
       "-o program");
    assert_int_equal(function_addresses("program", "first").items[0],
                     function_addresses("program", "second").items[0]);
    CHECK_CONTAINS(first_frames("second", NULL), "first|first|");
    CHECK_CONTAINS(first_frames("second", NULL), "twins.c|1|");
}

/* Makes a.o, b.o and c.o, each with a function of its name. */
static void build_three_units(const char *a, const char *b, const char *c)
{
    sh("for f in a b c; do echo \"int $f(int x) { return x + '$f'; }\" > $f.c; done;"
       "%s -g -c a.c && %s -g -c b.c && %s -g -c c.c && gcc -nostdlib -Wl,-e,a [abc].o -o program",
       a, b, c);
}

/* Clang leaves its units out of .debug_aranges. */
TEST(units_are_found_when_aranges_lists_only_some)
{
    build_three_units("gcc", "clang-22", "gcc");
    assert_string_equal(sh("llvm-dwarfdump-22 --debug-aranges program | grep -c Header"), "2\n");
    char *frames = check_against_llvm("program", code_addresses("program", 1000));
    CHECK_CONTAINS(frames, "\na|a|");
    CHECK_CONTAINS(frames, "\nb|b|");
    CHECK_CONTAINS(frames, "\nc|c|");
}

TEST(units_without_wanted_addresses_are_never_decoded)
{
    const char *compilers[] = {"gcc", "clang-22"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        build_three_units(compilers[i], compilers[i], compilers[i]);
        bool has_aranges = strstr(sh("readelf -SW program"), ".debug_aranges") != NULL;
        assert_int_equal(has_aranges, i == 0);
        struct dwarf_counters counters;
        CHECK_CONTAINS(first_frames("b", &counters), "b|b|");
        assert_int_equal(counters.units, 3);
        assert_int_equal(counters.units_decoded, 1);
        assert_int_equal(counters.line_programs_run, 1);
        describe_addresses("program", (struct address_list){&(uint64_t){UINT64_MAX}, 1}, 1,
                           &counters);
        assert_int_equal(counters.units_decoded + counters.line_programs_run, 0);
        describe_addresses("program", code_addresses("program", 1000), 2, &counters);
        assert_int_equal(counters.units_decoded, 3);
        assert_int_equal(counters.line_programs_run, 3);
    }
}

TEST(only_one_copy_of_an_inline_function_is_decoded)
{
    sh("for f in a b c; do echo \"inline int shared() { return 1; } int $f() { return shared(); }\""
       " > $f.cc; done; g++ -g -nostdlib -Wl,-e,0 [abc].cc -o program");
    struct dwarf_counters counters;
    CHECK_CONTAINS(first_frames("_Z6sharedv", &counters), "/a.cc|1|");
    assert_int_equal(counters.units_decoded, 1);
}

/* Version 5 counts files and directories from 0, and earlier ones from 1. */
TEST(paths_are_the_same_in_every_version)
{
    sh("mkdir -p include src");
    write_source("include/leaf.h", "extern volatile int sink;\n"
                                   "static inline void leaf(void) { sink = 1; }\n");
    write_source("src/top.c",
                 "#include <leaf.h>\nvolatile int sink;\nvoid top(void) { leaf(); }\n");
    const char *builds[] = {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -gdwarf-4",
                            "clang-22 -gdwarf-5"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("%s -O2 -gno-column-info -fcf-protection=none -fdebug-prefix-map=$PWD=/build -Iinclude "
           "src/top.c -nostdlib -Wl,-e,top -o program",
           builds[i]);
        assert_string_equal(first_frames("top", NULL), "leaf|leaf|/build/include/leaf.h|2|0|0|2;"
                                                       "top|top|/build/src/top.c|3|0|0|3;");
    }
}

/* Directory 0 is the compilation directory, so joining the two would give ./sub/./sub/a.c. */
TEST(a_relative_build_directory_is_used_once)
{
    write_source("a.c", "int main(void) { return 0; }\n");
    for (int version = 4; version <= 5; version++) {
        sh("gcc -gdwarf-%d -fdebug-prefix-map=$PWD=./sub a.c -o program", version);
        CHECK_CONTAINS(first_frames("main", NULL), "main|main|./sub/a.c|1|");
    }
}

/* The merged call belongs to neither branch, and must not borrow a neighbour's line. */
TEST(line_zero_keeps_its_function_and_has_no_line)
{
    write_source("merged.c", "volatile int x, y;\n"
                             "__attribute__((noinline)) void both(void) { x++; }\n"
                             "int main(void) {\n"
                             "  if (x) { y = 1;\n both();\n"
                             "  } else { x = y * 5;\n both(); }\n"
                             "}\n");
    sh("clang-22 -O2 -g merged.c -o program");
    CHECK_CONTAINS(check_against_llvm("program", function_addresses("program", "main")),
                   "merged.c|0|");
}

/* In a linked file, address 0 marks discarded code. */
TEST(a_relocatable_object_has_live_code_at_address_zero)
{
    write_source("plain.c", "int main(void) { return 0; }\n");
    const char *builds[] = {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -g",
                            "gcc -g -gsplit-dwarf"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("%s -c plain.c -o program", builds[i]);
        assert_int_equal(function_addresses("program", "main").items[0], 0);
        CHECK_CONTAINS(first_frames("main", NULL), "main|main|/");
        CHECK_CONTAINS(first_frames("main", NULL), "plain.c|1|");
    }
}

TEST(a_file_without_debug_information_is_refused)
{
    write_source("plain.c", "int main(void) { return 0; }\n");
    sh("gcc -s plain.c -o stripped");
    whet_error err;
    struct elf *elf = elf_open("stripped", &err);
    CHECK_OK(elf);
    CHECK(!dwarf_lookup_open(elf, elf->path, NULL, NULL, &err) && err.status == WHET_NOT_FOUND);
    CHECK_CONTAINS(err.message, "stripped");
    elf_close(elf);
}
