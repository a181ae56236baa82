/* SPDX-License-Identifier: MIT
 * Prints the samples of perf.data in time order, in the layouts of `perf script` 6.1.
 *
 * The recording is read once or twice. The first pass builds a profile, so samples are chosen and
 * named as for any other view. Branches are too many to keep, and are printed in a second pass. */
#include <inttypes.h>

#include "archive/unpack.h"
#include "base/escape.h"
#include "base/sort.h"
#include "formats/perf_data.h"
#include "perf/data/reader.h"
#include "profile/frame.h"
#include "profile/names/naming.h"
#include "stream/periods.h"

enum {
    ADDRESS_WIDTH = 16,
    MOST_COPIES_ON_AVERAGE = 64,
};

struct timed_sample {
    uint64_t time, period;
    uint32_t cpu;
    uint32_t event;         /* An index into the watcher's events. */
    uint32_t stack, labels; /* The profile's. */
};

struct perf_script {
    const struct load_options *options;
    const struct filter *filter;
    struct input *in;
    struct elf_search search; /* The options', with the input's archive. */
    struct profile *profile;
    struct import_watcher first_pass;
    VEC(struct stream_periods) branch_periods; /* By event; zeroed for one without branches. */
    VEC(struct timed_sample) timeline;         /* The samples of events without branches. */

    struct selection selection;
    bool *chosen_stacks, *chosen_labels;
    struct stream_periods chosen_periods;
    bool has_branches; /* The chosen event has branches, so the output has no names. */

    struct output *out;
    size_t stack_count, labels_count; /* Of the first pass. A growing file may have more later. */
    uint64_t printed;
    byte_buffer shown_maps; /* A copy of the mappings that were printed last. */
    uint32_t shown_pid;
};

/* Text is built from its end, as numbers give their last digit first. Returns the new start. */
static uint8_t *prepend_number(uint8_t *start, uint64_t value, unsigned base)
{
    do
        *--start = (uint8_t)"0123456789abcdef"[value % base];
    while ((value /= base) > 0);
    return start;
}

static uint8_t *prepend_text(uint8_t *start, const char *text)
{
    whet_bytes bytes = bytes_of(text);
    return memcpy(start - bytes.size, bytes.data, bytes.size);
}

static void write_address(struct output *out, const char *before, uint64_t address)
{
    uint8_t text[ADDRESS_WIDTH];
    memset(text, ' ', sizeof text);
    prepend_number(text + sizeof text, address, 16);
    output_text(out, before);
    output_bytes(out, (whet_bytes){text, sizeof text});
}

/* Readers take a line that starts with '#' for a comment, and one with a space for a frame. */
static void write_thread_name(struct output *out, whet_bytes name, uint32_t tid)
{
    if (name.size == 0) {
        output_format(out, ":%" PRIu32, tid);
    } else if (name.data[0] == '#' || name.data[0] == ' ') {
        output_format(out, "\\x%02x", name.data[0]);
        name = bytes_from(name, 1);
    }
    escape_terminal(out, name);
}

static void write_location(struct output *out, const struct profile *profile,
                           const struct profile_location *location)
{
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        struct frame frame = frame_at(profile, location, depth);
        whet_bytes module = frame.module.size ? frame.module : bytes_of("[unknown]");
        write_address(out, "\t", location->address);
        output_text(out, " ");
        escape_terminal(out, frame.name);
        output_text(out, " (");
        escape_terminal(out, frame.inlined ? bytes_of("inlined") : module);
        output_text(out, ")\n");
    }
}

/* The default layout: a heading, and a line for each frame. */
static void write_sample(struct output *out, const struct profile *profile,
                         const struct profile_event *event, const struct timed_sample *sample)
{
    struct profile_task task = profile_task_of(profile, sample->labels);
    uint64_t microseconds = sample->time / 1000;
    write_thread_name(out, profile_string(profile, task.thread), task.tid);
    output_format(out, " %5" PRIu32 "/%-5" PRIu32 " ", task.pid, task.tid);
    if (sample->cpu != STREAM_NOBODY)
        output_format(out, "[%03" PRIu32 "] ", sample->cpu);
    output_format(out, "%5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", microseconds / 1000000,
                  microseconds % 1000000, sample->period);
    escape_terminal(out, profile_string(profile, event->name));
    output_text(out, ": \n");
    for (uint32_t id = sample->stack; id; id = profile->stacks.data[id].caller)
        write_location(out, profile, &profile->locations.data[profile->stacks.data[id].location]);
    output_text(out, "\n");
}

