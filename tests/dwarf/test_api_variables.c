/* SPDX-License-Identifier: MIT
 * Finds the values of compiled variables as a debugger would, in a made-up stopped thread. */
#include "dwarf/read/constants.h"
#include "dwarf/read/expression_opcodes.h"
#include "support/elf_tools.h"
#include "support/raw_sections.h"

enum {
    /* The psABI's numbers. */
    RDX = 1,
    RSI = 4,
    RDI = 5,
    RSP = 7,
    XMM0 = 17,
    LOAD_BIAS = 0x7000000,
};

static whet_error err;

struct thread {
    whet_dwarf *dwarf;
    whet_dwarf_unit *unit;
    whet_dwarf_encoding encoding;
    uint64_t pc, registers[32];
    whet_dwarf_attribute frame_base;
    whet_dwarf_piece pieces[4];
    size_t count;
};

static whet_status evaluate(struct thread *t, const whet_dwarf_attribute *attribute);

static uint64_t find_cfa(const struct thread *t)
{
    whet_cfi_section section = whet_dwarf_get_cfi(t->dwarf, WHET_EH_FRAME);
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &section, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry);) {
        whet_cfi_cie cie;
        whet_cfi_fde fde;
        whet_cfi_rows rows;
        if (entry.is_cie)
            continue;
        CHECK_OK(whet_cfi_read_cie(&section, entry.cie_offset, &cie, &err) &&
                 whet_cfi_read_fde(&section, &entry, &cie, &fde, &err));
        whet_cfi_rows_open(&rows, &section, &cie, &fde);
        for (const whet_cfi_row *row; (row = whet_cfi_rows_next(&rows));)
            if (row->start <= t->pc && t->pc < row->end)
                return t->registers[row->cfa.column] + (uint64_t)row->cfa.offset;
    }
    FAIL("no row covers the function");
}

/* A word of memory holds its address plus one. */
static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    struct thread t = *(const struct thread *)context;
    switch (request->need) {
    case WHET_DWARF_NEED_REGISTER:
        *value = t.registers[request->number];
        return *value != 0;
    case WHET_DWARF_NEED_MEMORY:
        *value = request->number + 1;
        return true;
    case WHET_DWARF_NEED_CFA:
        *value = find_cfa(&t);
        return true;
    case WHET_DWARF_NEED_FRAME_BASE:
        CHECK(evaluate(&t, &t.frame_base) == WHET_OK);
        *value = t.pieces->place == WHET_DWARF_IN_REGISTER ? t.registers[t.pieces->value]
                                                           : t.pieces->value;
        return true;
    default:
        return false;
    }
}

static whet_status evaluate(struct thread *t, const whet_dwarf_attribute *attribute)
{
    whet_dwarf_machine machine = {supply, t, LOAD_BIAS, t->unit};
    whet_dwarf_locations it;
    whet_dwarf_locations_open(&it, t->unit, attribute);
    t->count = COUNT_OF(t->pieces);
    for (whet_dwarf_location at; whet_dwarf_locations_next(&it, &at);)
        if (at.range.start <= t->pc && t->pc < at.range.end)
            return whet_dwarf_evaluate(at.expression, t->encoding, &machine, NULL, t->pieces,
                                       &t->count);
    FAIL("no location covers %#" PRIx64, t->pc);
}

/* Stops at the start of `function`, and leaves the pieces of the variable in `t`. */
static whet_status find(struct thread *t, uint64_t function, const char *variable)
{
    t->pc = function;
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, t->unit, 0);
    for (whet_dwarf_entry entry; whet_dwarf_entries_next(&it, &entry);) {
        whet_bytes name = {0};
        whet_dwarf_attribute location = {0};
        for (whet_dwarf_attribute a; whet_dwarf_entries_next_attribute(&it, &a);) {
            if (a.name == DW_AT_name)
                CHECK_OK(whet_dwarf_unit_string(t->unit, &a, &name, &err));
            t->frame_base = a.name == DW_AT_frame_base ? a : t->frame_base;
            location = a.name == DW_AT_location ? a : location;
        }
        if (bytes_is(name, variable))
            return evaluate(t, &location);
    }
    FAIL("no variable is called %s", variable);
}

static void check_whole(struct thread *t, uint64_t function, const char *variable,
                        whet_dwarf_place place, uint64_t value)
{
    assert_int_equal(find(t, function, variable), WHET_OK);
    CHECK(t->count == 1 && t->pieces->place == place && t->pieces->bit_size == 0);
    assert_int_equal(t->pieces->value, value);
}

static struct thread start(const char *compiler)
{
    sh("%s -O2 -shared -fPIC \"$FIXTURES/known_locations.c\" -o known.so", compiler);
    struct thread t = {.dwarf = whet_dwarf_open("known.so", &err), .registers[RSP] = 0x9000};
    whet_dwarf_unit_header header;
    CHECK_OK(t.dwarf && (t.unit = whet_dwarf_unit_new(t.dwarf, &err)) &&
             whet_dwarf_unit_read(t.unit, WHET_DEBUG_INFO, 0, &header, &err));
    t.encoding = header.encoding;
    return t;
}

