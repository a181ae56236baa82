/* SPDX-License-Identifier: MIT
 * Turns ranges and branches into the edges of BOLT's control-flow graphs, and writes the edges with
 * BOLT's names for functions. A return is not an edge itself, but it counts the fall-through of a
 * call that ends a block. */
#include "counts/bolt/bolt.h"

#include <inttypes.h>

#include "base/sort.h"
#include "counts/bolt/blocks.h"
#include "symbolize/plt.h"

/* A change in how often execution fell through from the instruction at `address` to the next. */
struct step {
    uint64_t address;
    __int128 change;
};

/* A local symbol that has the name of a sampled local function. */
struct namesake {
    uint64_t address;
    uint32_t symbol, name, rank;
};

/* An address as fdata spells it. */
struct place {
    whet_bytes name; /* Empty if BOLT has no name for the code. */
    uint32_t rank;   /* The N of a local function's "NAME/N", or 0. */
    bool is_plt;
    uint64_t offset;
};

struct builder {
    struct code *code;
    bolt_labels labels;
    VEC(struct step) steps;
    struct counts_table edges;
    struct strings local_names;     /* Of the functions that have been disassembled. */
    VEC(struct namesake) namesakes; /* Sorted. */
    struct plt plt;
    whet_error *err;
};

bool bolt_check_binary(const struct code *code, whet_error *err)
{
    return !elf_find_section(code->binary, ".note.bolt_info") ||
           error_set(err, WHET_UNSUPPORTED,
                     "%s: BOLT has already rewritten it; record the binary that the linker made",
                     code->binary->path);
}

static bool add_edge(struct builder *b, uint64_t from, uint64_t to, uint64_t count,
                     uint64_t mispredicted)
{
    return counts_add(&b->edges,
                      (struct counts_entry){.from = from,
                                            .to = to,
                                            .count = count,
                                            .mispredicted = mispredicted,
                                            .context = COUNTS_ROOT},
                      b->err);
}

static bool disassemble_all(struct builder *b, const struct counts_table *table)
{
    struct code_function *ignored;
    for (size_t i = 0; i < table->entries.count; i++)
        if (!code_function_at(b->code, table->entries.data[i].from, &ignored, b->err) ||
            !code_function_at(b->code, table->entries.data[i].to, &ignored, b->err))
            return false;
    return true;
}

/* Adds the edge from a call to the block that it returns to. BOLT itself credits an entry block
 * with the returns that arrive from outside the binary. */
static bool add_return(struct builder *b, const struct counts_entry *branch, bool is_from_outside)
{
    struct code_function *function;
    if (!code_function_at(b->code, branch->to, &function, b->err))
        return false;
    size_t i = function ? code_index_from(function, branch->to) : 0;
    if (i == 0 || i == function->count || function->instructions[i].address != branch->to)
        return true;
    const struct classified *call = &function->instructions[i - 1];
    enum bolt_boundary boundary = bolt_boundary_at(&b->labels, function, i);
    return !branch_is_call(call->kind) || boundary == BOLT_WITHIN_BLOCK ||
           (boundary == BOLT_ENTRY_BLOCK && is_from_outside) ||
           add_edge(b, call->address, branch->to, branch->count, 0);
}

/* A source that is not a branch instruction is an interrupt, or an error in the hardware's log. */
static bool add_branch(struct builder *b, const struct counts_entry *branch)
{
    const struct classified *from;
    if (!code_instruction_at(b->code, branch->from, &from, b->err))
        return false;
    if (from && from->kind == BRANCH_RETURN)
        return add_return(b, branch, false);
    if (from && (from->kind < BRANCH_CONDITIONAL ||
                 (branch_is_direct_jump(from->kind) && classified_target(from) != branch->to)))
        return true;
    return add_edge(b, branch->from, branch->to, branch->count, branch->mispredicted) &&
           (from || add_return(b, branch, true));
}

/* To LLVM, x86's LOCK prefix is an instruction of its own, so it never ends a block. */
static uint64_t past_lock(const struct code *code, const struct classified *in)
{
    uint8_t lock = code->arch->lock_prefix;
    return in->address + (lock && elf_bytes_at(code->binary, in->address).data[0] == lock);
}

/* Adds the fall-through edges from `first` up to `end`, each of which was taken `count` times. */
static bool add_falls(struct builder *b, uint64_t first, uint64_t end, uint64_t count)
{
    for (uint64_t at = first; at < end;) {
        struct code_function *function;
        if (!code_function_at(b->code, at, &function, b->err))
            return false;
        if (!function)
            break;
        const struct classified *in = function->instructions;
        for (size_t i = code_index_from(function, at) + 1;
             i < function->count && in[i - 1].address < end; i++)
            if (bolt_boundary_at(&b->labels, function, i) != BOLT_WITHIN_BLOCK &&
                !add_edge(b, past_lock(b->code, &in[i - 1]), in[i].address, count, 0))
                return false;
        at = function->end;
    }
    return true;
}

static bool add_ranges(struct builder *b, const struct counts_table *ranges)
{
    for (size_t i = 0; i < ranges->entries.count; i++) {
        const struct counts_entry *range = &ranges->entries.data[i];
        if (!vec_push(&b->steps, b->err,
                      (struct step){.address = range->from, .change = range->count}) ||
            !vec_push(&b->steps, b->err,
                      (struct step){.address = range->to, .change = -(__int128)range->count}))
            return false;
    }
    const struct step *steps = b->steps.data;
    if (!sort_by_key(b->steps.data, b->steps.count, sizeof *steps, b->err))
        return false;
    __int128 running = 0;
    for (size_t i = 0; i + 1 < b->steps.count; i++) {
        running += steps[i].change;
        if (running > 0 && !add_falls(b, steps[i].address, steps[i + 1].address,
                                      (uint64_t)MIN(running, UINT64_MAX)))
            return false;
    }
    return true;
}