/* The fingerprint goes where perf prints a build id, or else a device and an inode. llvm-profgen
 * skips that field. */
static void write_identity(struct output *out, const struct stream_binary *binary)
{
    const struct elf_fingerprint *f = &binary->evidence.fingerprint;
    if (f->layout)
        output_format(out, " <%s> whet.fp1 %" PRIx64 " %" PRIx64 " %" PRIx64,
                      build_id_format(build_id_bytes(&binary->build_id)).digits, f->layout, f->code,
                      f->variant);
    else
        output_text(out, " 00:00 0 0");
}

/* llvm-profgen keeps one load address, so mappings are printed anew whenever they differ. */
static bool write_mappings(struct perf_script *script, const struct stream_record *record,
                           whet_error *err)
{
    const struct stream_space *process = record->scene.process;
    whet_bytes maps = {.data = (const uint8_t *)process->maps.data,
                       .size = process->maps.count * sizeof *process->maps.data};
    whet_bytes shown = {.data = script->shown_maps.data, .size = script->shown_maps.count};
    if (script->shown_pid == record->pid && bytes_equal(shown, maps))
        return true;
    for (size_t i = 0; i < process->maps.count; i++) {
        struct stream_map map = process->maps.data[i];
        output_format(
            script->out, "PERF_RECORD_MMAP2 %d/%d: [0x%" PRIx64 "(0x%" PRIx64 ") @ %#" PRIx64,
            (int)record->pid, (int)record->pid, map.start, map.end - map.start, map.offset);
        write_identity(script->out, map.binary);
        output_text(script->out, "]: r-xp ");
        escape_terminal(script->out, bytes_of(map.binary->path));
        output_text(script->out, "\n");
    }
    script->shown_pid = record->pid;
    script->shown_maps.count = 0;
    return buffer_append(&script->shown_maps, maps.data, maps.size, err);
}

static void write_chain(struct output *out, const struct stream_sample *sample)
{
    if (sample->depth == 0)
        write_address(out, "\n\t", sample->ip);
    for (size_t i = 0; i < sample->depth; i++)
        write_address(out, "\n\t", sample->frames[i].address);
    output_text(out, "\n");
}

static void write_branch(struct output *out, const struct stream_branch *branch)
{
    uint8_t text[64], *end = text + sizeof text;
    uint8_t *start = prepend_number(prepend_text(end, "/ "), branch->cycles, 10);
    start = prepend_text(start, "/-/-/-/");
    if (branch->mispredicted)
        start[1] = 'M';
    if (branch->predicted)
        start[1] = 'P';
    if (branch->in_transaction)
        start[3] = 'X';
    if (branch->aborted)
        start[5] = 'A';
    start = prepend_text(prepend_number(start, branch->to, 16), "/0x");
    start = prepend_text(prepend_number(start, branch->from, 16), " 0x");
    output_bytes(out, (whet_bytes){start, (size_t)(end - start)});
}

/* The layout of `--show-mmap-events -F ip,brstack`, with absolute addresses throughout. */
static bool write_branch_sample(struct perf_script *script, const struct import_sample *sample,
                                uint64_t copies, whet_error *err)
{
    const struct stream_record *record = sample->record;
    if (!write_mappings(script, record, err))
        return false;
    bool has_chain = sample->event->has_stacks;
    if (copies > 1) /* No blank line may come between the number and its sample. */
        output_format(script->out, has_chain ? "\n%" PRIu64 : "%" PRIu64 "\n", copies);
    if (has_chain)
        write_chain(script->out, &record->sample);
    else
        write_address(script->out, " ", record->sample.ip);
    for (size_t i = 0; i < record->sample.branch_count; i++)
        if (record->sample.branches[i].speculation != STREAM_BRANCH_WRONG_PATH)
            write_branch(script->out, &record->sample.branches[i]);
    output_text(script->out, "\n");
    return true;
}

