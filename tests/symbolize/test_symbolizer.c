/* SPDX-License-Identifier: MIT
 * The symbolizer of one binary, against llvm-symbolizer and objdump and on known layouts. */
#include "support/elf_tools.h"
#include "symbolize/names/demangle.h"
#include "symbolize/symbolizer.h"

#define LIBC "/lib/x86_64-linux-gnu/libc.so.6"

static const struct symbolizer_setup quiet, heard = {.warnings = &test_warnings};

static whet_symbolizer *must_open(const char *path)
{
    whet_error err;
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    whet_symbolizer *s = symbolizer_open(elf, path, &heard, &err);
    CHECK_OK(s);
    return s;
}

static void finish(whet_symbolizer *s)
{
    whet_symbolizer_close(s);
    assert_string_equal(take_warnings(), "");
}

static struct answer ask(whet_symbolizer *s, uint64_t address)
{
    whet_error err;
    struct answer answer;
    CHECK_OK(symbolizer_lookup(s, &address, 1, &answer, &err));
    return answer;
}

static const char *function_at(const struct answer *answer, size_t frame)
{
    static byte_buffer scratch;
    whet_error err;
    whet_bytes name;
    CHECK_OK(demangle(answer_function(answer, frame), &scratch, &name, &err));
    return text("%.*s", BYTES(name));
}

static const char *outermost_at(whet_symbolizer *s, uint64_t address)
{
    struct answer answer = ask(s, address);
    return function_at(&answer, answer.source.count ? answer.source.count - 1 : 0);
}

/* The symbols of symbol_sizes.s at every eighth byte, and at the byte before the next. */
static const char *layout_of(const char *path, uint64_t first, uint64_t size)
{
    whet_symbolizer *s = must_open(path);
    const char *names = "";
    for (uint64_t address = first; address < first + size; address += 8) {
        whet_bytes name = ask(s, address).symbol.name;
        CHECK(bytes_equal(name, ask(s, address + 7).symbol.name));
        names = text("%s%.*s ", names, BYTES(name.size ? name : bytes_of("-")));
    }
    finish(s);
    return names;
}

/* The nearest earlier symbol would name gaps, and demanding a size would lose assembly. */
TEST(sizes_are_respected_and_labels_reach_the_next_symbol)
{
    const char *exported = "first first - - unsized unsized unsized unsized unsized unsized "
                           "outer outer outer outer outer outer known known last last ";
    for (const char *const *path = symbol_sizes_libraries(); *path; path++) {
        uint64_t first = nm_address(*path, "first");
        assert_string_equal(layout_of(*path, first, 176),
                            "first first - - unsized unsized unsized unsized hidden hidden "
                            "outer outer inner inner outer outer known known last last - - ");
        sh("llvm-objcopy-22 -S %s stripped; llvm-objcopy-22 --strip-sections %s bare", *path,
           *path);
        assert_string_equal(layout_of("stripped", first, 176), text("%s- - ", exported));
        assert_string_equal(layout_of("bare", first, 160), exported);
    }
}

TEST(a_static_function_of_a_stripped_library_has_no_name)
{
    sh("strip %s -o stripped.so", named_functions("whole.so", "gcc -O1 -shared -fPIC"));
    whet_symbolizer *s = must_open("stripped.so");
    CHECK(symbolizer_is_stripped(s));
    assert_string_equal(outermost_at(s, nm_address("whole.so", "static_spin")), "");
    assert_string_equal(outermost_at(s, nm_address("whole.so", "main")), "main");
    finish(s);
}

TEST(the_body_behind_a_vdso_entry_point_has_its_name)
{
    whet_error err;
    sh("echo 'body: .skip 256; .globl entry; entry: jmp body; .size entry, 5' | as -o vdso.o && "
       "ld -shared vdso.o -o vdso.full && strip vdso.full -o vdso");
    const char *const cases[][2] = {{"[vdso]", "entry"}, {"library", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct elf *elf = elf_open("vdso", &err);
        CHECK_OK(elf);
        whet_symbolizer *s = symbolizer_open(elf, cases[i][0], &quiet, &err);
        CHECK_OK(s);
        assert_string_equal(outermost_at(s, nm_address("vdso.full", "body") + 100), cases[i][1]);
        finish(s);
    }
}

TEST(the_c_library_goes_by_its_public_names)
{
    const char *const names[] = {"malloc", "free", "calloc", "read", "fclose", "qsort", "lseek"};
    whet_symbolizer *s = must_open(LIBC);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t address = strtoull(sh("nm -D " LIBC " | grep ' %s@@'", names[i]), NULL, 16);
        CHECK(ask(s, address).source.count > 0);
        assert_string_equal(outermost_at(s, address), names[i]);
    }
    finish(s);
}

