/* SPDX-License-Identifier: MIT
 * Takes the steps of a merge in the order that llvm-profdata does. */
#include "feedback/llvm/merge_job.h"

#include "base/patterns.h"
#include "feedback/llvm/text.h"
#include "feedback/names.h"

static bool sum_inputs(const struct merge_options *o, const struct feedback_inputs *inputs,
                       struct feedback_file **sum, whet_error *err)
{
    for (size_t i = 0; i < inputs->items.count; i++) {
        struct weighted_path input = inputs->items.data[i];
        bool unreadable;
        if (feedback_add_file(sum, input.path, input.weight, o->symbol_cutoff, o->warnings,
                              &unreadable, err))
            continue;
        if (!unreadable || !o->skips_unreadable)
            return false;
        warning(o->warnings, "%s; the file is left out", err->message);
    }
    return *sum || error_set(err, WHET_NOT_FOUND, "none of the profiles could be read");
}

static bool trim_contexts(const struct merge_options *o, struct feedback *f, whet_error *err)
{
    struct trim_options cold = o->cold;
    if (!cold.trim && !cold.merge)
        return true;
    if (!f->context_sensitive)
        warning(o->warnings, "there are no contexts to trim or merge");
    struct feedback_summary summary;
    if (!feedback_summarize(f, &summary, err))
        return false;
    if (cold.cold_below == UINT64_MAX)
        cold.cold_below = summary_threshold(&summary, o->cold_cutoff);
    return feedback_trim_contexts(f, &cold, err);
}

static bool remove_where(struct feedback *f, const char *text, bool matching, whet_error *err)
{
    CLEANUP(patterns_free) struct patterns pattern = {0};
    if (!patterns_add(&pattern, text, err))
        return false;
    uint64_t md5 = name_md5(bytes_of(text));
    AUTO_FREE byte_buffer name = {0};
    for (size_t i = 0; i < f->functions.count; i++) {
        struct feedback_function *function = f->functions.data[i];
        if (!text_of_function(f, function, &name, err) || !vec_push(&name, err, 0))
            return false;
        bool matches = patterns_match(&pattern, (whet_bytes){name.data, name.count - 1}) ||
                       f->names.data[function->body.name].md5 == md5;
        if (matches == matching)
            feedback_remove(function);
    }
    return true;
}

bool feedback_merge_files(const struct feedback_inputs *inputs, const struct merge_options *o,
                          struct feedback_file **sum, whet_error *err)
{
    if (!sum_inputs(o, inputs, sum, err))
        return false;
    struct feedback *f = &(*sum)->profile;
    f->partial = o->partial;
    f->flow_sensitive |= o->flow_sensitive;
    if (!trim_contexts(o, f, err) ||
        (o->layout == LAYOUT_NEST && !feedback_nest(f, o->duplicate, err)) ||
        (o->layout == LAYOUT_FLAT && !feedback_flatten(f, err)) ||
        (o->keep && !remove_where(f, o->keep, false, err)) ||
        (o->drop && !remove_where(f, o->drop, true, err)) ||
        (o->symbols && !feedback_add_symbols(f, o->symbols, err)))
        return false;
    if (!feedback_count_functions(f))
        warning(o->warnings, "the result has no functions");
    return true;
}
