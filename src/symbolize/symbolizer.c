/* SPDX-License-Identifier: MIT
 * Picks a binary's best sources of names, and asks each of them about a batch of addresses. */
#include "symbolize/symbolizer.h"

#include <inttypes.h>

#include "symbolize/plt.h"

enum {
    /* Indexing all symbols costs about as much as this many passes over them. */
    MAX_FOCUSED_PASSES = 4,
};

struct symbolizer {
    struct elf *binary, *debug_file;
    struct dwarf_lookup *dwarf;
    struct elf_symbols symbols;
    bool is_stripped, is_vdso;
    struct symbol_index index;
    unsigned passes; /* Above MAX_FOCUSED_PASSES, the index has every symbol. */
    struct plt plt;
    struct symbol_index ifuncs; /* They name the PLT entries that have no symbol. */
    bool has_ifunc_index;
    struct arena names;
};

/* Makes a warning of a failure that costs only one source of names. */
static bool carry_on(const char *without, const whet_warnings *warnings, const whet_error *err)
{
    if (err->status == WHET_NO_MEMORY)
        return false;
    if (err->status != WHET_NOT_FOUND)
        warning(warnings, "%s; going on without %s", err->message, without);
    return true;
}

static bool open_symbols(struct symbolizer *s, const whet_warnings *warnings, whet_error *err)
{
    struct elf *files[] = {s->debug_file, s->binary};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!files[i])
            continue;
        if (!elf_symbols_open(files[i], elf_find_section_of_type(files[i], SHT_SYMTAB), &s->symbols,
                              err) &&
            !carry_on("its symbols", warnings, err))
            return false;
        if (s->symbols.count > 1)
            return true;
    }
    s->is_stripped = !s->dwarf;
    return elf_symbols_open_dynamic(s->binary, &s->symbols, err) ||
           carry_on("its symbols", warnings, err);
}

static bool open_sources(struct symbolizer *s, const char *path, const struct elf_search *search,
                         struct pool *pool, const whet_warnings *warnings, whet_error *err)
{
    if (!elf_find_section(s->binary, ".debug_info"))
        s->debug_file = elf_find_debug_file(search, s->binary, path, err);
    s->dwarf = dwarf_lookup_open(s->debug_file ? s->debug_file : s->binary, pool, err);
    s->plt = plt_open(s->binary);
    return (s->dwarf || carry_on("lines and inline frames", warnings, err)) &&
           open_symbols(s, warnings, err);
}

struct symbolizer *symbolizer_open(struct elf *binary, const char *path,
                                   const struct elf_search *search, struct pool *pool,
                                   const whet_warnings *warnings, whet_error *err)
{
    struct symbolizer *s = heap_new(struct symbolizer, 1, err);
    if (!s) {
        elf_close(binary);
        return NULL;
    }
    s->binary = binary;
    s->is_vdso = strcmp(path, "[vdso]") == 0;
    if (open_sources(s, path, search, pool, warnings, err))
        return s;
    symbolizer_close(s);
    return NULL;
}

/* The end of the code that holds the symbol, or 0 if it is not in code. */
static uint64_t end_of_code(const struct elf *elf, const struct elf_symbol *symbol)
{
    if (symbol->section == SHN_UNDEF ||
        (symbol->section >= SHN_LORESERVE && symbol->section != SHN_XINDEX))
        return 0;
    if (symbol->section < MIN(elf->section_count, (size_t)SHN_LORESERVE)) {
        const struct elf_section *section = &elf->sections[symbol->section];
        return section->flags & SHF_EXECINSTR ? section->address + section->size : 0;
    }
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *segment = &elf->segments[i];
        if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
            symbol->value - segment->address < segment->memory_size)
            return segment->address + segment->memory_size;
    }
    return 0;
}

static bool describe_code(const struct elf_symbols *symbols, size_t index, struct symbol *out)
{
    struct elf_symbol symbol = elf_symbols_get(symbols, index);
    uint64_t end = end_of_code(symbols->elf, &symbol);
    if (symbol.value >= end || symbol.type == STT_SECTION || symbol.name == 0)
        return false;
    whet_bytes name = elf_symbols_name_onward(symbols, symbol.name);
    /* Arm and RISC-V mark runs of code and data with "$x" and "$d". */
    if (symbol.type == STT_NOTYPE &&
        (bytes_starts_with(name, "$") || bytes_starts_with(name, ".L")))
        return false;
    if (symbols->elf->machine == EM_ARM && symbol.type == STT_FUNC)
        symbol.value &= ~(uint64_t)1; /* The bit marks Thumb code. */
    *out = (struct symbol){
        .start = symbol.value,
        .end = symbol.size ? saturating_add(symbol.value, symbol.size) : end,
        .name = name,
        .kind = symbol.size ? SYMBOL_SIZED : SYMBOL_LABEL,
        .scope = symbol.binding == STB_LOCAL  ? SYMBOL_LOCAL
                 : symbol.binding == STB_WEAK ? SYMBOL_WEAK
                                              : SYMBOL_GLOBAL,
    };
    return true;
}

/* In many kernels, an entry point of the vDSO is only a jump to a function whose symbol is
 * stripped. That function then gets a label with the entry point's name. */
