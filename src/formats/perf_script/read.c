/* SPDX-License-Identifier: MIT
 * Aggregates the samples of perf script text. A location is its frames and has no address, since
 * the text's numbers are offsets or addresses by the version of perf. */
#include "formats/perf_script/read.h"

#include "formats/perf_script/names.h"
#include "perf/data/event_names.h"
#include "perf/script/text.h"
#include "stream/tasks.h"

/* What one of the text's frames became. */
struct named_line {
    uint32_t mapping;
    uint32_t first_frame, frame_count; /* In `named`. The count is 0 until it is known. */
    uint32_t location;                 /* Plus one; where no line is inlined into this one. */
};

/* A location of the sample before, which the next one's outer locations mostly repeat. */
struct known_location {
    uint32_t location, stack;
};

struct importer {
    struct profile *profile;
    bool inline_frames;
    struct perf_metadata metadata;
    struct perf_tasks tasks; /* For their names. */
    /* Events have their units, and processes their names, only at the end. Until then samples are
     * summed here, with labels whose names are in the strings of `tasks`. */
    struct profile *sums;

    VEC(struct named_line) lines;
    profile_frames named, gathered;
    VEC(uint32_t) locations;          /* Of the sample in hand, innermost first. */
    VEC(struct known_location) known; /* Outermost first. */
    uint64_t lost, samples, unnamed_samples;
};

static bool name_line(struct importer *im, const struct script_sample *sample, size_t depth,
                      whet_error *err)
{
    struct named_line *line = &im->lines.data[sample->stack[depth]];
    if (line->frame_count)
        return true;
    size_t first = im->named.count;
    if (!script_name_frame(im->profile, &sample->frames[sample->stack[depth]], &line->mapping,
                           &im->named, err))
        return false;
    if (im->named.count > UINT32_MAX)
        return error_set(err, WHET_OVER_LIMIT, "more than %u frames in one profile", UINT32_MAX);
    line->first_frame = (uint32_t)first;
    line->frame_count = (uint32_t)(im->named.count - first);
    return true;
}

/* The location of the lines from `inner` to `outer`, each inlined into the next. */
static bool intern_location(struct importer *im, const struct script_sample *sample, size_t inner,
                            size_t outer, uint32_t *location, whet_error *err)
{
    struct named_line *called = &im->lines.data[sample->stack[outer]];
    if (inner == outer && called->location) {
        *location = called->location - 1;
        return true;
    }
    im->gathered.count = 0;
    for (size_t depth = inner; depth <= outer; depth++) {
        const struct named_line *line = &im->lines.data[sample->stack[depth]];
        if (!name_line(im, sample, depth, err))
            return false;
        for (uint32_t i = 0; i < line->frame_count; i++)
            if (!vec_push(&im->gathered, err, im->named.data[line->first_frame + i]))
                return false;
    }
    size_t first = im->inline_frames ? 0 : im->gathered.count - 1;
    if (!profile_intern_frames(im->profile, called->mapping, im->gathered.data + first,
                               im->gathered.count - first, location, err))
        return false;
    if (inner == outer)
        called->location = *location + 1;
    return true;
}

/* perf prints the zero that ends an unfinished chain, or one less if it did the unwinding. */
static bool marks_unfinished(const struct script_frame *frame)
{
    return frame->symbol.size == 0 && frame->module.size == 0 && frame->address + 1 <= 1;
}

