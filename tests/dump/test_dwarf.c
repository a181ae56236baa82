/* SPDX-License-Identifier: MIT
 * whet dwarf. Its text and that of llvm-dwarfdump or readelf are cut down to the same facts. */
#include <fcntl.h>
#include <unistd.h>

#include "dump/dwarf.h"
#include "dump/names.h"
#include "elf/elf.h"
#include "support/support.h"

#define CHAIN "\"$FIXTURES\"/inline_chain_{main,other}.c"

/* Hexadecimal numbers lose their leading zeros. */
static void check_same(const char *file, const char *ours, const char *theirs)
{
    const char *plain = "sed -E 's/0x0*([0-9a-f])/0x\\1/g'";
    struct outcome result =
        attempt("file=%s; %s | %s > ours && %s | %s > theirs && test -s ours && "
                "diff ours theirs | head",
                file, ours, plain, theirs, plain);
    if (result.status != 0 || strstr(result.err, "whet:"))
        FAIL("%s: %s\n%s%s", file, ours, result.out, result.err);
}

static void check_entries(const char *file)
{
    /* llvm-dwarfdump also lists locations whose range is empty. */
    const char *names =
        "grep -vP '\\[(0x\\w+), \\1\\)' | tr -d : | "
        "grep -oE '^0x\\w+ +DW_TAG_\\w+|^ +DW_AT_\\w+|DW_(OP|LANG|ATE|INL)_\\w+' | tr -d ' '";
    check_same(file, text("whet dwarf --info $file | %s", names),
               text("llvm-dwarfdump-22 --debug-info --debug-types $file | %s", names));
    const char *values =
        "grep -oP 'DW_AT_((linkage_)?name\\s+\\(?\"[^\"]*|(decl|call)_line\\s+\\(?\\d+|"
        "(type|sibling)\\s+\\(?0x\\w{8}\\b)' | tr '\\t' ' ' | tr -d '('";
    check_same(file, text("whet dwarf --info $file | %s", values),
               text("llvm-dwarfdump-22 --debug-info --debug-types $file | %s", values));
}

static void check_tables(const char *file)
{
    const char *ranges =
        "grep -oE '\\[0x\\w+, 0x\\w+\\)' | awk '$1 != \"[\" substr($2, 1, length($2) - 1) \",\"'";
    check_same(file, text("whet dwarf --ranges --locations --aranges $file | %s", ranges),
               text("llvm-dwarfdump-22 --debug-info --debug-aranges $file | %s", ranges));
    check_same(file, "whet dwarf --abbrev $file | grep -oE 'DW_\\w+'",
               "llvm-dwarfdump-22 --debug-abbrev $file | grep -oE 'DW_(TAG|AT|FORM)_\\w+'");
    check_same(
        file,
        "whet dwarf --lines $file | awk '/^  0x/ { print $1, $5, $7, $3, /is_stmt/, /end_seq/ }'",
        "llvm-dwarfdump-22 --debug-line $file | awk '/^0x/ { print $1, $2, $3, $4, /is_stmt/, "
        "/end_seq/ }'");
    check_same(file, "whet dwarf --line-opcodes $file | grep -oP 'DW_LN\\w+|line \\K-?\\d+$'",
               "llvm-dwarfdump-22 -v --debug-line $file | "
               "grep -oP ': [0-9a-f]{2} \\KDW_LN\\w+|line \\+= \\K-?\\d+'");
    check_same(file,
               "whet dwarf --frames $file | sed -En 's/^FDE.*\\[(.*), (.*)\\).*/\\1 \\2/p; "
               "s/^  (DW_CFA_def_cfa_offset .*|DW_CFA_\\w+).*/\\1/p'",
               "llvm-dwarfdump-22 --eh-frame $file | sed -En 's/.* FDE "
               ".*pc=(.*)\\.\\.\\.(.*)/0x\\1 0x\\2/p; "
               "s/(DW_CFA_def_cfa_offset): \\+/\\1 /; s/^  (DW_CFA_def_cfa_offset "
               ".*|DW_CFA_\\w+).*/\\1/p'");
}

TEST(sections_match_llvm_dwarfdump)
{
    const char *compilers[] = {
        "gcc -gdwarf-5",
        "gcc -gdwarf-2",
        "clang-22 -gdwarf-5 -gdwarf64",
        "clang-22 -gdwarf-4 --target=s390x-linux -nostdlib -static -fuse-ld=lld -e main",
    };
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s -O2 " CHAIN " -o chain%zu", compilers[i], i);
        check_entries(text("chain%zu", i));
        check_tables(text("chain%zu", i));
    }
}

