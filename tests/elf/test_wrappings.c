/* SPDX-License-Identifier: MIT
 * However debug info is stored, whet addr2line gives the answers that LLVM gives for the plain
 * file. */
#include "support/source_frames.h"

#define CHAIN "\"$FIXTURES\"/inline_chain_{main,other}.c"

/* Lists every address of the functions in .text, and so none of the padding between them. */
static void list_addresses(const char *file)
{
    sh("objdump -t %s | awk '/ F \\.text\\t/ { print $1, $5 }' | while read -r start size; do "
       "printf '%%#x\\n' $(seq $((16#$start)) $((16#$start + 16#$size - 1))); done > addresses",
       file);
}

/* `cut` is a sed script that removes what the two are not meant to agree on. */
static char *check_answers(const char *stored, const char *plain, const char *cut)
{
    list_addresses(plain);
    struct outcome result =
        attempt("whet addr2line -fi -e %1$s < addresses | sed -E '%3$s' > ours && "
                "llvm-addr2line-22 -fi -e %2$s < addresses | sed -E '%3$s' | diff ours - | head",
                stored, plain, cut);
    if (result.status != 0 || *result.err)
        FAIL("%s:\n%s%s", stored, result.out, result.err);
    return sh("cat ours");
}

static void check_frames(const char *stored, const char *plain)
{
    /* GNU's style repeats a discriminator on the callers' lines, and writes line 0 as "?". */
    char *answers = check_answers(stored, plain, "s/ \\(discriminator.*//; s/:\\?$/:0/");
    CHECK_CONTAINS(answers, "chain_leaf\n");
    CHECK_CONTAINS(answers, "inline_chain_other.c:");
}

TEST(compressed_sections)
{
    const char *kinds[] = {"zlib-gnu", "zlib", "zstd"};
    sh("gcc -g -O2 -Dcold= -nostdlib -e main " CHAIN " -o plain");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        sh("objcopy --compress-debug-sections=%s plain %s && ! cmp -s plain %s", kinds[i], kinds[i],
           kinds[i]);
        check_frames(kinds[i], "plain");
    }
    CHECK_CONTAINS(sh("readelf -SW zlib-gnu"), ".zdebug_info");
}

/* Like a kernel module, it is several units that `ld -r` has joined, with code outside .text. LLVM
 * confuses such sections, which all start at 0, so it is given a linked copy. */
TEST(relocatable_objects_in_each_wrapping)
{
    const char *compilers[] = {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -gdwarf-5"};
    write_file("script", bytes_of("SECTIONS { .text 0 : { *(.text) } }"));
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s -O2 -r -Wl,--build-id " CHAIN " -o module.ko && xz -0fk module.ko && "
           "objcopy --compress-debug-sections=zlib-gnu module.ko old.ko && "
           "objcopy --only-keep-debug module.ko module.debug && "
           "objcopy -g --add-gnu-debuglink=module.debug module.ko stripped.ko && "
           "ld -T script module.ko -o linked",
           compilers[i]);
        const char *forms[] = {"module.ko", "module.ko.xz", "old.ko", "stripped.ko"};
        for (size_t k = 0; k < COUNT_OF(forms); k++)
            check_frames(forms[k], "linked");
    }
}

/* As distributions make it: it has only the functions that .dynsym lacks. */
TEST(mini_debug_info_beside_exported_names)
{
    sh("gcc -O2 -Dcold= -shared -fPIC -nostdlib " CHAIN " -o full && "
       "objcopy --only-keep-debug full mini && objcopy -S -K chain_rare mini && xz mini && "
       "objcopy -S --add-section .gnu_debugdata=mini.xz full shipped");
    char *names = check_answers("shipped", "full", "/:/d");
    CHECK_CONTAINS(names, "chain_rare\n");
    CHECK_CONTAINS(names, "chain_other\n");
}
