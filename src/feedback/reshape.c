/* SPDX-License-Identifier: MIT
 * Trims cold contexts, nests contexts as inlined calls, and flattens profiles. */
#include "feedback/reshape.h"

#include "feedback/body.h"
#include "feedback/names.h"

/* Removes the listed functions and returns copies, which stay intact when the same functions are
 * added again. */
static struct feedback_function *take_out(const feedback_list *list, whet_error *err)
{
    struct feedback_function *copies = heap_new(struct feedback_function, list->count, err);
    for (size_t i = 0; copies && i < list->count; i++) {
        copies[i] = *list->data[i];
        feedback_remove(list->data[i]);
    }
    return copies;
}

static bool merge_cold(struct feedback *f, const struct feedback_function *cold, size_t count,
                       const struct trim_options *options, whet_error *err)
{
    AUTO_FREE feedback_list added = {0};
    for (size_t i = 0; i < count; i++) {
        size_t depth = MIN(cold[i].frame_count, MAX(options->depth, 1U));
        const struct feedback_frame *frames = cold[i].frames + cold[i].frame_count - depth;
        struct feedback_function *sum = feedback_find_context(f, frames, depth);
        if (!sum &&
            !((sum = feedback_context(f, frames, depth, err)) && vec_push(&added, err, sum)))
            return false;
        if (!feedback_merge_body(f, &sum->body, &cold[i].body, err))
            return false;
    }
    for (size_t i = 0; options->trim && i < added.count; i++)
        if (added.data[i]->body.total < options->cold_below)
            feedback_remove(added.data[i]);
    return true;
}

bool feedback_trim_contexts(struct feedback *f, const struct trim_options *options, whet_error *err)
{
    if (!f->context_sensitive || (!options->trim && !options->merge))
        return true;
    AUTO_FREE feedback_list list = {0};
    if (!feedback_sorted(f, FEEDBACK_BY_NAME, &list, err))
        return false;
    bool base_only = options->base_only && !options->merge;
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++)
        if (list.data[i]->body.total < options->cold_below &&
            (!base_only || list.data[i]->frame_count == 1))
            list.data[count++] = list.data[i];
    list.count = count;
    AUTO_FREE struct feedback_function *cold = take_out(&list, err);
    return cold && (!options->merge || merge_cold(f, cold, count, options, err));
}

/* LLVM visits the callees of a context in the order of this hash. The order affects the result: a
 * function takes its attributes from the first context that is added to it, and a line is removed
 * with its last call. */
static uint64_t visiting_rank(const struct feedback_function *function, size_t index,
                              const uint64_t *md5)
{
    uint64_t site = index ? function->frames[index - 1].site : 0;
    return callee_rank(md5[function->frames[index].name], site);
}

static int compare_callees_first(const void *a, const void *b, void *md5)
{
    const struct feedback_function *x = *(void *const *)a, *y = *(void *const *)b;
    for (size_t i = 0; i < MIN(x->frame_count, y->frame_count); i++) {
        uint64_t rank_x = visiting_rank(x, i, md5), rank_y = visiting_rank(y, i, md5);
        if (rank_x != rank_y)
            return COMPARE(rank_x, rank_y);
    }
    return COMPARE(y->frame_count, x->frame_count);
}

/* The body of the top-level function with `body`'s name. A new one gets `body`'s metadata. */
static struct feedback_body *top_level_body(struct feedback *f, const struct feedback_body *body,
                                            whet_error *err)
{
    struct feedback_function *function = feedback_find_function(f, body->name);
    if (!function && (function = feedback_function(f, body->name, err))) {
        function->body.checksum = body->checksum;
        function->body.attributes = body->attributes;
    }
    return function ? &function->body : NULL;
}

static bool add_to_function(struct feedback *f, const struct feedback_body *body, whet_error *err)
{
    struct feedback_body *own = top_level_body(f, body, err);
    return own && feedback_merge_body(f, own, body, err);
}

