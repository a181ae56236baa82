/* SPDX-License-Identifier: MIT
 * Opens a binary's best sources of names, and joins what each says about a batch of addresses. */
#include "symbolize/symbolizer.h"

#include <inttypes.h>

#include "base/listing.h"
#include "base/options.h"
#include "base/sort.h"
#include "dwarf/cfi/fde_index.h"
#include "dwarf/lookup/details.h"
#include "symbolize/go/frames.h"

struct remembered {
    uint64_t address;
    whet_frames frames;
};

struct whet_symbolizer {
    struct symbolizer_setup setup;
    struct elf *binary, *debug_file;
    struct dwarf_lookup *dwarf;
    struct dwarf_details *details; /* Opened when first needed. */
    struct symbol_table symbols;
    /* For code that has no better source. Each is opened when first needed. */
    struct go_tables go;
    struct fde_index fdes;
    bool has_tried_go, has_tried_fdes;
    struct strings range_names;
    struct demangled demangled;
    struct arena arena;
    /* Frames are remembered from the second batch on, as many callers have only one. */
    bool has_answered;
    VEC(struct remembered) remembered;
    struct table by_address;
    /* whet_symbolizer_open() points `setup` at these two. */
    struct pool *own_pool;
    whet_warnings own_warnings;
};

static bool open_sources(whet_symbolizer *s, const char *path, whet_error *err)
{
    const struct symbolizer_setup *setup = &s->setup;
    s->symbols = (struct symbol_table){.model = setup->model,
                                       .binary = s->binary,
                                       .warnings = setup->warnings,
                                       .is_vdso = !strcmp(path, "[vdso]")};
    s->demangled.how = setup->demangling;
    if (setup->ranges_of.size && !(s->setup.ranges_of.data = (const uint8_t *)arena_string(
                                       &s->arena, setup->ranges_of, err)))
        return false;
    /* The .dwp and .dwo files are looked for beside this path. */
    whet_bytes home = bytes_of(setup->package ? setup->package : path);
    home.size -= setup->package ? strlen(".dwp") : 0;
    const char *dwarf_home = arena_string(&s->arena, home, err);
    if (!dwarf_home ||
        !elf_open_debug_file_if_needed(&setup->search, s->binary, path, &s->debug_file, err))
        return false;
    struct elf *described = s->debug_file ? s->debug_file : s->binary;
    if (elf_has_dwarf(described) &&
        !(s->dwarf = dwarf_lookup_open_lazily(described, dwarf_home, &setup->search,
                                              LAZY_CHUNK_SIZE, setup->pool, err)) &&
        !symbolize_carry_on("lines and inline frames", setup->warnings, err))
        return false;
    if (s->dwarf && setup->wants_definitions)
        dwarf_lookup_want_definitions(s->dwarf);
    if (s->dwarf && setup->wants_details)
        dwarf_lookup_keep_units(s->dwarf);
    /* LLVM takes only DWARF from a debug file, so the binary's exported names win. */
    bool ignores_debug_symbols = setup->model == MODEL_LLVM && s->dwarf;
    return symbol_table_open(&s->symbols, ignores_debug_symbols ? NULL : s->debug_file, err);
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

whet_symbolizer *whet_symbolizer_open(const char *path, const whet_symbolizer_options *options,
                                      whet_error *err)
{
    whet_symbolizer_options known = {0};
    if (!options_read(options, &known, sizeof known, "whet_symbolizer_options", err))
        return NULL;
    if (known.flags & ~(uint32_t)(WHET_SYMBOLIZER_KEEP_MANGLED | WHET_SYMBOLIZER_DOWNLOAD)) {
        error_set(err, WHET_UNSUPPORTED, "whet_symbolizer_options: unknown flags in %#x",
                  known.flags);
        return NULL;
    }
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

/* Sets `s->details`. `s` must have DWARF. */
static bool open_details(whet_symbolizer *s, whet_error *err)
{
    if (!s->details)
        s->details = dwarf_details_open(s->dwarf, s->setup.warnings, err);
    return s->details != NULL;
}

/* Where the variable of a symbol is declared; zeroed if DWARF does not say. */
static bool find_declaration(whet_symbolizer *s, const struct symbol *symbol,
                             struct dwarf_declaration *out, whet_error *err)
{
    *out = (struct dwarf_declaration){0};
    return !s->dwarf || !symbol->is_data ||
           (open_details(s, err) && dwarf_details_of_variable(s->details, symbol->start, out, err));
}

struct elf *symbolizer_detach(whet_symbolizer *s)
{
    s->setup.pool = NULL;
    s->setup.warnings = s->symbols.warnings = NULL;
    return s->binary;
}

bool symbolizer_find_checksum(whet_symbolizer *s, uint64_t address, whet_bytes path,
                              const uint8_t **md5, whet_error *err)
{
    *md5 = NULL;
    return !s->dwarf ||
           (open_details(s, err) && dwarf_details_of_file(s->details, address, path, md5, err));
}

bool symbolizer_find_data(whet_symbolizer *s, uint64_t address, struct data_symbol *out,
                          whet_error *err)
{
    struct symbol symbol;
    struct dwarf_declaration declared;
    if (!symbol_table_prepare(&s->symbols, &address, 1, err) ||
        !symbol_table_find(&s->symbols, address, &symbol, err) ||
        !find_declaration(s, &symbol, &declared, err))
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

struct symbol_table *symbolizer_symbols(whet_symbolizer *s)
{
    return &s->symbols;
}

bool symbolizer_is_stripped(const whet_symbolizer *s)
{
    return s->symbols.is_partial && !s->symbols.mini_debug && !s->dwarf && !s->go.function_count;
}

void whet_symbolizer_close(whet_symbolizer *s)
{
    if (!s)
        return;
    dwarf_details_close(s->details);
    dwarf_lookup_close(s->dwarf);
    symbol_table_close(&s->symbols);
    fde_index_close(&s->fdes);
    strings_free(&s->range_names);
    demangled_free(&s->demangled);
    vec_free(&s->remembered);
    table_free(&s->by_address);
    arena_free(&s->arena);
    elf_close(s->debug_file);
    elf_close(s->binary);
    pool_close(s->own_pool);
    free(s);
}

/* An address to look up, and its index in the caller's array. */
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
    struct dwarf_code_details *details; /* NULL unless the setup wants details. */
    size_t distinct;
};

static void batch_free(struct batch *batch)
{
    free(batch->requests);
    free(batch->addresses);
    free(batch->sources);
    free(batch->details);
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

static const struct go_tables *go_tables_of(whet_symbolizer *s)
{
    if (!s->has_tried_go)
        go_tables_open(&s->go, s->binary);
    s->has_tried_go = true;
    return &s->go;
}

static bool name_by_range(whet_symbolizer *s, uint64_t address, struct symbol *out, whet_error *err)
{
    whet_cfi_cie cie;
    whet_cfi_fde fde;
    if (!s->has_tried_fdes)
        fde_index_open_eh_frame(&s->fdes, s->binary);
    s->has_tried_fdes = true;
    if (s->fdes.lacked_memory)
        return error_no_memory(err);
    if (!fde_index_find(&s->fdes, address, &cie, &fde))
        return true;
    struct listing name = {0};
    uint32_t id;
    listing_add(&name, "[%.*s+0x%" PRIx64 "]", BYTES(s->setup.ranges_of), fde.start);
    if (!strings_intern(&s->range_names, bytes_of(name.text), &id, err))
        return false;
    *out = (struct symbol){.start = fde.start,
                           .end = fde.start + fde.size,
                           .name = strings_get(&s->range_names, id),
                           .kind = SYMBOL_SIZED};
    return true;
}

static bool batch_answer(whet_symbolizer *s, const struct batch *batch, size_t index,
                         struct answer *out, whet_error *err)
{
    uint64_t address = batch->addresses[index];
    out->source = batch->sources[index];
    return symbol_table_find(&s->symbols, address, &out->symbol, err) &&
           (out->source.count ||
            go_complete_answer(go_tables_of(s), address, out, &s->arena, err)) &&
           (!s->setup.ranges_of.size ||
            answer_function(out, MAX(out->source.count, (size_t)1) - 1).size ||
            name_by_range(s, address, &out->symbol, err));
}

bool symbolizer_lookup(whet_symbolizer *s, const uint64_t *addresses, size_t count,
                       struct answer *answers, whet_error *err)
{
    CLEANUP(batch_free)
    struct batch batch = {.requests = heap_new(struct request, count, err), .count = count};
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
    frame.function = answer_function_as(setup->model, answer, index);
    if (frame.file.size == 0 && index + 1 >= count)
        frame.file = symbol_table_file(&s->symbols, &answer->symbol);
    return frame;
}

/* Fills the details, which are stored after the frames (see frames_details()). */
static void add_details(const whet_symbolizer *s, const struct answer *answer,
                        const struct dwarf_code_details *found, whet_frame *frames, size_t count)
{
    struct frame_details *details = (struct frame_details *)(frames + count);
    for (size_t i = 0; i < count; i++) {
        struct dwarf_declaration function =
            found->count == count ? found->functions[i] : (struct dwarf_declaration){0};
        details[i] = (struct frame_details){.start_file = function.file,
                                            .comp_dir = found->comp_dir,
                                            .start_address = function.low_pc,
                                            .has_start_address = function.low_pc != 0};
    }
    if (s->setup.names == NAMES_BY_MODEL && answer->symbol.kind != SYMBOL_NONE) {
        details[count - 1].start_address = answer->symbol.start;
        details[count - 1].has_start_address = true;
    }
    if (frames->line == 0 && found->earlier.line) {
        frames->file = found->earlier.file;
        frames->line = found->earlier.line;
        frames->column = found->earlier.column;
        frames->discriminator = found->earlier.discriminator;
        details->is_approximate = true;
    }
}

static bool make_frames(whet_symbolizer *s, const struct answer *answer,
                        const struct dwarf_code_details *details, whet_frames *out, whet_error *err)
{
    const struct symbolizer_setup *setup = &s->setup;
    size_t count = MAX(answer->source.count, (size_t)(answer->symbol.kind != SYMBOL_NONE));
    *out = (whet_frames){NULL, setup->only_innermost ? MIN(count, (size_t)1) : count};
    if (count == 0)
        return true;
    size_t size = sizeof(whet_frame) + (setup->wants_details ? sizeof(struct frame_details) : 0);
    whet_frame *frames = arena_allocate(&s->arena, out->count, size, _Alignof(whet_frame), err);
    if (!(out->items = frames))
        return false;
    for (size_t i = 0; i < out->count; i++) {
        frames[i] = make_frame(s, answer, i);
        if (!demangled_request(&s->demangled, &frames[i].function, err))
            return false;
    }
    if (setup->wants_details)
        add_details(s, answer, details, frames, out->count);
    if (setup->model != MODEL_GNU || answer->source.count)
        return true;
    /* GNU addr2line places a variable at its declaration. */
    struct dwarf_declaration declared;
    if (!find_declaration(s, &answer->symbol, &declared, err))
        return false;
    if (declared.line) {
        frames->file = declared.file;
        frames->line = declared.line;
    }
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

static bool batch_find_details(whet_symbolizer *s, struct batch *batch, whet_error *err)
{
    if (!s->setup.wants_details || !s->dwarf)
        return true;
    batch->details = heap_new(struct dwarf_code_details, batch->distinct, err);
    return batch->details && open_details(s, err) &&
           dwarf_details_of_code(s->details, batch->addresses, batch->distinct,
                                 s->setup.skips_line_zero, batch->details, err);
}

static bool batch_frames(whet_symbolizer *s, const struct batch *batch, whet_frames *frames,
                         whet_error *err)
{
    static const struct dwarf_code_details no_details;
    for (size_t i = 0, k = 0; k < batch->distinct; k++) {
        struct answer answer;
        whet_frames made;
        if (!batch_answer(s, batch, k, &answer, err) ||
            !make_frames(s, &answer, batch->details ? &batch->details[k] : &no_details, &made,
                         err) ||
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
    return batch.count == 0 || (batch_run(s, &batch, err) && batch_find_details(s, &batch, err) &&
                                batch_frames(s, &batch, frames, err));
}

bool whet_symbolizer_lookup(whet_symbolizer *s, uint64_t address, whet_frames *frames,
                            whet_error *err)
{
    return whet_symbolizer_lookup_batch(s, &address, 1, frames, err);
}
