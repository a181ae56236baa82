/* SPDX-License-Identifier: MIT
 * Picks a binary's best sources of names, and asks each of them about a batch of addresses. */
#include "symbolize/symbolizer.h"

#include "base/sort.h"
#include "symbolize/by_name.h"
#include "symbolize/demangled.h"

struct remembered {
    uint64_t address;
    whet_frames frames;
};

struct whet_symbolizer {
    struct symbolizer_setup setup;
    struct elf *binary, *debug_file;
    struct dwarf_lookup *dwarf;
    struct symbol_table symbols;
    struct symbols_by_name by_name, by_demangled_name;
    struct demangled demangled;
    struct arena arena;
    /* Frames are remembered from the second batch on, as many callers have only one. */
    bool has_answered;
    VEC(struct remembered) remembered;
    struct table by_address;
    /* What whet_symbolizer_open() gives the setup. */
    struct pool *own_pool;
    whet_warnings own_warnings;
};

static bool open_sources(whet_symbolizer *s, const char *path, whet_error *err)
{
    const struct symbolizer_setup *setup = &s->setup;
    s->symbols = (struct symbol_table){setup->model, s->binary, .is_vdso = !strcmp(path, "[vdso]")};
    s->demangled.how = setup->demangling;
    if (!elf_find_section(s->binary, ".debug_info"))
        s->debug_file = elf_find_debug_file(&setup->search, s->binary, path, err);
    s->dwarf = dwarf_lookup_open(s->debug_file ? s->debug_file : s->binary, path, &setup->search,
                                 setup->pool, err);
    if (!s->dwarf && !symbolize_carry_on("lines and inline frames", setup->warnings, err))
        return false;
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

/* The caller's options may be older and shorter than ours, or newer and longer. */
static bool read_options(const whet_symbolizer_options *given, whet_symbolizer_options *out,
                         whet_error *err)
{
    if (given->size < sizeof given->size)
        return error_set(err, WHET_MALFORMED, "whet_symbolizer_options: its size is not set");
    for (size_t i = sizeof *out; i < given->size; i++)
        if (((const uint8_t *)given)[i])
            return error_set(err, WHET_UNSUPPORTED,
                             "whet_symbolizer_options: byte %zu is of a later version's option", i);
    memcpy(out, given, MIN(given->size, sizeof *out));
    return true;
}

whet_symbolizer *whet_symbolizer_open(const char *path, const whet_symbolizer_options *options,
                                      whet_error *err)
{
    whet_symbolizer_options known = {0};
    if (options && !read_options(options, &known, err))
        return NULL;
    whet_symbolizer *s = heap_new(whet_symbolizer, 1, err);
    if (!s)
        return NULL;
    s->own_warnings = known.warnings;
    s->setup.warnings = &s->own_warnings;
    s->setup.demangling.style = known.keep_mangled ? DEMANGLE_NONE : DEMANGLE_BRIEF;
    if (known.debug_dir)
        s->setup.search.debug_dir = arena_string(&s->arena, bytes_of(known.debug_dir), err);
    if ((!known.debug_dir || s->setup.search.debug_dir) &&
        (s->setup.pool = s->own_pool = pool_open(known.threads, err)))
        s->binary = elf_open(path, err);
    return finish_opening(s, path, err);
}

/* An address that a caller wants, and where in its batch. */
struct request {
    uint64_t address;
    size_t index;
};

struct batch {
    struct request *requests;
    size_t count;
    /* The distinct addresses, ascending. */
    uint64_t *addresses;
    struct source_frames *sources;
    size_t distinct;
};

static void batch_free(struct batch *batch)
{
    free(batch->requests);
    free(batch->addresses);
    free(batch->sources);
}

/* Sorts the requests, asks DWARF about them, and gets the symbols ready. */
static bool batch_run(whet_symbolizer *s, struct batch *batch, whet_error *err)
{
    if (!sort_by_key(batch->requests, batch->count, sizeof *batch->requests, err) ||
        !(batch->addresses = heap_new(uint64_t, batch->count, err)))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        if (i == 0 || batch->requests[i].address != batch->requests[i - 1].address)
            batch->addresses[batch->distinct++] = batch->requests[i].address;
    if (!(batch->sources = heap_new(struct source_frames, batch->distinct, err)) ||
        !symbol_table_prepare(&s->symbols, batch->addresses, batch->distinct, err))
        return false;
    if (!s->dwarf || dwarf_lookup_addresses(s->dwarf, batch->addresses, batch->distinct,
                                            batch->sources, s->setup.pool, s->setup.warnings, err))
        return true;
    memset(batch->sources, 0, batch->distinct * sizeof *batch->sources);
    return symbolize_carry_on("lines and inline frames", s->setup.warnings, err);
}

static bool batch_answer(whet_symbolizer *s, const struct batch *batch, size_t index,
                         struct answer *out, whet_error *err)
{
    out->source = batch->sources[index];
    return symbol_table_find(&s->symbols, batch->addresses[index], &out->symbol, s->setup.warnings,
                             err);
}

bool symbolizer_lookup(whet_symbolizer *s, const uint64_t *addresses, size_t count,
                       struct answer *answers, whet_error *err)
{
    CLEANUP(batch_free) struct batch batch = {heap_new(struct request, count, err), .count = count};
    if (!batch.requests)
        return false;
    for (size_t i = 0; i < count; i++)
        batch.requests[i] = (struct request){addresses[i], i};
    if (!batch_run(s, &batch, err))
        return false;
    for (size_t i = 0, k = 0; i < count; i++) {
        k += batch.addresses[k] != batch.requests[i].address;
        if (!batch_answer(s, &batch, k, &answers[batch.requests[i].index], err))
            return false;
    }
    return true;
}

static whet_frame make_frame(const whet_symbolizer *s, const struct answer *answer, size_t index)
{
    const struct symbolizer_setup *setup = &s->setup;
    size_t count = answer->source.count;
    struct source_frame source = count ? answer->source.frames[index] : (struct source_frame){0};
    whet_frame frame = {
        .function = setup->names == NAMES_SHORT ? source.name : (whet_bytes){0},
        .file = source.file,
        .line = source.line,
        .column = source.column,
        .discriminator = source.discriminator,
        .start_line = source.start_line,
    };
    if (setup->names != NAMES_BY_MODEL)
        return frame;
    size_t named = count && setup->inlines == INLINES_FLATTENED ? count - 1 : index;
    frame.function = answer_function_as(setup->model, answer, named);
    if (named + 1 < count || answer->symbol.kind == SYMBOL_NONE)
        return frame;
    frame.start_address = answer->symbol.start;
    if (frame.file.size == 0)
        frame.file = symbol_table_file(&s->symbols, &answer->symbol);
    return frame;
}

static bool make_frames(whet_symbolizer *s, const struct answer *answer, whet_frames *out,
                        whet_error *err)
{
    size_t count = MAX(answer->source.count, (size_t)(answer->symbol.kind != SYMBOL_NONE));
    if (s->setup.inlines != INLINES_ALL)
        count = MIN(count, (size_t)1);
    whet_frame *frames = arena_new(&s->arena, whet_frame, count, err);
    if (!frames)
        return false;
    for (size_t i = 0; i < count; i++) {
        frames[i] = make_frame(s, answer, i);
        if (!demangled_request(&s->demangled, &frames[i].function, err))
            return false;
    }
    *out = (whet_frames){frames, count};
    return true;
}

static bool recall(const whet_symbolizer *s, uint64_t address, whet_frames *out)
{
    struct table_probe probe = table_find(&s->by_address, hash_pair(address, 0));
    for (uint32_t id; table_next(&probe, &id);) {
        if (s->remembered.data[id].address == address) {
            *out = s->remembered.data[id].frames;
            return true;
        }
    }
    return false;
}

static bool remember(whet_symbolizer *s, uint64_t address, whet_frames frames, whet_error *err)
{
    return vec_push(&s->remembered, err, (struct remembered){address, frames}) &&
           table_add(&s->by_address, hash_pair(address, 0), s->remembered.count - 1, err);
}

static bool batch_frames(whet_symbolizer *s, const struct batch *batch, whet_frames *frames,
                         whet_error *err)
{
    for (size_t i = 0, k = 0; k < batch->distinct; k++) {
        struct answer answer;
        whet_frames made;
        if (!batch_answer(s, batch, k, &answer, err) || !make_frames(s, &answer, &made, err) ||
            (s->has_answered && !remember(s, batch->addresses[k], made, err)))
            return false;
        for (; i < batch->count && batch->requests[i].address == batch->addresses[k]; i++)
            frames[batch->requests[i].index] = made;
    }
    s->has_answered = true;
    return demangled_finish(&s->demangled, s->setup.pool, err);
}

bool whet_symbolizer_lookup_batch(whet_symbolizer *s, const uint64_t *addresses, size_t count,
                                  whet_frames *frames, whet_error *err)
{
    CLEANUP(batch_free) struct batch batch = {.requests = heap_new(struct request, count, err)};
    if (!batch.requests)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!recall(s, addresses[i], &frames[i]))
            batch.requests[batch.count++] = (struct request){addresses[i], i};
    return batch.count == 0 || (batch_run(s, &batch, err) && batch_frames(s, &batch, frames, err));
}

