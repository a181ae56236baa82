/* SPDX-License-Identifier: MIT
 * Reads the recording once or twice. The first pass builds a profile, so samples are chosen and
 * named as for any other view. Branches are too many to keep, and are printed in a second pass. */
#include "formats/perf_script/write.h"

#include "formats/perf_script/text.h"
#include "perf/data/reader.h"
#include "profile/names/naming.h"
#include "stream/periods.h"

enum {
    MOST_COPIES_ON_AVERAGE = 64,
};

struct perf_script {
    const struct load_options *options;
    const struct filter *filter;
    struct input *in;
    struct profile *profile;
    struct import_watcher first_pass;
    VEC(struct stream_periods) branch_periods; /* By event; zeroed for one without branches. */
    VEC(struct timed_sample) timeline;         /* The samples of events without branches. */

    struct selection selection;
    bool *chosen_stacks, *chosen_labels;
    struct stream_periods chosen_periods;
    bool has_branches; /* The chosen event has branches, so the output has no names. */
};

static bool records_branches(const struct stream_event *event)
{
    return event->has_branches && event->branch_filter != STREAM_BRANCHES_CALLS;
}

static uint64_t branch_period(const struct import_sample *sample)
{
    return stream_branch_weight(sample->event, sample->record->sample.period);
}

static bool note_sample(void *context, const struct import_sample *sample, whet_error *err)
{
    struct perf_script *script = context;
    const struct stream_record *record = sample->record;
    if (!vec_extend(&script->branch_periods, (size_t)record->event + 1, err))
        return false;
    uint64_t period = branch_period(sample);
    if (records_branches(sample->event))
        stream_periods_add(&script->branch_periods.data[record->event],
                           (struct stream_periods){.samples = 1, .sum = period, .unit = period});
    struct timed_sample timed = {.time = record->time,
                                 .period = record->sample.period,
                                 .cpu = record->cpu,
                                 .event = record->event,
                                 .stack = sample->stack,
                                 .labels = sample->labels};
    return records_branches(sample->event) || vec_push(&script->timeline, err, timed);
}

static bool import(struct perf_script *script, struct import_watcher *watcher,
                   const whet_warnings *warnings, whet_error *err)
{
    struct load_options options = *script->options;
    options.warnings = warnings;
    return format_check_options(&perf_data_format, script->in, &options, err) &&
           input_rewind(script->in, err) &&
           profile_import_perf(script->profile, script->in, &options, watcher, err);
}

static bool is_chosen_event(const struct perf_script *script, uint32_t event)
{
    return event < script->first_pass.events.count &&
           script->selection.is_shown[script->first_pass.events.data[event]];
}

/* Filters judge stacks and labels apart. So a sample is chosen if its stack is in some chosen sum,
 * and its labels are too. */
static bool choose(struct perf_script *script, whet_error *err)
{
    struct filter filter = *script->filter;
    filter.count_samples = true; /* A period of 0 is no reason to leave a sample out. */
    if (!selection_make(&script->selection, script->profile, &filter, err))
        return false;
    script->chosen_stacks = heap_new(bool, script->profile->stacks.count, err);
    script->chosen_labels = heap_new(bool, script->profile->label_sets.count, err);
    if (!script->chosen_stacks || !script->chosen_labels)
        return false;
    for (size_t i = 0; i < script->selection.samples.count; i++) {
        script->chosen_stacks[script->selection.samples.data[i].stack] = true;
        script->chosen_labels[script->selection.samples.data[i].labels] = true;
    }
    for (uint32_t i = 0; i < script->branch_periods.count; i++)
        if (is_chosen_event(script, i))
            stream_periods_add(&script->chosen_periods, script->branch_periods.data[i]);
    script->has_branches = script->chosen_periods.samples > 0;
    return true;
}

