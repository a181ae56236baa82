/* SPDX-License-Identifier: MIT
 * The inline definitions of whet/dwarf.h, and the library's copies of them, give exactly what the
 * general functions give alone: the same values, and on damage the same messages. */
#include <stdbool.h>
#include <stdlib.h>

extern bool has_fast_paths;
#define WHET_FAST_PATHS has_fast_paths

#include "base/memory.h"
#include "support/raw_sections.h"
#include "whet/dwarf/inline/cfi_entries.h"
#include "whet/dwarf/inline/cfi_rows.h"
#include "whet/dwarf/inline/entries.h"
#include "whet/dwarf/inline/expression.h"
#include "whet/dwarf/inline/lines.h"
#include "whet/dwarf/inline/lists.h"

enum way {
    GENERAL,
    INLINED,
    CALLED,
};

bool has_fast_paths;
static enum way way;
static whet_error err;
static uint64_t choices; /* The seed of a reader's moves, the same for each way. */

/* The general functions' results, and how many of them the current way has matched. */
static VEC(uint64_t) expected;
static size_t matched;

#define API(function, ...)                                                                         \
    (way == CALLED ? (__typeof__(function) *volatile){function}(__VA_ARGS__)                       \
                   : function(__VA_ARGS__))

static void note_all(int line, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++, matched++) {
        if (way == GENERAL)
            CHECK_OK(vec_push(&expected, &err, values[i]));
        else if (matched == expected.count || expected.data[matched] != values[i])
            FAIL("way %d differs in value %zu of line %d", way, i, line);
    }
}

#define NOTE(...)                                                                                  \
    note_all(__LINE__, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))
#define SLICE(bytes) (uintptr_t)(bytes).data, (bytes).size

static bool noted(bool done)
{
    uint64_t hash = 0;
    for (const char *at = err.message; !done && *at; at++)
        hash = hash * 31 + (uint8_t)*at;
    NOTE(done, done ? WHET_OK : err.status, hash);
    return done;
}

static void compare(void (*read)(const void *input), const void *input, uint64_t seed)
{
    expected.count = 0;
    for (way = GENERAL; way <= CALLED; way++) {
        has_fast_paths = way != GENERAL;
        choices = seed;
        matched = 0;
        read(input);
        CHECK(way == GENERAL || matched == expected.count);
    }
}

static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    (void)context;
    NOTE(request->need, request->size, request->number, request->space, SLICE(request->expression));
    *value = random_next(&choices);
    return random_below(&choices, 8) != 0;
}

static void read_expression(whet_bytes code, whet_dwarf_encoding encoding)
{
    whet_dwarf_operations it;
    whet_dwarf_operation op;
    API(whet_dwarf_operations_open, &it, code, encoding);
    while (API(whet_dwarf_operations_next, &it, &op))
        NOTE(op.opcode, op.operands[0], op.operands[1], SLICE(op.block));
    NOTE(API(whet_dwarf_operations_next, &it, &op));
    noted(API(whet_dwarf_operations_check, &it, &err));

    whet_dwarf_piece pieces[3];
    memset(pieces, 0xa5, sizeof pieces);
    size_t count = random_below(&choices, COUNT_OF(pieces) + 1);
    whet_dwarf_machine machine = {.supply = supply, .load_bias = random_next(&choices)};
    uint64_t initial = random_next(&choices);
    whet_status status = API(whet_dwarf_evaluate, code, encoding, &machine,
                             initial % 2 ? &initial : NULL, pieces, &count);
    NOTE(status, count);
    for (const whet_dwarf_piece *p = pieces; status == WHET_OK && p < pieces + count; p++)
        NOTE(p->place, p->value, (uint64_t)p->offset, SLICE(p->bytes), p->bit_size, p->bit_offset);
}

static void read_ranges(whet_dwarf_ranges *it)
{
    whet_dwarf_range range = {0};
    while (API(whet_dwarf_ranges_next, it, &range))
        NOTE(range.start, range.end);
    NOTE(API(whet_dwarf_ranges_next, it, &range));
    NOTE(range.start, range.end);
    noted(API(whet_dwarf_ranges_check, it, &err));
}