/* Each place where objdump sees "name@plt" must have that name, from its first byte to its last. */
static size_t compare_plt(const char *path)
{
    whet_symbolizer *s = must_open(path);
    char *rest = sh("objdump -d %s | sed -n 's/^\\(.*\\) <\\([^*]*@plt\\)>:$/\\1 \\2/p'", path);
    size_t count = 0;
    for (char *line; (line = next_line(&rest)); count++) {
        uint64_t address = strtoull(line, &line, 16), end = ask(s, address).symbol.end;
        assert_string_equal(outermost_at(s, address), line + 1);
        assert_string_equal(outermost_at(s, end - 1), line + 1);
        CHECK(strcmp(outermost_at(s, end), line + 1) != 0);
    }
    finish(s);
    return count;
}

/* The names of what main() calls, in order. */
static const char *callees_of_main(const char *path)
{
    whet_symbolizer *s = must_open(path);
    char *rest = sh("objdump --disassemble=main %s | sed -n 's/.*\\tcall *//p'", path);
    const char *names = "";
    for (char *line; (line = next_line(&rest));)
        names = text("%s%s ", names, outermost_at(s, strtoull(line, NULL, 16)));
    finish(s);
    return names;
}

TEST(plt_entries_are_named_for_each_linker_and_layout)
{
    const char *const builds[] = {
        "gcc",
        "gcc -no-pie -fno-pie -Wl,-z,now",
        "gcc -fcf-protection -Wl,-z,ibtplt",
        "gcc -m32",
        "gcc -m32 -no-pie -fno-pie",
        "gcc -m32 -fcf-protection -Wl,-z,ibtplt",
        "clang-22 -fuse-ld=lld",
        "clang-22 -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
        "clang-22 -fuse-ld=lld -m32",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        const char *path = named_functions(text("plt%zu", i), builds[i]);
        const char *callees = callees_of_main(path);
        CHECK_CONTAINS(callees, "strtoul@plt split_function chosen@plt");
        /* objdump does not know lld's entries for IBT. */
        CHECK(strstr(builds[i], "force-ibt") || compare_plt(path) >= 3);
    }
    CHECK_CONTAINS(callees_of_main(named_functions("static", "gcc -static")), "chosen@plt");
    CHECK_CONTAINS(callees_of_main(named_functions("static-lld", "clang-22 -fuse-ld=lld -static")),
                   "chosen@plt");

    whet_symbolizer *s = must_open("plt2");
    char *rest = sh("objdump -d -j .plt plt2 | grep -P '\\tpush +\\$'");
    const char *binders = "";
    for (char *line; (line = next_line(&rest));)
        binders = text("%s%s\n", binders, outermost_at(s, strtoull(line, NULL, 16)));
    assert_string_equal(sh("printf '%s' | sort", binders),
                        "abort@plt\nchosen@plt\nputs@plt\nstrtoul@plt\n");
    finish(s);
}

/* Compares the frames of every instruction in the functions that match `pattern`. Returns their
 * stacks, a line each, as "|inner|outer|". */
static const char *compare_with_llvm(const char *path, const char *pattern)
{
    char *rest = sh("nm -S %s | awk '$3 ~ /^[tTW]$/ && $4 ~ /%s/ { print $1, $2 }' | sort -u | "
                    "while read -r start size; do objdump -d --no-show-raw-insn "
                    "--start-address=0x$start --stop-address=$((0x$start + 0x$size)) %s; done | "
                    "sed -n 's/^ *\\([0-9a-f]*\\):\\t.*/0x\\1/p' | tee addresses",
                    path, pattern, path);
    char *wanted = sh("llvm-symbolizer-22 --obj=%s --functions=none <addresses", path);
    whet_symbolizer *s = must_open(path);
    const char *stacks = "";
    for (char *line; (line = next_line(&rest)); next_line(&wanted)) {
        struct answer answer = ask(s, strtoull(line, NULL, 16));
        const char *stack = "|";
        for (size_t i = 0; i < answer.source.count; i++) {
            const struct source_frame *f = &answer.source.frames[i];
            const char *want = next_line(&wanted);
            CHECK(want);
            assert_string_equal(
                text("%.*s:%u:%u", BYTES(bytes_basename(f->file)), f->line, f->column),
                text("%.*s", BYTES(bytes_basename(bytes_of(want)))));
            stack = text("%s%s|", stack, function_at(&answer, i));
        }
        CHECK(answer.source.count > 0 && *wanted == '\n');
        if (!strstr(stacks, text("\n%s\n", stack)))
            stacks = text("%s\n%s\n", stacks, stack);
    }
    finish(s);
    return stacks;
}