static bool add_edges(struct builder *b, const struct counts *counts)
{
    if (!disassemble_all(b, &counts->branches) || !disassemble_all(b, &counts->ranges) ||
        !bolt_find_labels(&b->labels, b->code, &counts->branches, b->err))
        return false;
    for (size_t i = 0; i < counts->branches.entries.count; i++)
        if (!add_branch(b, &counts->branches.entries.data[i]))
            return false;
    return add_ranges(b, &counts->ranges);
}

static bool add_samples(struct builder *b, const struct counts_table *samples)
{
    for (size_t i = 0; i < samples->entries.count; i++) {
        const struct counts_entry *sample = &samples->entries.data[i];
        if (!add_edge(b, sample->from, sample->from, sample->count, 0))
            return false;
    }
    return disassemble_all(b, samples);
}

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

/* BOLT numbers the local symbols of each name from 1, in order of address, whether they are code or
 * data (RewriteInstance::discoverFileObjects). */
static bool rank_namesakes(struct builder *b)
{
    const struct code *code = b->code;
    for (size_t i = 0; i < code->functions.count; i++) {
        const struct code_function *function = code->functions.data[i];
        uint32_t id;
        if (is_numbered(code, function->symbol) &&
            !strings_intern(&b->local_names, function->name, &id, b->err))
            return false;
    }
    for (uint32_t i = 1; i < code->symbols.count; i++) {
        uint32_t name =
            is_numbered(code, i) ? strings_find(&b->local_names, code_symbol_name(code, i)) : 0;
        uint64_t address = elf_symbols_get_stored(&code->symbols, i).value;
        if (name && !vec_push(&b->namesakes, b->err,
                              (struct namesake){.address = address, .symbol = i, .name = name}))
            return false;
    }
    struct namesake *all = b->namesakes.data;
    AUTO_FREE uint32_t *seen = heap_new(uint32_t, strings_count(&b->local_names), b->err);
    if (!seen || !sort_by_key(all, b->namesakes.count, sizeof *all, b->err))
        return false;
    for (size_t i = 0; i < b->namesakes.count; i++)
        all[i].rank = ++seen[all[i].name];
    return true;
}

static uint32_t rank_of(const struct builder *b, const struct code_function *function)
{
    const struct namesake *all = b->namesakes.data;
    for (size_t i = sort_count_below(all, b->namesakes.count, sizeof *all, function->start);
         i < b->namesakes.count && all[i].address == function->start; i++)
        if (all[i].symbol == function->symbol)
            return all[i].rank;
    return 0;
}

static bool find_place(struct builder *b, uint64_t address, struct place *out)
{
    struct code_function *function;
    struct plt_entry entry;
    *out = (struct place){0};
    if (!code_function_at(b->code, address, &function, b->err))
        return false;
    if (function) {
        /* Code beyond the symbol's size belongs to a function whose symbol was stripped. */
        if (function->size == 0 || address - function->start < function->size)
            *out = (struct place){.name = function->name,
                                  .rank = rank_of(b, function),
                                  .offset = address - function->start};
        return true;
    }
    if (!plt_find(&b->plt, address, &entry, b->err))
        return false;
    *out = (struct place){.name = entry.name, .is_plt = true, .offset = address - entry.start};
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

static void write_place(struct output *out, const struct place *place)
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

/* BOLT reads signed numbers. */
static void write_count(struct output *out, uint64_t count, const char *after)
{
    output_number(out, MIN(count, INT64_MAX));
    output_text(out, after);
}

static bool write_edges(struct builder *b, bool has_branches, struct output *out)
{
    /* The event tells BOLT that samples measure time, so it divides them by a block's length. */
    output_text(out, has_branches ? "" : "no_lbr cycles\n");
    counts_sort(&b->edges);
    bool is_empty = true;
    for (size_t i = 0; i < b->edges.entries.count; i++) {
        const struct counts_entry *edge = &b->edges.entries.data[i];
        struct place from, to;
        if (!find_place(b, edge->from, &from) || !find_place(b, edge->to, &to))
            return false;
        if (from.name.size == 0 && to.name.size == 0)
            continue;
        write_place(out, &from);
        if (has_branches) {
            write_place(out, &to);
            write_count(out, edge->mispredicted, " ");
        }
        write_count(out, edge->count, "\n");
        is_empty = false;
    }
    return !is_empty || error_set(b->err, WHET_NOT_FOUND,
                                  "%s: nothing that was sampled is in a function with a symbol",
                                  b->code->binary->path);
}

bool bolt_write(const struct counts *counts, struct code *code, struct output *out, whet_error *err)
{
    struct builder b = {.code = code, .plt = plt_open(code->binary), .err = err};
    bool has_branches = counts->branches.entries.count > 0;
    bool ok = bolt_check_binary(code, err) &&
              (has_branches ? add_edges(&b, counts) : add_samples(&b, &counts->samples)) &&
              rank_namesakes(&b) && write_edges(&b, has_branches, out);
    vec_free(&b.labels);
    vec_free(&b.steps);
    counts_table_free(&b.edges);
    strings_free(&b.local_names);
    vec_free(&b.namesakes);
    plt_close(&b.plt);
    return ok;
}
