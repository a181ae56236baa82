/* SPDX-License-Identifier: MIT
 * Counts places from machine code. The optimizer copies code, so a place's count is the sum over
 * the basic blocks that have it. But it also expands one instruction into several blocks, as for a
 * switch, and flow from one such block to the next is not another run of the place. */
#include "feedback/reconstruct/places.h"

#include "base/scan.h"
#include "base/sort.h"
#include "counts/estimate.h"
#include "counts/llvm_naming.h"
#include "elf/compiler.h"
#include "feedback/gcc/gcc.h"

/* A place in one basic block. Its count is that of its instructions there. */
struct piece {
    struct sampled_place seen;
    uint32_t block;
    uint32_t duplication; /* How many runs of the place an unrolled or vectorized loop makes. */
};

struct machine_block {
    size_t last;                   /* The index of its last instruction. */
    size_t first_piece, end_piece; /* Sorted by place. */
};

struct place_counter {
    struct place_counts *out;
    const struct counts *counts;
    struct sites *sites;
    struct executed executed;
    uint32_t scope_base; /* Added to a scope of `sites`, gives that of `out`. */
    bool is_llvm, has_discriminators;

    /* Of the current function. */
    const struct code_function *function;
    VEC(uint32_t) block_of;
    VEC(struct machine_block) blocks;
    VEC(struct piece) pieces;
};

int place_compare(const struct place *a, const struct place *b)
{
    return COMPARE(a->line, b->line)       ?: COMPARE(a->column, b->column)
           ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->discriminator, b->discriminator);
}

static int by_place(const void *left, const void *right)
{
    const struct sampled_place *a = left, *b = right;
    return COMPARE(a->scope, b->scope) ?: place_compare(&a->place, &b->place);
}

static int by_place_and_block(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return by_place(&a->seen, &b->seen) ?: COMPARE(a->block, b->block);
}

static int by_scope(const void *left, const void *right)
{
    const struct sampled_target *a = left, *b = right;
    return COMPARE(a->scope, b->scope);
}

static struct place place_of(const struct place_counter *s, struct site site, enum place_kind kind)
{
    uint32_t discriminator =
        s->is_llvm ? llvm_base_discriminator(site.discriminator) : site.discriminator;
    return (struct place){.line = site.line,
                          .column = site.column,
                          .kind = kind,
                          .discriminator = s->has_discriminators ? discriminator : 0};
}

static struct counts_run branches_from(const struct counts *counts, uint64_t first, uint64_t end)
{
    const struct counts_entry *entries = counts->branches.entries.data;
    size_t count = counts->branches.entries.count;
    if (!entries)
        return (struct counts_run){0};
    size_t start = sort_count_below(entries, count, sizeof *entries, first);
    return (struct counts_run){.entries = entries + start,
                               .count =
                                   sort_count_below(entries, count, sizeof *entries, end) - start};
}

static bool is_jump(enum branch_kind kind)
{
    return branch_is_direct_jump(kind) || kind == BRANCH_INDIRECT_JUMP;
}

static bool find_blocks(struct place_counter *s, whet_error *err)
{
    const struct code_function *f = s->function;
    s->block_of.count = s->blocks.count = 0;
    if (!vec_extend(&s->block_of, f->count + 1, err))
        return false;
    uint32_t *starts_block = s->block_of.data;
    for (size_t i = 0; i < f->count; i++)
        if (is_jump(f->instructions[i].kind) || f->instructions[i].kind == BRANCH_RETURN)
            starts_block[i + 1] = starts_block[jump_target(f, &f->instructions[i])] = true;
    struct counts_run taken = branches_from(s->counts, f->start, f->end);
    for (size_t i = 0; i < taken.count; i++) {
        size_t from = code_index_from(f, taken.entries[i].from);
        if (from < f->count && is_jump(f->instructions[from].kind) &&
            code_holds(f, taken.entries[i].to))
            starts_block[code_index_from(f, taken.entries[i].to)] = true;
    }
    for (size_t i = 0; i < f->count; i++) {
        if ((i == 0 || starts_block[i]) && !vec_extend(&s->blocks, s->blocks.count + 1, err))
            return false;
        s->block_of.data[i] = (uint32_t)s->blocks.count - 1;
        s->blocks.data[s->blocks.count - 1].last = i;
    }
    return true;
}