/* Constants are offsets too before version 4, so any attribute may name a list. */
static void read_lists(const whet_dwarf_unit *unit, whet_dwarf_encoding encoding,
                       const whet_dwarf_attribute *attribute)
{
    whet_dwarf_ranges ranges;
    API(whet_dwarf_ranges_open, &ranges, unit, attribute);
    read_ranges(&ranges);
    whet_dwarf_locations it;
    whet_dwarf_location at;
    API(whet_dwarf_locations_open, &it, unit, attribute);
    while (API(whet_dwarf_locations_next, &it, &at)) {
        NOTE(at.range.start, at.range.end, SLICE(at.expression));
        read_expression(at.expression, encoding);
    }
    NOTE(API(whet_dwarf_locations_next, &it, &at));
    noted(API(whet_dwarf_locations_check, &it, &err));
}

/* Reads all of the entry's attributes, some, or none. */
static void read_entry(whet_dwarf_entries *it, const whet_dwarf_entry *entry,
                       const whet_dwarf_unit *unit, whet_dwarf_encoding encoding)
{
    enum {
        DW_AT_location = 0x02,
        DW_AT_ranges = 0x55,
    };
    NOTE(entry->offset, entry->code, (uint64_t)entry->depth, entry->tag, entry->has_children);
    whet_dwarf_attribute a;
    for (uint64_t left = random_below(&choices, 16);
         left && API(whet_dwarf_entries_next_attribute, it, &a); left--) {
        NOTE(a.number, (uintptr_t)a.data, a.name, a.form, a.kind);
        if (a.name == DW_AT_location || a.name == DW_AT_ranges || random_below(&choices, 64) == 0)
            read_lists(unit, encoding, &a);
    }
}

/* Mixes the three ways to move, and goes on with copies of the iterator. */
static void read_entries(const whet_dwarf_unit *unit, whet_dwarf_encoding encoding)
{
    whet_dwarf_entries copies[2], *it = copies;
    whet_dwarf_entry path[8], entry;
    size_t depth = 0;
    whet_dwarf_entries_open(it, unit, 0);
    for (;;) {
        uint64_t move = random_below(&choices, 16);
        if (move < 4 && depth > 0) {
            depth -= move == 0 && depth > 2;
            if (!API(whet_dwarf_entries_next_child, it, &path[depth - 1], &entry)) {
                NOTE(--depth);
                continue;
            }
        } else if (!(move % 2 ? API(whet_dwarf_entries_next, it, &entry)
                              : API(whet_dwarf_entries_next_raw, it, &entry))) {
            break;
        }
        copies[it == copies] = *it;
        memset(it, 0xa5, sizeof *it);
        it = &copies[it == copies];
        read_entry(it, &entry, unit, encoding);
        if (entry.depth >= 0 && (size_t)entry.depth <= MIN(depth, COUNT_OF(path) - 1)) {
            depth = (size_t)entry.depth;
            path[depth] = entry;
            depth += entry.has_children;
        }
    }
    whet_dwarf_attribute attribute;
    NOTE(API(whet_dwarf_entries_next_attribute, it, &attribute));
    NOTE(API(whet_dwarf_entries_next_raw, it, &entry));
    noted(API(whet_dwarf_entries_check, it, &err));
}

static void read_units(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    whet_dwarf_unit *unit = whet_dwarf_unit_new(dwarf, &err);
    CHECK_OK(unit);
    whet_dwarf_unit_header header;
    for (uint64_t at = 0; at < section_size(dwarf, id); at = header.end_offset) {
        noted(whet_dwarf_unit_read(unit, id, at, &header, &err));
        whet_dwarf_abbrev abbrev;
        for (uint64_t code = 0; code < 40; code++)
            if (API(whet_dwarf_unit_abbrev, unit, code, &abbrev))
                NOTE(abbrev.code, abbrev.tag, abbrev.has_children);
        read_entries(unit, header.encoding);
        whet_dwarf_ranges ranges;
        whet_dwarf_ranges_open_entry(&ranges, unit, 0);
        read_ranges(&ranges);
    }
    whet_dwarf_unit_free(unit);
}

