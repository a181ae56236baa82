/* SPDX-License-Identifier: MIT
 * The public API, on files and on raw sections, read in step with llvm-dwarfdump's text. */
#include <stdlib.h>

#include "dump/names.h"
#include "dwarf/read/constants.h"
#include "dwarf/read/expression_opcodes.h"
#include "support/raw_sections.h"

#define CHAIN " -O2 \"$FIXTURES\"/inline_chain_{main,other}.c"
#define BARE " -nostdlib -static -fuse-ld=lld -e main"

static whet_error err;
static const char *binary, *dump; /* What is left of llvm-dwarfdump's text. */
static unsigned kinds_seen;

/* Passes text that must come next, apart from white space. */
#define EXPECT(...) expect(text(__VA_ARGS__))
static void expect(const char *want)
{
    dump += strspn(dump, " \t\n");
    if (strncmp(dump, want, strlen(want)) != 0)
        FAIL("%s: we have %s where LLVM has %.200s", binary, want, dump);
    dump += strlen(want);
}

/* Passes text that must come later on the line. */
#define SEEK(...) seek(text(__VA_ARGS__))
static void seek(const char *want)
{
    const char *found = memmem(dump, strcspn(dump, "\n"), want, strlen(want));
    if (!found)
        FAIL("%s: we have %s, which LLVM lacks in %.200s", binary, want, dump);
    dump = found + strlen(want);
}

static void end_line(void)
{
    dump += strcspn(dump, "\n");
}

static void expect_number(uint64_t want)
{
    char *end;
    if (strtoull(dump, &end, 0) != want || end == dump)
        FAIL("%s: we have %#" PRIx64 " where LLVM has %.200s", binary, want, dump);
    dump = end;
}

static void expect_range(whet_dwarf_range range)
{
    dump += strspn(dump, " \n");
    expect(*dump == '(' ? "(" : "["); /* It has both. */
    expect_number(range.start);
    expect(",");
    expect_number(range.end);
}

static void check_expression(whet_bytes code, whet_dwarf_encoding encoding)
{
    whet_dwarf_operations it;
    whet_dwarf_operations_open(&it, code, encoding);
    for (whet_dwarf_operation op; whet_dwarf_operations_next(&it, &op);) {
        SEEK("DW_OP_%s", dwarf_name(FAMILY_OP, op.opcode));
        bool is_breg = op.opcode == DW_OP_breg0;
        if (op.block.size)
            continue;
        if (is_breg || op.opcode == DW_OP_lit0 || op.opcode == DW_OP_reg0 ||
            op.opcode == DW_OP_fbreg || op.opcode == DW_OP_plus_uconst ||
            op.opcode == DW_OP_piece || (op.opcode >= DW_OP_const1u && op.opcode <= DW_OP_consts) ||
            op.opcode == DW_OP_addr)
            expect_number(op.operands[0]);
        if (is_breg)
            SEEK("%+" PRId64, (int64_t)op.operands[1]);
    }
    CHECK_OK(whet_dwarf_operations_check(&it, &err));
}

static void check_lists(const whet_dwarf_unit *unit, whet_dwarf_encoding encoding,
                        const whet_dwarf_attribute *a)
{
    if (a->name == DW_AT_ranges) {
        whet_dwarf_ranges it;
        whet_dwarf_ranges_open(&it, unit, a);
        for (whet_dwarf_range range; whet_dwarf_ranges_next(&it, &range); end_line())
            expect_range(range);
        CHECK_OK(whet_dwarf_ranges_check(&it, &err));
        return;
    }
    whet_dwarf_locations it;
    whet_dwarf_locations_open(&it, unit, a);
    for (whet_dwarf_location at; whet_dwarf_locations_next(&it, &at); end_line()) {
        expect_range(at.range);
        check_expression(at.expression, encoding);
    }
    CHECK_OK(whet_dwarf_locations_check(&it, &err));
}

static void check_signature(const whet_dwarf *dwarf, whet_dwarf_reference to, uint64_t signature)
{
    whet_dwarf_unit_header header;
    whet_dwarf_unit *other = whet_dwarf_unit_new(dwarf, &err);
    CHECK_OK(other && whet_dwarf_unit_read(other, to.section, to.unit_offset, &header, &err));
    CHECK(header.id == signature && header.offset + header.type_offset == to.offset);
    expect_number(signature);
    whet_dwarf_unit_free(other);
}