static bool load(struct perf_script *script, const char *path, whet_error *err)
{
    const struct load_options *options = script->options;
    const struct filter *filter = script->filter;
    script->first_pass = (struct import_watcher){.see = note_sample, .context = script};
    script->in = input_open(path, err);
    whet_bytes start;
    if (!script->in || !input_peek(script->in, sizeof(uint64_t), &start, err))
        return false;
    if (!perf_is_data(start))
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: %s; perf script text is made from perf.data, which has each sample",
                         input_name(script->in), start.size ? "not perf.data" : "it is empty");
    script->profile = profile_open(err);
    if (!script->profile || !import(script, &script->first_pass, options->warnings, err))
        return false;
    bool needs_names =
        script->timeline.count || filter->focus->items.count || filter->ignore->items.count;
    if ((needs_names && !profile_load_names(script->profile, options, err)) || !choose(script, err))
        return false;
    /* Branches are printed without names, in a pass that has to find the same stacks again. */
    return script->has_branches || profile_join_parts(script->profile, err);
}

static void write_timeline(const struct perf_script *script, struct output *out)
{
    const struct profile_event *events = script->profile->events.data;
    for (size_t i = 0; i < script->timeline.count && !out->failure; i++) {
        struct timed_sample sample = script->timeline.data[i];
        sample.period = script->filter->count_samples ? 1 : sample.period;
        if (is_chosen_event(script, sample.event) && script->chosen_stacks[sample.stack] &&
            script->chosen_labels[sample.labels])
            perf_text_sample(out, script->profile,
                             &events[script->first_pass.events.data[sample.event]], &sample);
    }
}

struct second_pass {
    const struct perf_script *script;
    size_t stack_count,
        labels_count; /* As in the first pass. A file that is still being recorded may have more. */
    struct branch_printer printer;
    uint64_t printed;
};

/* llvm-profgen ignores periods, but takes a number of copies before a sample. Periods themselves
 * would overflow the 32 bits of a branch's weight in the compiler, so they are divided: exactly if
 * they have a large enough divisor. */
static uint64_t count_copies(struct stream_periods all, uint64_t period)
{
    uint64_t unit = MAX(all.unit, all.sum / all.samples / MOST_COPIES_ON_AVERAGE);
    return MAX(saturating_add(period, unit / 2) / unit, 1U);
}

static bool print_branches(void *context, const struct import_sample *sample, whet_error *err)
{
    struct second_pass *pass = context;
    const struct perf_script *script = pass->script;
    bool chosen = records_branches(sample->event) &&
                  is_chosen_event(script, sample->record->event) &&
                  sample->stack < pass->stack_count && script->chosen_stacks[sample->stack] &&
                  sample->labels < pass->labels_count && script->chosen_labels[sample->labels];
    if (!chosen || sample->record->sample.branch_count == 0)
        return true;
    pass->printed++;
    return perf_text_branches(&pass->printer, sample,
                              count_copies(script->chosen_periods, branch_period(sample)), err);
}

static bool write_branches(struct perf_script *script, struct output *out, whet_error *err)
{
    struct second_pass pass = {.script = script,
                               .stack_count = script->profile->stacks.count,
                               .labels_count = script->profile->label_sets.count,
                               .printer.out = out};
    /* Everything is interned already, so stacks and labels get the indexes that they had. */
    struct import_watcher watcher = {.see = print_branches, .context = &pass};
    bool ok = import(script, &watcher, NULL, err);
    vec_free(&watcher.events);
    vec_free(&pass.printer.shown);
    return ok && (pass.printed || error_set(err, WHET_NOT_FOUND,
                                            "%s: none of the chosen samples has a branch record",
                                            input_name(script->in)));
}

static void perf_script_free(struct perf_script *script)
{
    selection_free(&script->selection);
    input_close(script->in);
    profile_close(script->profile);
    vec_free(&script->first_pass.events);
    vec_free(&script->branch_periods);
    vec_free(&script->timeline);
    free(script->chosen_stacks);
    free(script->chosen_labels);
}

bool perf_script_write(const struct write_request *request, struct output *out, whet_error *err)
{
    const struct transcript *t = request->transcript;
    CLEANUP(perf_script_free)
    struct perf_script script = {.options = t->options, .filter = t->filter};
    if (!load(&script, t->path, err) ||
        !t->approve(t->context, &script.selection, script.has_branches, err))
        return false;
    if (script.has_branches)
        return write_branches(&script, out, err);
    write_timeline(&script, out);
    return true;
}