TEST(an_index_and_an_offset_print_as_the_address_or_else_as_both)
{
    const char *clang = "clang-22 -O2 -gdwarf-5 -mllvm -minimize-addr-in-v5=Form " CHAIN;
    sh("%s -o offsets; %s -gsplit-dwarf -o apart", clang, clang);
    check_entries("offsets");
    check_tables("offsets");
    const char *addresses = "grep -oP 'DW_AT_(low|call_return)_pc\\s+\\(?\\K0x\\w+'";
    check_same("offsets", text("whet dwarf --info $file | %s", addresses),
               text("llvm-dwarfdump-22 --debug-info $file | %s", addresses));
    check_same("apart", text("whet dwarf --info $file | %s | sort -u", addresses),
               text("llvm-dwarfdump-22 --debug-info offsets | %s | sort -u", addresses));
    check_same(
        "apart-inline_chain_main.dwo",
        "whet dwarf --info $file | grep -oP 'index \\d+ \\+\\K0x\\w+'",
        "llvm-dwarfdump-22 --debug-info $file | grep -oP 'indexed \\(\\w+\\) \\+ \\K0x\\w+'");
}

TEST(type_units_and_objects_match_llvm_dwarfdump)
{
    sh("g++ -gdwarf-4 -fdebug-types-section \"$FIXTURES/inline_shapes.cpp\" -o shapes && "
       "clang-22 -c -g -O2 --target=aarch64-linux \"$FIXTURES/inline_chain_other.c\" -o other.o");
    CHECK_CONTAINS(sh("whet dwarf --info shapes"), ".debug_types of shapes");
    check_entries("shapes");
    check_entries("other.o");
    check_tables("other.o");
}

TEST(public_names_and_unwind_rows_match_other_tools)
{
    sh("gcc -g -O2 -gpubnames \"$FIXTURES/named_functions.c\" -o named");
    check_same("named", "whet dwarf --pubnames --pubtypes $file | sed -n 's/^  +//p' | tr -d '\"'",
               "readelf --debug-dump=pubnames,pubtypes $file | sed -En 's/^    ([0-9a-f]+) "
               "*\\t/0x\\1 /p'");
    check_same("named",
               "whet dwarf --unwind-rows $file | grep -P '^  0x\\w+ cfa=r' | "
               "sed 's/r7/RSP/; s/r6/RBP/; s/r3/RBX/; s/r16/RIP/; s/cfa/CFA/g'",
               "llvm-dwarfdump-22 --eh-frame $file | grep -P '^  0x\\w+: CFA=R' | tr -d :,");
}

/* Alone, a .dwo file has no addresses. That is not damage. */
TEST(split_units_follow_their_skeletons)
{
    for (int version = 4; version <= 5; version++) {
        sh("gcc -O2 -gdwarf-%d " CHAIN " -o whole && gcc -O2 -gdwarf-%d -gsplit-dwarf " CHAIN
           " -o split",
           version, version);
        const char *facts = "grep -oE '\\[0x\\w+, 0x\\w+\\)|DW_AT_name \"chain_\\w+' | sort";
        check_same("split", text("whet dwarf --info $file | %s", facts),
                   text("whet dwarf --info whole | %s", facts));
        struct outcome alone = attempt("whet dwarf split-inline_chain_main.dwo");
        CHECK_CONTAINS(alone.out, "DW_AT_low_pc index ");
        assert_string_equal(alone.err, "");
    }
    struct outcome lost = attempt("rm split-inline_chain_main.dwo && whet dwarf --info split");
    CHECK_CONTAINS(lost.err, "main.dwo: No such file or directory; dropped the split unit");
    CHECK_CONTAINS(lost.out, "\"chain_other\"");
}

/* Leaves "packed" and its package, and the .dwo files in a folder where they are not found. */
static void build_package(const char *compiler, const char *packer)
{
    sh("rm -rf *.dwo loose && %s -O2 -gsplit-dwarf " CHAIN " -o packed && "
       "%s *.dwo -o packed.dwp && mkdir loose && mv *.dwo loose",
       compiler, packer);
}