static void check_value(const whet_dwarf *dwarf, const whet_dwarf_unit *unit,
                        whet_dwarf_encoding encoding, const whet_dwarf_attribute *a)
{
    whet_bytes string;
    uint64_t address;
    whet_dwarf_reference to;
    kinds_seen |= 1u << a->kind;
    if (whet_dwarf_unit_string(unit, a, &string, &err)) {
        CHECK(string.data[string.size] == 0);
        EXPECT("\"%.*s\")", BYTES(string));
    } else if (whet_dwarf_unit_address(unit, a, &address, &err)) {
        expect_number(address);
    } else if (whet_dwarf_unit_reference(unit, a, &to, &err)) {
        if (a->kind == WHET_DWARF_TYPE_SIGNATURE)
            check_signature(dwarf, to, a->number);
        else
            expect_number(to.offset);
    } else if (a->kind == WHET_DWARF_BLOCK && *dump == '<') {
        expect("<");
        expect_number(a->number);
        for (uint64_t i = 0; i < a->number; i++)
            SEEK(" %02x", a->data[i]);
    } else if (a->kind == WHET_DWARF_BLOCK) {
        check_expression((whet_bytes){a->data, (size_t)a->number}, encoding);
    } else if (a->kind == WHET_DWARF_RNGLIST_INDEX || a->kind == WHET_DWARF_LOCLIST_INDEX) {
        EXPECT("indexed (0x%" PRIx64 ")", a->number);
    } else if (a->form == DW_FORM_flag_present) {
        CHECK(a->number == 1);
    } else if (*dump != '"' && *dump != 'D') { /* It gives files and enumerations by name. */
        expect_number(a->number);
    }
    end_line();
    bool is_location = a->name == DW_AT_location || a->name == DW_AT_frame_base;
    if (a->name == DW_AT_ranges || (is_location && a->kind != WHET_DWARF_BLOCK))
        check_lists(unit, encoding, a);
}

static void check_unit(const whet_dwarf *dwarf, const whet_dwarf_unit *unit,
                       const whet_dwarf_unit_header *header)
{
    expect_number(header->offset);
    SEEK("format = DWARF%d, version = 0x%04x", 8 * header->encoding.offset_size,
         header->encoding.version);
    SEEK("abbr_offset = 0x%04" PRIx64 ", addr_size = 0x%02x", header->abbrev_offset,
         header->encoding.address_size);
    seek("next unit at ");
    expect_number(header->end_offset);
    end_line();
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, unit, 0);
    for (whet_dwarf_entry entry; whet_dwarf_entries_next_raw(&it, &entry);) {
        expect_number(entry.offset);
        EXPECT(": %*s%s\n", 2 * (int)entry.depth, "",
               entry.code ? text("DW_TAG_%s", dwarf_name(FAMILY_TAG, entry.tag)) : "NULL");
        for (whet_dwarf_attribute a; whet_dwarf_entries_next_attribute(&it, &a);) {
            EXPECT("DW_AT_%s [DW_FORM_%s]\t(", dwarf_name(FAMILY_AT, a.name),
                   dwarf_name(FAMILY_FORM, a.form));
            check_value(dwarf, unit, header->encoding, &a);
        }
    }
    CHECK_OK(whet_dwarf_entries_check(&it, &err));
}

static void check_units(const whet_dwarf *dwarf)
{
    whet_dwarf_unit *unit = whet_dwarf_unit_new(dwarf, &err);
    CHECK_OK(unit);
    whet_dwarf_unit_header header;
    for (whet_dwarf_section_id id = WHET_DEBUG_INFO; id <= WHET_DEBUG_TYPES; id++) {
        for (uint64_t at = 0; at < section_size(dwarf, id); at = header.end_offset) {
            CHECK_OK(whet_dwarf_unit_read(unit, id, at, &header, &err));
            check_unit(dwarf, unit, &header);
        }
    }
    whet_dwarf_unit_free(unit);
}

