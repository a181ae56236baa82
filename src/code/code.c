/* SPDX-License-Identifier: MIT
 * Finds and disassembles functions. Their symbols are chained by the page that they start in, which
 * needs no sorting. */
#include "code/code.h"

#include "base/sort.h"
#include "elf/search/debug_fit.h"

enum {
    PAGE_BITS = 12,
};

struct code_section {
    uint64_t start, end;
    const uint8_t *bytes;
    size_t first_page;
};

static size_t page_of(const struct code_section *section, uint64_t address)
{
    return section->first_page + (size_t)((address - section->start) >> PAGE_BITS);
}

static const struct code_section *section_at(const struct code *code, uint64_t address)
{
    const struct code_section *sections = code->sections.data;
    size_t after = sort_count_up_to(sections, code->sections.count, sizeof *sections, address);
    return after && address < sections[after - 1].end ? &sections[after - 1] : NULL;
}

static bool find_sections(struct code *code, size_t *pages, whet_error *err)
{
    const struct elf *elf = code->binary;
    uint64_t total = 0;
    for (size_t i = 0; i < elf->section_count; i++) {
        const struct elf_section *s = &elf->sections[i];
        if (!(s->flags & SHF_EXECINSTR) || s->size == 0 || bytes_starts_with(s->name, ".plt"))
            continue;
        if (s->type == SHT_NOBITS)
            return error_set(err, WHET_UNSUPPORTED,
                             "%s: this is a debug file, which has no code; name the binary",
                             elf->path);
        whet_bytes bytes = elf_bytes_at(elf, s->address);
        total += s->size;
        if (bytes.size < s->size || total > elf->image.size || s->address + s->size < s->address)
            return error_set(err, WHET_MALFORMED, "%s: section %.*s is not within the file's code",
                             elf->path, BYTES(s->name));
        struct code_section section = {.start = s->address,
                                       .end = s->address + s->size,
                                       .bytes = bytes.data,
                                       .first_page = *pages};
        *pages = page_of(&section, section.end - 1) + 1;
        if (!vec_push(&code->sections, err, section))
            return false;
    }
    for (size_t i = elf->segment_count; i-- > 0;)
        if (elf->segments[i].type == PT_LOAD && (elf->segments[i].flags & PF_X))
            code->base = elf->segments[i].address >> PAGE_BITS << PAGE_BITS;
    return sort_by_key(code->sections.data, code->sections.count, sizeof *code->sections.data, err);
}

whet_bytes code_symbol_name(const struct code *code, size_t symbol)
{
    uint32_t name = elf_symbols_get_stored(&code->symbols, symbol).name;
    return bytes_until_nul(elf_symbols_name_onward(&code->symbols, name));
}

static bool index_symbols(struct code *code, size_t pages, whet_error *err)
{
    if (code->symbols.count > UINT32_MAX)
        return error_set(err, WHET_OVER_LIMIT, "%s: more than 2^32 symbols", code->binary->path);
    code->first_in_page = heap_new(uint32_t, pages, err);
    code->next_in_page = heap_new(uint32_t, code->symbols.count, err);
    if (!code->first_in_page || !code->next_in_page)
        return false;
    for (size_t i = code->symbols.count; i-- > 1;) {
        struct elf_symbol symbol = elf_symbols_get_stored(&code->symbols, i);
        if (symbol.type == STT_OBJECT && symbol.size == 1)
            code->is_flow_sensitive |=
                bytes_is(code_symbol_name(code, i), "__llvm_fs_discriminator__");
        bool is_function = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC;
        const struct code_section *section = is_function ? section_at(code, symbol.value) : NULL;
        if (section) {
            uint32_t *first = &code->first_in_page[page_of(section, symbol.value)];
            code->next_in_page[i] = *first;
            *first = (uint32_t)i;
        }
    }
    return true;
}

static bool open_debug_file(struct code *code, const char *debug_path,
                            const struct elf_search *search, whet_error *err)
{
    struct elf *binary = code->binary;
    if (!debug_path)
        return elf_open_debug_file_if_needed(search, binary, binary->path, &code->debug_file, err);
    if (!(code->debug_file = elf_open(debug_path, err)))
        return false;
    if (!bytes_equal(code->debug_file->build_id, binary->build_id))
        return error_set(err, WHET_MALFORMED, "%s: its build id is not that of %s", debug_path,
                         binary->path);
    return elf_debug_file_fits(code->debug_file, binary) ||
           error_set(err, WHET_MALFORMED, "%s: it describes another build than %s", debug_path,
                     binary->path);
}

