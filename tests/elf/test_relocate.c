/* SPDX-License-Identifier: MIT
 * Relocatable objects and files compressed whole. A real linker gives the expected bytes. */
#include <stdlib.h>

#include "elf/mini_debug.h"
#include "elf/symbols.h"
#include "support/elf_tools.h"

static struct elf *must_open(const char *path)
{
    whet_error err;
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    return elf;
}

static whet_bytes contents(struct elf *elf, const char *name)
{
    whet_error err;
    whet_bytes data;
    CHECK_OK(elf_section_data(elf, elf_find_section(elf, name), &data, &err));
    return data;
}

static uint64_t symbol_value(struct elf *elf, const char *name)
{
    whet_error err;
    struct elf_symbols symbols;
    uint64_t value;
    CHECK_OK(elf_symbols_open(elf, elf_find_section_of_type(elf, SHT_SYMTAB), &symbols, &err));
    CHECK(elf_symbols_find(&symbols, bytes_of(name), &value));
    return value;
}

static void compile(const char *compiler)
{
    sh("%s -c -O2 -g -ffunction-sections -fasynchronous-unwind-tables -include "
       "\"$FIXTURES/inline_chain_other.c\" -include \"$FIXTURES/thread_counters.c\" "
       "\"$FIXTURES/inline_chain_main.c\" -o object.o",
       compiler);
}

/* Links object.o with each section where we put it, and without merging strings. */
static struct elf *link_in_place(const struct elf *object)
{
    const char *script = "";
    for (size_t i = 0; i < object->section_count; i++) {
        const struct elf_section *s = &object->sections[i];
        if ((s->flags & SHF_ALLOC) && s->size)
            script = text("%s%.*s %#" PRIx64 " : { *(%.*s) }\n", script, BYTES(s->name), s->address,
                          BYTES(s->name));
    }
    write_file("script", bytes_of(text("SECTIONS {\n%s}\n", script)));
    sh("ld.lld-22 -O0 --no-relax --no-check-sections -z norelro -e 0 -T script object.o -o linked");
    return must_open("linked");
}

static void check_against_linker(const char *compiler)
{
    compile(compiler);
    struct elf *object = must_open("object.o"), *linked = link_in_place(object);
    size_t relocated = 0;
    for (size_t i = 0; i < object->section_count; i++) {
        const struct elf_section *section = &object->sections[i];
        if (!section->amended_by)
            continue;
        relocated++;
        const char *name = text("%.*s", BYTES(section->name));
        name = name[1] == 'z' ? text(".%s", name + 2) : name;
        whet_bytes got = contents(object, name), want = contents(linked, name);
        if (strcmp(name, ".eh_frame") == 0) /* The linker adds a terminator. */
            want.size = MIN(want.size, got.size);
        if (!bytes_equal(got, want))
            FAIL("%s: %s differs", compiler, name);
    }
    CHECK(relocated >= 4);
    CHECK(symbol_value(object, "main") != symbol_value(object, "chain_other"));
    const char *names[] = {"main", "chain_other", "chain_sink", "second_counter"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(symbol_value(object, names[i]), symbol_value(linked, names[i]));
    elf_close(object);
    elf_close(linked);
}

/* Without relocations every name is the first string and every function starts at 0. */
TEST(debug_and_unwind_sections_are_as_a_linker_leaves_them)
{
    const char *targets[] = {"x86_64-linux",        "i386-linux",        "aarch64-linux",
                             "armv7-linux-gnueabi", "riscv64-linux",     "riscv32-linux",
                             "powerpc-linux",       "powerpc64le-linux", "s390x-linux"};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        check_against_linker(text("clang-22 --target=%s", targets[i]));
    check_against_linker("clang-22 --target=riscv64-linux -gdwarf-4");
    check_against_linker("gcc");
    check_against_linker("gcc -m32 -fno-pic -gdwarf-4");
}

/* The offsets in relocations are those of the inflated bytes. */
TEST(compressed_sections_are_relocated_after_inflating)
{
    check_against_linker("gcc -gz=zlib");
    CHECK_CONTAINS(sh("readelf -t object.o"), "COMPRESSED");
}

/* addr2line takes a plain offset to mean one in .text, wherever that is in the file. */
TEST(text_is_at_zero_and_sections_do_not_overlap)
{
    sh("echo 'int data = 1; int f(void) { return data; } "
       "__attribute__((section(\".init.text\"))) int g(void) { return 2; }' > two.c && "
       "gcc -c two.c && echo 'SECTIONS { .data : { *(.data) } .init.text : { *(.init.text) } }' "
       "> order && ld -r -T order two.o -o two.ko");
    struct elf *elf = must_open("two.ko");
    const struct elf_section *code = elf_find_section(elf, ".text");
    const struct elf_section *init = elf_find_section(elf, ".init.text");
    CHECK(init < code);
    assert_int_equal(symbol_value(elf, "f"), 0);
    assert_int_equal(symbol_value(elf, "g"), code->size);
    CHECK(symbol_value(elf, "data") >= code->size + init->size);
    elf_close(elf);
}

/* Past 65,279 sections, a symbol's section is in a table of its own. */
TEST(symbols_follow_extended_section_indexes)
{
    sh("{ seq -f '.section .text.%%g,\"ax\"; nop' 66000; "
       "echo 'last: nop; .section .debug_info; .quad last'; } | as -o many.o");
    struct elf *elf = must_open("many.o");
    assert_int_equal(symbol_value(elf, "last"), 66000);
    struct cursor c = cursor_open(contents(elf, ".debug_info"), elf->swap);
    assert_int_equal(cursor_u64(&c), 66000);
    elf_close(elf);
}

static const char *failure_of_debug_info(const char *path)
{
    whet_error err;
    whet_bytes data;
    struct elf *elf = must_open(path);
    CHECK(!elf_section_data(elf, elf_find_section(elf, ".debug_info"), &data, &err));
    elf_close(elf);
    return text("%s", err.message);
}

/* Skipping one would give plausible, wrong answers. */
TEST(relocations_that_cannot_be_applied_are_named)
{
    sh("echo '.section .debug_info; .long 0; .long x@GOTPCREL' | as -o got.o");
    assert_string_equal(
        failure_of_debug_info("got.o"),
        "got.o: .rela.debug_info+0: relocation type 9 of ELF machine 62 is not supported");
    compile("clang-22 -Wa,--crel,--allow-experimental-crel");
    CHECK_CONTAINS(failure_of_debug_info("object.o"), "CREL relocations are not supported");
}

static void read_everything(struct elf *elf, size_t *failures)
{
    whet_error err;
    whet_bytes data;
    for (size_t i = 0; elf && i < elf->section_count; i++)
        *failures += !elf_section_data(elf, &elf->sections[i], &data, &err);
    elf_close(elf);
}

TEST(damaged_relocations_stay_inside_their_section)
{
    const char *compilers[] = {"clang-22 --target=riscv64-linux", "gcc -m32 -gz"};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        compile(compilers[i]);
        whet_bytes image = read_file("object.o");
        size_t failures = 0;
        for (int round = 0; round < 2000; round++) {
            whet_error err;
            whet_bytes damaged = damaged_elf(image, &seed);
            read_everything(elf_open_image("damaged", damaged, &err), &failures);
            free((void *)damaged.data);
        }
        CHECK(failures > 100);
    }
}

