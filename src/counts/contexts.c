/* SPDX-License-Identifier: MIT
 * Copies each entry of the counts into new tables, under its resolved context. Each pair of a
 * sampled context and an inline scope is resolved once. */
#include "counts/contexts.h"

#include "counts/llvm_naming.h"

static bool is_same_call(const struct counts_frame *a, const struct counts_frame *b)
{
    return a->site == b->site && a->name == b->name;
}

/* Removes repeats of each cycle of `length` calls, and returns the new count. A repeat is `length`
 * frames in a row that equal those `length` further on. It must include one of every `length`
 * indexes, so the search starts only from those. */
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

struct rewriter {
    const struct counts *old;
    struct counts new;
    struct sites *sites;
    struct context_limits limits;
    const struct profgen_rules *rules;
    counts_path path;
    VEC(struct site) calls; /* The site of each old frame, once `has_call` is set. */
    VEC(bool) has_call;
    VEC(uint32_t) names;       /* The new id for each name in `sites`; 0 until needed. */
    struct counts_table known; /* Maps an old context and a scope to the new context plus one. */
};

/* Appends the site's frame, and then the frames that it is inlined into. */
static bool push_site(struct rewriter *r, struct site site, whet_error *err)
{
    for (; site.scope; site = sites_scope(r->sites, site.scope)->call) {
        uint32_t known = sites_scope(r->sites, site.scope)->name, *name = &r->names.data[known];
        whet_bytes text = strings_get(&r->sites->names, known);
        if ((!*name && !strings_intern(&r->new.names, llvm_function_name(text), name, err)) ||
            !vec_push(&r->path, err,
                      (struct counts_frame){.site = llvm_place(r->sites, site), .name = *name}))
            return false;
    }
    return true;
}

/* Appends a context's frames, innermost first. They end before a call that is in other code or has
 * no source line. */
static bool push_callers(struct rewriter *r, uint32_t context, whet_error *err)
{
    for (struct counts_frame frame; context; context = frame.caller) {
        frame = counts_frame_of(r->old, context);
        if (frame.name == COUNTS_SAMPLED_CALL && frame.site == COUNTS_OUTSIDE)
            break;
        if (frame.name != COUNTS_SAMPLED_CALL || !r->sites) {
            frame.name = counts_is_named(frame) ? frame.name : COUNTS_RESOLVED_CALL;
            if (!vec_push(&r->path, err, frame))
                return false;
            continue;
        }
        struct site *call = &r->calls.data[context];
        if (!r->has_call.data[context] && !sites_at(r->sites, frame.site, call, err))
            return false;
        r->has_call.data[context] = true;
        if (!call->scope)
            break;
        if (!push_site(r, *call, err))
            return false;
    }
    return true;
}

static bool is_resolved(const struct rewriter *r, uint32_t context)
{
    return context && counts_frame_of(r->old, context).name != COUNTS_SAMPLED_CALL;
}

static bool make_context(struct rewriter *r, uint32_t old, uint32_t scope, uint32_t *context,
                         whet_error *err)
{
    counts_path *path = &r->path;
    path->count = 0;
    if (!push_site(r, (struct site){.scope = scope}, err) || !push_callers(r, old, err))
        return false;
    for (size_t i = 0; i < path->count / 2; i++) {
        struct counts_frame inner = path->data[i];
        path->data[i] = path->data[path->count - 1 - i];
        path->data[path->count - 1 - i] = inner;
    }
    struct counts_frame leaf = {.name = scope ? path->data[--path->count].name : 0};
    struct context_limits limits = r->limits;
    limits.longest_cycle = is_resolved(r, old) ? 0 : limits.longest_cycle;
    limits.most_callers += r->sites && !scope; /* An already named context ends in its leaf. */
    context_shorten(path, limits);
    if (scope)
        path->data[path->count++] = leaf;
    *context = COUNTS_ROOT;
    for (size_t i = 0; i < path->count; i++) {
        path->data[i].caller = *context;
        if (!counts_enter(&r->new, path->data[i], context, err))
            return false;
    }
    return true;
}

/* `scope` is 0 where contexts stay addresses, or were named already, or the code has no source. */
static bool add_entry(struct rewriter *r, struct counts_table *table, struct counts_entry entry,
                      uint32_t scope, whet_error *err)
{
    if (r->sites && !scope && !is_resolved(r, entry.context))
        entry.context = COUNTS_ROOT;
    struct counts_entry *known = counts_find(&r->known, entry.context, scope, 0, err);
    if (!known)
        return false;
    if (!known->count) {
        if (!make_context(r, entry.context, scope, &entry.context, err))
            return false;
        known->count = entry.context + 1;
    }
    entry.context = (uint32_t)known->count - 1;
    return counts_add(table, entry, err);
}

/* Whether two scopes count as one frame. llvm-profgen compares only their callers. */
static bool is_same_frame(const struct rewriter *r, uint32_t a, uint32_t b)
{
    return a == b || (r->rules->mixes_inlined_siblings && a && b &&
                      memcmp(&sites_scope(r->sites, a)->call, &sites_scope(r->sites, b)->call,
                             sizeof(struct site)) == 0);
}

static bool add_branch(struct rewriter *r, struct counts_entry branch, whet_error *err)
{
    if (!r->sites || is_resolved(r, branch.context))
        return add_entry(r, &r->new.branches, branch, 0, err);
    struct site site;
    return sites_at(r->sites, branch.from, &site, err) &&
           add_entry(r, &r->new.branches, branch, site.scope, err);
}

/* Splits the range wherever it passes into or out of an inlined call. */
static bool add_range(struct rewriter *r, struct counts_entry range, whet_error *err)
{
    if (!r->sites || is_resolved(r, range.context))
        return add_entry(r, &r->new.ranges, range, 0, err);
    for (uint64_t last = range.to; range.from <= last;) {
        struct code_function *function;
        if (!code_function_at(r->sites->code, range.from, &function, err))
            return false;
        size_t i = code_index_from(function, range.from);
        uint32_t scope = function->sites[i].scope;
        while (i + 1 < function->count && function->instructions[i].address < last &&
               is_same_frame(r, function->sites[i + 1].scope, scope))
            i++;
        range.to = function->instructions[i].address;
        if (!add_entry(r, &r->new.ranges, range, scope, err))
            return false;
        range.from = range.to + function->instructions[i].size;
    }
    return true;
}

bool counts_resolve_contexts(struct counts *counts, struct sites *sites,
                             struct context_limits limits, const struct profgen_rules *rules,
                             whet_error *err)
{
    struct rewriter r = {.old = counts,
                         .new = {.names = counts->names},
                         .sites = sites,
                         .limits = limits,
                         .rules = rules};
    counts->names = (struct strings){0};
    table_free(&counts->ranges.index);
    table_free(&counts->branches.index);
    size_t contexts = counts->frames.count + 1;
    bool ok =
        !sites || (vec_extend(&r.calls, contexts, err) && vec_extend(&r.has_call, contexts, err) &&
                   vec_extend(&r.names, strings_count(&sites->names), err));
    for (size_t i = 0; ok && i < counts->ranges.entries.count; i++)
        ok = add_range(&r, counts->ranges.entries.data[i], err);
    for (size_t i = 0; ok && i < counts->branches.entries.count; i++)
        ok = add_branch(&r, counts->branches.entries.data[i], err);
    counts_free(counts);
    *counts = r.new;
    vec_free(&r.path);
    vec_free(&r.calls);
    vec_free(&r.has_call);
    vec_free(&r.names);
    counts_table_free(&r.known);
    return ok;
}
