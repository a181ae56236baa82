/* SPDX-License-Identifier: MIT
 * Asks each of a binary's sources of names about a batch of addresses, and joins the answers. */
#include "base/sort.h"
#include "symbolize/handle.h"

struct remembered {
    uint64_t address;
    whet_frames frames;
};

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

/* GNU addr2line places a variable at its declaration. */
static bool place_variable(whet_symbolizer *s, const struct symbol *symbol, whet_frame *frame,
                           whet_error *err)
{
    struct dwarf_declaration declared;
    if (!symbolizer_find_declaration(s, symbol, &declared, err))
        return false;
    if (declared.line) {
        frame->file = declared.file;
        frame->line = declared.line;
    }
    return true;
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
    return setup->model != MODEL_GNU || answer->source.count ||
           place_variable(s, &answer->symbol, frames, err);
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
    return batch->details && symbolizer_open_details(s, err) &&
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