static bool records_branches(const struct stream_event *event)
{
    return event && event->has_branches && event->branch_filter != STREAM_BRANCHES_CALLS;
}

static uint64_t branch_period(const struct import_sample *sample)
{
    return stream_branch_weight(sample->event, sample->sample.weight);
}

static bool note_sample(void *context, const struct import_sample *sample, whet_error *err)
{
    struct perf_script *script = context;
    struct profile_sample sum = sample->sample;
    if (!records_branches(sample->event))
        return vec_push(&script->timeline, err,
                        (struct timed_sample){.time = sample->time,
                                              .period = sum.weight,
                                              .cpu = sample->record->cpu,
                                              .event = sum.event,
                                              .stack = sum.stack,
                                              .labels = sum.labels});
    if (!vec_extend(&script->branch_periods, (size_t)sum.event + 1, err))
        return false;
    uint64_t period = branch_period(sample);
    stream_periods_add(&script->branch_periods.data[sum.event],
                       (struct stream_periods){.samples = 1, .sum = period, .unit = period});
    return true;
}

static bool import(struct perf_script *script, struct import_watcher *watcher,
                   const whet_warnings *warnings, whet_error *err)
{
    struct load_options options = *script->options;
    options.warnings = warnings;
    options.search = script->search;
    return format_check_options(&perf_data_format, script->in, &options, err) &&
           input_rewind(script->in, err) &&
           profile_import_perf(script->profile, script->in, &options, watcher, err);
}

static bool is_chosen_event(const struct perf_script *script, uint32_t event)
{
    return event < script->first_pass.events.count &&
           script->first_pass.events.data[event] < script->profile->events.count &&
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
    script->search = options->search;
    if (!script->in || !archive_enter(script->in, &script->search, err) ||
        !input_peek(script->in, sizeof(uint64_t), &start, err))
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

static void write_timeline(const struct perf_script *script)
{
    const struct profile_event *events = script->profile->events.data;
    for (size_t i = 0; i < script->timeline.count && !script->out->failure; i++) {
        struct timed_sample sample = script->timeline.data[i];
        sample.period = script->filter->count_samples ? 1 : sample.period;
        if (is_chosen_event(script, sample.event) && script->chosen_stacks[sample.stack] &&
            script->chosen_labels[sample.labels])
            write_sample(script->out, script->profile,
                         &events[script->first_pass.events.data[sample.event]], &sample);
    }
}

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
    struct perf_script *script = context;
    struct profile_sample sum = sample->sample;
    bool chosen = records_branches(sample->event) && is_chosen_event(script, sum.event) &&
                  sum.stack < script->stack_count && script->chosen_stacks[sum.stack] &&
                  sum.labels < script->labels_count && script->chosen_labels[sum.labels];
    if (!chosen || sample->record->sample.branch_count == 0)
        return true;
    script->printed++;
    return write_branch_sample(script, sample,
                               count_copies(script->chosen_periods, branch_period(sample)), err);
}

static bool write_branches(struct perf_script *script, whet_error *err)
{
    script->stack_count = script->profile->stacks.count;
    script->labels_count = script->profile->label_sets.count;
    /* Everything is interned already, so stacks and labels get the indexes that they had. */
    struct import_watcher watcher = {.see = print_branches, .context = script};
    bool ok = import(script, &watcher, NULL, err);
    vec_free(&watcher.events);
    return ok && (script->printed || error_set(err, WHET_NOT_FOUND,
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
    vec_free(&script->shown_maps);
    free(script->chosen_stacks);
    free(script->chosen_labels);
}

bool perf_script_write(const struct write_request *request, struct output *out, whet_error *err)
{
    const struct transcript *t = request->transcript;
    CLEANUP(perf_script_free)
    struct perf_script script = {.options = t->options, .filter = t->filter, .out = out};
    if (!load(&script, t->path, err) ||
        !t->approve(t->context, &script.selection, script.has_branches, err))
        return false;
    if (script.has_branches)
        return write_branches(&script, err);
    /* A span of wall-clock time is known only after it has ended. */
    if (script.selection.event->kind == PROFILE_EVENT_WALL &&
        !sort_by_key(script.timeline.data, script.timeline.count, sizeof *script.timeline.data,
                     err))
        return false;
    write_timeline(&script);
    return true;
}
