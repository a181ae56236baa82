/* SPDX-License-Identifier: MIT
 * Walks back from hot functions to their callers. A sampled call is followed if there is one.
 * Otherwise all of the binary's code is scanned for calls, once. */

#include "base/sort.h"
#include "counts/estimate.h"

enum {
    HOT_SHARE = 1000, /* A function is hot if it ran over 1/1000 of all instructions. */
};

struct call {
    uint64_t to, from;
};

typedef VEC(struct call) calls;

struct caller_search {
    struct executed *executed;
    struct code *code;
    calls sampled, scanned; /* Sorted by target. */
    bool has_scanned;
    VEC(bool) is_visited;    /* By the function's number. */
    function_list on_chains; /* The hot functions, and the callers that were chosen. */
    whet_error *err;
};

static bool is_local(const struct code *code, uint32_t symbol)
{
    return elf_symbols_get_stored(&code->symbols, symbol).binding == STB_LOCAL;
}

/* Collects the section's calls that may lead to a local function. `starts` is set at the hash of
 * each local function's address, which rules out most other jumps. */
static bool scan_section(struct caller_search *s, const struct elf_section *section,
                         const uint8_t *starts, uint64_t mask)
{
    const struct elf *elf = s->code->binary;
    struct call_scan scan = {.code = elf_bytes_at(elf, section->address)};
    scan.code.size = MIN(scan.code.size, section->size);
    while (s->code->arch->next_call(&scan)) {
        struct call call = {.to = section->address + scan.target,
                            .from = section->address + scan.source};
        if (starts[hash_pair(call.to, 0) & mask] && !vec_push(&s->scanned, s->err, call))
            return false;
    }
    return true;
}

static bool scan_code(struct caller_search *s)
{
    const struct code *code = s->code;
    s->has_scanned = true;
    size_t size = 64;
    while (size < 8 * code->symbols.count)
        size *= 2;
    AUTO_FREE uint8_t *starts = heap_new(uint8_t, size, s->err);
    if (!starts)
        return false;
    for (size_t i = 1; i < code->symbols.count; i++) {
        struct elf_symbol symbol = elf_symbols_get_stored(&code->symbols, i);
        if (symbol.type == STT_FUNC && symbol.binding == STB_LOCAL)
            starts[hash_pair(symbol.value, 0) & (size - 1)] = true;
    }
    for (size_t i = 0; i < code->binary->section_count; i++) {
        const struct elf_section *section = &code->binary->sections[i];
        if ((section->flags & SHF_EXECINSTR) && !scan_section(s, section, starts, size - 1))
            return false;
    }
    return sort_by_key(s->scanned.data, s->scanned.count, sizeof(struct call), s->err);
}

static bool was_visited(const struct caller_search *s, const struct code_function *function)
{
    return function->number < s->is_visited.count && s->is_visited.data[function->number];
}

enum likelihood {
    NO_CALL,
    FROM_LOCAL,
    FROM_GLOBAL,
    FROM_CODE_THAT_RAN,
};

static bool rate_call(struct caller_search *s, struct call call, enum likelihood *likelihood)
{
    struct code_function *caller;
    const struct classified *in;
    *likelihood = NO_CALL;
    if (!code_function_at(s->code, call.from, &caller, s->err) ||
        !code_instruction_at(s->code, call.from, &in, s->err))
        return false;
    if (!in || caller->start == call.to || classified_target(in) != call.to)
        return true;
    if (executed_has(s->executed, caller))
        *likelihood = FROM_CODE_THAT_RAN;
    else if (!was_visited(s, caller))
        *likelihood = is_local(s->code, caller->symbol) ? FROM_LOCAL : FROM_GLOBAL;
    return true;
}

/* Sets `*from` to the address of the likeliest call of the function at `to`, or to 0. */
static bool choose_call(struct caller_search *s, const calls *list, uint64_t to, uint64_t *from)
{
    enum likelihood best = NO_CALL;
    *from = 0;
    for (size_t i = sort_count_below(list->data, list->count, sizeof *list->data, to);
         i < list->count && list->data[i].to == to; i++) {
        enum likelihood likelihood;
        if (!rate_call(s, list->data[i], &likelihood))
            return false;
        if (likelihood > best || (likelihood == best && list->data[i].from < *from)) {
            best = likelihood;
            *from = list->data[i].from;
        }
    }
    return true;
}

static bool mark_chain_to(struct caller_search *s, struct code_function *function)
{
    while (is_local(s->code, function->symbol) && !was_visited(s, function)) {
        uint64_t from;
        if (!vec_extend(&s->is_visited, (size_t)function->number + 1, s->err) ||
            !choose_call(s, &s->sampled, function->start, &from))
            return false;
        s->is_visited.data[function->number] = true;
        if (!from && ((!s->has_scanned && !scan_code(s)) ||
                      !choose_call(s, &s->scanned, function->start, &from)))
            return false;
        if (!from)
            break;
        if (!code_function_at(s->code, from, &function, s->err) ||
            !vec_push(&s->on_chains, s->err, function))
            return false;
        struct counts_entry once = {.from = from, .to = from, .count = 1};
        if (executed_count(s->executed, function, code_index_from(function, from)) == 0 &&
            !executed_add(s->executed, s->code, (struct counts_run){.entries = &once, .count = 1},
                          s->err))
            return false;
    }
    return true;
}

static bool mark_chains(struct caller_search *s, const struct counts *counts)
{
    for (size_t i = 0; i < counts->branches.entries.count; i++) {
        const struct counts_entry *branch = &counts->branches.entries.data[i];
        if (!vec_push(&s->sampled, s->err, (struct call){.to = branch->to, .from = branch->from}))
            return false;
    }
    struct function_heat {
        uint64_t start, heat;
        struct code_function *function;
    };
    size_t count = s->code->functions.count;
    AUTO_FREE struct function_heat *all = heap_new(struct function_heat, count, s->err);
    if (!all)
        return false;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct code_function *function = s->code->functions.data[i];
        all[i] = (struct function_heat){.start = function->start,
                                        .heat = executed_total(s->executed, function),
                                        .function = function};
        total = saturating_add(total, all[i].heat);
    }
    /* By address, so that the order of inputs changes nothing. */
    if (!sort_by_key(all, count, sizeof *all, s->err) ||
        !sort_by_key(s->sampled.data, s->sampled.count, sizeof(struct call), s->err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (all[i].heat > total / HOT_SHARE && !(vec_push(&s->on_chains, s->err, all[i].function) &&
                                                 mark_chain_to(s, all[i].function)))
            return false;
    return true;
}

bool callers_mark(struct executed *executed, struct code *code, const struct counts *counts,
                  whet_error *err)
{
    struct caller_search s = {.executed = executed, .code = code, .err = err};
    bool ok = mark_chains(&s, counts) && paths_mark(executed, code, &s.on_chains, err);
    vec_free(&s.on_chains);
    vec_free(&s.sampled);
    vec_free(&s.scanned);
    vec_free(&s.is_visited);
    return ok;
}
