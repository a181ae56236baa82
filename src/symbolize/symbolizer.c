/* SPDX-License-Identifier: MIT
 * Picks a binary's best sources of names, and answers questions about its symbols. */
#include "symbolize/handle.h"

#include "base/options.h"

static bool open_sources(whet_symbolizer *s, const char *path, whet_error *err)
{
    const struct symbolizer_setup *setup = &s->setup;
    s->symbols = (struct symbol_table){
        .model = setup->model, .binary = s->binary, .is_vdso = !strcmp(path, "[vdso]")};
    s->demangled.how = setup->demangling;
    /* The .dwp and .dwo files are looked for beside this path. */
    whet_bytes home = bytes_of(setup->package ? setup->package : path);
    home.size -= setup->package ? strlen(".dwp") : 0;
    const char *dwarf_home = arena_string(&s->arena, home, err);
    if (!dwarf_home ||
        !elf_open_debug_file_if_needed(&setup->search, s->binary, path, &s->debug_file, err))
        return false;
    struct elf *described = s->debug_file ? s->debug_file : s->binary;
    if (elf_has_dwarf(described) &&
        !(s->dwarf = dwarf_lookup_open(described, dwarf_home, &setup->search, setup->pool, err)) &&
        !symbolize_carry_on("lines and inline frames", setup->warnings, err))
        return false;
    if (s->dwarf && setup->wants_definitions)
        dwarf_lookup_want_definitions(s->dwarf);
    /* LLVM takes only DWARF from a debug file, so the binary's exported names win. */
    bool ignores_debug_symbols = setup->model == MODEL_LLVM && s->dwarf;
    return symbol_table_open(&s->symbols, ignores_debug_symbols ? NULL : s->debug_file,
                             setup->warnings, err);
}

/* Closes `s` on failure. */
static whet_symbolizer *finish_opening(whet_symbolizer *s, const char *path, whet_error *err)
{
    if (s->binary && open_sources(s, path, err))
        return s;
    whet_symbolizer_close(s);
    return NULL;
}

whet_symbolizer *symbolizer_open(struct elf *binary, const char *path,
                                 const struct symbolizer_setup *setup, whet_error *err)
{
    whet_symbolizer *s = heap_new(whet_symbolizer, 1, err);
    if (!s) {
        elf_close(binary);
        return NULL;
    }
    s->setup = *setup;
    s->binary = binary;
    return finish_opening(s, path, err);
}

static bool read_options(const whet_symbolizer_options *given, whet_symbolizer_options *out,
                         whet_error *err)
{
    if (!options_read(given, out, sizeof *out, "whet_symbolizer_options", err))
        return false;
    return !(out->flags & ~(uint32_t)(WHET_SYMBOLIZER_KEEP_MANGLED | WHET_SYMBOLIZER_DOWNLOAD)) ||
           error_set(err, WHET_UNSUPPORTED, "whet_symbolizer_options: unknown flags in %#x",
                     out->flags);
}

whet_symbolizer *whet_symbolizer_open(const char *path, const whet_symbolizer_options *options,
                                      whet_error *err)
{
    whet_symbolizer_options known = {0};
    if (!read_options(options, &known, err))
        return NULL;
    whet_symbolizer *s = heap_new(whet_symbolizer, 1, err);
    if (!s)
        return NULL;
    s->own_warnings = known.warnings;
    s->setup.warnings = &s->own_warnings;
    s->setup.search.download = known.flags & WHET_SYMBOLIZER_DOWNLOAD;
    s->setup.demangling.style =
        known.flags & WHET_SYMBOLIZER_KEEP_MANGLED ? DEMANGLE_NONE : DEMANGLE_BRIEF;
    if (known.debug_dir)
        s->setup.search.debug_dir = arena_string(&s->arena, bytes_of(known.debug_dir), err);
    if ((!known.debug_dir || s->setup.search.debug_dir) &&
        (s->setup.pool = s->own_pool = pool_open(known.threads, err)))
        s->binary = elf_open(path, err);
    return finish_opening(s, path, err);
}

bool symbolizer_find_named(whet_symbolizer *s, whet_bytes name, struct named_symbols *it,
                           whet_error *err)
{
    if (!named_symbols_open(it, &s->by_name, &s->symbols, DEMANGLE_NONE, name, err))
        return false;
    return it->number || s->setup.model != MODEL_GNU ||
           named_symbols_open(it, &s->by_demangled_name, &s->symbols, DEMANGLE_AUTO, name, err);
}

bool symbolizer_open_details(whet_symbolizer *s, whet_error *err)
{
    if (!s->details)
        s->details = dwarf_details_open(s->dwarf, s->setup.warnings, err);
    return s->details != NULL;
}

bool symbolizer_find_declaration(whet_symbolizer *s, const struct symbol *symbol,
                                 struct dwarf_declaration *out, whet_error *err)
{
    *out = (struct dwarf_declaration){0};
    return !s->dwarf || !symbol->is_data ||
           (symbolizer_open_details(s, err) &&
            dwarf_details_of_variable(s->details, symbol->start, out, err));
}

bool symbolizer_find_data(whet_symbolizer *s, uint64_t address, struct data_symbol *out,
                          whet_error *err)
{
    struct symbol symbol;
    struct dwarf_declaration declared;
    if (!symbol_table_prepare(&s->symbols, &address, 1, err) ||
        !symbol_table_find(&s->symbols, address, &symbol, s->setup.warnings, err) ||
        !symbolizer_find_declaration(s, &symbol, &declared, err))
        return false;
    *out = (struct data_symbol){
        .name = symbol.name,
        .file = declared.line ? declared.file : symbol_table_file(&s->symbols, &symbol),
        .start = symbol.start,
        .size = symbol.kind == SYMBOL_SIZED ? symbol.end - symbol.start : 0,
        .line = declared.line,
    };
    return demangled_request(&s->demangled, &out->name, err) &&
           demangled_finish(&s->demangled, NULL, err);
}

const struct symbol_table *symbolizer_symbols(const whet_symbolizer *s)
{
    return &s->symbols;
}

bool symbolizer_is_stripped(const whet_symbolizer *s)
{
    return s->symbols.is_partial && !s->symbols.mini_debug && !s->dwarf;
}

void whet_symbolizer_close(whet_symbolizer *s)
{
    if (!s)
        return;
    dwarf_details_close(s->details);
    dwarf_lookup_close(s->dwarf);
    symbol_table_close(&s->symbols);
    symbols_by_name_free(&s->by_name);
    symbols_by_name_free(&s->by_demangled_name);
    demangled_free(&s->demangled);
    vec_free(&s->remembered);
    table_free(&s->by_address);
    arena_free(&s->arena);
    elf_close(s->debug_file);
    elf_close(s->binary);
    pool_close(s->own_pool);
    free(s);
}