uint64_t code_hash(struct code *code)
{
    if (!code->hash) {
        struct elf_fingerprint fingerprint = elf_fingerprint_of_code(code->binary);
        code->hash = fingerprint.layout + fingerprint.code;
    }
    return code->hash;
}

bool code_open(struct code *code, const char *path, const char *debug_path,
               const struct elf_search *search, whet_error *err)
{
    struct elf *elf = elf_open(path, err);
    return elf && code_adopt(code, elf, debug_path, search, err);
}

bool code_adopt(struct code *code, struct elf *elf, const char *debug_path,
                const struct elf_search *search, whet_error *err)
{
    const char *path = elf->path;
    code->binary = elf;
    code->arch = arch_of_elf(elf);
    if (!arch_can_unwind(code->arch))
        return error_set(err, WHET_UNSUPPORTED, "%s: its code is " ARCH_NONE_OF_OURS, path);
    if (elf->type != ET_EXEC && elf->type != ET_DYN)
        return error_set(err, WHET_UNSUPPORTED, "%s: it is not a program or a shared library",
                         path);
    size_t pages = 0;
    if (!find_sections(code, &pages, err) || !open_debug_file(code, debug_path, search, err))
        return false;
    if (code->debug_file && !elf_find_section_of_type(elf, SHT_SYMTAB))
        elf = code->debug_file;
    if (!elf_symbols_open(elf, elf_find_section_of_type(elf, SHT_SYMTAB), &code->symbols, err))
        return false;
    if (code->symbols.count == 0)
        return error_set(err, WHET_NOT_FOUND,
                         "%s: it is stripped, and no debug file was found; name the unstripped "
                         "binary, which has the same build id",
                         path);
    code->has_probes = elf_find_section(code->binary, ".pseudo_probe") ||
                       (code->debug_file && elf_find_section(code->debug_file, ".pseudo_probe"));
    return index_symbols(code, pages, err);
}

static uint64_t symbol_start(const struct code *code, uint32_t symbol)
{
    return elf_symbols_get_stored(&code->symbols, symbol).value;
}

/* The nearest function symbol at or before the address, and of aliases the first; 0 if none. */
static uint32_t symbol_up_to(const struct code *code, const struct code_section *section,
                             uint64_t address)
{
    uint32_t best = 0;
    uint64_t best_start = 0;
    for (size_t page = page_of(section, address) + 1; !best && page-- > section->first_page;) {
        for (uint32_t i = code->first_in_page[page]; i; i = code->next_in_page[i]) {
            uint64_t start = symbol_start(code, i);
            if (start <= address && (!best || start > best_start))
                best = i, best_start = start;
        }
    }
    return best;
}

static uint64_t start_after(const struct code *code, const struct code_section *section,
                            uint64_t address)
{
    uint64_t best = section->end;
    size_t last = page_of(section, section->end - 1);
    for (size_t page = page_of(section, address); best == section->end && page <= last; page++) {
        for (uint32_t i = code->first_in_page[page]; i; i = code->next_in_page[i]) {
            uint64_t start = symbol_start(code, i);
            best = start > address ? MIN(best, start) : best;
        }
    }
    return best;
}

static struct code_function *disassemble(struct code *code, const struct code_section *section,
                                         uint32_t index, whet_error *err)
{
    struct elf_symbol symbol = elf_symbols_get_stored(&code->symbols, index);
    uint64_t start = symbol.value, end = start_after(code, section, start);
    code->scratch.count = 0;
    for (uint64_t at = start; at < end;) {
        whet_bytes bytes = {section->bytes + (at - section->start), (size_t)(end - at)};
        struct classified in = code->arch->classify(bytes);
        in.address = at;
        at += in.size;
        if (!vec_push(&code->scratch, err, in))
            return NULL;
    }
    size_t count = code->scratch.count;
    struct code_function *function = arena_new(&code->arena, struct code_function, 1, err);
    struct classified *instructions = arena_new(&code->arena, struct classified, count, err);
    if (!function || !instructions || !vec_push(&code->functions, err, function))
        return NULL;
    for (size_t i = 0; i < count; i++)
        instructions[i] = code->scratch.data[i];
    *function = (struct code_function){.start = start,
                                       .end = end,
                                       .size = symbol.size,
                                       .name = code_symbol_name(code, index),
                                       .symbol = index,
                                       .number = (uint32_t)code->functions.count - 1,
                                       .instructions = instructions,
                                       .count = count};
    return table_add(&code->by_start, hash_pair(start, 0), function->number, err) ? function : NULL;
}