static bool add_piece(struct place_counter *s, size_t index, enum place_kind kind, uint64_t count,
                      whet_error *err)
{
    struct site site = s->function->sites[index];
    bool has_factor = s->is_llvm && s->has_discriminators;
    return vec_push(
        &s->pieces, err,
        (struct piece){.seen = {.scope = s->scope_base + site.scope,
                                .place = place_of(s, site, kind),
                                .count = count},
                       .block = s->block_of.data[index],
                       .duplication = has_factor ? llvm_duplication(s->sites->code, site) : 1});
}

/* Sets `*calls` to how often the instruction at `index` entered a function, and notes the targets
 * if it is indirect. A jump does so as a tail call. */
static bool count_calls(struct place_counter *s, size_t index, uint64_t *calls, whet_error *err)
{
    const struct classified *in = &s->function->instructions[index];
    struct site site = s->function->sites[index];
    struct counts_run taken = branches_from(s->counts, in->address, in->address + 1);
    *calls = 0;
    for (size_t i = 0; i < taken.count; i++) {
        struct code_function *callee;
        if (!code_function_at(s->sites->code, taken.entries[i].to, &callee, err))
            return false;
        if (callee && (callee->start != taken.entries[i].to || code_is_fragment(callee->name) ||
                       (callee == s->function && is_jump(in->kind))))
            continue;
        *calls = saturating_add(*calls, taken.entries[i].count);
        struct sampled_target target = {.scope = s->scope_base + site.scope,
                                        .place = place_of(s, site, PLACE_CALL),
                                        .count = taken.entries[i].count};
        if ((in->kind == BRANCH_INDIRECT_CALL || in->kind == BRANCH_INDIRECT_JUMP) &&
            ((callee && !strings_intern(&s->out->names, llvm_function_name(callee->name),
                                        &target.name, err)) ||
             !vec_push(&s->out->targets, err, target)))
            return false;
    }
    return true;
}

static bool add_merged_call(struct place_counter *s, size_t index, whet_error *err)
{
    const struct classified *in = &s->function->instructions[index];
    struct code_function *callee = NULL;
    struct sampled_place seen = {.scope = s->scope_base + s->function->sites[index].scope,
                                 .place.kind = PLACE_MERGED_CALL,
                                 .count = executed_count(&s->executed, s->function, index)};
    if (!branch_is_call(in->kind) || !seen.count)
        return true;
    return (in->kind == BRANCH_INDIRECT_CALL ||
            code_function_at(s->sites->code, classified_target(in), &callee, err)) &&
           (!callee || strings_intern(&s->out->names, llvm_function_name(callee->name),
                                      &seen.place.column, err)) &&
           vec_push(&s->out->list, err, seen);
}

static bool add_instruction(struct place_counter *s, size_t index, whet_error *err)
{
    const struct classified *in = &s->function->instructions[index];
    uint64_t count = executed_count(&s->executed, s->function, index), calls = 0;
    bool is_call = branch_is_call(in->kind);
    if ((is_call || is_jump(in->kind)) && !count_calls(s, index, &calls, err))
        return false;
    /* A jump inside a function carries the place of whatever came before it. */
    if (in->kind == BRANCH_JUMP && !calls)
        return true;
    return add_piece(s, index, PLACE_PLAIN, count, err) &&
           (!(is_call || calls) || add_piece(s, index, PLACE_CALL, is_call ? count : calls, err)) &&
           ((in->kind != BRANCH_CONDITIONAL && in->kind != BRANCH_INDIRECT_JUMP) ||
            add_piece(s, index, PLACE_BRANCH, count, err));
}

/* Leaves one piece for each place in the block. Only calls are known to be separate runs. */
static void merge_pieces(struct place_counter *s, struct machine_block *block)
{
    struct piece *pieces = s->pieces.data;
    size_t kept = block->first_piece;
    if (s->pieces.count > kept)
        qsort(pieces + kept, s->pieces.count - kept, sizeof *pieces, by_place);
    for (size_t i = kept; i < s->pieces.count; i++) {
        struct piece *last = kept > block->first_piece ? &pieces[kept - 1] : NULL;
        if (!last || by_place(last, &pieces[i]) != 0) {
            pieces[kept++] = pieces[i];
            continue;
        }
        last->seen.count = MAX(last->seen.count, pieces[i].seen.count);
        last->duplication = MAX(last->duplication, pieces[i].duplication);
    }
    s->pieces.count = block->end_piece = kept;
}

