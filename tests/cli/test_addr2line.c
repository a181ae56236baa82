/* SPDX-License-Identifier: MIT
 * whet addr2line beside GNU addr2line. */
#include "support/dropins.h"
#include "support/elf_tools.h"

static void build_shop(void)
{
    build_subject("shop", "g++ -O2 -g");
    list_subject_addresses("shop", "addresses");
}

TEST(every_combination_of_output_flags_matches)
{
    build_shop();
    char *all = check_as_model("for flags in -{,a}{,f}{,i}{,p}{,s}{,C}e; do"
                               "  addr2line $flags shop 0 $(head -n 90 addresses); done");
    CHECK_CONTAINS(all, " (inlined by) shop::Till::total(int const*, int) const at shop.cpp:24");
    CHECK_CONTAINS(all, "(discriminator ");
}

TEST(each_spelling_of_a_flag_matches)
{
    build_shop();
    sh("cp shop a.out; echo '-f \"-e\" shop' > flags");
    static const char *const flags[] = {
        "",
        "--exe=shop --addresses --functions --inlines --pretty-print --basenames --demangle",
        "--exe shop --func --pretty",
        "@flags -i",
        "-e nothing -e shop -f -f",
        "-f --demangle=auto",
        "-f --demangle=gnu-v3",
        "-f --demangle=java",
        "-f --demangle=rust",
        "-f --demangle=dlang",
        "-f --demangle=gnat",
        "-f --demangle=none",
        "-fCR --no-recurse-limit --recursion-limit -r --recurse-limit --no-recursion-limit",
        "-f -b elf64-x86-64",
        "-f --target=default",
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        CHECK_CONTAINS(check_as_model("addr2line %s < addresses", flags[i]), "shop.cpp:17");
    CHECK_CONTAINS(sh("whet addr2line --version"), "GNU addr2line");
}

TEST(other_compilers_and_kinds_of_file_match)
{
    static const char *const compilers[] = {
        "g++ -O0 -gdwarf-4 -no-pie",
        "g++ -O2 -g -shared -fPIC",
        "gcc -O2 -g -m32",
        "clang++-22 -O2 -gdwarf-4",
        "g++ -O2",
    };
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        char *name = text("kind%zu", i);
        build_subject(name, compilers[i]);
        list_subject_addresses(name, "some");
        CHECK_CONTAINS(check_as_model("addr2line -afiCe %s < some", name), "\nchoose\n");
    }
}

TEST(sections_symbols_and_variables_match)
{
    build_shop();
    build_subject("shop.o", "g++ -O2 -g -c");
    CHECK_CONTAINS(check_as_model("addr2line -afe shop.o 0 8 0x20 0x99999 ring ring+4"), "ring\n");
    CHECK_CONTAINS(check_as_model("addr2line -afe shop.o -j .text.startup 0 8 0x99999"), "main\n");
    CHECK_CONTAINS(check_as_model("addr2line -afe shop --section .text 0 8 0x99999"), "main\n");
    check_as_model("addr2line -afe shop -j .comment 0");
    CHECK_CONTAINS(check_as_model("addr2line -afCe shop main main+0x10 'ring + 3' choose+0 absent "
                                  "absent+4 _ZNK4shop4Till5totalEPKii+010"),
                   "\nring\n");
    CHECK_CONTAINS(check_as_model("addr2line -ae shop sink shop::opened"), "shop.cpp:10\n");
    /* The model names a variable by a label at its address, such as __bss_start. */
    assert_string_equal(sh("whet addr2line -fsCe shop sink shop::opened"),
                        "sink\nshop.cpp:5\nshop::opened\nshop.cpp:10\n");
}

TEST(failures_match)
{
    build_shop();
    build_subject("shop.o", "g++ -O2 -g -c");
    sh(": > empty; ar rc shop.a shop.o");
    static const char *const flags[] = {
        "-e absent",       "-e src",
        "-e src/shop.cpp", "-e shop.a",
        "-e /dev/null",    "-e shop -j .nothing",
        "-e shop -b what", "-e shop --demangle=what",
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        CHECK_CONTAINS(check_as_model("addr2line %s 0 || echo $?", flags[i]), "1\n");
    /* The model fails without a word. */
    CHECK_CONTAINS(sh("whet addr2line -e empty 0 2>&1 || echo $?"), "'empty' is empty\n1\n");
    /* The help that follows is our own. */
    check_as_model(
        "for flag in -Z --what -e; do addr2line $flag 2>&1 | sed -n 1p || echo $?; done");
}

/* perf and pprof follow each address with a line that is none, and wait for the reply to that. */
TEST(every_line_gets_the_models_reply)
{
    build_shop();
    assert_string_equal(check_as_model("printf ',\\n' | addr2line -aife shop"),
                        "0x0000000000000000\n??\n??:0\n");
    uint64_t ring = nm_address("shop", "ring");
    check_as_model("printf '%%s\\n' , '' ' ' ffffffffffffffff 1ffffffffffffffff -1 0x + xyz "
                   "'  %" PRIx64 "' '0X%" PRIX64 " more' %" PRIx64 "g | addr2line -aife shop",
                   ring, ring, ring);
}

TEST(saved_lists_of_addresses_are_read_alike)
{
    build_shop();
    char *want = sh("whet addr2line -afe shop < addresses");
    static const char *const filters[] = {
        "sed 's/$/\\r/'",
        "head -c -1",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "tr a-z A-Z",
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        assert_string_equal(sh("%s < addresses | whet addr2line -afe shop", filters[i]), want);
    struct outcome endless = attempt("yes 1 | tr -d '\\n' | whet addr2line -e shop");
    CHECK_CONTAINS(endless.err, "standard input: a line is longer than 1 MiB");
    assert_int_equal(endless.status, 1);
    struct outcome wide = attempt("iconv -t UTF-16 addresses | whet addr2line -e shop");
    CHECK_CONTAINS(wide.err, "standard input: line 1 has a NUL byte");
    assert_int_equal(wide.status, 1);
    CHECK_CONTAINS(attempt("tr '\\n' '\\r' < addresses | whet addr2line -e shop").err,
                   "standard input: line 1 has a carriage return inside");
}

TEST(a_name_cannot_break_a_reply_in_two)
{
    build_subject("plain", "g++ -O2");
    sh("objcopy --redefine-sym ring=$'ri\\n\\eng' plain odd");
    assert_string_equal(sh("whet addr2line -fe odd %" PRIx64, nm_address("plain", "ring")),
                        "ri\\x0a\\x1bng\n??:?\n");
}

TEST(a_full_disk_is_a_failure)
{
    build_shop();
    struct outcome outcome = attempt("whet addr2line -e shop < addresses > /dev/full");
    CHECK_CONTAINS(outcome.err, "No space left");
    assert_int_equal(outcome.status, 1);
}
