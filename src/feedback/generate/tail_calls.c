/* SPDX-License-Identifier: MIT
 * Counts the paths of tail calls between two functions, stopping at two, and caches the answer. */

#include "base/sort.h"
#include "feedback/generate/generator.h"

enum {
    LONGEST_ROUTE = 256, /* Bounds the recursion of count_paths(). */
};

struct tail_route {
    uint32_t from, to; /* Numbers of functions. */
    unsigned paths;    /* 0 while they are being counted, so that a cycle adds none. */
    const struct counts_entry *first_jump;
};

static uint32_t number_of(const struct code_function *function)
{
    return (function->whole ? function->whole : function)->number;
}

bool tail_calls_learn(struct tail_calls *t, struct code *code, const struct counts_table *branches,
                      whet_error *err)
{
    t->code = code;
    for (size_t i = 0; i < branches->entries.count; i++) {
        const struct counts_entry *branch = &branches->entries.data[i];
        struct code_function *from, *to;
        const struct classified *source;
        if (!code_function_at(code, branch->from, &from, err) ||
            !code_instruction_at(code, branch->from, &source, err))
            return false;
        if (!source || source->kind < BRANCH_JUMP || source->kind == BRANCH_RETURN)
            continue;
        if (!code_function_at(code, branch->to, &to, err))
            return false;
        bool is_call = branch_is_call(source->kind);
        if (to && (is_call || number_of(from) != number_of(to)) &&
            !counts_find(is_call ? &t->calls : &t->jumps, 0, branch->from, number_of(to), err))
            return false;
    }
    counts_sort(&t->calls);
    counts_sort(&t->jumps);
    return true;
}

static struct counts_run entries_within(const struct counts_table *table, uint64_t start,
                                        uint64_t end)
{
    struct counts_run all = counts_run_of(table);
    size_t first = sort_count_below(all.entries, all.count, sizeof *all.entries, start);
    size_t count = sort_count_below(all.entries, all.count, sizeof *all.entries, end) - first;
    return (struct counts_run){.entries = count ? all.entries + first : NULL, .count = count};
}

static struct tail_route *find_route(const struct tail_calls *t, uint32_t from, uint32_t to)
{
    struct table_probe probe = table_find(&t->route_index, hash_pair(from, to));
    for (uint32_t id; table_next(&probe, &id);)
        if (t->routes.data[id].from == from && t->routes.data[id].to == to)
            return &t->routes.data[id];
    return NULL;
}

/* Counts the paths from these branches to `route->to`, and notes the first branch of one. */
static bool count_paths(struct tail_calls *t, struct counts_run branches, struct tail_route *route,
                        unsigned depth, whet_error *err)
{
    for (size_t i = 0; i < branches.count && route->paths < 2 && depth < LONGEST_ROUTE; i++) {
        struct tail_route rest = {.from = (uint32_t)branches.entries[i].to, .to = route->to};
        const struct tail_route *known = find_route(t, rest.from, rest.to);
        const struct code_function *next = t->code->functions.data[rest.from];
        uint32_t id;
        if (rest.from == rest.to || known) {
            rest.paths = known ? known->paths : 1;
        } else if (table_append(&t->route_index, hash_pair(rest.from, rest.to), &t->routes, &id,
                                err, rest) &&
                   count_paths(t, entries_within(&t->jumps, next->start, next->end), &rest,
                               depth + 1, err)) {
            t->routes.data[id] = rest;
        } else {
            return false;
        }
        route->paths += rest.paths;
        route->first_jump = rest.paths ? &branches.entries[i] : route->first_jump;
    }
    return true;
}

bool tail_calls_fill(struct tail_calls *t, uint64_t call, uint64_t address, address_list *out,
                     whet_error *err)
{
    struct counts_run calls = entries_within(&t->calls, call, call + 1);
    struct code_function *function = NULL;
    if (calls.count && !code_function_at(t->code, address, &function, err))
        return false;
    if (!function)
        return true;
    struct tail_route route = {.to = number_of(function)};
    for (size_t i = 0; i < calls.count; i++)
        if (calls.entries[i].to == route.to)
            return true;
    if (!count_paths(t, calls, &route, 0, err))
        return false;
    for (const struct counts_entry *at = route.first_jump;
         route.paths == 1 && at->to != route.to;) {
        at = find_route(t, (uint32_t)at->to, route.to)->first_jump;
        if (!vec_push(out, err, at->from))
            return false;
    }
    return true;
}

void tail_calls_free(struct tail_calls *t)
{
    counts_table_free(&t->calls);
    counts_table_free(&t->jumps);
    vec_free(&t->routes);
    table_free(&t->route_index);
}
