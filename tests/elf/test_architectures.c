/* SPDX-License-Identifier: MIT
 * Binaries for other processors, linked and relocatable, are read on this one. */
#include "support/source_frames.h"

static const char *const targets[] = {
    "aarch64-linux", "aarch64_be-linux", "i386-linux",  "thumbv7-linux-gnueabi",
    "riscv64-linux", "riscv32-linux",    "s390x-linux", "powerpc-linux",
};

/* Two units, so that the second one's offsets need relocating. */
static void build(const char *target)
{
    sh("for unit in main other; do clang-22 --target=%s -g -O2 -Dcold= -fno-unwind-tables -c "
       "\"$FIXTURES/inline_chain_$unit.c\" -o $unit.o || exit; done; "
       "ld.lld-22 -r main.o other.o -o object.o && ld.lld-22 -e main main.o other.o -o linked",
       target);
}

TEST(lines_and_inline_frames_match_llvm)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        build(targets[i]);
        CHECK_CONTAINS(check_against_llvm("linked", code_addresses("linked", 4096)), "chain_leaf");
        struct address_list addresses = code_addresses("object.o", 4096);
        char **got = describe_addresses("object.o", addresses, 1, NULL);
        assert_string_equal(take_warnings(), "");
        /* llvm-symbolizer is given the same code, linked at the same addresses. */
        sh("ld.lld-22 --no-relax -e main --image-base=0 -Ttext=0x10000 object.o -o placed");
        for (size_t k = 0; k < addresses.count; k++)
            addresses.items[k] += 0x10000;
        char **want = describe_with_llvm("placed", addresses);
        CHECK_CONTAINS(got[8], "main");
        for (size_t k = 0; k < addresses.count; k++)
            if (strcmp(got[k], want[k]) != 0)
                FAIL("%s: %#zx: got %s, want %s", targets[i], k, got[k], want[k]);
    }
}

/* Assemblers mark code and data with $x, $a, $t and $d, and RISC-V's keeps its .L labels. Taken for
 * functions, they would end a routine that has no size. */
TEST(mapping_symbols_and_local_labels_are_not_functions)
{
    const char *marking[] = {"aarch64-linux", "armv7-linux-gnueabi", "riscv64-linux"};
    write_file("routine.s", bytes_of(".globl routine\nroutine: nop\n.word 1\n.Linner: nop\nnop\n"
                                     ".data\n.word .Linner\n"));
    for (size_t i = 0; i < COUNT_OF(marking); i++) {
        sh("clang-22 --target=%s -Wa,-L -c routine.s && "
           "ld.lld-22 --discard-none -e routine --image-base=0 -Ttext=0x10000 routine.o -o routine",
           marking[i]);
        const char *symbols = sh("llvm-readelf-22 -s routine");
        CHECK_CONTAINS(symbols, " $d");
        CHECK_CONTAINS(symbols, " .Linner");
        assert_string_equal(sh("{ whet addr2line -f -e routine.o 0 4 8 9 && "
                               "whet addr2line -f -e routine 10000 10004 10008 10009; } | "
                               "awk 'NR %% 2' | uniq -c | xargs"),
                            "8 routine\n");
    }
}
