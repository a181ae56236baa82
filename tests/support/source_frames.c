/* SPDX-License-Identifier: MIT
 * Flattens our frames and llvm-symbolizer's to the same text. */
#include "support/source_frames.h"

#include <stdio.h>

#include "base/memory.h"

struct address_list code_addresses(const char *path, size_t limit)
{
    whet_error err;
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    uint64_t total = 0, seed = 1;
    for (size_t i = 0; i < elf->section_count; i++)
        total += elf->sections[i].flags & SHF_EXECINSTR ? elf->sections[i].size : 0;
    uint64_t stride = total / limit + 1;
    struct address_list list = {lasting(total / stride + elf->section_count, sizeof(uint64_t)), 0};
    for (size_t i = 0; i < elf->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        for (uint64_t at = 0; (section->flags & SHF_EXECINSTR) && at + stride <= section->size;
             at += stride)
            list.items[list.count++] = section->address + at + random_below(&seed, stride);
    }
    elf_close(elf);
    CHECK(list.count > 0);
    return list;
}

struct address_list function_addresses(const char *path, const char *name)
{
    char *rest = sh("llvm-nm-22 -S %s | awk '$4 == \"%s\" { print $1, $2 }'", path, name);
    uint64_t start = strtoull(rest, &rest, 16), size = strtoull(rest, NULL, 16);
    CHECK(size > 0);
    struct address_list list = {lasting(size, sizeof(uint64_t)), size};
    for (size_t i = 0; i < size; i++)
        list.items[i] = start + i;
    return list;
}

char *describe_frames(struct source_frames result)
{
    char *all = text("%s", "");
    for (size_t i = 0; i < result.count; i++) {
        const struct source_frame *frame = &result.frames[i];
        whet_bytes linkage_name = frame->linkage_name.size ? frame->linkage_name : frame->name;
        all = text("%s%.*s|%.*s|%.*s|%u|%u|%u|%u;", all, BYTES(frame->name), BYTES(linkage_name),
                   BYTES(frame->file), frame->line, frame->column, frame->discriminator,
                   frame->start_line);
    }
    return all;
}

static char **describe_each(const char *path, const struct elf_search *search,
                            struct address_list addresses, unsigned workers,
                            struct dwarf_counters *counters)
{
    whet_error err;
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    struct pool *pool = pool_open(workers, &err);
    CHECK_OK(pool);
    struct dwarf_lookup *lookup = dwarf_lookup_open(elf, path, search, pool, &err);
    CHECK_OK(lookup);
    struct source_frames *results = lasting(addresses.count, sizeof *results);
    CHECK_OK(dwarf_lookup_addresses(lookup, addresses.items, addresses.count, results, pool,
                                    &test_warnings, &err));
    char **lines = lasting(addresses.count, sizeof *lines);
    for (size_t i = 0; i < addresses.count; i++)
        lines[i] = describe_frames(results[i]);
    if (counters)
        *counters = dwarf_lookup_counters(lookup);
    dwarf_lookup_close(lookup);
    pool_close(pool);
    elf_close(elf);
    return lines;
}

char **describe_addresses(const char *path, struct address_list addresses, unsigned workers,
                          struct dwarf_counters *counters)
{
    return describe_each(path, NULL, addresses, workers, counters);
}

static char *join_lines(char **lines, size_t count)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(lines[i]) + 1;
    char *all = lasting(size, 1), *end = all;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, lines[i]), "\n");
    return all;
}

char *describe_file(const char *path, const struct elf_search *search)
{
    struct address_list addresses = code_addresses(path, 20000);
    return join_lines(describe_each(path, search, addresses, 2, NULL), addresses.count);
}

void check_same_frames(const char *got, const char *want)
{
    size_t line = 0;
    for (size_t i = 0; got[i] || want[i]; i++) {
        if (got[i] != want[i])
            FAIL("frames differ\n  got  %.*s\n  want %.*s", (int)strcspn(got + line, "\n"),
                 got + line, (int)strcspn(want + line, "\n"), want + line);
        if (got[i] == '\n')
            line = i + 1;
    }
}

char *warnings_after_damage(const char *path, const char *damaged)
{
    whet_bytes sound = read_file(damaged);
    uint8_t *copy = lasting(sound.size, 1);
    struct address_list addresses = code_addresses(path, 40);
    char *warnings[500];
    uint64_t seed = 1;
    for (size_t round = 0; round < COUNT_OF(warnings); round++) {
        memcpy(copy, sound.data, sound.size);
        for (uint64_t left = 1 + random_below(&seed, 8); left > 0; left--)
            copy[random_below(&seed, sound.size)] = (uint8_t)random_next(&seed);
        write_file(damaged, (whet_bytes){copy, sound.size});
        describe_addresses(path, addresses, 1, NULL);
        warnings[round] = take_warnings();
    }
    write_file(damaged, sound);
    return join_lines(warnings, COUNT_OF(warnings));
}

/* A run gives one kind of name, so there are two. With symbols to go by, llvm-symbolizer would
 * prefer them to the DWARF. */
static const char oracle_script[] =
    "llvm-objcopy-22 --strip-all --keep-section='.debug*' --allow-broken-links -R .dynsym "
    "    -R .gnu_debuglink -R .note.gnu.build-id \"$file\" oracle.elf &&"
    "ask() { DEBUGINFOD_URLS= llvm-symbolizer-22 --obj=oracle.elf --output-style=JSON "
    "    --no-demangle --functions=$1 < oracle.in; } &&"
    "paste -d ' ' <(ask short) <(ask linkage) | jq -r '[.Symbol, input.Symbol] | transpose | map("
    "    [.[].FunctionName] + (.[0] | [.FileName, .Line, .Column, .Discriminator, .StartLine])"
    "    | map(tostring) | join(\"|\") + \";\") | add | select(. != \"|||0|0|0|0;\") // \"\"'";

char **describe_with_llvm(const char *path, struct address_list addresses)
{
    FILE *input = fopen("oracle.in", "w");
    CHECK(input);
    for (size_t i = 0; i < addresses.count; i++)
        fprintf(input, "%#" PRIx64 "\n", addresses.items[i]);
    CHECK(fclose(input) == 0);
    char *rest = sh("file=%s; %s", path, oracle_script);
    char **lines = lasting(addresses.count, sizeof *lines);
    for (size_t i = 0; i < addresses.count; i++)
        CHECK((lines[i] = next_line(&rest)));
    return lines;
}

char *check_against_llvm(const char *path, struct address_list addresses)
{
    char **got = describe_addresses(path, addresses, 2, NULL);
    assert_string_equal(take_warnings(), "");
    char **want = describe_with_llvm(path, addresses);
    size_t differences = 0;
    for (size_t i = 0; i < addresses.count; i++) {
        if (strcmp(got[i], want[i]) != 0 && differences++ < 5)
            fprintf(stderr, "%#" PRIx64 "\n  got  %s\n  want %s\n", addresses.items[i], got[i],
                    want[i]);
    }
    if (differences)
        FAIL("%s: %zu of %zu addresses differ", path, differences, addresses.count);
    return join_lines(got, addresses.count);
}
