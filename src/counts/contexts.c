/* SPDX-License-Identifier: MIT
 * Rewrites each entry into new tables. A context is worked out once for each scope that ran in it.
 */
#include "counts/contexts.h"

#include "counts/llvm_naming.h"

static bool is_same_call(const struct counts_frame *a, const struct counts_frame *b)
{
    return a->site == b->site && a->name == b->name;
}

/* Frames that equal those `length` further on, `length` times in a row, include every such index
 * that is a multiple of it. So only those are tried. */
static size_t drop_cycles(struct counts_frame *frames, size_t count, size_t length)
{
    for (size_t at = length - 1; at + length < count; at += length) {
        size_t first = at + 1, end = at + 1;
        while (first > 0 && is_same_call(&frames[first - 1], &frames[first - 1 + length]))
            first--;
        while (first < end && end + length < count &&
               is_same_call(&frames[end], &frames[end + length]))
            end++;
        size_t dropped = (end - first) / length * length;
        if (dropped) {
            memmove(frames + first, frames + first + dropped,
                    (count - first - dropped) * sizeof *frames);
            count -= dropped;
            at = end - dropped;
        }
    }
    return count;
}

void context_shorten(counts_path *callers, struct context_limits limits)
{
    for (size_t length = 1; length <= MIN(callers->count / 2, limits.longest_cycle); length++)
        callers->count = drop_cycles(callers->data, callers->count, length);
    if (callers->count > limits.most_callers) {
        memmove(callers->data, callers->data + callers->count - limits.most_callers,
                limits.most_callers * sizeof *callers->data);
        callers->count = limits.most_callers;
    }
}

struct settler {
    const struct counts *old;
    struct counts new;
    struct sites *sites;
    struct context_limits limits;
    const struct profgen_rules *rules;
    counts_path path;
    VEC(struct site) calls; /* For each old frame, once `has_call` is set. */
    VEC(bool) has_call;
    VEC(uint32_t) names;       /* For each of the sites' names; 0 until it is needed. */
    struct counts_table known; /* By old context and scope, with the new context plus one. */
};

/* Appends the site's frame and then those that it is inlined into. */
static bool push_site(struct settler *s, struct site site, whet_error *err)
{
    for (; site.scope; site = sites_scope(s->sites, site.scope)->call) {
        uint32_t known = sites_scope(s->sites, site.scope)->name, *name = &s->names.data[known];
        whet_bytes text = strings_get(&s->sites->names, known);
        if ((!*name && !strings_intern(&s->new.names, llvm_function_name(text), name, err)) ||
            !vec_push(&s->path, err, (struct counts_frame){llvm_place(s->sites, site), *name, 0}))
            return false;
    }
    return true;
}

/* Lists the frames innermost first. A call without a source ends them, like one in other code. */
static bool push_callers(struct settler *s, uint32_t context, whet_error *err)
{
    for (struct counts_frame frame; context; context = frame.caller) {
        frame = counts_frame_of(s->old, context);
        if (frame.name == COUNTS_SAMPLED_CALL && frame.site == COUNTS_OUTSIDE)
            break;
        if (frame.name != COUNTS_SAMPLED_CALL || !s->sites) {
            frame.name = counts_is_named(frame) ? frame.name : COUNTS_RESOLVED_CALL;
            if (!vec_push(&s->path, err, frame))
                return false;
            continue;
        }
        struct site *call = &s->calls.data[context];
        if (!s->has_call.data[context] && !sites_at(s->sites, frame.site, call, err))
            return false;
        s->has_call.data[context] = true;
        if (!call->scope)
            break;
        if (!push_site(s, *call, err))
            return false;
    }
    return true;
}

static bool is_settled(const struct settler *s, uint32_t context)
{
    return context && counts_frame_of(s->old, context).name != COUNTS_SAMPLED_CALL;
}

