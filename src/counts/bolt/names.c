/* SPDX-License-Identifier: MIT
 * BOLT numbers the local symbols of each name from 1, in order of address, whether they are code or
 * data (RewriteInstance::discoverFileObjects). */
#include "counts/bolt/names.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/strings.h"

struct namesake {
    uint64_t address;
    uint32_t symbol, name;
};

struct ranking {
    struct strings wanted;
    VEC(struct namesake) namesakes;
};

static bool is_numbered(const struct code *code, size_t index)
{
    const struct elf *elf = code->symbols.elf;
    struct elf_symbol symbol = elf_symbols_get_stored(&code->symbols, index);
    if (symbol.binding != STB_LOCAL || symbol.type == STT_FILE || symbol.type == STT_TLS ||
        symbol.value == 0)
        return false;
    return symbol.section >= elf->section_count ||
           (elf->sections[symbol.section].flags & SHF_ALLOC);
}

static bool find_namesakes(struct ranking *r, const struct code *code, whet_error *err)
{
    for (size_t i = 0; i < code->functions.count; i++) {
        const struct code_function *function = code->functions.data[i];
        uint32_t id;
        if (is_numbered(code, function->symbol) &&
            !strings_intern(&r->wanted, function->name, &id, err))
            return false;
    }
    for (size_t i = 1; i < code->symbols.count; i++) {
        uint32_t name =
            is_numbered(code, i) ? strings_find(&r->wanted, code_symbol_name(code, i)) : 0;
        uint64_t address = elf_symbols_get_stored(&code->symbols, i).value;
        if (name &&
            !vec_push(&r->namesakes, err,
                      (struct namesake){.address = address, .symbol = (uint32_t)i, .name = name}))
            return false;
    }
    return sort_by_key(r->namesakes.data, r->namesakes.count, sizeof(struct namesake), err);
}

static bool give_ranks(struct bolt_names *names, struct ranking *r, whet_error *err)
{
    const struct code *code = names->code;
    struct namesake *all = r->namesakes.data;
    AUTO_FREE uint32_t *seen = heap_new(uint32_t, strings_count(&r->wanted), err);
    AUTO_FREE uint32_t *ranks = heap_new(uint32_t, r->namesakes.count, err);
    if (!seen || !ranks)
        return false;
    for (size_t i = 0; i < r->namesakes.count; i++)
        ranks[i] = ++seen[all[i].name];
    for (size_t f = 0; f < code->functions.count; f++) {
        const struct code_function *function = code->functions.data[f];
        for (size_t i = sort_count_below(all, r->namesakes.count, sizeof *all, function->start);
             i < r->namesakes.count && all[i].address == function->start; i++)
            if (all[i].symbol == function->symbol)
                names->ranks[f] = ranks[i];
    }
    return true;
}

bool bolt_names_open(struct bolt_names *names, struct code *code, whet_error *err)
{
    *names = (struct bolt_names){.code = code,
                                 .plt = plt_open(code->binary),
                                 .ranks = heap_new(uint32_t, code->functions.count, err)};
    struct ranking r = {0};
    bool ok = names->ranks && find_namesakes(&r, code, err) && give_ranks(names, &r, err);
    strings_free(&r.wanted);
    vec_free(&r.namesakes);
    return ok;
}

bool bolt_names_find(struct bolt_names *names, uint64_t address, struct bolt_place *out,
                     whet_error *err)
{
    struct code_function *function;
    struct plt_entry entry;
    *out = (struct bolt_place){0};
    if (!code_function_at(names->code, address, &function, err))
        return false;
    if (function) {
        /* Code beyond the symbol's size belongs to a function whose symbol was stripped. */
        if (function->size == 0 || address - function->start < function->size)
            *out = (struct bolt_place){.name = function->name,
                                       .rank = names->ranks[function->number],
                                       .offset = address - function->start};
        return true;
    }
    if (!plt_find(&names->plt, address, &entry, err))
        return false;
    *out = (struct bolt_place){.name = entry.name, .is_plt = true, .offset = address - entry.start};
    return true;
}

static void write_name(struct output *out, whet_bytes name)
{
    /* BOLT renames what would be a private label to its assembler. */
    output_text(out, bytes_starts_with(name, ".L") ? "PG" : "");
    size_t written = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == ' ' || name.data[i] == '\\' || name.data[i] == '\n') {
            output_bytes(out, (whet_bytes){name.data + written, i - written});
            output_text(out, "\\");
            written = i;
        }
    }
    output_bytes(out, bytes_from(name, written));
}

void bolt_write_place(struct output *out, const struct bolt_place *place)
{
    if (place->name.size == 0) {
        output_text(out, "0 [unknown] 0 ");
        return;
    }
    output_text(out, "1 ");
    write_name(out, place->name);
    output_text(out, place->is_plt ? "@PLT" : place->rank ? "/" : "");
    if (place->rank)
        output_number(out, place->rank);
    output_format(out, " %" PRIx64 " ", place->offset);
}

void bolt_names_close(struct bolt_names *names)
{
    plt_close(&names->plt);
    free(names->ranks);
}