static void read_lines(const whet_dwarf_line_program *program)
{
    whet_dwarf_line_opcodes opcodes;
    whet_dwarf_line_opcode op;
    whet_dwarf_line_opcodes_open(&opcodes, program);
    while (API(whet_dwarf_line_opcodes_next, &opcodes, &op))
        NOTE(op.opcode, op.extended, op.operand, SLICE(op.bytes));
    NOTE(API(whet_dwarf_line_opcodes_next, &opcodes, &op));
    noted(whet_dwarf_line_opcodes_check(&opcodes, &err));
    whet_dwarf_rows rows;
    whet_dwarf_row r = {0};
    whet_dwarf_rows_open(&rows, program);
    while (API(whet_dwarf_rows_next, &rows, &r))
        NOTE(r.address, r.file, r.line, r.column, r.discriminator, r.isa, r.op_index, r.is_stmt,
             r.basic_block, r.end_sequence, r.prologue_end, r.epilogue_begin);
    NOTE(API(whet_dwarf_rows_next, &rows, &r));
    NOTE(r.address, r.line);
    noted(whet_dwarf_rows_check(&rows, &err));
}

static void read_sets(const whet_dwarf *dwarf)
{
    whet_dwarf_aranges set;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_ARANGES); at = set.end_offset) {
        noted(whet_dwarf_aranges_open(&set, dwarf, at, &err));
        for (whet_dwarf_range range; API(whet_dwarf_aranges_next, &set, &range);)
            NOTE(range.start, range.end);
    }
    for (whet_dwarf_section_id id = WHET_DEBUG_PUBNAMES; id <= WHET_DEBUG_GNU_PUBTYPES; id++) {
        whet_dwarf_pubnames it;
        whet_dwarf_pubname name;
        for (uint64_t at = 0; at < section_size(dwarf, id); at = it.end_offset) {
            noted(whet_dwarf_pubnames_open(&it, dwarf, id, at, &err));
            while (API(whet_dwarf_pubnames_next, &it, &name))
                NOTE(SLICE(name.name), name.offset, name.gnu_flags);
            NOTE(API(whet_dwarf_pubnames_next, &it, &name));
            noted(whet_dwarf_pubnames_check(&it, &err));
        }
    }
}

static void read_fde(const whet_cfi_section *section, const whet_cfi_cie *cie,
                     const whet_cfi_fde *fde)
{
    NOTE(fde->start, fde->size, fde->lsda, SLICE(fde->instructions));
    whet_cfi_instructions all;
    whet_cfi_instruction in;
    API(whet_cfi_instructions_open, &all, section, cie, fde->instructions);
    while (API(whet_cfi_instructions_next, &all, &in))
        NOTE(in.opcode, in.column, in.operand, SLICE(in.expression));
    NOTE(API(whet_cfi_instructions_next, &all, &in));
    noted(API(whet_cfi_instructions_check, &all, &err));
    whet_cfi_rows copies[2], *rows = copies;
    whet_cfi_rows_open(rows, section, cie, fde);
    for (const whet_cfi_row *row; (row = API(whet_cfi_rows_next, rows));) {
        NOTE(row->start, row->end, row->cfa.column, (uint64_t)row->cfa.offset,
             SLICE(row->cfa.expression), row->return_address_signed);
        for (const whet_cfi_rule *r = row->rules; r < row->rules + row->rule_count; r++)
            NOTE(r->column, r->kind, r->expression_size, r->source);
        if (random_below(&choices, 8) == 0) {
            copies[rows == copies] = *rows;
            rows = &copies[rows == copies];
        }
    }
    NOTE(!API(whet_cfi_rows_next, rows));
    noted(API(whet_cfi_rows_check, rows, &err));
}

