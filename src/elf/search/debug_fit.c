/* SPDX-License-Identifier: MIT
 * A debug file has no code to compare with the binary's, so three things are compared instead: the
 * section headers, the bounds of its functions against the binary's .eh_frame_hdr (Linux Standard
 * Base, "Exception Frames"), and their names against any symbols that the binary has. */
#include "elf/search/debug_fit.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "base/sort.h"
#include "elf/fingerprint.h"
#include "elf/symbols.h"

enum {
    SAMPLED_SYMBOLS = 128,
    /* One in this many may disagree: assembly can have extra FDEs, and tools rename symbols. */
    TOLERATED_RARITY = 8,
    /* Version 1, a 4-byte pointer, a 4-byte count, and 4-byte entries relative to the section. */
    USUAL_TABLE = 0x3b031b01,
    ENTRY_SIZE = 8,
    FILTER_BITS = 1 << 14, /* A bitmap that spares most symbols a search of the sample. */
};

bool elf_read_debug_link(struct elf *binary, struct elf_debug_link *link)
{
    whet_bytes section;
    whet_error ignored;
    *link = (struct elf_debug_link){0};
    if (!elf_section_data(binary, elf_find_section(binary, ".gnu_debuglink"), &section, &ignored))
        return false;
    link->name = bytes_until_nul(section);
    struct cursor c = cursor_open_at(section, align_up(link->name.size + 1, 4), binary->swap);
    link->crc = cursor_u32(&c);
    return !c.failed;
}

bool elf_has_checksum(const struct elf *debug_file, uint32_t crc)
{
    return libdeflate_crc32(0, debug_file->image.data, debug_file->image.size) == crc;
}

/* Zero without executable sections. */
static uint64_t hash_code_addresses(const struct elf *elf)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf_section_is_code(&elf->sections[i]))
            hash += elf_layout_of_piece(elf->sections[i].address, 0, elf->sections[i].size);
    return hash;
}

uint64_t elf_debug_key(struct elf *binary)
{
    struct elf_debug_link link;
    elf_read_debug_link(binary, &link);
    return hash_code_addresses(binary) + link.crc;
}

static bool has_same_instructions(struct elf *unstripped, const struct elf *binary)
{
    const struct elf_section *text = elf_find_section(unstripped, ".text");
    whet_bytes ours, theirs = elf_bytes_at(binary, text ? text->address : 0);
    whet_error ignored;
    if (!text || binary->type == ET_REL || elf_lacks_code(binary))
        return true;
    return elf_section_data(unstripped, text, &ours, &ignored) && ours.size <= theirs.size &&
           bytes_equal(ours, (whet_bytes){theirs.data, ours.size});
}

/* The addresses at which the binary's FDEs start, in order. */
struct frame_table {
    whet_bytes entries;
    uint64_t base;
    bool swap;
};

static struct frame_table open_frame_table(const struct elf *binary)
{
    struct frame_table table = {.swap = binary->swap};
    for (size_t i = 0; i < binary->segment_count; i++)
        if (binary->segments[i].type == PT_GNU_EH_FRAME)
            table.base = binary->segments[i].address;
    whet_bytes header = table.base ? elf_bytes_at(binary, table.base) : (whet_bytes){0};
    struct cursor c = cursor_open(header, order_flip(false));
    bool is_usual = cursor_u32(&c) == USUAL_TABLE;
    c.swap = binary->swap;
    cursor_u32(&c);
    uint64_t count = cursor_u32(&c);
    table.entries = cursor_take(&c, is_usual ? count * ENTRY_SIZE : 0);
    return table;
}

static uint64_t frame_start(const struct frame_table *table, size_t index)
{
    struct cursor c = cursor_open_at(table->entries, index * ENTRY_SIZE, table->swap);
    return table->base + (uint64_t)(int32_t)cursor_u32(&c);
}

static bool has_frame_start_within(const struct frame_table *table, struct elf_symbol function)
{
    size_t count = table->entries.size / ENTRY_SIZE, low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (frame_start(table, middle) <= function.value)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && frame_start(table, low) - function.value < function.size;
}

static bool is_function(struct elf_symbol symbol)
{
    return symbol.type == STT_FUNC && symbol.size && symbol.section != SHN_UNDEF;
}