/* The body moves without a copy, so its `nesting` is stale until add_to_function() copies it. */
static bool inline_into(struct feedback *f, struct feedback_body *caller, uint64_t site,
                        const struct feedback_body *body, bool duplicated, whet_error *err)
{
    size_t before = caller->callees.count;
    struct feedback_body *callee = feedback_callee(f, caller, site, body->name, err);
    if (!callee)
        return false;
    if (caller->callees.count > before)
        *callee = *body;
    else if (!feedback_merge_body(f, callee, body, err))
        return false;
    callee->attributes |= duplicated ? FEEDBACK_DUPLICATED_INTO_BASE : 0;
    feedback_add_total(caller, body->total);
    uint64_t calls = feedback_remove_call(caller, site, body->name);
    caller->total -= MIN(calls, caller->total);
    return true;
}

bool feedback_nest(struct feedback *f, bool duplicate, whet_error *err)
{
    if (!f->context_sensitive)
        return true;
    AUTO_FREE feedback_list list = {0};
    AUTO_FREE uint64_t *md5 = heap_new(uint64_t, f->names.count, err);
    if (!md5 || !feedback_sorted(f, FEEDBACK_BY_TOTAL, &list, err))
        return false;
    for (uint32_t name = 0; name < f->names.count; name++)
        md5[name] = feedback_name_md5(f, name);
    vec_sort_with(&list, compare_callees_first, md5);
    for (size_t i = 0; i < list.count; i++) {
        struct feedback_function *context = list.data[i];
        size_t callers = context->frame_count - 1;
        struct feedback_function *caller =
            callers ? feedback_find_context(f, context->frames, callers) : NULL;
        feedback_remove(context);
        if ((!caller || duplicate) && !add_to_function(f, &context->body, err))
            return false;
        if (caller && !inline_into(f, &caller->body, context->frames[callers - 1].site,
                                   &context->body, duplicate, err))
            return false;
    }
    f->context_sensitive = false;
    return true;
}

bool feedback_sum_contexts(struct feedback *into, const struct feedback *from, whet_error *err)
{
    AUTO_FREE feedback_list list = {0};
    if (!feedback_sorted(from, FEEDBACK_BY_TOTAL, &list, err))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        struct feedback_function *sum = feedback_function(into, list.data[i]->body.name, err);
        if (!sum || !feedback_merge_body(into, &sum->body, &list.data[i]->body, err))
            return false;
    }
    return true;
}

static bool flatten_body(struct feedback *f, const struct feedback_body *body, whet_error *err)
{
    struct feedback_body *flat = top_level_body(f, body, err);
    if (!flat || !body_append_counts(f, flat, body, err))
        return false;
    uint64_t total = body->total;
    for (size_t i = 0; i < body->callees.count; i++) {
        const struct feedback_body *callee = body->callees.data[i].body;
        uint64_t site = body->callees.data[i].site, calls = feedback_head_estimate(f, callee);
        total = saturating_add(total - MIN(total, callee->total), calls);
        struct feedback_line line = {.site = site, .count = calls};
        struct feedback_target target = {.site = site, .count = calls, .name = callee->name};
        if (!body_push(f, &flat->lines, err, line) || !body_push(f, &flat->targets, err, target) ||
            !flatten_body(f, callee, err))
            return false;
    }
    feedback_add_total(flat, total);
    return true;
}

static bool flatten_inlined(struct feedback *f, whet_error *err)
{
    AUTO_FREE feedback_list list = {0};
    if (!feedback_sorted(f, FEEDBACK_BY_TOTAL, &list, err))
        return false;
    AUTO_FREE struct feedback_function *nested = take_out(&list, err);
    if (!nested)
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (!top_level_body(f, &nested[i].body, err))
            return false;
    for (size_t i = 0; i < list.count; i++)
        if (!flatten_body(f, &nested[i].body, err))
            return false;
    for (size_t i = 0; i < f->functions.count; i++) {
        struct feedback_function *function = f->functions.data[i];
        if (function->removed)
            continue;
        if (!body_sort(f, &function->body, err))
            return false;
        function->body.head = feedback_head_estimate(f, &function->body);
    }
    return true;
}

bool feedback_flatten(struct feedback *f, whet_error *err)
{
    if (!f->context_sensitive)
        return flatten_inlined(f, err);
    if (!feedback_sum_contexts(f, f, err))
        return false;
    for (size_t i = 0; i < f->functions.count; i++)
        if (f->functions.data[i]->frame_count)
            feedback_remove(f->functions.data[i]);
    f->context_sensitive = false;
    return true;
}