static void check_abbrevs(const whet_dwarf *dwarf)
{
    whet_dwarf_abbrevs it;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_ABBREV);
         at = whet_dwarf_abbrevs_offset(&it)) {
        EXPECT("Abbrev table for offset: 0x%08" PRIx64, at);
        whet_dwarf_abbrevs_open(&it, dwarf, at);
        for (whet_dwarf_abbrev abbrev; whet_dwarf_abbrevs_next(&it, &abbrev);) {
            EXPECT("[%" PRIu64 "] DW_TAG_%s\tDW_CHILDREN_%s", abbrev.code,
                   dwarf_name(FAMILY_TAG, abbrev.tag), abbrev.has_children ? "yes" : "no");
            for (whet_dwarf_spec spec; whet_dwarf_abbrevs_next_spec(&it, &spec);) {
                EXPECT("DW_AT_%s\tDW_FORM_%s", dwarf_name(FAMILY_AT, spec.name),
                       dwarf_name(FAMILY_FORM, spec.form));
                if (spec.form == DW_FORM_implicit_const)
                    expect_number((uint64_t)spec.implicit_const);
            }
        }
        CHECK_OK(whet_dwarf_abbrevs_check(&it, &err));
    }
}

static void check_files(const whet_dwarf_line_program *program)
{
    whet_dwarf_files it;
    whet_dwarf_files_open_directories(&it, program, NULL);
    for (whet_dwarf_file file; whet_dwarf_files_next(&it, &file);)
        EXPECT("include_directories[%3" PRIu64 "] = \"%.*s\"", file.index, BYTES(file.path));
    whet_dwarf_files_open(&it, program, NULL);
    for (whet_dwarf_file file; whet_dwarf_files_next(&it, &file);) {
        EXPECT("file_names[%3" PRIu64 "]:", file.index);
        EXPECT("name: \"%.*s\"", BYTES(file.path));
        EXPECT("dir_index: %" PRIu64 "\n", file.directory);
        for (size_t i = 0; file.md5 && i < 16; i++)
            EXPECT("%s%02x", i ? "" : "md5_checksum: ", file.md5[i]);
    }
    CHECK_OK(whet_dwarf_files_check(&it, &err));
}

static void check_lines(const whet_dwarf *dwarf)
{
    whet_dwarf_line_program program;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_LINE); at = program.end_offset) {
        CHECK_OK(whet_dwarf_line_program_open(&program, dwarf, at, &err));
        EXPECT("line_base: %d", program.line_base);
        EXPECT("line_range: %u", program.line_range);
        check_files(&program);
        whet_dwarf_rows it;
        whet_dwarf_rows_open(&it, &program);
        for (whet_dwarf_row r; whet_dwarf_rows_next(&it, &r);) {
            const uint64_t cells[] = {r.address, r.line,          r.column,  r.file,
                                      r.isa,     r.discriminator, r.op_index};
            for (size_t i = 0; i < COUNT_OF(cells); i++)
                expect_number(cells[i]);
            EXPECT("|%s%s%s%s%s\n", r.is_stmt ? " is_stmt" : "",
                   r.basic_block ? " basic_block" : "", r.prologue_end ? " prologue_end" : "",
                   r.epilogue_begin ? " epilogue_begin" : "",
                   r.end_sequence ? " end_sequence" : "");
        }
        CHECK_OK(whet_dwarf_rows_check(&it, &err));
    }
}

static void check_aranges(const whet_dwarf *dwarf)
{
    whet_dwarf_aranges it;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_ARANGES); at = it.end_offset) {
        CHECK_OK(whet_dwarf_aranges_open(&it, dwarf, at, &err));
        expect("Address Range Header");
        seek("cu_offset = ");
        expect_number(it.unit_offset);
        end_line();
        for (whet_dwarf_range range; whet_dwarf_aranges_next(&it, &range); end_line())
            expect_range(range);
    }
}