bool whet_symbolizer_lookup(whet_symbolizer *s, uint64_t address, whet_frames *frames,
                            whet_error *err)
{
    return whet_symbolizer_lookup_batch(s, &address, 1, frames, err);
}

bool symbolizer_find_symbol(const whet_symbolizer *s, whet_bytes name, uint64_t *address)
{
    return elf_symbols_find(&s->symbols.parts[0], name, address);
}

bool symbolizer_next_named(whet_symbolizer *s, whet_bytes name, struct symbol *symbol,
                           whet_error *err)
{
    bool is_first = symbol->kind == SYMBOL_NONE;
    if (!symbols_by_name_next(&s->by_name, &s->symbols, DEMANGLE_NONE, name, symbol, err))
        return false;
    return symbol->kind != SYMBOL_NONE || !is_first || s->setup.model != MODEL_GNU ||
           symbols_by_name_next(&s->by_demangled_name, &s->symbols, DEMANGLE_AUTO, name, symbol,
                                err);
}

bool symbolizer_is_stripped(const whet_symbolizer *s)
{
    return s->symbols.is_partial && !s->dwarf;
}

void whet_symbolizer_close(whet_symbolizer *s)
{
    if (!s)
        return;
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
    if (s->own_pool)
        pool_close(s->own_pool);
    free(s);
}