static bool find_pieces(struct place_counter *s, whet_error *err)
{
    s->pieces.count = 0;
    for (size_t b = 0, i = 0; b < s->blocks.count; b++) {
        struct machine_block *block = &s->blocks.data[b];
        block->first_piece = s->pieces.count;
        for (; i <= block->last; i++)
            if (s->function->sites[i].scope &&
                !(s->function->sites[i].line ? add_instruction : add_merged_call)(s, i, err))
                return false;
        merge_pieces(s, block);
    }
    return true;
}

/* Takes `flow` off the pieces of block `to` that continue those of `from`. Copies of a loop's body
 * share several places, so blocks that share just one are taken for one expanded instruction. */
static void discount(struct place_counter *s, uint32_t from, uint32_t to, uint64_t flow)
{
    const struct machine_block *a = &s->blocks.data[from], *b = &s->blocks.data[to];
    struct piece *pieces = s->pieces.data, *shared[2] = {0};
    size_t plain = 0;
    for (size_t i = a->first_piece, j = b->first_piece; i < a->end_piece && j < b->end_piece;) {
        int order = by_place(&pieces[i], &pieces[j]);
        if (order == 0 && pieces[j].seen.place.kind != PLACE_CALL) {
            shared[pieces[j].seen.place.kind] = &pieces[j];
            plain += pieces[j].seen.place.kind == PLACE_PLAIN;
        }
        i += order <= 0;
        j += order >= 0;
    }
    for (size_t i = 0; from != to && plain == 1 && i < COUNT_OF(shared); i++)
        if (shared[i])
            shared[i]->seen.count -= MIN(shared[i]->seen.count, flow);
}

static void discount_continuations(struct place_counter *s)
{
    const struct code_function *f = s->function;
    for (uint32_t b = 0; b < s->blocks.count; b++) {
        size_t last = s->blocks.data[b].last;
        const struct classified *in = &f->instructions[last];
        uint64_t falls = executed_count(&s->executed, f, last);
        struct counts_run taken = branches_from(s->counts, in->address, in->address + 1);
        for (size_t i = 0; is_jump(in->kind) && i < taken.count; i++) {
            size_t to = code_index_from(f, taken.entries[i].to);
            falls -= MIN(falls, taken.entries[i].count);
            if (code_holds(f, taken.entries[i].to) && to < f->count)
                discount(s, b, s->block_of.data[to], taken.entries[i].count);
        }
        if (b + 1 < s->blocks.count && (in->kind <= BRANCH_CONDITIONAL || branch_is_call(in->kind)))
            discount(s, b, b + 1, falls);
    }
}

/* An unrolled loop may have a block for each of its copies, or one for all. */
static bool sum_pieces(struct place_counter *s, whet_error *err)
{
    const struct piece *pieces = s->pieces.data;
    vec_sort(&s->pieces, by_place_and_block);
    for (size_t first = 0, end; first < s->pieces.count; first = end) {
        struct sampled_place sum = {.scope = pieces[first].seen.scope,
                                    .place = pieces[first].seen.place};
        size_t unrolled = 0;
        for (end = first; end < s->pieces.count && by_place(&pieces[end], &sum) == 0; end++)
            unrolled += pieces[end].duplication > 1;
        for (size_t i = first; i < end; i++) {
            uint64_t factor = MAX(pieces[i].duplication / MAX(unrolled, 1), 1);
            sum.count = saturating_add(sum.count, saturating_times(pieces[i].seen.count, factor));
        }
        if (!vec_push(&s->out->list, err, sum))
            return false;
    }
    return true;
}

