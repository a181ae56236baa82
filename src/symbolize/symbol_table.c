/* SPDX-License-Identifier: MIT
 * Picks a binary's best table of symbols, and indexes as much of it as lookups need. */
#include "symbolize/symbol_table.h"

#include <inttypes.h>

#include "base/sort.h"
#include "elf/mini_debug.h"

enum {
    /* Indexing all symbols costs about as much as this many passes over them. */
    MAX_FOCUSED_PASSES = 4,
    MAX_FUNCTION_ALIGNMENT = 64,
};

bool symbolize_carry_on(const char *without, const whet_warnings *warnings, const whet_error *err)
{
    if (!error_is_survivable(err))
        return false;
    warning(warnings, "%s; going on without %s", err->message, without);
    return true;
}

static bool open_full_table(struct elf *elf, struct elf_symbols *out, const whet_warnings *warnings,
                            whet_error *err)
{
    return !elf || elf_symbols_open(elf, elf_find_section_of_type(elf, SHT_SYMTAB), out, err) ||
           symbolize_carry_on("its symbols", warnings, err);
}

bool symbol_table_open(struct symbol_table *table, struct elf *debug_file, whet_error *err)
{
    const whet_warnings *warnings = table->warnings;
    /* To GNU addr2line an entry of the PLT is unknown. */
    if (table->model != MODEL_GNU)
        table->plt = plt_open(table->binary);
    struct elf *files[] = {debug_file, table->binary};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!open_full_table(files[i], &table->parts[0], warnings, err))
            return false;
        if (table->parts[0].count > 1)
            return true;
    }
    table->is_partial = true;
    if (!elf_symbols_open_dynamic(table->binary, &table->parts[0], err) &&
        !symbolize_carry_on("its symbols", warnings, err))
        return false;
    if (!elf_open_mini_debug(table->binary, &table->mini_debug, err))
        return symbolize_carry_on("its MiniDebugInfo", warnings, err);
    return open_full_table(table->mini_debug, &table->parts[1], warnings, err);
}

/* The end of the section or segment that holds the symbol, or 0 if that is not loaded, or with
 * `only_code`, not executable. */
static uint64_t end_of_home(const struct elf *elf, const struct elf_symbol *symbol, bool only_code)
{
    if (symbol->section == SHN_UNDEF ||
        (symbol->section >= SHN_LORESERVE && symbol->section != SHN_XINDEX))
        return 0;
    if (symbol->section < MIN(elf->section_count, (size_t)SHN_LORESERVE)) {
        const struct elf_section *section = &elf->sections[symbol->section];
        bool is_wanted = section->flags & (only_code ? SHF_EXECINSTR : SHF_ALLOC);
        return is_wanted ? section->address + section->size : 0;
    }
    if (elf->type == ET_REL) /* It has no segments, and too many sections to search. */
        return symbol->size ? saturating_add(symbol->value, symbol->size) : 0;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *segment = &elf->segments[i];
        if (segment->type == PT_LOAD && ((segment->flags & PF_X) || !only_code) &&
            symbol->value - segment->address < segment->memory_size)
            return segment->address + segment->memory_size;
    }
    return 0;
}

/* A symbol as it is stored. */
struct stored {
    const struct elf_symbols *part;
    struct elf_symbol symbol;
    size_t number;
};

static ALWAYS_INLINE struct stored read_symbol(const struct symbol_table *table, size_t number)
{
    bool is_second = number >= table->parts[0].count;
    const struct elf_symbols *part = &table->parts[is_second];
    size_t index = is_second ? number - table->parts[0].count : number;
    return (struct stored){.part = part, .symbol = elf_symbols_get(part, index), .number = number};
}

static ALWAYS_INLINE bool describe(const struct symbol_table *table, struct stored stored,
                                   struct symbol *out)
{
    struct elf_symbol symbol = stored.symbol;
    const struct elf *elf = stored.part->elf;
    uint64_t end = end_of_home(elf, &symbol, table->model == MODEL_WHET);
    if (symbol.value >= end || symbol.type == STT_SECTION || symbol.type == STT_TLS ||
        symbol.name == 0)
        return false;
    whet_bytes name = elf_symbols_name_onward(stored.part, symbol.name);
    /* Arm and RISC-V mark runs of code and data with "$x" and "$d". */
    if (symbol.type == STT_NOTYPE &&
        (bytes_starts_with(name, "$") || bytes_starts_with(name, ".L")))
        return false;
    if (elf->machine == EM_ARM && symbol.type == STT_FUNC)
        symbol.value &= ~(uint64_t)1; /* The bit marks Thumb code. */
    *out = (struct symbol){
        .start = symbol.value,
        .end = symbol.size ? saturating_add(symbol.value, symbol.size) : end,
        .name = name,
        .kind = symbol.size ? SYMBOL_SIZED : SYMBOL_LABEL,
        .scope = symbol.binding == STB_LOCAL  ? SYMBOL_LOCAL
                 : symbol.binding == STB_WEAK ? SYMBOL_WEAK
                                              : SYMBOL_GLOBAL,
        .is_data = symbol.type == STT_OBJECT,
        .number = (uint32_t)stored.number,
    };
    return true;
}