static void read_frames(whet_cfi_section section)
{
    whet_cfi_entries it;
    whet_cfi_entry entry;
    whet_cfi_entries_open(&it, &section, 0);
    while (API(whet_cfi_entries_next, &it, &entry)) {
        NOTE(entry.offset, entry.cie_offset, SLICE(entry.body), entry.is_cie);
        whet_cfi_cie cie;
        whet_cfi_fde fde;
        if (!entry.is_cie && noted(whet_cfi_read_cie(&section, entry.cie_offset, &cie, &err) &&
                                   API(whet_cfi_read_fde, &section, &entry, &cie, &fde, &err)))
            read_fde(&section, &cie, &fde);
    }
    NOTE(API(whet_cfi_entries_next, &it, &entry));
    noted(API(whet_cfi_entries_check, &it, &err));
}

static void read_file_of_sections(const void *input)
{
    const whet_dwarf *dwarf = input;
    read_units(dwarf, WHET_DEBUG_INFO);
    read_units(dwarf, WHET_DEBUG_TYPES);
    whet_dwarf_line_program program;
    for (uint64_t at = 0; at < section_size(dwarf, WHET_DEBUG_LINE); at = program.end_offset)
        if (noted(whet_dwarf_line_program_open(&program, dwarf, at, &err)))
            read_lines(&program);
    read_sets(dwarf);
    read_frames(whet_dwarf_get_cfi(dwarf, WHET_EH_FRAME));
    read_frames(whet_dwarf_get_cfi(dwarf, WHET_DEBUG_FRAME));
}

static void compare_sections(const struct raw_sections *raw, uint64_t *seed)
{
    whet_dwarf *dwarf = raw_sections_open(raw);
    compare(read_file_of_sections, dwarf, random_next(seed));
    whet_dwarf_close(dwarf);
}

/* The copy has a block of exactly its size, so that a sanitizer sees any read beyond it. */
static void compare_damaged(struct raw_sections raw, uint64_t *seed)
{
    whet_bytes *victim = &raw.items[random_below(seed, raw.count)].bytes;
    size_t size = random_below(seed, 4) ? victim->size : 1 + random_below(seed, victim->size);
    AUTO_FREE uint8_t *copy = malloc(size);
    CHECK(copy);
    *victim = (whet_bytes){memcpy(copy, victim->data, size), size};
    for (uint64_t left = random_below(seed, 6); left > 0; left--) {
        const uint8_t values[] = {0, 0x80, 0xff, (uint8_t)random_next(seed),
                                  (uint8_t)random_below(seed, 20)};
        size_t at = random_below(seed, size), length = random_below(seed, 4) ? 1 : 9;
        memset(copy + at, values[random_below(seed, COUNT_OF(values))], MIN(length, size - at));
    }
    compare_sections(&raw, seed);
}

TEST(sound_and_damaged_sections_read_alike)
{
    const char *compilers[] = {
        "gcc -gdwarf-2 -m32 -gpubnames",
        "gcc -gdwarf-3 -gpubnames",
        "g++ -gdwarf-4 -fdebug-types-section -ggnu-pubnames -ffunction-sections",
        "gcc -gdwarf-5 -ffunction-sections",
        "clang-22 -gdwarf-4 -gpubnames -ffunction-sections",
        "clang-22 -gdwarf-5 -ffunction-sections",
        "clang-22 -gdwarf-5 -gdwarf64 -fuse-ld=lld --target=s390x-linux",
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        sh("%s -O2 -shared -nostdlib -fPIC \"$FIXTURES\"/{known_locations,inline_chain_other}.c "
           "-o sound",
           compilers[i]);
        struct raw_sections raw = raw_sections_of("sound");
        compare_sections(&raw, &seed);
        for (int round = 0; round < 400; round++)
            compare_damaged(raw, &seed);
    }
}

/* Bytes that are mostly from `common`, or small, or LEB128's continuations. */
static uint8_t *random_code(size_t size, whet_bytes common, uint64_t *seed)
{
    uint8_t *code = malloc(size ? size : 1);
    CHECK(code);
    for (size_t i = 0; i < size; i++) {
        uint8_t any = (uint8_t)random_next(seed), usual = common.data[any % common.size];
        const uint8_t values[] = {usual, usual, usual, any % 12, any % 128, any};
        code[i] = values[random_below(seed, COUNT_OF(values))];
    }
    return code;
}

