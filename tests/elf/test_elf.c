/* SPDX-License-Identifier: MIT
 * ELF headers, notes and compressed sections, against readelf and objcopy. */
#include <stdlib.h>

#include "base/pool.h"
#include "elf/symbols.h"
#include "support/elf_tools.h"

static struct elf *must_open(const char *path)
{
    whet_error err;
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    return elf;
}

static void compare_with_readelf(const char *path)
{
    struct elf *elf = must_open(path);
    int width = elf->is_64 ? 16 : 8;
    char *rest = sh("readelf -SW %s | sed -n 's/^ *\\[ *[1-9][0-9]*\\]//p' | "
                    "awk '{ print $1, $3, $4, $5 }'",
                    path);
    for (size_t i = 1; i < elf->section_count; i++) {
        const struct elf_section *s = &elf->sections[i];
        assert_string_equal(text("%.*s %0*" PRIx64 " %06" PRIx64 " %06" PRIx64, BYTES(s->name),
                                 width, s->address, s->offset, s->size),
                            next_line(&rest));
    }
    CHECK(!next_line(&rest));
    rest = sh("readelf -lW %s | awk '$2 ~ /^0x/ { print $2, $3, $5, $6 }' | "
              "xargs -rn4 printf '%%d %%d %%d %%d\\n'",
              path);
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        assert_string_equal(text("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, s->offset,
                                 s->address, s->file_size, s->memory_size),
                            next_line(&rest));
    }
    CHECK(!next_line(&rest));
    struct build_id id = readelf_build_id(path);
    CHECK(bytes_equal(elf->build_id, build_id_bytes(&id)));
    elf_close(elf);
}

TEST(headers_match_readelf_in_each_class_and_byte_order)
{
    for (const char *const *path = symbol_sizes_libraries(); *path; path++) {
        CHECK(readelf_build_id(*path).size == 20);
        compare_with_readelf(*path);
    }
    compare_with_readelf(named_functions("program", "gcc -g -O2"));
}

TEST(more_sections_than_the_header_can_count)
{
    sh("seq 66000 | sed 's/.*/.section .s&,\"a\"; .byte 1/' | as -o many.o");
    struct elf *elf = must_open("many.o");
    assert_int_equal(
        elf->section_count,
        strtoul(sh("readelf -h many.o | sed -n 's/.*Number of section headers:.*(\\(.*\\))/\\1/p'"),
                NULL, 10));
    CHECK(elf_find_section(elf, ".s66000"));
    elf_close(elf);
}

TEST(a_file_without_sections_keeps_its_build_id_and_exports)
{
    whet_error err;
    for (const char *const *path = symbol_sizes_libraries(); *path; path++) {
        sh("llvm-objcopy-22 --strip-sections %s bare", *path);
        struct elf *elf = must_open("bare"), *whole = must_open(*path);
        assert_int_equal(elf->section_count, 0);
        CHECK(bytes_equal(elf->build_id, whole->build_id));
        struct elf_symbols symbols;
        CHECK_OK(elf_symbols_open_dynamic(elf, &symbols, &err));
        assert_int_equal(
            symbols.count,
            strtoul(sh("readelf --dyn-syms %s | grep -c '^ *[0-9]*:'", *path), NULL, 10));
        uint64_t value;
        CHECK(elf_symbols_find(&symbols, bytes_of("outer"), &value));
        assert_int_equal(value, nm_address(*path, "outer"));
        CHECK(!elf_symbols_find(&symbols, bytes_of("out"), &value));
        elf_close(elf);
        elf_close(whole);
    }
}

struct readers {
    struct elf *elf;
    whet_bytes seen[8];
};

static bool read_info(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    struct readers *readers = context;
    return elf_section_data(readers->elf, elf_find_section(readers->elf, ".debug_info"),
                            &readers->seen[index], err);
}