/* A part that GCC split off a function is called too, but is not the function's start. */
static void count_entries(struct place_counter *s)
{
    const struct code_function *f = s->function;
    uint32_t scope = 0;
    for (size_t i = 0; !scope && i < f->count; i++)
        scope = sites_outermost(s->sites, f->sites[i].scope);
    if (!scope || code_is_fragment(f->name) || text_until(f->name, ".part.").size < f->name.size)
        return;
    uint64_t count = executed_count(&s->executed, f, 0);
    struct counts_run taken = branches_from(s->counts, f->start, f->end);
    for (size_t i = 0; i < taken.count; i++) {
        size_t from = code_index_from(f, taken.entries[i].from);
        if (taken.entries[i].to == f->start && from < f->count &&
            is_jump(f->instructions[from].kind))
            count -= MIN(count, taken.entries[i].count);
    }
    uint64_t *calls = &s->out->scopes.data[s->scope_base + scope].calls;
    *calls = saturating_add(*calls, count);
}

static bool has_any_discriminator(const struct code *code)
{
    for (size_t f = 0; f < code->functions.count; f++)
        for (size_t i = 0; i < code->functions.data[f]->count; i++)
            if (code->functions.data[f]->sites[i].discriminator)
                return true;
    return false;
}

/* For GCC, the name that gcc_dump_read() will look for. */
static bool intern_name(struct place_counter *s, whet_bytes name, uint32_t *id, whet_error *err)
{
    char copy[DEMANGLE_MAX_INPUT + 1];
    if (!s->is_llvm)
        name = gcc_base_variant_name(
            bytes_starts_with(name, "operator") ? name : text_until(name, "<"), copy);
    return strings_intern(&s->out->names, name, id, err);
}

static bool add_scopes(struct place_counter *s, whet_error *err)
{
    const struct sites *sites = s->sites;
    struct place_counts *out = s->out;
    if (!vec_extend(&out->scopes, 1, err))
        return false;
    s->scope_base = (uint32_t)out->scopes.count - 1;
    for (size_t i = 0; i < sites->scopes.count; i++) {
        const struct site_scope *found = &sites->scopes.data[i];
        struct sampled_scope scope = {.start_line = found->start_line,
                                      .caller =
                                          found->call.scope ? s->scope_base + found->call.scope : 0,
                                      .call = place_of(s, found->call, PLACE_CALL),
                                      .has_discriminators = s->has_discriminators};
        if (!intern_name(s, strings_get(&sites->names, found->name), &scope.name, err) ||
            !vec_push(&out->scopes, err, scope))
            return false;
    }
    return true;
}

static bool add_binary(struct place_counter *s, whet_error *err)
{
    struct code *code = s->sites->code;
    enum compiler compiler;
    unsigned version;
    if (!elf_find_compiler(code->binary, &compiler, &version, err) ||
        !executed_add(&s->executed, code, counts_run_of(&s->counts->ranges), err) ||
        !sites_find(s->sites, err))
        return false;
    s->is_llvm = compiler != COMPILER_GCC;
    s->has_discriminators =
        !code->has_probes && !code->is_flow_sensitive && has_any_discriminator(code);
    size_t before = s->out->list.count, count = code->functions.count;
    if (!add_scopes(s, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        s->function = code->functions.data[i];
        if (!executed_has(&s->executed, s->function))
            continue;
        if (!find_blocks(s, err) || !find_pieces(s, err))
            return false;
        discount_continuations(s);
        count_entries(s);
        if (!sum_pieces(s, err))
            return false;
    }
    return s->out->list.count > before ||
           error_set(err, WHET_NOT_FOUND,
                     "%s: the code that was sampled has no debug info; compile it with -g",
                     code->binary->path);
}

bool place_counts_add(struct place_counts *places, struct counts *counts, struct sites *sites,
                      whet_error *err)
{
    struct place_counter s = {.out = places, .counts = counts, .sites = sites};
    counts_sort(&counts->branches);
    bool ok = add_binary(&s, err);
    vec_sort(&places->list, by_place);
    vec_sort(&places->targets, by_scope);
    executed_free(&s.executed);
    vec_free(&s.block_of);
    vec_free(&s.blocks);
    vec_free(&s.pieces);
    return ok;
}

void place_counts_free(struct place_counts *places)
{
    strings_free(&places->names);
    vec_free(&places->scopes);
    vec_free(&places->list);
    vec_free(&places->targets);
}