#define BYTES_OF(...) ((whet_bytes){(uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

static void read_in_any_encoding(const void *input)
{
    whet_dwarf_encoding encoding = {.version = 4,
                                    .address_size = random_below(&choices, 4) ? 8 : 4,
                                    .offset_size = 4,
                                    .big_endian = random_below(&choices, 4) == 0};
    read_expression(*(const whet_bytes *)input, encoding);
}

TEST(random_expressions_read_alike)
{
    whet_bytes common = BYTES_OF(0x03, 0x08, 0x10, 0x23, 0x30, 0x4f, 0x50, 0x6f, 0x70, 0x8f, 0x91,
                                 0x93, 0x94, 0x9c, 0x9f, 0x9f, 0xa3);
    uint64_t seed = 2;
    for (int round = 0; round < 50000; round++) {
        size_t size = random_below(&seed, round % 4 ? 5 : 12);
        AUTO_FREE uint8_t *code = random_code(size, common, &seed);
        compare(read_in_any_encoding, &(whet_bytes){code, size}, random_next(&seed));
    }
    compare(read_in_any_encoding, &(whet_bytes){0}, seed);
}

/* The input is the body of an FDE. */
static void read_with_any_cie(const void *input)
{
    static const uint8_t initial[] = {0x0c, 7, 8, 0x90, 1, 0, 0};
    static const uint8_t lsda_encodings[] = {0xff, 0xff, 0x1b, 0x10, 0x03};
    whet_cfi_entry entry = {.body = *(const whet_bytes *)input};
    whet_cfi_section section = {
        .file = "random", .name = ".eh_frame", .bytes = entry.body, .address = 1 << 20};
    whet_cfi_cie cie = {.instructions = {initial, sizeof initial},
                        .code_alignment = random_below(&choices, 5),
                        .data_alignment = -8,
                        .address_size = 8,
                        .fde_encoding = 0x1b,
                        .lsda_encoding = lsda_encodings[choices % COUNT_OF(lsda_encodings)],
                        .has_augmentation_data = true};
    whet_cfi_fde fde;
    if (noted(API(whet_cfi_read_fde, &section, &entry, &cie, &fde, &err)))
        read_fde(&section, &cie, &fde);
    fde = (whet_cfi_fde){.start = choices % 4 ? 4096 : UINT64_MAX - 100,
                         .size = random_below(&choices, 400),
                         .instructions = entry.body};
    read_fde(&section, &cie, &fde);
}

TEST(random_call_frames_read_alike)
{
    whet_bytes common = BYTES_OF(0, 0, 0x02, 0x04, 0x08, 0x0a, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f, 0x40,
                                 0x41, 0x7f, 0x83, 0x90, 0xbf, 0xc3, 0xd0);
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        size_t size = random_below(&seed, 28), padding = random_below(&seed, size / 2 + 1);
        AUTO_FREE uint8_t *code = random_code(size, common, &seed);
        memset(code + size - padding, 0, padding);
        compare(read_with_any_cie, &(whet_bytes){code, size}, random_next(&seed));
    }
}

TEST(the_headers_compile_in_optimized_c_and_cpp)
{
    write_file("use.c", bytes_of("#include <whet/dwarf.h>\n"
                                 "bool step(whet_dwarf_rows *it, whet_dwarf_row *row)\n"
                                 "{ return whet_dwarf_rows_next(it, row); }\n"));
    const char *compilers[] = {"gcc -std=c11", "g++ -std=c++11 -Wold-style-cast",
                               "clang-22 -std=c11", "clang-22 -xc++ -std=c++11"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        const char *compile = text("%s -Wall -Wextra -Wconversion -pedantic -Werror "
                                   "-I\"$SOURCE\"/include -O2 -S -o - use.c",
                                   compilers[i]);
        CHECK_CONTAINS(sh("%s", compile), "whet_general_rows_next");
        CHECK_LACKS(sh("%s -DWHET_NO_INLINE", compile), "whet_general");
    }
}
