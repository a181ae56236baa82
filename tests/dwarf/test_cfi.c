/* SPDX-License-Identifier: MIT
 * Call frame information, against readelf and against sections whose meaning is known. */
#include <stdio.h>
#include <stdlib.h>

#include "dwarf/cfi/instruction.h"
#include "dwarf/cfi/rows.h"
#include "elf/elf.h"
#include "support/support.h"

#define BYTES_OF(...)                                                                              \
    ((whet_bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

static whet_cfi_section open_section(struct elf *elf, const char *name)
{
    whet_error err;
    const struct elf_section *found = elf_find_section(elf, name);
    CHECK(found != NULL);
    whet_cfi_section section = {.file = elf->path,
                                .name = name,
                                .address = found->address,
                                .address_size = elf->is_64 ? 8 : 4,
                                .big_endian = order_flip(elf->swap),
                                .is_eh = strcmp(name, ".eh_frame") == 0};
    CHECK_OK(elf_section_data(elf, found, &section.bytes, &err));
    return section;
}

/* readelf's notation. */
static const char *rule_text(const whet_cfi_rule *rule)
{
    static const char *const plain[] = {[WHET_CFI_UNDEFINED] = "u",
                                        [WHET_CFI_SAME_VALUE] = "s",
                                        [WHET_CFI_EXPRESSION] = "exp",
                                        [WHET_CFI_VAL_EXPRESSION] = "vexp"};
    if (!rule)
        return "u";
    if (rule->kind == WHET_CFI_OFFSET || rule->kind == WHET_CFI_VAL_OFFSET)
        return text("%c%+" PRId64, rule->kind == WHET_CFI_OFFSET ? 'c' : 'v', rule->offset);
    return rule->kind == WHET_CFI_REGISTER ? text("r%" PRIu64, rule->source) : plain[rule->kind];
}

static char *next_word(char **line)
{
    return strtok_r(NULL, " ", line);
}

struct table {
    whet_cfi_cie cie;
    whet_cfi_rows rows;
    const whet_cfi_row *row;
    uint64_t end;
    uint64_t columns[CFI_MAX_RULES];
    size_t column_count;
};

static void open_table(struct table *table, const whet_cfi_section *section, const char *line)
{
    whet_error err;
    whet_cfi_fde fde;
    CHECK_OK(cfi_read_fde_at(section, strtoull(line, NULL, 16), &table->cie, &fde, &err));
    int digits = 2 * section->address_size;
    CHECK_CONTAINS(line, text("cie=%08" PRIx64 " pc=%0*" PRIx64 "..%0*" PRIx64, table->cie.offset,
                              digits, fde.start, digits, fde.start + fde.size));
    table->end = fde.start + fde.size;
    whet_cfi_rows_open(&table->rows, section, &table->cie, &fde);
}

static void read_columns(struct table *table, char *line)
{
    table->column_count = 0;
    for (const char *word; (word = next_word(&line));)
        table->columns[table->column_count++] =
            strcmp(word, "ra") == 0 ? table->cie.return_column : strtoull(word + 1, NULL, 10);
}

static void check_row(struct table *table, char *line)
{
    whet_error err;
    const whet_cfi_row *row = whet_cfi_rows_next(&table->rows);
    CHECK_OK(whet_cfi_rows_check(&table->rows, &err));
    uint64_t start = strtoull(line, &line, 16);
    if (!row && start == table->end)
        return;
    CHECK(row != NULL);
    assert_int_equal(row->start, start);
    const whet_cfi_cfa *cfa = &row->cfa;
    assert_string_equal(
        next_word(&line),
        cfa->expression.data ? "exp" : text("r%" PRIu64 "%+" PRId64, cfa->column, cfa->offset));
    size_t found = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const whet_cfi_rule *rule = cfi_row_rule(row, table->columns[i]);
        assert_string_equal(next_word(&line), rule_text(rule));
        found += rule != NULL;
    }
    assert_int_equal(found, row->rule_count);
}

/* Returns the number of rows that were compared. */
static size_t compare_with_readelf(const char *path, const char *name)
{
    whet_error err;
    /* With no machine in the header, readelf gives registers by number. It lists a row that an
     * advance of zero leaves empty, and the last with each address is the one that counts. */
    char *rest = sh("cp %s plain && printf '\\0\\0' | dd of=plain bs=1 seek=18 conv=notrunc &&"
                    "readelf --debug-dump=frames-interp,no-follow-links plain |"
                    "awk '/^Contents of/ {on = $4 == \"%s\"} / CIE/ {fde = 0} / FDE / {fde = 1}"
                    "     on && fde && NF' | tac | awk '$1 \"\" != last; {last = $1 \"\"}' | tac",
                    path, name);
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    whet_cfi_section section = open_section(elf, name);
    struct table *table = lasting(1, sizeof *table);
    size_t rows = 0, fdes = 0;
    for (char *line; (line = next_line(&rest)) && !strstr(line, "ZERO");) {
        if (strstr(line, " FDE ")) {
            CHECK(table->column_count == 0 || !whet_cfi_rows_next(&table->rows));
            table->column_count = 0;
            open_table(table, &section, line);
            fdes++;
        } else if (strstr(line, " LOC ")) {
            read_columns(table, strstr(line, "CFA") + 3);
        } else {
            check_row(table, line);
            rows++;
        }
    }
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &section, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry);)
        fdes -= !entry.is_cie;
    CHECK_OK(whet_cfi_entries_check(&it, &err));
    assert_int_equal(fdes, 0);
    elf_close(elf);
    return rows;
}

