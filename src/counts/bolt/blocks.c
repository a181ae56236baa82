/* SPDX-License-Identifier: MIT
 * Finds BOLT's labels. They come from direct jumps, from the indirect jumps that were sampled, and
 * from jump tables, whose cases may only have been fallen into. */
#include "counts/bolt/blocks.h"

#include "base/sort.h"

struct finder {
    struct code *code;
    bolt_labels *labels;
    VEC(struct jump_table) tables; /* Of the function in hand. */
    whet_error *err;
};

static bool add_label(struct finder *f, const struct code_function *from, uint64_t address)
{
    return vec_push(
        f->labels, f->err,
        (struct bolt_label){.address = address, .is_entry = !code_holds(from, address)});
}

static bool refers_to_table(const struct code *code, const struct classified *in,
                            struct jump_table *out)
{
    return code->arch->find_jump_table(elf_bytes_at(code->binary, in->address).data, in, out);
}

/* Nothing marks the end of a table, and the first entry of the next table may seem to lead into
 * this function too. The function that the entry really leads to then refers to its address. */
static bool starts_other_table(struct finder *f, uint64_t entry, uint64_t target, bool *out)
{
    struct code_function *owner;
    *out = false;
    if (!code_function_at(f->code, target, &owner, f->err))
        return false;
    struct jump_table table;
    for (size_t i = 0; owner && !*out && i < owner->count; i++)
        *out = refers_to_table(f->code, &owner->instructions[i], &table) && table.address == entry;
    return true;
}

/* Whether an instruction of the function, or of a fragment, starts at `target`. */
static bool is_case(struct finder *f, const struct code_function *function, uint64_t target,
                    bool *out)
{
    struct code_function *holder;
    const struct classified *in;
    if (!code_function_at(f->code, target, &holder, f->err) ||
        !code_instruction_at(f->code, target, &in, f->err))
        return false;
    /* A case that cannot be reached may be at the function's end. */
    *out = target == function->start + function->size ||
           (in && (holder == function || code_is_fragment(holder->name)));
    return true;
}

static bool add_cases(struct finder *f, const struct code_function *function,
                      struct jump_table table, uint64_t limit)
{
    struct cursor c =
        cursor_open(elf_bytes_at(f->code->binary, table.address), f->code->binary->swap);
    size_t before = f->labels->count, cases = 0;
    unsigned size = table.is_relative ? sizeof(int32_t) : f->code->arch->word_size;
    for (uint64_t at = table.address; at < limit; at += size, cases++) {
        uint64_t value =
            table.is_relative ? (uint64_t)(int64_t)(int32_t)cursor_u32(&c) : cursor_uint(&c, size);
        uint64_t target = table.is_relative ? table.address + value : value;
        bool is_valid, is_other = false;
        if (!is_case(f, function, target, &is_valid) ||
            (is_valid && table.is_relative && !code_holds(function, at + value) &&
             !starts_other_table(f, at, at + value, &is_other)))
            return false;
        if (c.failed || !is_valid || (is_other && cases > 0))
            break;
        if (code_holds(function, target) && !add_label(f, function, target))
            return false;
    }
    if (cases < 2)
        f->labels->count = before;
    return true;
}

static bool add_tables(struct finder *f, const struct code_function *function)
{
    f->tables.count = 0;
    struct jump_table table;
    for (size_t i = 0; i < function->count; i++)
        if (refers_to_table(f->code, &function->instructions[i], &table) &&
            !vec_push(&f->tables, f->err, table))
            return false;
    const struct jump_table *tables = f->tables.data;
    if (!sort_by_key(f->tables.data, f->tables.count, sizeof *tables, f->err))
        return false;
    for (size_t i = 0; i < f->tables.count; i++) {
        uint64_t limit = i + 1 < f->tables.count ? tables[i + 1].address : UINT64_MAX;
        /* A computed goto's table holds addresses, however the code refers to the table. */
        if (!add_cases(f, function, (struct jump_table){.address = tables[i].address}, limit) ||
            (tables[i].is_relative && !add_cases(f, function, tables[i], limit)))
            return false;
    }
    return true;
}

/* The fragments that the function jumps to are disassembled too, since they may jump back. */
static bool add_jumps(struct finder *f, const struct code_function *function, bool *is_switching)
{
    for (size_t i = 0; i < function->count; i++) {
        const struct classified *in = &function->instructions[i];
        uint64_t target = classified_target(in);
        if (function->size && in->address - function->start >= function->size)
            break;
        *is_switching |= in->kind == BRANCH_INDIRECT_JUMP;
        if (branch_is_direct_jump(in->kind) &&
            (!add_label(f, function, target) ||
             (!code_holds(function, target) &&
              !code_add_fragment_at(f->code, target, function, f->err))))
            return false;
    }
    return true;
}

static bool add_seen_jump(struct finder *f, const struct counts_entry *branch)
{
    struct code_function *function;
    const struct classified *from;
    if (!code_function_at(f->code, branch->from, &function, f->err) ||
        !code_instruction_at(f->code, branch->from, &from, f->err))
        return false;
    return !from || from->kind != BRANCH_INDIRECT_JUMP || !code_holds(function, branch->to) ||
           add_label(f, function, branch->to);
}

bool bolt_find_labels(bolt_labels *labels, struct code *code, const struct counts_table *branches,
                      whet_error *err)
{
    struct finder f = {.code = code, .labels = labels, .err = err};
    size_t sampled = code->functions.count;
    bool ok = true;
    for (size_t i = 0; ok && i < branches->entries.count; i++)
        ok = add_seen_jump(&f, &branches->entries.data[i]);
    for (size_t i = 0; ok && i < code->functions.count; i++) {
        const struct code_function *function = code->functions.data[i];
        bool is_switching = false;
        ok = add_jumps(&f, function, &is_switching);
        if (ok && is_switching && i < sampled && code->arch->find_jump_table)
            ok = add_tables(&f, function);
    }
    vec_free(&f.tables);
    return ok && sort_by_key(labels->data, labels->count, sizeof *labels->data, err);
}

/* BOLT drops a jump to the padding after a function, which comes of __builtin_unreachable(). */
static bool is_dropped(const struct code_function *function, const struct classified *jump)
{
    uint64_t target = classified_target(jump);
    return function->size && target == function->start + function->size && target < function->end;
}

enum bolt_boundary bolt_boundary_at(const bolt_labels *labels, const struct code_function *function,
                                    size_t index)
{
    const struct classified *in = &function->instructions[index], *before = in - 1;
    enum bolt_boundary found = BOLT_WITHIN_BLOCK;
    for (size_t i =
             sort_count_below(labels->data, labels->count, sizeof *labels->data, in->address);
         i < labels->count && labels->data[i].address == in->address; i++)
        found = MAX(found, labels->data[i].is_entry ? BOLT_ENTRY_BLOCK : BOLT_BLOCK);
    if (found || before->kind != BRANCH_CONDITIONAL || is_dropped(function, before))
        return found;
    /* A conditional and an unconditional jump end one block, unless either is a tail call. */
    bool is_pair = in->kind == BRANCH_JUMP && code_holds(function, classified_target(before)) &&
                   code_holds(function, classified_target(in)) && !is_dropped(function, in);
    return is_pair ? BOLT_WITHIN_BLOCK : BOLT_BLOCK;
}