TEST(a_package_prints_as_the_files_that_it_was_made_from)
{
    const char *tools[][2] = {
        {"gcc -gdwarf-4", "dwp"},
        {"clang-22 -gdwarf-4", "llvm-dwp-22"},
        {"clang-22 -gdwarf-5 -ffunction-sections", "llvm-dwp-22"},
    };
    const char *unlabelled = "grep -vE '^(\\.|split into|$)'";
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        build_package(tools[i][0], tools[i][1]);
        check_same("packed.dwp", text("whet dwarf $file | %s", unlabelled),
                   text("for f in loose/*; do whet dwarf $f; done | %s", unlabelled));
        check_same("packed", text("whet dwarf $file | %s", unlabelled),
                   text("cp packed loose && whet dwarf loose/packed | %s", unlabelled));
        /* llvm-dwarfdump fails on the range lists that are in the binary. */
        const char *names = "grep -oP 'DW_TAG_\\w+|DW_AT_name\\s+\\(?\\K\"[^\"]*'";
        check_same("packed.dwp", text("whet dwarf --info $file | %s", names),
                   text("{ llvm-dwarfdump-22 --debug-info $file || :; } | %s", names));
        CHECK_CONTAINS(sh("whet dwarf --info packed"), "packed.dwp, member 2\"");
    }
    build_package("clang-22 -g -fdebug-types-section -x c++ -include time.h "
                  "-fno-eliminate-unused-debug-types",
                  "llvm-dwp-22");
    CHECK_CONTAINS(attempt("whet dwarf packed.dwp").err, "type units of a package are not printed");
}

/* Leaves "shrunk", whose supplementary file is "common", and "unshrunk". */
static void build_with_dwz(const char *flags)
{
    sh("gcc -g -O2 \"$FIXTURES/named_functions.c\" -o unshrunk && cp unshrunk shrunk && "
       "cp unshrunk twin && rm -f common && dwz %s -m common shrunk twin",
       flags);
}

TEST(names_and_entries_are_taken_from_a_supplementary_file)
{
    const char *styles[] = {"", "--dwarf-5"};
    const char *names = "grep -o 'DW_AT_name .*' | sort -u";
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        build_with_dwz(styles[i]);
        check_same("shrunk", text("whet dwarf --info $file | %s", names),
                   text("whet dwarf --info unshrunk | %s", names));
        assert_string_equal(sh("whet dwarf --info shrunk > all; "
                               "grep -oP ' supplementary \\K\\w+' all | sort -u >wanted; "
                               "sed -n '/^.debug_info of .*common$/,$p' all | grep -oP '^0x\\w+' | "
                               "sort -u | comm -23 wanted -"),
                            "");
        struct outcome lost = attempt("rm common && whet dwarf --info shrunk");
        CHECK_CONTAINS(lost.out, "DW_AT_name supplementary 0x");
        CHECK_CONTAINS(lost.err, "found no supplementary file");
        assert_string_equal(attempt("whet dwarf --lines shrunk").err, "");
    }
}

TEST(a_stripped_binary_is_printed_with_its_debug_file)
{
    sh("gcc -g -O2 " CHAIN " -o app && objcopy --only-keep-debug app app.debug && "
       "objcopy -S --add-gnu-debuglink=app.debug app stripped");
    check_same("stripped", "whet dwarf $file | grep -v '^\\.'", "whet dwarf app | grep -v '^\\.'");
    struct outcome lost = attempt("rm app.debug && whet dwarf --lines stripped");
    assert_int_equal(lost.status, 1);
    CHECK_CONTAINS(lost.err, "stripped: no debug file matches");
    CHECK_CONTAINS(attempt("whet dwarf --pubnames app").err, "app: has none of those sections");
    assert_int_equal(attempt("whet dwarf").status, 2);
}

TEST(names_cannot_control_the_terminal)
{
    const char *all = sh("echo 'int f(void) { return 1; }' > $'\\e[2J.c' && gcc -g -c ./*2J.c && "
                         "whet dwarf ./*2J.o");
    CHECK_CONTAINS(all, "\\x1b[2J.c\"");
    CHECK_LACKS(all, "\033");
}

TEST(printing_goes_on_after_a_damaged_unit)
{
    sh("gcc -g -O2 " CHAIN " -o hurt");
    whet_error err;
    struct elf *elf = elf_open("hurt", &err);
    CHECK_OK(elf);
    uint64_t version = elf_find_section(elf, ".debug_info")->offset + 4;
    elf_close(elf);
    sh("printf '\\x63' | dd of=hurt bs=1 seek=%" PRIu64 " conv=notrunc", version);
    struct outcome result = attempt("whet dwarf --info hurt");
    CHECK_CONTAINS(result.err, "hurt: .debug_info+0");
    CHECK_CONTAINS(result.err, "dropped the unit");
    CHECK_LACKS(result.out, "inline_chain_main.c");
    CHECK_CONTAINS(result.out, "inline_chain_other.c");
}