static char *libc_path(const char *flags)
{
    return sh("gcc %s -print-file-name=libc.so.6 | tr -d '\n'", flags);
}

/* Functions with several exits remember and restore state, which must bring back the CFA too. */
TEST(every_row_of_libc_matches_readelf)
{
    CHECK(compare_with_readelf(libc_path(""), ".eh_frame") > 10000);
}

TEST(every_row_of_32_bit_libc_matches_readelf)
{
    CHECK(compare_with_readelf(libc_path("-m32"), ".eh_frame") > 10000);
}

static const char *build_frames(const char *flags)
{
    sh("clang-22 -O2 -fPIC -shared -nostdlib -fuse-ld=lld-22 %s -o frames.so "
       "$FIXTURES/unwind_freestanding.c",
       flags);
    return "frames.so";
}

TEST(other_formats_and_byte_orders_match_readelf)
{
    const char *targets[] = {"x86_64-linux", "i386-linux", "powerpc64-linux", "powerpc-linux"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        char *flags = text("--target=%s", targets[i]);
        CHECK(compare_with_readelf(build_frames(flags), ".eh_frame") > 4);
        flags = text("%s -fno-asynchronous-unwind-tables -fno-unwind-tables", flags);
        CHECK(compare_with_readelf(build_frames(text("%s -gdwarf-3", flags)), ".debug_frame") > 4);
        if (strstr(targets[i], "64"))
            flags = text("%s -gdwarf64", flags);
        CHECK(compare_with_readelf(build_frames(text("%s -gdwarf-5", flags)), ".debug_frame") > 4);
    }
}

TEST(the_search_table_finds_every_fde)
{
    whet_error err;
    struct elf *elf = elf_open(libc_path(""), &err);
    CHECK_OK(elf);
    whet_cfi_section frames = open_section(elf, ".eh_frame");
    whet_cfi_section table = open_section(elf, ".eh_frame_hdr");
    struct cfi_header header;
    CHECK_OK(cfi_header_open(&table, &header, &err));
    assert_int_equal(header.eh_frame_address, frames.address);
    uint64_t offset;
    size_t count = 0;
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &frames, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry); count += !entry.is_cie) {
        whet_cfi_cie cie;
        whet_cfi_fde fde;
        if (entry.is_cie)
            continue;
        CHECK_OK(cfi_read_fde_at(&frames, entry.offset, &cie, &fde, &err));
        CHECK(cfi_header_find(&header, fde.start, &offset) && offset == entry.offset);
        CHECK(cfi_header_find(&header, fde.start + fde.size - 1, &offset) &&
              offset == entry.offset);
    }
    assert_int_equal(count, header.count);
    CHECK(!cfi_header_find(&header, 1, &offset));
    elf_close(elf);
}