bool symbol_table_get(const struct symbol_table *table, size_t number, struct symbol *out)
{
    return describe(table, read_symbol(table, number), out);
}

/* In many kernels, an entry point of the vDSO is only a jump to a function whose symbol is
 * stripped. That function then gets a label with the entry point's name. */
static bool label_jump_target(struct symbol_table *table, struct symbol symbol, whet_error *err)
{
    const struct arch *arch = arch_of_elf(table->binary);
    if (!arch || !arch->follow_jump)
        return true;
    symbol.start = arch->follow_jump(table->binary, symbol.start, symbol.end);
    if (!symbol.start)
        return true;
    symbol.end = symbol.start + elf_bytes_at(table->binary, symbol.start).size;
    symbol.kind = SYMBOL_LABEL;
    return symbol_index_add(&table->index, &symbol, err);
}

bool symbol_table_prepare(struct symbol_table *table, const uint64_t *addresses, size_t count,
                          whet_error *err)
{
    if (table->passes > MAX_FOCUSED_PASSES)
        return true;
    symbol_index_free(&table->index);
    table->index.model = table->model;
    table->files.count = 0;
    if (table->passes < MAX_FOCUSED_PASSES &&
        !symbol_index_focus(&table->index, addresses, count, err))
        return false;
    for (size_t i = 0, total = symbol_table_count(table); i < total; i++) {
        struct stored stored = read_symbol(table, i);
        struct symbol symbol;
        if (stored.symbol.type == STT_FILE && !vec_push(&table->files, err, i))
            return false;
        if (describe(table, stored, &symbol) &&
            !(symbol_index_add(&table->index, &symbol, err) &&
              (!table->is_vdso || label_jump_target(table, symbol, err))))
            return false;
    }
    if (!symbol_index_finish(&table->index, err))
        return false;
    table->passes++;
    return true;
}

static bool index_ifuncs(struct symbol_table *table, whet_error *err)
{
    if (table->has_ifunc_index)
        return true;
    struct symbol symbol;
    for (size_t i = 0; i < symbol_table_count(table); i++)
        if (read_symbol(table, i).symbol.type == STT_GNU_IFUNC &&
            symbol_table_get(table, i, &symbol) && !symbol_index_add(&table->ifuncs, &symbol, err))
            return false;
    table->has_ifunc_index = symbol_index_finish(&table->ifuncs, err);
    return table->has_ifunc_index;
}

/* Leaves `out` alone if the address is in no PLT entry. */
static bool name_plt_entry(struct symbol_table *table, uint64_t address, struct symbol *out,
                           whet_error *err)
{
    struct plt_entry entry;
    if (!plt_find(&table->plt, address, &entry, err))
        return false;
    if (!entry.end)
        return true;
    if (entry.resolver) {
        if (!index_ifuncs(table, err))
            return false;
        struct symbol ifunc = symbol_index_find(&table->ifuncs, entry.resolver);
        if (ifunc.start == entry.resolver)
            entry.name = ifunc.name;
        else if (out->start == entry.start) /* lld may move the symbol to its entry. */
            entry.name = out->name;
    }
    /* An ifunc without a symbol is spelled as objdump spells it. */
    char *name = entry.name.size
                     ? arena_format(&table->names, err, "%.*s@plt", BYTES(entry.name))
                     : arena_format(&table->names, err, "*ABS*+%#" PRIx64 "@plt", entry.resolver);
    if (name)
        *out = (struct symbol){
            .start = entry.start, .end = entry.end, .name = bytes_of(name), .kind = SYMBOL_SIZED};
    return name != NULL;
}

/* The other tools take the nearest symbol, even a label inside a function, and GNU's whatever its
 * size. whet follows GNU only into padding: any other gap is a stripped function. */
