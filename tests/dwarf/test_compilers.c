/* SPDX-License-Identifier: MIT
 * Frames agree with llvm-symbolizer's at every code address of small programs. */
#include "support/source_frames.h"

#define CHAIN "$FIXTURES/inline_chain_main.c $FIXTURES/inline_chain_other.c"

static char *check_build(const char *command)
{
    sh("%s -o program", command);
    return check_against_llvm("program", code_addresses("program", 20000));
}

/* The names make sure that agreeing is not a matter of both finding nothing. */
static void check_chain(const char *compiler)
{
    char *frames = check_build(text("%s -O2 " CHAIN, compiler));
    CHECK_CONTAINS(frames, "\nchain_leaf|chain_leaf|/");
    CHECK_CONTAINS(frames, ";chain_middle|chain_middle|/");
    CHECK_CONTAINS(frames, ";main|main|/");
    CHECK_CONTAINS(frames, ";chain_other|chain_other|/");
}

TEST(gcc_in_each_version)
{
    for (int version = 2; version <= 5; version++)
        check_chain(text("gcc -gdwarf-%d", version));
}

TEST(clang_in_each_version)
{
    for (int version = 2; version <= 5; version++)
        check_chain(text("clang-22 -gdwarf-%d -fdebug-info-for-profiling", version));
}

TEST(addresses_that_are_an_index_and_an_offset)
{
    const char *clang = "clang-22 -gdwarf-5 -mllvm -minimize-addr-in-v5=Form";
    const char *flags[] = {"", "-gsplit-dwarf", "-ffunction-sections -Wl,--gc-sections",
                           "--target=powerpc-linux-gnu -nostdlib -static -fuse-ld=lld -Wl,-e,main"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        check_chain(text("%s %s", clang, flags[i]));
        CHECK_CONTAINS(
            sh("shopt -s nullglob; llvm-dwarfdump-22 --debug-abbrev program *.dwo; rm -f *.dwo"),
            "DW_FORM_LLVM_addrx_offset");
    }
}

TEST(offsets_of_64_bits)
{
    check_chain("gcc -gdwarf-5 -gdwarf64");
    check_chain("gcc -gdwarf-4 -gdwarf64 -gno-as-loc-support");
    check_chain("clang-22 -gdwarf-5 -gdwarf64 -ffunction-sections");
}

TEST(addresses_of_32_bits)
{
    check_chain("gcc -m32 -gdwarf-4 -nostdlib -Wl,-e,main");
    check_chain("clang-22 -m32 -gdwarf-5 -nostdlib -Wl,-e,main -ffunction-sections -fuse-ld=lld");
}

TEST(big_endian_files)
{
    const char *clang = "clang-22 -nostdlib -static -fuse-ld=lld -Wl,-e,main -ffunction-sections";
    check_chain(text("%s --target=powerpc64-linux-gnu -gdwarf-5 -gdwarf-aranges", clang));
    check_chain(text("%s --target=powerpc-linux-gnu -gdwarf-4", clang));
}

TEST(static_and_compressed_files)
{
    check_chain("gcc -g -static -nostdlib -Wl,-e,main -gz=zlib");
    check_chain("clang-22 -g -no-pie -fuse-ld=lld -Wl,--compress-debug-sections=zstd");
}

/* After a reference into another unit, strings and further references belong to that unit. */
TEST(names_are_found_across_units_after_link_time_optimization)
{
    const char *builds[] = {"gcc -g -flto", "gcc -gdwarf-2 -flto",
                            "clang-22 -g -flto -fuse-ld=lld"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        check_chain(builds[i]);
        CHECK_CONTAINS(sh("readelf --debug-dump=abbrev program"), "DW_FORM_ref_addr");
    }
}

/* A reader that picks .debug_ranges or .debug_rnglists once for the file misreads half of it. */
TEST(each_unit_has_its_own_version)
{
    sh("gcc -O2 -gdwarf-4 -ffunction-sections -c $FIXTURES/inline_chain_main.c -o four.o &&"
       "gcc -O2 -gdwarf-5 -ffunction-sections -c $FIXTURES/inline_chain_other.c -o five.o");
    char *frames = check_build("gcc four.o five.o");
    CHECK_CONTAINS(frames, ";main|");
    CHECK_CONTAINS(frames, ";chain_other|");
    sh("readelf -SW program | grep -c -E 'debug_(ranges|rnglists)' | grep -x 2");
}

/* GCC puts a lambda and a local class's method under a function whose ranges don't hold them. */
TEST(cplusplus_methods_lambdas_and_templates)
{
    const char *builds[] = {"g++ -g -O2", "g++ -gdwarf-4 -O0 -fdebug-types-section",
                            "g++ -g -O2 -flto", "clang++-22 -g -O2 -fdebug-types-section"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        char *frames = check_build(text("%s $FIXTURES/inline_shapes.cpp", builds[i]));
        CHECK_CONTAINS(frames, "area|_ZNK6shapes6Square4areaEv|");
        CHECK_CONTAINS(frames, "\nmethod|");
        CHECK_CONTAINS(frames, "operator()|");
    }
}
