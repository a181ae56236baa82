/* SPDX-License-Identifier: MIT
 * whet symbolize beside llvm-symbolizer and llvm-addr2line. */
#include "support/dropins.h"
#include "support/elf_tools.h"

static void build_shop(void)
{
    build_subject("shop", "clang++-22 -O2 -g -fdebug-info-for-profiling -Wl,--build-id");
    list_subject_addresses("shop", "addresses");
    sh("echo 0x10 >> addresses");
}

TEST(each_flag_matches_in_each_style)
{
    build_shop();
    static const char *const flags[] = {
        "",
        "-ap",
        "--no-inlines --no-demangle -a",
        "--functions=short -s",
        "--functions=short --no-inlines -p",
        "--functions=none --relativenames -p",
        "--verbose",
        "--verbose --no-inlines --skip-line-zero --basenames",
        "--skip-line-zero",
        "--print-source-context-lines=3",
        "--adjust-vma=0x10 --print-address",
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        CHECK_CONTAINS(check_as_model("for style in LLVM GNU JSON; do llvm-symbolizer -e shop %s "
                                      "--output-style=$style < addresses; done",
                                      flags[i]),
                       "shop.cpp");
    CHECK_CONTAINS(sh("whet symbolize -e shop --skip-line-zero < addresses"), " (approximate)");
}

TEST(each_spelling_of_a_flag_matches)
{
    build_shop();
    sh("echo '--obj=shop -p' > flags");
    static const char *const commands[] = {
        "llvm-symbolizer --exe shop --inlining=false -demangle=false -f=short",
        "llvm-symbolizer -e=shop --no-inlines --inlining -demangle=true --functions",
        "llvm-symbolizer @flags --default-arch=x86_64 --cache-size=1 --relative-address",
        "llvm-symbolizer --obj shop --no-debuginfod --no-untag-addresses --color --disable-gsym",
        "llvm-symbolizer -e shop --dsym-hint=a.dSYM --gsym-file-directory=src",
        "LLVM_SYMBOLIZER_OPTS='-p --no-inlines' llvm-symbolizer -ie shop",
        "llvm-addr2line -e shop",
        "llvm-addr2line -afiCpse shop",
        "LLVM_ADDR2LINE_OPTS=-f llvm-addr2line -e shop --output-style=LLVM",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        CHECK_CONTAINS(check_as_model("%s < addresses", commands[i]), "shop.cpp:17");
    CHECK_CONTAINS(sh("whet symbolize --version"), "LLVM version 22");
}

TEST(requests_name_their_objects_and_kinds)
{
    build_shop();
    build_subject("other one", "clang++-22 -O0 -gdwarf-4 -no-pie");
    build_subject("shop.o", "clang++-22 -O2 -g -c");
    uint64_t ring = nm_address("shop", "ring"), opened = nm_address("shop", "_ZN4shop6openedE");
    write_file("requests",
               bytes_of(text("shop %#" PRIx64 "\nCODE \"other one\" %#" PRIx64 "\n"
                             "CODE FILE:shop %" PRIu64 "\n'other one' main\nshop ring+4\n"
                             "shop absent\nDATA shop %#" PRIx64 "\nDATA shop %#" PRIx64 "\n"
                             "DATA shop %#" PRIx64 "\nDATA shop 0\nshop.o main\n"
                             "shop:x86_64 %#" PRIx64 "\n",
                             ring, nm_address("other one", "choose"), ring + 1, opened + 1,
                             nm_address("shop", "_ZL5table") + 9, ring, ring)));
    char *all = check_as_model("for flags in '' -ap --output-style={GNU,JSON}{,' -p'}; do"
                               "  llvm-symbolizer $flags < requests; done");
    CHECK_CONTAINS(all, text("shop::opened\n%" PRIu64 " 4\n", opened));
    CHECK_CONTAINS(all, "shop.cpp:10\n");
    CHECK_CONTAINS(
        check_as_model("for flags in '' -p; do head -n 4 requests | "
                       "xargs -d '\\n' llvm-symbolizer --output-style=JSON $flags; done"),
        "[{\"Address\"");
}

/* Every section of an object starts at 0, and the model may take the symbol from another. */
TEST(an_address_in_an_object_is_in_its_text)
{
    build_subject("shop.o", "clang++-22 -O2 -g -c");
    assert_string_equal(sh("whet symbolize -se shop.o 0x4"), "ring\nshop.cpp:32:24\n\n");
}

/* A client that waits for the reply to a line hangs unless each gets one. */
TEST(every_line_gets_the_models_reply)
{
    build_shop();
    sh("printf '%%s\\n' , '' ' ' 0x 0xfffffffffffffffff -1 1ab 'CODE ' DATA shop 'shop 0 "
       "1' "
       "'absent 0' 'absent 1' 'DATA 0x1 1' 'src 0' 'src/shop.cpp 0' '\"shop 0' 'FILE:' "
       "'FILE:FILE:shop 0' 'BUILDID:xyz 0' 'BUILDID:abcd 0' 'shop main+' 'shop +1' > odd");
    check_as_model("for flags in {'','-e shop'}{'',' -a',' --output-style=JSON'}; do"
                   "  llvm-symbolizer $flags < odd; done");
    check_as_model("llvm-addr2line -aife shop < odd");
}

/* The model does not find the name, and lets a label reach past its section. */
TEST(data_is_found_by_name_and_labels_end_with_their_section)
{
    build_shop();
    assert_string_equal(
        sh("whet symbolize -e shop 'DATA sink' 'DATA ,' | sed 's,.*/,,'"),
        text("sink\n%" PRIu64 " 4\nshop.cpp:5\n\n??\n0 0\n??:?\n\n", nm_address("shop", "sink")));
    assert_string_equal(sh("whet symbolize -e shop 0xfffffff"), "??\n??:0:0\n\n");
}

TEST(code_that_is_linked_at_zero_keeps_its_lines)
{
    build_shop();
    write_file("boot.c", bytes_of("int f(int x) {\n return x + 1; }\nint main() { return f(2); }"));
    const char *compilers[] = {"gcc", "clang-22 --target=thumbv7m-none-eabi -fuse-ld=lld "
                                      "-Wl,--image-base=0"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s -g -nostdlib -static -Wl,-Ttext=0,-e,main boot.c -o boot", compilers[i]);
        CHECK_CONTAINS(check_as_model("llvm-symbolizer -e boot 4 0x10"), "boot.c:3");
    }
}

TEST(operator_templates_and_suffixes_are_spelled_as_the_model_does)
{
    build_shop();
    sh("for name in _ZltIiEbT_S0_ _ZlsIiEbT_S0_ _Z1fi.llvm.7 _ZN1a1b17h0123456789abcdefE.llvm.12; "
       "do echo \".type $name,@function; $name: ret; .size $name,1\"; done | as -o names.o");
    CHECK_LACKS(check_as_model("llvm-symbolizer -e names.o 0 1 2 3"), "_Z");
}

TEST(failures_match)
{
    build_shop();
    static const char *const flags[] = {
        "-e absent",      "-e absent --output-style=JSON", "-e src", "-e src/shop.cpp", "--what",
        "--build-id=xyz", "--build-id=ab -e shop",
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        CHECK_CONTAINS(check_as_model("llvm-symbolizer %s 0 || echo $?", flags[i]), "1\n");
    /* The model does not end this line. */
    CHECK_CONTAINS(check_as_model("llvm-symbolizer -e shop --adjust-vma=x 0 2>&1 | tr -d '\\n'"),
                   "but got 'x'");
}

TEST(what_is_not_supported_says_so)
{
    build_shop();
    struct outcome markup = attempt("whet symbolize --filter-markup");
    CHECK_CONTAINS(markup.err, "whet does not support '--filter-markup'");
    assert_int_equal(markup.status, 1);
    struct outcome locals = attempt("whet symbolize 'FRAME shop 0x1140'");
    CHECK_CONTAINS(locals.err, "whet does not list local variables");
    assert_string_equal(locals.out, "??\n\n");
}

TEST(debug_info_is_found_where_the_flags_say)
{
    build_shop();
    char *id = sh("readelf -n shop | awk '/Build ID/ { printf \"%%s\", $3 }'");
    sh("mkdir -p store/.build-id/%.2s && strip -g shop -o bare &&"
       "objcopy --only-keep-debug shop store/.build-id/%.2s/%s.debug",
       id, id, id + 2);
    const char *search = "llvm-symbolizer --debug-file-directory={store,src}";
    CHECK_CONTAINS(check_as_model("%s -e bare < addresses", search), "shop.cpp:17");
    CHECK_CONTAINS(check_as_model("%s --build-id=%s < addresses", search, id), "shop.cpp:17");
    CHECK_CONTAINS(check_as_model("sed 's/^/BUILDID:%s /' addresses | %s", id, search),
                   "shop.cpp:17");

    build_subject("split", "clang++-22 -O2 -g -gsplit-dwarf");
    list_subject_addresses("split", "some");
    sh("llvm-dwp-22 -e split -o elsewhere.dwp && rm ./*.dwo");
    CHECK_CONTAINS(check_as_model("llvm-symbolizer -e split --dwp=elsewhere.dwp < some"), "peek");
}

/* With line tables only, DWARF has "total" and the symbols have its scope. */
TEST(the_symbols_name_only_the_outermost_frame)
{
    build_subject("lines", "clang++-22 -O2 -gdwarf-4 -gline-tables-only");
    list_subject_addresses("lines", "some");
    const char *total = "shop::Till::total(int const*, int) const";
    CHECK_CONTAINS(check_as_model("llvm-symbolizer -e lines < some | grep -v shop.cpp"),
                   text("\npeek\n%s\n", total));
    CHECK_CONTAINS(sh("whet addr2line -fiCe lines < some | grep -v shop.cpp"),
                   text("\npeek\n%s\n", total));
    char *first = sh("nm lines | awk '/total/ { printf \"%%s\", $1 }'");
    CHECK_CONTAINS(check_as_model("addr2line -fiCe lines %s", first), total);
}