static void damage_sections(const struct elf *elf, uint8_t *copy, uint64_t *seed)
{
    memcpy(copy, elf->image.data, elf->image.size);
    for (int left = 6; left > 0;) {
        const struct elf_section *s = &elf->sections[random_below(seed, elf->section_count)];
        if (!bytes_starts_with(s->name, ".debug_") && !bytes_is(s->name, ".eh_frame"))
            continue;
        copy[s->offset + random_below(seed, s->size)] =
            (uint8_t)(random_next(seed) >> (left & 1 ? 56 : 62));
        left--;
    }
}

/* Prints `shown` many times, each after other damage to `hurt`, and counts the times that it was
 * noticed. */
static size_t print_with_damage(const char *shown, const char *hurt, int rounds)
{
    whet_error err;
    sh("cp %s sound", hurt);
    struct elf *sound = elf_open("sound", &err);
    CHECK_OK(sound);
    uint8_t *copy = lasting(sound->image.size, 1);
    struct dwarf_listing listing = {.out = lasting(1, sizeof(struct output)),
                                    .warnings = &test_warnings};
    memset(&listing.parts, true, sizeof listing.parts);
    int sink = open("/dev/null", O_WRONLY);
    CHECK(sink >= 0);
    uint64_t seed = 1;
    size_t noticed = 0;
    for (int round = 0; round < rounds; round++) {
        damage_sections(sound, copy, &seed);
        write_file(hurt, (whet_bytes){copy, sound->image.size});
        struct elf *elf = elf_open(shown, &err);
        CHECK_OK(elf);
        output_attach(listing.out, sink, "sink");
        /* Only the index of a package is needed for all the rest. It may also list no members. */
        if (!dwarf_print(&listing, elf, &err) &&
            !strstr(err.message, ".dwp: has none of those sections"))
            CHECK_CONTAINS(err.message, ".dwp: .debug_cu_index: ");
        noticed += strstr(take_warnings(), "; dropped ") != NULL;
        elf_close(elf);
    }
    write_file(hurt, sound->image);
    elf_close(sound);
    close(sink);
    return noticed;
}

TEST(damage_is_reported_and_never_crashes)
{
    const char *compilers[] = {"gcc -gdwarf-5 -gpubnames", "gcc -gdwarf-3",
                               "clang-22 -g -ggnu-pubnames"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s -O2 " CHAIN " -o damaged", compilers[i]);
        CHECK(print_with_damage("damaged", "damaged", 500) > 200);
    }
    build_package("clang-22 -g", "llvm-dwp-22");
    CHECK(print_with_damage("packed.dwp", "packed.dwp", 300) > 100);
    CHECK(print_with_damage("packed", "packed.dwp", 300) > 100);
    build_with_dwz("");
    CHECK(print_with_damage("shrunk", "common", 300) > 100);
}

/* The tables go by position, so one missing name would shift all that follow. */
TEST(names_have_the_numbers_that_elfutils_gives_them)
{
    const char *source =
        "#include <dwarf.h>\n/* It lacks these. */\n#define DW_AT_GNU_discriminator 0x2136\n"
        "#define DW_FORM_LLVM_addrx_offset 0x2001\n";
    for (enum dwarf_family family = 0; family < FAMILY_COUNT; family++) {
        for (unsigned value = 0; value <= UINT16_MAX; value++) {
            const char *name = dwarf_name(family, value);
            bool numbered = family == FAMILY_OP && value >= 0x30 && value <= 0x70;
            if (name)
                source = text("%s_Static_assert(%s%s%s == %u, \"\");\n", source,
                              dwarf_family_prefix(family), name, numbered ? "0" : "", value);
        }
    }
    CHECK_CONTAINS(source, "DW_AT_loclists_base == 140");
    write_file("names.c", bytes_of(source));
    sh("gcc -fsyntax-only names.c");
}

TEST(a_split_unit_is_found_in_the_object_that_has_its_skeleton)
{
    sh("echo 'int lone(void) { return 1; }' | clang-22 -g -gsplit-dwarf=single -xc -c - -o one.o");
    struct outcome run = attempt("whet dwarf --info one.o");
    assert_string_equal(run.err, "");
    CHECK_CONTAINS(run.out, "\"lone\"");
}