static bool label_jump_target(struct symbolizer *s, struct symbol symbol, whet_error *err)
{
    whet_bytes code = elf_bytes_at(s->binary, symbol.start);
    size_t at = bytes_starts_with(code, "\xf3\x0f\x1e\xfa") ? 4 : 0; /* endbr64 */
    struct cursor c = cursor_open_at(code, at, s->binary->swap);
    if (s->binary->machine != EM_X86_64 || symbol.end - symbol.start != at + 5 ||
        cursor_u8(&c) != 0xe9) /* jmp rel32 */
        return true;
    symbol.start = symbol.end + (uint64_t)(int32_t)cursor_u32(&c);
    symbol.end = symbol.start + elf_bytes_at(s->binary, symbol.start).size;
    symbol.kind = SYMBOL_LABEL;
    return symbol_index_add(&s->index, &symbol, err);
}

/* Makes the index answer for these ascending addresses. */
static bool prepare_index(struct symbolizer *s, const uint64_t *addresses, size_t count,
                          whet_error *err)
{
    if (s->passes > MAX_FOCUSED_PASSES)
        return true;
    symbol_index_free(&s->index);
    if (s->passes < MAX_FOCUSED_PASSES && !symbol_index_focus(&s->index, addresses, count, err))
        return false;
    struct symbol symbol;
    for (size_t i = 0; i < s->symbols.count; i++)
        if (describe_code(&s->symbols, i, &symbol) &&
            !(symbol_index_add(&s->index, &symbol, err) &&
              (!s->is_vdso || label_jump_target(s, symbol, err))))
            return false;
    if (!symbol_index_finish(&s->index, err))
        return false;
    s->passes++;
    return true;
}

static bool index_ifuncs(struct symbolizer *s, whet_error *err)
{
    if (s->has_ifunc_index)
        return true;
    struct symbol symbol;
    for (size_t i = 0; i < s->symbols.count; i++)
        if (elf_symbols_get(&s->symbols, i).type == STT_GNU_IFUNC &&
            describe_code(&s->symbols, i, &symbol) && !symbol_index_add(&s->ifuncs, &symbol, err))
            return false;
    s->has_ifunc_index = symbol_index_finish(&s->ifuncs, err);
    return s->has_ifunc_index;
}

/* Leaves `out` alone if the address is in no PLT entry. */
static bool name_plt_entry(struct symbolizer *s, uint64_t address, struct symbol *out,
                           whet_error *err)
{
    struct plt_entry entry;
    if (!plt_find(&s->plt, address, &entry, err))
        return false;
    if (!entry.end)
        return true;
    if (entry.resolver) {
        if (!index_ifuncs(s, err))
            return false;
        struct symbol ifunc = symbol_index_find(&s->ifuncs, entry.resolver);
        if (ifunc.start == entry.resolver)
            entry.name = ifunc.name;
        else if (out->start == entry.start) /* lld may move the symbol to its entry. */
            entry.name = out->name;
    }
    /* An ifunc without a symbol is spelled as objdump spells it. */
    char *name = entry.name.size
                     ? arena_format(&s->names, err, "%.*s@plt", BYTES(entry.name))
                     : arena_format(&s->names, err, "*ABS*+%#" PRIx64 "@plt", entry.resolver);
    if (name)
        *out = (struct symbol){entry.start, entry.end, bytes_of(name), SYMBOL_SIZED, SYMBOL_LOCAL};
    return name != NULL;
}

bool symbolizer_lookup(struct symbolizer *s, const uint64_t *addresses, size_t count,
                       struct answer *answers, struct pool *pool, const whet_warnings *warnings,
                       whet_error *err)
{
    AUTO_FREE struct source_frames *sources = heap_new(struct source_frames, count, err);
    if (!sources || !prepare_index(s, addresses, count, err))
        return false;
    if (s->dwarf &&
        !dwarf_lookup_addresses(s->dwarf, addresses, count, sources, pool, warnings, err)) {
        if (!carry_on("lines and inline frames", warnings, err))
            return false;
        memset(sources, 0, count * sizeof *sources);
    }
    for (size_t i = 0; i < count; i++)
        answers[i] = (struct answer){sources[i], symbol_index_find(&s->index, addresses[i])};
    for (size_t i = 0; i < count; i++)
        if (!name_plt_entry(s, addresses[i], &answers[i].symbol, err))
            return carry_on("names for its PLT", warnings, err);
    return true;
}

bool symbolizer_find_symbol(const struct symbolizer *s, whet_bytes name, uint64_t *address)
{
    return elf_symbols_find(&s->symbols, name, address);
}

bool symbolizer_is_stripped(const struct symbolizer *s)
{
    return s->is_stripped;
}

void symbolizer_close(struct symbolizer *s)
{
    if (!s)
        return;
    if (s->dwarf)
        dwarf_lookup_close(s->dwarf);
    symbol_index_free(&s->index);
    symbol_index_free(&s->ifuncs);
    plt_close(&s->plt);
    arena_free(&s->names);
    elf_close(s->debug_file);
    elf_close(s->binary);
    free(s);
}