/* Only the text's header tells of `--call-graph lbr`. Each user frame but the first is a call. */
static bool fills_lbr_stack(const struct importer *im, const struct script_sample *sample)
{
    const struct perf_event *event = &im->metadata.events.list.data[sample->event];
    if (!(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
        return false;
    size_t frames = 0;
    for (size_t depth = 0; depth < sample->depth; depth++)
        frames += !script_is_inlined(sample, depth) &&
                  !script_frame_is_kernel(&sample->frames[sample->stack[depth]]);
    return frames && perf_pmus_calls_fill_stack(&im->metadata.pmus, event, PERF_NOBODY, frames - 1);
}

static bool collect_locations(struct importer *im, const struct script_sample *sample,
                              whet_error *err)
{
    size_t depth = sample->depth;
    bool unfinished = depth > 1 && marks_unfinished(&sample->frames[sample->stack[depth - 1]]);
    depth -= unfinished;
    im->locations.count = 0;
    if (!vec_extend(&im->lines, sample->frame_count, err) ||
        !vec_reserve(&im->locations, depth + 1, err))
        return false;
    uint32_t *locations = im->locations.data;
    for (size_t inner = 0, outer = 0; inner < depth; inner = ++outer) {
        while (script_is_inlined(sample, outer) && outer + 1 < depth)
            outer++;
        if (!intern_location(im, sample, inner, outer, &locations[im->locations.count++], err))
            return false;
    }
    unfinished |= im->locations.count == PERF_MAX_STACK_DEPTH &&
                  !bytes_is(sample->frames[sample->stack[depth - 1]].symbol, PROFILE_TRUNCATED);
    if (depth && !unfinished && !fills_lbr_stack(im, sample))
        return true;
    return profile_intern_name(im->profile, bytes_of(depth ? PROFILE_TRUNCATED : PROFILE_UNKNOWN),
                               &locations[im->locations.count++], err);
}

static bool intern_stack(struct importer *im, uint32_t *stack, whet_error *err)
{
    size_t count = im->locations.count, depth = 0;
    const uint32_t *locations = im->locations.data;
    *stack = 0;
    for (; depth < MIN(count, im->known.count) &&
           im->known.data[depth].location == locations[count - 1 - depth];
         depth++)
        *stack = im->known.data[depth].stack;
    for (im->known.count = depth; depth < count; depth++) {
        uint32_t location = locations[count - 1 - depth];
        if (!profile_intern_stack(im->profile, *stack, location, stack, err) ||
            !vec_push(&im->known, err, (struct known_location){location, *stack}))
            return false;
    }
    return true;
}

/* A thread whose process the text does not tell is taken for a process. */
static bool intern_labels(struct importer *im, const struct script_sample *sample, uint32_t *id,
                          whet_error *err)
{
    struct perf_record record = {.pid = sample->pid == PERF_NOBODY ? sample->tid : sample->pid,
                                 .tid = sample->tid};
    struct perf_thread at;
    if (!perf_tasks_find(&im->tasks, &record, &at, err))
        return false;
    struct perf_task *thread = &im->tasks.list.data[at.thread];
    if (sample->comm.size && !strings_intern(&im->tasks.strings, sample->comm, &thread->name, err))
        return false;
    struct profile_labels labels = {record.pid, record.tid, im->tasks.list.data[at.process].name,
                                    .thread = thread->name};
    return profile_intern_labels(im->sums, labels, id, err);
}

static bool take_sample(void *context, const struct script_sample *sample, whet_error *err)
{
    struct importer *im = context;
    struct profile_sample sum = {.event = sample->event, .count = sample->count};
    sum.weight = saturating_times(sample->period, sample->count);
    im->samples = saturating_add(im->samples, sample->count);
    if (sample->depth == 0 || sample->frames[sample->stack[0]].symbol.size == 0)
        im->unnamed_samples = saturating_add(im->unnamed_samples, sample->count);
    return collect_locations(im, sample, err) && intern_stack(im, &sum.stack, err) &&
           intern_labels(im, sample, &sum.labels, err) &&
           vec_extend(&im->sums->events, im->metadata.events.list.count, err) &&
           profile_add_sample(im->sums, sum, err);
}

static bool take_record(void *context, const struct perf_record *record, whet_error *err)
{
    struct importer *im = context;
    if (record->type == PERF_RECORD_LOST)
        im->lost = saturating_add(im->lost, record->lost);
    return record->type == PERF_RECORD_MMAP2 || perf_tasks_apply(&im->tasks, record, err);
}

/* A process has the name of its first thread, which may have been sampled only later, or never. */
static bool move_labels(struct importer *im, uint32_t *id, whet_error *err)
{
    struct profile_labels labels = im->sums->labels.data[*id];
    struct perf_thread at;
    if (!perf_tasks_find(&im->tasks, &(struct perf_record){.pid = labels.pid, .tid = labels.tid},
                         &at, err))
        return false;
    uint32_t process = labels.process ? labels.process : im->tasks.list.data[at.process].name;
    whet_bytes process_name = strings_get(&im->tasks.strings, process ? process : labels.thread);
    whet_bytes thread_name =
        strings_get(&im->tasks.strings, labels.thread ? labels.thread : process);
    if (labels.pid == PERF_NOBODY)
        labels.pid = labels.tid = 0;
    return strings_intern(&im->profile->strings, process_name, &labels.process, err) &&
           strings_intern(&im->profile->strings, thread_name, &labels.thread, err) &&
           profile_intern_labels(im->profile, labels, id, err);
}

static bool move_sums(struct importer *im, whet_error *err)
{
    size_t count = im->metadata.events.list.count;
    AUTO_FREE uint32_t *ids = heap_new(uint32_t, count, err);
    if (!ids)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct perf_event *event = &im->metadata.events.list.data[i];
        uint64_t fields = event->attr.sample_type;
        const char *unit = perf_event_is_clock(&event->attr) ? "nanoseconds" : "events";
        if (fields && !(fields & PERF_SAMPLE_PERIOD))
            unit = "samples";
        if (!profile_intern_event(im->profile, bytes_of(event->name), bytes_of(unit), &ids[i], err))
            return false;
    }
    uint64_t *lost = &im->profile->events.data[ids[0]].lost; /* The text does not say whose. */
    *lost = saturating_add(*lost, im->lost);
    for (size_t i = 0; i < im->sums->samples.count; i++) {
        struct profile_sample sample = im->sums->samples.data[i];
        sample.event = ids[sample.event];
        if (!move_labels(im, &sample.labels, err) || !profile_add_sample(im->profile, sample, err))
            return false;
    }
    return true;
}

bool profile_import_script(struct profile *profile, struct input *in, bool inline_frames,
                           const whet_warnings *warnings, whet_error *err)
{
    struct importer im = {
        .profile = profile, .inline_frames = inline_frames, .sums = profile_open(err)};
    struct script_sink sink = {take_sample, take_record, &im, .skip_branches = true};
    bool ok =
        im.sums && script_text_read(in, &im.metadata, &sink, warnings, err) && move_sums(&im, err);
    double unnamed = 100 * (double)im.unnamed_samples / (double)MAX(im.samples, 1);
    if (ok && unnamed >= 1)
        warning(warnings,
                "%s: %.0f%% of samples have no symbol in the text; read the perf.data itself to "
                "look them up",
                input_name(in), unnamed);
    profile_close(im.sums);
    perf_metadata_free(&im.metadata);
    perf_tasks_free(&im.tasks);
    vec_free(&im.lines);
    vec_free(&im.named);
    vec_free(&im.gathered);
    vec_free(&im.locations);
    vec_free(&im.known);
    return ok;
}