static bool make_context(struct settler *s, uint32_t old, uint32_t scope, uint32_t *context,
                         whet_error *err)
{
    counts_path *path = &s->path;
    path->count = 0;
    if (!push_site(s, (struct site){.scope = scope}, err) || !push_callers(s, old, err))
        return false;
    for (size_t i = 0; i < path->count / 2; i++) {
        struct counts_frame inner = path->data[i];
        path->data[i] = path->data[path->count - 1 - i];
        path->data[path->count - 1 - i] = inner;
    }
    struct counts_frame leaf = {.name = scope ? path->data[--path->count].name : 0};
    struct context_limits limits = s->limits;
    limits.longest_cycle = is_settled(s, old) ? 0 : limits.longest_cycle;
    limits.most_callers += s->sites && !scope; /* Its last frame is no caller. */
    context_shorten(path, limits);
    if (scope)
        path->data[path->count++] = leaf;
    *context = COUNTS_ROOT;
    for (size_t i = 0; i < path->count; i++) {
        path->data[i].caller = *context;
        if (!counts_enter(&s->new, path->data[i], context, err))
            return false;
    }
    return true;
}

/* `scope` is 0 where contexts are addresses, or were named already. */
static bool add_entry(struct settler *s, struct counts_table *table, struct counts_entry entry,
                      uint32_t scope, whet_error *err)
{
    struct counts_entry *known = counts_find(&s->known, entry.context, scope, 0, err);
    if (!known)
        return false;
    if (!known->count) {
        if (!make_context(s, entry.context, scope, &entry.context, err))
            return false;
        known->count = entry.context + 1;
    }
    entry.context = (uint32_t)known->count - 1;
    return counts_add(table, entry, err);
}

static bool add_named(struct settler *s, struct counts_table *table, struct counts_entry entry,
                      uint32_t scope, whet_error *err)
{
    entry.context = scope ? entry.context : COUNTS_ROOT;
    return add_entry(s, table, entry, scope, err);
}

/* llvm-profgen compares only the callers, and so misses a change between two functions that were
 * inlined at one place. */
static bool is_same_frame(const struct settler *s, uint32_t a, uint32_t b)
{
    return a == b || (s->rules->mixes_inlined_siblings && a && b &&
                      memcmp(&sites_scope(s->sites, a)->call, &sites_scope(s->sites, b)->call,
                             sizeof(struct site)) == 0);
}

static bool split_range(struct settler *s, struct counts_entry range, whet_error *err)
{
    for (uint64_t last = range.to; range.from <= last;) {
        struct code_function *function;
        if (!code_function_at(s->sites->code, range.from, &function, err))
            return false;
        size_t i = code_index_from(function, range.from);
        uint32_t scope = function->sites[i].scope;
        while (i + 1 < function->count && function->instructions[i].address < last &&
               is_same_frame(s, function->sites[i + 1].scope, scope))
            i++;
        range.to = function->instructions[i].address;
        if (!add_named(s, &s->new.ranges, range, scope, err))
            return false;
        range.from = range.to + function->instructions[i].size;
    }
    return true;
}

static bool settle_entries(struct settler *s, whet_error *err)
{
    for (size_t i = 0; i < s->old->ranges.entries.count; i++) {
        struct counts_entry range = s->old->ranges.entries.data[i];
        if (s->sites && !is_settled(s, range.context)
                ? !split_range(s, range, err)
                : !add_entry(s, &s->new.ranges, range, 0, err))
            return false;
    }
    for (size_t i = 0; i < s->old->branches.entries.count; i++) {
        struct counts_entry branch = s->old->branches.entries.data[i];
        struct site site;
        if (s->sites && !is_settled(s, branch.context)
                ? !sites_at(s->sites, branch.from, &site, err) ||
                      !add_named(s, &s->new.branches, branch, site.scope, err)
                : !add_entry(s, &s->new.branches, branch, 0, err))
            return false;
    }
    return true;
}

bool counts_resolve_contexts(struct counts *counts, struct sites *sites,
                             struct context_limits limits, const struct profgen_rules *rules,
                             whet_error *err)
{
    struct settler s = {counts, {.names = counts->names}, sites, limits, .rules = rules};
    counts->names = (struct strings){0};
    table_free(&counts->ranges.index);
    table_free(&counts->branches.index);
    size_t contexts = counts->frames.count + 1;
    bool ok =
        (!sites || (vec_extend(&s.calls, contexts, err) && vec_extend(&s.has_call, contexts, err) &&
                    vec_extend(&s.names, strings_count(&sites->names), err))) &&
        settle_entries(&s, err);
    counts_free(counts);
    *counts = s.new;
    vec_free(&s.path);
    vec_free(&s.calls);
    vec_free(&s.has_call);
    vec_free(&s.names);
    counts_table_free(&s.known);
    return ok;
}