/* Distributions ship kernel modules in each of these forms. */
TEST(files_compressed_whole_are_unpacked)
{
    compile("gcc");
    sh("seq 100000 > filler && objcopy --add-section .filler=filler object.o module.ko");
    const char *packers[] = {"xz -0 --check=crc32", "zstd", "gzip -1"};
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        sh("%s < module.ko > packed && %s < filler > text", packers[i], packers[i]);
        struct elf *elf = must_open("packed");
        CHECK(bytes_equal(elf->image, read_file("module.ko")));
        elf_close(elf);

        whet_error err;
        whet_bytes packed = read_file("packed");
        CHECK(!elf_open_packed("big", packed, 500000, &err) && err.status == WHET_OVER_LIMIT);
        CHECK(!elf_open("text", &err));
        assert_string_equal(err.message, "text: not an ELF file");
        for (size_t size = packed.size - 1; size > 8; size /= 3) {
            CHECK(!elf_open_packed("cut", (whet_bytes){packed.data, size}, 1 << 30, &err));
            CHECK_CONTAINS(err.message, "cut: damaged or cut");
        }
    }
}

TEST(mini_debug_info_holds_the_symbols_that_were_stripped)
{
    named_functions("full", "gcc -g -O2");
    sh("objcopy --only-keep-debug full mini && objcopy -S -K static_spin mini && xz mini && "
       "strip full -o bare && objcopy --add-section .gnu_debugdata=mini.xz bare with && "
       "head -c 99 mini.xz > part && objcopy --add-section .gnu_debugdata=part bare cut");
    whet_error err;
    struct elf *binary = must_open("with"), *mini;
    CHECK_OK(elf_open_mini_debug(binary, &mini, &err));
    CHECK(mini);
    elf_close(binary);
    assert_int_equal(symbol_value(mini, "static_spin"), nm_address("full", "static_spin"));
    elf_close(mini);

    binary = must_open("bare");
    CHECK(elf_open_mini_debug(binary, &mini, &err) && !mini);
    elf_close(binary);
    binary = must_open("cut");
    CHECK(!elf_open_mini_debug(binary, &mini, &err));
    assert_string_equal(err.message, "cut: .gnu_debugdata: damaged or cut xz data");
    elf_close(binary);
}