TEST(pointers_in_every_encoding)
{
    const struct {
        uint8_t encoding;
        whet_bytes bytes;
        uint64_t want;
    } cases[] = {
        {DW_EH_PE_absptr, BYTES_OF(1, 0, 0, 0, 0, 0, 0, 2), 0x0200000000000001},
        {DW_EH_PE_uleb128 | DW_EH_PE_textrel, BYTES_OF(0x80, 1), 0x2080},
        {DW_EH_PE_sleb128 | DW_EH_PE_datarel, BYTES_OF(0x7f), 0x2fff},
        {DW_EH_PE_udata2 | DW_EH_PE_funcrel, BYTES_OF(0, 0x80), 0xc000},
        {DW_EH_PE_sdata2 | DW_EH_PE_pcrel, BYTES_OF(0xfe, 0xff), 0x1004},
        {DW_EH_PE_udata4 | DW_EH_PE_indirect, BYTES_OF(0, 0, 0, 0x80), 0x80000000},
        {DW_EH_PE_aligned, BYTES_OF(9, 9, 5, 0, 0, 0, 0, 0, 0, 0), 5},
    };
    whet_cfi_section section = {.address = 0x1006, .text_base = 0x2000, .data_base = 0x3000};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        section.bytes = cases[i].bytes;
        struct cursor c = cursor_open(section.bytes, false);
        assert_int_equal(cfi_read_pointer(&c, &section, cases[i].encoding, 8, 0x4000),
                         cases[i].want);
        CHECK(!c.failed && cursor_left(&c) == 0);
    }
}

/* Runs instructions for the addresses 0 to 100. Gives each row's start, CFA offset and rule for
 * column 3, with a star if the return address is signed; or the error. */
static char *run(whet_bytes instructions)
{
    whet_cfi_section section = {"file", ".eh_frame", instructions, .address_size = 8};
    whet_cfi_cie cie = {.code_alignment = 2,
                        .data_alignment = -8,
                        .fde_encoding = DW_EH_PE_udata2,
                        .instructions = BYTES_OF(DW_CFA_def_cfa, 7, 8, DW_CFA_same_value, 3)};
    whet_cfi_rows rows;
    whet_cfi_rows_open(&rows, &section, &cie,
                       &(whet_cfi_fde){.size = 100, .instructions = instructions});
    char *result = "";
    for (const whet_cfi_row *row; (row = whet_cfi_rows_next(&rows));)
        result = text("%s%" PRIu64 ":%" PRId64 ",%s%s ", result, row->start, row->cfa.offset,
                      rule_text(cfi_row_rule(row, 3)), row->return_address_signed ? "*" : "");
    whet_error err;
    return whet_cfi_rows_check(&rows, &err) ? result : text("%s", err.message);
}

enum {
    ADVANCE = DW_CFA_advance_loc | 1,
};

TEST(remembered_states_nest)
{
    assert_string_equal(
        run(BYTES_OF(DW_CFA_remember_state, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | 3, 2,
                     DW_CFA_AARCH64_negate_ra_state, ADVANCE, DW_CFA_remember_state,
                     DW_CFA_def_cfa_offset, 32, DW_CFA_undefined, 3, ADVANCE, DW_CFA_restore_state,
                     ADVANCE, DW_CFA_restore_state)),
        "0:16,c-16* 2:32,u* 4:16,c-16* 6:8,s ");
}