static bool suits_model(const struct symbol_table *table, const struct symbol *nearest,
                        uint64_t address)
{
    if (address < nearest->end)
        return true;
    if (table->model != MODEL_GNU || (table->is_partial && !table->mini_debug) ||
        nearest->kind != SYMBOL_SIZED || nearest->is_data ||
        address >= align_up(nearest->end, MAX_FUNCTION_ALIGNMENT))
        return false;
    struct stored stored = read_symbol(table, nearest->number);
    return address < end_of_home(stored.part->elf, &stored.symbol, true);
}

bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *out,
                       whet_error *err)
{
    if (table->model != MODEL_WHET)
        *out = symbol_index_nearest(&table->index, address);
    if (table->model == MODEL_WHET || !suits_model(table, out, address))
        *out = symbol_index_find(&table->index, address);
    if (name_plt_entry(table, address, out, err))
        return true;
    plt_close(&table->plt);
    table->plt = (struct plt){0};
    return symbolize_carry_on("names for its PLT", table->warnings, err);
}

uint32_t symbol_table_file_number(const struct symbol_table *table, const struct symbol *symbol)
{
    return (uint32_t)sort_count_below(table->files.data, table->files.count, sizeof(uint64_t),
                                      symbol->number);
}

whet_bytes symbol_table_file(const struct symbol_table *table, const struct symbol *symbol)
{
    const uint64_t *files = table->files.data;
    size_t count = symbol_table_file_number(table, symbol);
    /* Global symbols follow those of all files. GNU gives them the file if there is no other. */
    bool is_alone = table->model == MODEL_GNU && count == 1 && files[0] == 1;
    if (count == 0 || symbol->kind == SYMBOL_NONE || (symbol->scope != SYMBOL_LOCAL && !is_alone))
        return (whet_bytes){0};
    struct stored file = read_symbol(table, files[count - 1]);
    return bytes_until_nul(elf_symbols_name_onward(file.part, file.symbol.name));
}

static bool link_names(struct symbols_by_name *index, const struct symbol_table *table,
                       enum demangle_style style, whet_error *err)
{
    AUTO_FREE byte_buffer scratch = {0};
    index->first.count = 0;
    if (!vec_extend(&index->next, symbol_table_count(table), err))
        return false;
    for (size_t i = symbol_table_count(table); i-- > 1;) {
        struct symbol symbol;
        if (!symbol_table_get(table, i, &symbol))
            continue;
        whet_bytes name = bytes_until_nul(symbol.name);
        uint32_t id;
        if (!demangle_as((struct demangling){.style = style}, name, &scratch, &name, err) ||
            !strings_intern(&index->names, name, &id, err) ||
            !vec_extend(&index->first, (size_t)id + 1, err))
            return false;
        index->next.data[i] = index->first.data[id];
        index->first.data[id] = symbol.number;
    }
    index->is_built = true;
    return true;
}

static bool find_named(struct named_symbols *it, struct symbols_by_name *index,
                       enum demangle_style style, whet_bytes name, whet_error *err)
{
    if (!index->is_built && !link_names(index, it->table, style, err))
        return false;
    uint32_t id = strings_find(&index->names, name);
    it->index = index;
    it->number = id ? index->first.data[id] : 0;
    return true;
}

bool named_symbols_open(struct named_symbols *it, struct symbol_table *table, whet_bytes name,
                        whet_error *err)
{
    *it = (struct named_symbols){.table = table};
    /* Clients send "," to mark the end of a reply, which is no reason to build an index. */
    if (name.size == 0 || bytes_is(name, ","))
        return true;
    if (!find_named(it, &table->by_name, DEMANGLE_NONE, name, err))
        return false;
    return it->number || table->model != MODEL_GNU ||
           find_named(it, &table->by_demangled_name, DEMANGLE_AUTO, name, err);
}

bool named_symbols_next(struct named_symbols *it, struct symbol *out)
{
    if (!it->number || !symbol_table_get(it->table, it->number, out))
        return false;
    it->number = it->index->next.data[it->number];
    return true;
}

static void symbols_by_name_free(struct symbols_by_name *index)
{
    strings_free(&index->names);
    vec_free(&index->first);
    vec_free(&index->next);
}

void symbol_table_close(struct symbol_table *table)
{
    symbol_index_free(&table->index);
    symbol_index_free(&table->ifuncs);
    vec_free(&table->files);
    symbols_by_name_free(&table->by_name);
    symbols_by_name_free(&table->by_demangled_name);
    plt_close(&table->plt);
    arena_free(&table->names);
    elf_close(table->mini_debug);
}