/* Compressed bytes must not be parsed as DWARF, nor the section be taken as absent. */
TEST(each_compression_inflates_once_to_the_original)
{
    whet_error err;
    struct pool *pool = pool_open(4, &err);
    write_file("payload", bytes_of(sh("seq 20000")));
    const char *const formats[] = {"zlib", "zlib-gnu", "zstd"};
    for (const char *const *path = symbol_sizes_libraries(); *path; path++) {
        const char *objcopy = **path == 'p' ? "powerpc64-linux-gnu-objcopy" : "objcopy";
        sh("%s --add-section .debug_info=payload %s plain", objcopy, *path);
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            sh("%s --compress-debug-sections=%s plain packed", objcopy, formats[i]);
            struct readers readers = {.elf = must_open("packed")};
            CHECK_OK(pool_run(pool, COUNT_OF(readers.seen), read_info, &readers, &err));
            CHECK(elf_find_section(readers.elf, ".debug_info")->size < readers.seen[0].size);
            CHECK(bytes_equal(readers.seen[0], read_file("payload")));
            for (size_t k = 1; k < COUNT_OF(readers.seen); k++)
                CHECK(readers.seen[k].data == readers.seen[0].data);
            elf_close(readers.elf);
        }
    }
    pool_close(pool);
}

TEST(a_false_inflated_size_is_refused)
{
    const struct {
        uint64_t size;
        const char *message;
    } claims[] = {
        {UINT64_MAX, "the limit is 64 GiB"},
        {1u << 30, "cannot hold 1073741824"},
        {7, "damaged compressed data"},
        {50000, "damaged compressed data"},
    };
    whet_error err;
    whet_bytes image = read_file(named_functions("zlib", "gcc -g -gz=zlib")), data;
    struct elf *elf = elf_open_image("zlib", image, &err);
    CHECK_OK(elf);
    const struct elf_section *info = elf_find_section(elf, ".debug_info");
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        memcpy((uint8_t *)image.data + info->offset + offsetof(Elf64_Chdr, ch_size),
               &claims[i].size, sizeof claims[i].size);
        CHECK(!elf_section_data(elf, info, &data, &err));
        CHECK_CONTAINS(err.message, "zlib: .debug_info: ");
        CHECK_CONTAINS(err.message, claims[i].message);
    }
    elf_close(elf);
}

TEST(what_is_not_a_whole_elf_file_is_refused_by_name)
{
    sh("echo text >text; : >empty; head -c 40 %s >stub; head -c 4000 program >cut; mkfifo fifo",
       named_functions("program", "gcc -g -O2"));
    const char *const cases[][2] = {
        {"text", "text: not an ELF file"},
        {"empty", "empty: not an ELF file"},
        {"stub", "stub: the ELF header is cut short"},
        {"cut", "the section headers run past the end of the file"},
        {"fifo", "fifo: not a regular file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        whet_error err;
        CHECK(!elf_open(cases[i][0], &err));
        CHECK_CONTAINS(err.message, cases[i][1]);
    }
}

TEST(damaged_files_give_errors_that_name_them)
{
    const char *const paths[] = {named_functions("zlib", "gcc -g -gz=zlib"),
                                 symbol_sizes_libraries()[3]};
    const whet_bytes images[] = {read_file(paths[0]), read_file(paths[1])};
    uint64_t seed = 3;
    int refused = 0;
    for (int round = 0; round < 4000; round++) {
        whet_error err;
        whet_bytes image = damaged_elf(images[round % 2], &seed), data;
        struct elf *elf = elf_open_image("damaged", image, &err);
        bool ok = elf != NULL;
        for (size_t i = 0; elf && i < elf->section_count; i++)
            ok &= elf_section_data(elf, &elf->sections[i], &data, &err);
        if (!ok)
            CHECK_CONTAINS(err.message, "damaged: ");
        refused += !ok;
        elf_close(elf);
        free((void *)image.data);
    }
    CHECK(refused > 400 && refused < 3600);
}