static void check_name_set(whet_dwarf_pubnames *it, bool is_gnu)
{
    expect("length");
    seek("unit_offset = ");
    expect_number(it->unit_offset);
    seek("unit_size = ");
    expect_number(it->unit_size);
    for (whet_dwarf_pubname name; whet_dwarf_pubnames_next(it, &name);) {
        expect_number(name.offset);
        if (is_gnu)
            expect(name.gnu_flags & 0x80 ? "STATIC" : "EXTERNAL");
        SEEK(" \"%.*s\"", BYTES(name.name));
    }
    CHECK_OK(whet_dwarf_pubnames_check(it, &err));
}

static void check_names(const whet_dwarf *dwarf)
{
    whet_dwarf_pubnames it;
    for (whet_dwarf_section_id id = WHET_DEBUG_PUBNAMES; id <= WHET_DEBUG_GNU_PUBTYPES; id++) {
        for (uint64_t at = 0; at < section_size(dwarf, id); at = it.end_offset) {
            CHECK_OK(whet_dwarf_pubnames_open(&it, dwarf, id, at, &err));
            check_name_set(&it, id >= WHET_DEBUG_GNU_PUBNAMES);
        }
    }
}

static void check_binary(const char *compiler)
{
    static const struct {
        const char *flags, *filter;
        void (*check)(const whet_dwarf *dwarf);
    } parts[] = {
        /* It also lists empty ranges. */
        {"--show-form --debug-info --debug-types", "/^ +[[(](0x\\w+), \\1\\)/d", check_units},
        {"--debug-abbrev", "", check_abbrevs},
        {"--debug-line",
         "s/^(0x\\w+( +[0-9]+){6}) /\\1|/; /^0x|line_(base|range)|^include|^file|name:|dir_|md5/!d",
         check_lines},
        {"--debug-aranges", "", check_aranges},
        {"--debug-pubnames --debug-pubtypes --debug-gnu-pubnames --debug-gnu-pubtypes",
         "/^Offset/d", check_names},
    };
    binary = compiler;
    sh("%s -o binary", compiler);
    struct raw_sections raw = raw_sections_of("binary");
    whet_dwarf *both[] = {whet_dwarf_open("binary", &err), raw_sections_open(&raw)};
    CHECK_OK(both[0]);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *all = sh("llvm-dwarfdump-22 %s binary | sed -E '1d; /contents:$/d; %s'",
                             parts[i].flags, parts[i].filter);
        for (size_t j = 0; j < COUNT_OF(both); j++) {
            dump = all;
            parts[i].check(both[j]);
            assert_string_equal(dump + strspn(dump, " \n"), "");
        }
    }
    whet_dwarf_close(both[0]);
    whet_dwarf_close(both[1]);
}

TEST(every_version_format_and_byte_order_matches_llvm)
{
    const char *compilers[] = {
        "gcc -gdwarf-2 -gstrict-dwarf -gpubnames" CHAIN,
        "gcc -gdwarf-3 -m32" CHAIN,
        "gcc -gdwarf-4 -ggnu-pubnames -flto" CHAIN,
        "gcc -gdwarf-5 -gpubnames" CHAIN,
        "clang-22 -gdwarf-4 -gdwarf64 -gpubnames -gdwarf-aranges" CHAIN,
        "clang-22 -gdwarf-5 -gdwarf64 -ffunction-sections" CHAIN,
        "clang-22 -gdwarf-3 -gpubnames -gdwarf-aranges --target=powerpc-linux" BARE CHAIN,
        "clang-22 -gdwarf-4 -ffunction-sections --target=s390x-linux" BARE CHAIN,
        "clang-22 -gdwarf-5 -gdwarf64 -gdwarf-aranges --target=s390x-linux" BARE CHAIN,
        "g++ -gdwarf-4 -fdebug-types-section -shared -fPIC \"$FIXTURES/known_locations.c\"",
        "clang++-22 -gdwarf-5 -fdebug-types-section -shared -fPIC -xc++ "
        "\"$FIXTURES/known_locations.c\"",
    };
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        check_binary(compilers[i]);
    for (unsigned kind = WHET_DWARF_ADDRESS; kind <= WHET_DWARF_STR_INDEX; kind++)
        if (!(kinds_seen >> kind & 1) && kind != WHET_DWARF_SUP_REFERENCE &&
            kind != WHET_DWARF_SUP_STR_OFFSET)
            FAIL("no fixture has an attribute of kind %u", kind);
}