bool code_function_at(struct code *code, uint64_t address, struct code_function **out,
                      whet_error *err)
{
    *out = code->latest;
    if (*out && code_holds(*out, address))
        return true;
    *out = NULL;
    const struct code_section *section = section_at(code, address);
    uint32_t symbol = section ? symbol_up_to(code, section, address) : 0;
    if (!symbol)
        return true;
    uint64_t start = symbol_start(code, symbol);
    struct table_probe probe = table_find(&code->by_start, hash_pair(start, 0));
    for (uint32_t id; !*out && table_next(&probe, &id);)
        if (code->functions.data[id]->start == start)
            *out = code->functions.data[id];
    if (!*out)
        *out = disassemble(code, section, symbol, err);
    return (code->latest = *out) != NULL;
}

size_t code_index_from(const struct code_function *function, uint64_t address)
{
    return sort_count_below(function->instructions, function->count, sizeof(struct classified),
                            address);
}

bool code_instruction_at(struct code *code, uint64_t address, const struct classified **out,
                         whet_error *err)
{
    struct code_function *function;
    *out = NULL;
    if (!code_function_at(code, address, &function, err))
        return false;
    size_t index = function ? code_index_from(function, address) : 0;
    if (function && index < function->count && function->instructions[index].address == address)
        *out = &function->instructions[index];
    return true;
}

bool code_call_before(struct code *code, uint64_t address, uint64_t *call, whet_error *err)
{
    struct code_function *function;
    *call = 0;
    if (!code_function_at(code, address - 1, &function, err))
        return false;
    const struct classified *in =
        function ? &function->instructions[code_index_from(function, address) - 1] : NULL;
    if (in && branch_is_call(in->kind) && in->address + in->size == address)
        *call = in->address;
    return true;
}

bool code_falls_through(struct code *code, uint64_t first, uint64_t last, bool *out,
                        whet_error *err)
{
    *out = false;
    for (uint64_t at = first; at <= last;) {
        struct code_function *function;
        if (!code_function_at(code, at, &function, err))
            return false;
        size_t i = function ? code_index_from(function, at) : 0;
        if (!function || i == function->count || function->instructions[i].address != at)
            return true;
        for (; i < function->count; i++) {
            const struct classified *in = &function->instructions[i];
            *out = in->address == last;
            if (in->address >= last || in->kind > BRANCH_CONDITIONAL)
                return true;
        }
        at = function->end;
    }
    return true;
}

uint32_t code_next_alias(const struct code *code, const struct code_function *function,
                         uint32_t symbol)
{
    do
        symbol = code->next_in_page[symbol];
    while (symbol && symbol_start(code, symbol) != function->start);
    return symbol;
}

bool code_is_fragment(whet_bytes name)
{
    return bytes_ends_with(name, ".cold") || bytes_ends_with(name, ".eh") ||
           (name.size && memmem(name.data, name.size, ".__part.", strlen(".__part.")));
}

bool code_add_fragment_at(struct code *code, uint64_t address, const struct code_function *whole,
                          whet_error *err)
{
    const struct code_section *section = section_at(code, address);
    uint32_t symbol = section ? symbol_up_to(code, section, address) : 0;
    struct code_function *fragment;
    if (!symbol || !code_is_fragment(code_symbol_name(code, symbol)))
        return true;
    if (!code_function_at(code, address, &fragment, err))
        return false;
    if (fragment && !fragment->whole)
        fragment->whole = whole->whole ? whole->whole : whole;
    return true;
}

void code_close(struct code *code)
{
    vec_free(&code->functions);
    vec_free(&code->sections);
    vec_free(&code->scratch);
    free(code->first_in_page);
    free(code->next_in_page);
    table_free(&code->by_start);
    arena_free(&code->arena);
    elf_close(code->debug_file);
    elf_close(code->binary);
}