TEST(instructions_that_compilers_seldom_write)
{
    assert_string_equal(
        run(BYTES_OF(DW_CFA_def_cfa_sf, 7, 0x7e, DW_CFA_val_offset, 3, 1, DW_CFA_set_loc, 10, 0,
                     DW_CFA_def_cfa_offset_sf, 0x7d, DW_CFA_val_offset_sf, 3, 0x7f,
                     DW_CFA_advance_loc4, 5, 0, 0, 0, DW_CFA_GNU_negative_offset_extended, 3, 2,
                     ADVANCE, DW_CFA_val_expression, 3, 1, 0x30, ADVANCE, DW_CFA_restore_extended,
                     3, DW_CFA_advance_loc1, 200, DW_CFA_undefined, 3)),
        "0:16,v-8 10:24,v+8 20:24,c+16 22:24,vexp 24:24,s ");
}

TEST(bad_instructions_are_reported_with_their_place)
{
    CHECK_CONTAINS(run(BYTES_OF(ADVANCE, 0x3f)), "file: .eh_frame+0x1: an instruction is unknown");
    CHECK_CONTAINS(run(BYTES_OF(DW_CFA_def_cfa, 7)), "cut short");
    CHECK_CONTAINS(run(BYTES_OF(DW_CFA_restore_state)), "no state was remembered");
    CHECK_CONTAINS(run(BYTES_OF(ADVANCE, DW_CFA_set_loc, 1, 0)), "starts before");
    CHECK_CONTAINS(run(BYTES_OF(DW_CFA_undefined, 0x80, 0x80, 4)), "over 65535");
    uint8_t code[3 * (CFI_MAX_RULES + 1)];
    memset(code, DW_CFA_remember_state, sizeof code);
    CHECK_CONTAINS(run((whet_bytes){code, CFI_MAX_REMEMBERED + 1}), "are remembered");
    for (size_t i = 0; i <= CFI_MAX_RULES; i++)
        memcpy(code + 3 * i,
               (uint8_t[]){DW_CFA_undefined, (uint8_t)(0x80 | i), (uint8_t)(1 + i / 128)}, 3);
    CHECK_CONTAINS(run((whet_bytes){code, sizeof code}), "over 128 rules");
}

/* Checks that each FDE's rows tile its range. Returns how many FDEs are damaged. */
static size_t run_every_fde(const whet_cfi_section *section, size_t *signed_rows)
{
    whet_error err;
    size_t damaged = 0;
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, section, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry);) {
        whet_cfi_cie cie;
        whet_cfi_fde fde;
        whet_cfi_rows rows;
        if (entry.is_cie || !cfi_read_fde_at(section, entry.offset, &cie, &fde, &err)) {
            damaged += !entry.is_cie;
            continue;
        }
        whet_cfi_rows_open(&rows, section, &cie, &fde);
        uint64_t end = fde.start;
        for (const whet_cfi_row *row; (row = whet_cfi_rows_next(&rows)); end = row->end) {
            CHECK(row->start == end && row->end > end && row->end - fde.start <= fde.size);
            *signed_rows += row->return_address_signed;
        }
        damaged += !whet_cfi_rows_check(&rows, &err);
    }
    return damaged + !whet_cfi_entries_check(&it, &err);
}

TEST(signed_return_addresses_and_random_damage)
{
    whet_error err;
    struct elf *elf =
        elf_open(build_frames("--target=aarch64-linux -mbranch-protection=standard"), &err);
    CHECK_OK(elf);
    whet_cfi_section section = open_section(elf, ".eh_frame");
    whet_bytes sound = section.bytes;
    size_t signed_rows = 0, damaged = 0;
    assert_int_equal(run_every_fde(&section, &signed_rows), 0);
    CHECK(signed_rows > 0);
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t size = round % 4 ? sound.size : 1 + random_below(&seed, sound.size);
        uint8_t *copy = malloc(size);
        CHECK(copy != NULL);
        memcpy(copy, sound.data, size);
        for (int i = 0; i <= round % 5; i++)
            copy[random_below(&seed, size)] =
                (uint8_t)random_below(&seed, round % 2 ? 0x18 : 0x100);
        section.bytes = (whet_bytes){copy, size};
        damaged += run_every_fde(&section, &signed_rows) > 0;
        free(copy);
    }
    assert_in_range(damaged, 1000, 19999);
    elf_close(elf);
}