TEST(c_frames_match_llvm)
{
    const char *const builds[] = {"gcc", "gcc -static -gz", "gcc -m32", "clang-22 -fuse-ld=lld"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        const char *path = named_functions(text("c%zu", i), text("%s -g -O2", builds[i]));
        const char *stacks = compare_with_llvm(path, "^(main$|static_spin|split_function)");
        CHECK_CONTAINS(stacks, "\n|inlined_step|static_spin|\n");
        CHECK_CONTAINS(stacks, "\n|split_function|\n");
    }
}

TEST(a_cold_fragment_is_its_function_when_dwarf_says_so)
{
    const char *path = named_functions("c0", "gcc -g -O2");
    uint64_t cold = nm_address(path, "split_function.cold");
    sh("objcopy --only-keep-debug c0 c0.debug && objcopy -g c0 symbols-only && "
       "objcopy -S --add-gnu-debuglink=c0.debug c0 linked && "
       "objcopy -g --add-gnu-debuglink=c0 c0 dangling && mkdir away && mv dangling away");
    const char *const cases[][2] = {
        {"c0", "split_function"},
        {"linked", "split_function"},
        {"symbols-only", "split_function.cold"},
        {"away/dangling", "split_function.cold"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        whet_symbolizer *s = must_open(cases[i][0]);
        assert_string_equal(outermost_at(s, cold), cases[i][1]);
        finish(s);
    }
}

/* gcc gives internal functions no linkage name, nor clang any function with only line tables. */
TEST(cxx_functions_keep_their_scopes_and_parentheses)
{
    const char *const builds[] = {"g++ -g", "clang++-22 -gline-tables-only -fuse-ld=lld"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("%s -O1 \"$FIXTURES/named_functions.cpp\" -o cxx", builds[i]);
        const char *stacks = compare_with_llvm("cxx", "^main$|shapes|GLOBAL__N");
        CHECK_CONTAINS(stacks, "\n|shapes::Circle::area|\n");
        CHECK_CONTAINS(stacks, i ? "\n|operator()|(anonymous namespace)::call|\n"
                                 : "\n|std::function<void (int)>::operator()|"
                                   "(anonymous namespace)::call|\n");
        CHECK_CONTAINS(stacks, i ? "\n|(anonymous namespace)::run(int)::$_0::operator()|\n"
                                 : "\n|(anonymous namespace)::run(int)::{lambda(int)#1}::"
                                   "operator()|\n");
    }
}

TEST(rust_functions_lose_only_their_hashes)
{
    const char *const cases[][2] = {
        {"", "\n|named_functions::measure|"},
        {"-C symbol-mangling-version=v0",
         "\n|named_functions::measure::<named_functions::Circle>|"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sh("rustc -g -O %s \"$FIXTURES/named_functions.rs\" -o rust", cases[i][0]);
        const char *stacks = compare_with_llvm("rust", "named_functions");
        CHECK_CONTAINS(stacks, cases[i][1]);
        CHECK_CONTAINS(stacks, "\n|<named_functions::Circle as named_functions::Shape>::area|\n");
    }
}

TEST(go_functions_come_from_compressed_sections)
{
    sh("go build -o go \"$FIXTURES/named_functions.go\" && readelf -tW go | grep -c COMPRESSED");
    const char *stacks = compare_with_llvm("./go", "^main[.]");
    CHECK_CONTAINS(stacks, "\n|main.square|main.(*circle).area|\n");
    CHECK_CONTAINS(stacks, "\n|main.cold|\n");
}

TEST(damaged_binaries_are_answered_for)
{
    const char *path = named_functions("c0", "gcc -g -O2");
    sh("llvm-objcopy-22 --strip-sections c0 c0.bare");
    const whet_bytes images[] = {read_file(path), read_file("c0.bare")};
    uint64_t addresses[128], seed = 6, start = nm_address(path, "_init");
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        addresses[i] = start + 5 * i;
    size_t named = 0;
    for (int round = 0; round < 3000; round++) {
        whet_error err;
        whet_bytes image = damaged_elf(images[round % 3 == 0], &seed);
        struct elf *elf = elf_open_image("damaged", image, &err);
        if (elf) {
            struct answer answers[COUNT_OF(addresses)];
            whet_symbolizer *s = symbolizer_open(elf, "damaged", &quiet, &err);
            CHECK_OK(s && symbolizer_lookup(s, addresses, COUNT_OF(addresses), answers, &err));
            for (size_t i = 0; i < COUNT_OF(addresses); i++)
                named += *function_at(&answers[i], 0) != 0;
            whet_symbolizer_close(s);
        }
        free((void *)image.data);
    }
    CHECK(named > 50000);
}