static bool has_same_bounds(const struct elf_symbols *described, const struct elf *binary)
{
    struct frame_table table = open_frame_table(binary);
    size_t functions = 0, misplaced = 0;
    for (size_t i = 0; i < described->count; i += described->count / SAMPLED_SYMBOLS + 1) {
        struct elf_symbol symbol = elf_symbols_get(described, i);
        functions += is_function(symbol);
        misplaced += is_function(symbol) && has_frame_start_within(&table, symbol);
    }
    return misplaced * TOLERATED_RARITY <= functions;
}

/* A symbol's name without its version, which .symtab appends and .dynsym does not. */
static whet_bytes name_of(const struct elf_symbols *symbols, struct elf_symbol symbol)
{
    whet_bytes name = bytes_until_nul(elf_symbols_name_onward(symbols, symbol.name));
    const uint8_t *version = name.size ? memchr(name.data, '@', name.size) : NULL;
    return (whet_bytes){name.data, version ? (size_t)(version - name.data) : name.size};
}

struct probe {
    uint64_t address;
    struct elf_symbol symbol;
    bool is_described, is_named_alike;
};

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct probe *)a)->address, ((const struct probe *)b)->address);
}

/* Compares a sample of the binary's own functions with the debug file's at the same addresses. Of
 * the aliases at an address, at least one must have the same name. */
static bool has_same_names(const struct elf_symbols *described, struct elf *binary)
{
    struct elf_symbols own;
    whet_error ignored;
    if (binary->type == ET_REL ||
        !elf_symbols_open(binary, elf_find_section_of_type(binary, SHT_SYMTAB), &own, &ignored) ||
        (own.count == 0 && !elf_symbols_open_dynamic(binary, &own, &ignored)))
        return true;
    struct probe probes[SAMPLED_SYMBOLS];
    size_t count = 0, misnamed = 0;
    uint64_t filter[FILTER_BITS / 64] = {0};
    for (size_t i = 0; i < own.count; i += own.count / SAMPLED_SYMBOLS + 1) {
        struct elf_symbol symbol = elf_symbols_get(&own, i);
        if (is_function(symbol)) {
            probes[count++] = (struct probe){.address = symbol.value, .symbol = symbol};
            filter[symbol.value / 16 % FILTER_BITS / 64] |= UINT64_C(1) << symbol.value / 16 % 64;
        }
    }
    qsort(probes, count, sizeof *probes, by_address);
    for (size_t i = 0; count && i < described->count; i++) {
        struct elf_symbol symbol = elf_symbols_get_stored(described, i);
        if (!(filter[symbol.value / 16 % FILTER_BITS / 64] >> symbol.value / 16 % 64 & 1) ||
            !is_function(symbol))
            continue;
        size_t past = sort_count_up_to(probes, count, sizeof *probes, symbol.value);
        for (; past && probes[past - 1].address == symbol.value; past--) {
            struct probe *probe = &probes[past - 1];
            probe->is_described = true;
            probe->is_named_alike |=
                bytes_equal(name_of(described, symbol), name_of(&own, probe->symbol));
        }
    }
    for (size_t p = 0; p < count; p++)
        misnamed += probes[p].is_described && !probes[p].is_named_alike;
    return misnamed * TOLERATED_RARITY <= count;
}

static bool has_same_functions(struct elf *debug_file, struct elf *binary)
{
    struct elf_symbols described;
    whet_error ignored;
    return !elf_symbols_open(debug_file, elf_find_section_of_type(debug_file, SHT_SYMTAB),
                             &described, &ignored) ||
           (has_same_bounds(&described, binary) && has_same_names(&described, binary));
}

bool elf_debug_file_fits(struct elf *debug_file, struct elf *binary)
{
    uint64_t theirs = hash_code_addresses(debug_file), ours = hash_code_addresses(binary);
    if (theirs && ours && theirs != ours)
        return false;
    if (theirs && !elf_lacks_code(debug_file))
        return has_same_instructions(debug_file, binary);
    struct elf_debug_link link;
    return has_same_functions(debug_file, binary) ||
           (elf_read_debug_link(binary, &link) && elf_has_checksum(debug_file, link.crc));
}