static void finish(struct thread *t)
{
    whet_dwarf_unit_free(t->unit);
    whet_dwarf_close(t->dwarf);
}

TEST(arguments_are_where_the_calling_convention_puts_them)
{
    const char *compilers[] = {"gcc -gdwarf-2", "gcc -gdwarf-5", "clang-22 -gdwarf-4",
                               "clang-22 -gdwarf-5 -gdwarf64"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        struct thread t = start(compilers[i]);
        uint64_t computed = nm_address("known.so", "computed");
        check_whole(&t, computed, "table", WHET_DWARF_IN_REGISTER, RDX);
        check_whole(&t, computed, "counter", WHET_DWARF_IN_MEMORY,
                    LOAD_BIAS + nm_address("known.so", "counter"));
        if (compilers[i][0] == 'g') /* Clang's frame base holds only after the prologue. */
            check_whole(&t, nm_address("known.so", "on_the_stack"), "seventh", WHET_DWARF_IN_MEMORY,
                        t.registers[RSP] + 8);
        CHECK(find(&t, nm_address("known.so", "in_pieces"), "both") == WHET_OK && t.count == 2);
        for (size_t j = 0; j < 2; j++)
            CHECK(t.pieces[j].place == WHET_DWARF_IN_REGISTER &&
                  t.pieces[j].value == (j ? RSI : RDI) && t.pieces[j].bit_size == 64);
        finish(&t);
    }
}

static uint64_t bits_of(const void *value, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, value, size);
    return bits;
}

/* Version 4 has GNU's opcodes for the typed operations. */
TEST(typed_operations_compute_what_c_does)
{
    for (int version = 4; version <= 5; version++) {
        struct thread t = start(text("gcc -gdwarf-%d", version));
        uint64_t computed = nm_address("known.so", "computed");
        assert_int_equal(find(&t, computed, "scaled"), WHET_NOT_FOUND);
        for (uint64_t round = 0, seed = 1; round < 100; round++) {
            uint64_t a = random_next(&seed) | UINT64_C(1) << 63, b = 1 + random_below(&seed, 999);
            double real = (double)b / -7, scaled = real * 2.5;
            float narrowed = (float)(int64_t)a;
            t.registers[RDI] = a;
            t.registers[RSI] = b;
            t.registers[RDX] = 0x5000;
            t.registers[XMM0] = bits_of(&real, 8);
            check_whole(&t, computed, "quotient", WHET_DWARF_IS_VALUE, a / b);
            check_whole(&t, computed, "element", WHET_DWARF_IS_VALUE, UINT64_C(0x5011) * 3);
            check_whole(&t, computed, "scaled", WHET_DWARF_IS_VALUE, bits_of(&scaled, 8));
            check_whole(&t, computed, "narrowed", WHET_DWARF_IS_VALUE, bits_of(&narrowed, 4));
            check_whole(&t, computed, "truncated", WHET_DWARF_IS_VALUE, (uint64_t)(int)real);
        }
        finish(&t);
    }
}

/* No compiler here writes calls. Entry 12 doubles the top of the stack, and entry 16 calls itself.
 */
TEST(calls_run_other_entries)
{
    const uint8_t abbrev[] = {1, 0x11, 1, 0, 0, 2, 0x36, 0, DW_AT_location, DW_FORM_exprloc,
                              0, 0,    0};
    const uint8_t info[] = {18, 0, 0, 0,         4,          0, 0, 0,           0,  0, 8,
                            1,  2, 2, DW_OP_dup, DW_OP_plus, 2, 3, DW_OP_call2, 16, 0, 0};
    struct raw_sections raw = {.items = {{".debug_abbrev", {abbrev, sizeof abbrev}, 0},
                                         {".debug_info", {info, sizeof info}, 0}},
                               .count = 2,
                               .address_size = 8};
    struct thread t = {.dwarf = raw_sections_open(&raw)};
    whet_dwarf_unit_header header;
    CHECK_OK((t.unit = whet_dwarf_unit_new(t.dwarf, &err)) &&
             whet_dwarf_unit_read(t.unit, WHET_DEBUG_INFO, 0, &header, &err));
    t.encoding = header.encoding;
    uint8_t code[] = {DW_OP_lit0 + 5, DW_OP_call2, 12, 0, DW_OP_call_ref, 12, 0, 0, 0};
    whet_dwarf_attribute location = {.number = sizeof code, .data = code, .kind = WHET_DWARF_BLOCK};
    CHECK(evaluate(&t, &location) == WHET_OK && t.pieces->value == 20);
    code[2] = 16;
    assert_int_equal(evaluate(&t, &location), WHET_OVER_LIMIT);
    code[2] = 99;
    assert_int_equal(evaluate(&t, &location), WHET_MALFORMED);
    finish(&t);
}
