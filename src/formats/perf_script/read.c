/* SPDX-License-Identifier: MIT
 * Sums the samples of perf script text. A location is its frames and has no address, since
 * the text's numbers are offsets or addresses depending on the version of perf. */
#include "base/scan.h"
#include "formats/perf_data.h"
#include "formats/perf_script/names.h"
#include "formats/perf_sums.h"
#include "perf/script/reader.h"
#include "profile/stack_batch.h"
#include "profile/waits.h"
#include "stream/losses.h"

extern const struct format perf_script_format;

/* The profile's frames for one line of the text. */
struct named_line {
    uint32_t mapping;
    uint32_t first_frame, frame_count; /* In `named`. The count is 0 until it is known. */
};

/* A sample that waits for the index of its stack. */
struct waiting_sample {
    struct profile_sample sum;
    uint64_t time;
};

struct importer {
    struct profile *profile;
    bool inline_frames; /* Without them, a location has only the function that was really called. */
    struct stream_tasks tasks; /* Only for their names. */
    /* A process may get its name only after its threads' samples, so their labels stay in
     * `sums.apart` until the end. */
    struct perf_sums sums;
    struct stream_losses losses;

    VEC(struct named_line) lines;
    /* For each line that is not marked as inlined: its location plus one, or 0. It serves only
     * where no line is inlined into this line. */
    VEC(uint32_t) line_locations;
    profile_frames named, gathered;
    VEC(uint32_t) locations; /* Of the current sample, innermost first. */
    struct stack_batch stacks;
    struct waiting_sample waiting[STACK_BATCH_PATHS];
    uint64_t samples, unnamed_samples;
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
    const struct named_line *called = &im->lines.data[sample->stack[outer]];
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
    if (inner == outer && !sample->frames[sample->stack[outer]].inlined)
        im->line_locations.data[sample->stack[outer]] = *location + 1;
    return true;
}

/* perf ends an unfinished chain with address 0, or -1 when it unwound the stack itself. */
static bool marks_unfinished(const struct script_frame *frame)
{
    return frame->symbol.size == 0 && frame->module.size == 0 &&
           (frame->address == 0 || frame->address == UINT64_MAX);
}

/* Only the text's header tells of `--call-graph lbr`. Each user frame but the first is a call. */
static bool fills_lbr_stack(const struct importer *im, const struct script_sample *sample)
{
    const struct perf_metadata *metadata = &im->sums.metadata;
    if (metadata->events.header.events.data[sample->event].branch_filter != STREAM_BRANCHES_CALLS)
        return false;
    size_t frames = 0;
    for (size_t depth = 0; depth < sample->depth; depth++)
        frames += !script_is_inlined(sample, depth) &&
                  !script_frame_is_kernel(&sample->frames[sample->stack[depth]]);
    return frames &&
           perf_pmus_calls_fill_stack(&metadata->pmus, &metadata->events.list.data[sample->event],
                                      STREAM_NOBODY, frames - 1);
}

static bool collect_locations(struct importer *im, const struct script_sample *sample,
                              whet_error *err)
{
    size_t depth = sample->depth;
    bool unfinished = depth > 1 && marks_unfinished(&sample->frames[sample->stack[depth - 1]]);
    depth -= unfinished;
    im->locations.count = 0;
    if (!vec_extend(&im->lines, sample->frame_count, err) ||
        !vec_extend(&im->line_locations, sample->frame_count, err) ||
        !vec_reserve(&im->locations, depth + 1, err))
        return false;
    uint32_t *locations = im->locations.data;
    const uint32_t *known = im->line_locations.data;
    size_t count = 0;
    for (size_t inner = 0, outer = 0; inner < depth; inner = ++outer) {
        if (likely(known[sample->stack[inner]])) {
            locations[count++] = known[sample->stack[inner]] - 1;
            continue;
        }
        while (script_is_inlined(sample, outer) && outer + 1 < depth)
            outer++;
        if (!intern_location(im, sample, inner, outer, &locations[count++], err))
            return false;
    }
    im->locations.count = count;
    unfinished |= im->locations.count == PERF_MAX_STACK_DEPTH &&
                  !bytes_is(sample->frames[sample->stack[depth - 1]].symbol, PROFILE_TRUNCATED);
    if (depth && !unfinished && !fills_lbr_stack(im, sample))
        return true;
    return profile_intern_name(im->profile, bytes_of(depth ? PROFILE_TRUNCATED : PROFILE_UNKNOWN),
                               &locations[im->locations.count++], err);
}

/* A thread whose process the text does not tell is taken for a process. */
static bool intern_labels(struct importer *im, const struct script_sample *sample, uint32_t *labels,
                          whet_error *err)
{
    uint32_t pid = sample->pid == STREAM_NOBODY ? sample->tid : sample->pid;
    struct stream_task *thread = stream_tasks_find(&im->tasks, pid, sample->tid, err);
    return thread && (sample->comm.size == 0 || stream_task_rename(thread, sample->comm, err)) &&
           perf_sums_label(&im->sums, im->sums.apart, pid, sample->tid,
                           stream_task_name(thread->process), stream_task_name(thread), labels,
                           err);
}

static whet_bytes symbol_at(const struct script_sample *sample, size_t depth)
{
    return depth < sample->depth ? sample->frames[sample->stack[depth]].symbol : (whet_bytes){0};
}

static bool add_label(struct profile *profile, whet_bytes key, whet_bytes text, uint32_t *labels,
                      whet_error *err)
{
    struct profile_label label = {0};
    return strings_intern(&profile->strings, key, &label.key, err) &&
           strings_intern(&profile->strings, text, &label.text, err) &&
           profile_add_label(profile, label, labels, err);
}

/* In whet's own text of wall-clock time, the innermost frames tell the state and the call. */
static bool label_wall(struct importer *im, const struct script_sample *sample,
                       struct profile_sample *sum, whet_error *err)
{
    enum thread_state_kind state = bytes_is(symbol_at(sample, 0), PROFILE_BLOCKED) ? THREAD_BLOCKED
                                   : bytes_is(symbol_at(sample, 0), PROFILE_RUNNABLE)
                                       ? THREAD_RUNNABLE
                                       : THREAD_RUNNING;
    whet_bytes call = symbol_at(sample, 1);
    bool has_call = state != THREAD_RUNNING && bytes_starts_with(call, PROFILE_CALL_PREFIX) &&
                    scan_past(&call, " ") && text_cut_suffix(&call, "]");
    im->sums.has_wall = true;
    im->sums.has_only_wall = im->sums.metadata.events.list.count == 1;
    sum->event = state == THREAD_RUNNING ? PERF_SUM_CPU : PERF_SUM_WALL;
    return add_label(im->sums.apart, bytes_of(PROFILE_STATE_KEY),
                     bytes_of(thread_state_names[state]), &sum->labels, err) &&
           (!has_call ||
            add_label(im->sums.apart, bytes_of(PROFILE_CALL_KEY), call, &sum->labels, err));
}

static bool add_waiting(struct importer *im, whet_error *err)
{
    if (!stack_batch_intern(&im->stacks, im->profile, err))
        return false;
    for (size_t i = 0; i < im->stacks.count; i++) {
        im->waiting[i].sum.stack = stack_batch_get(&im->stacks, i);
        profile_prefetch_sum(im->sums.apart, &im->waiting[i].sum);
    }
    for (size_t i = 0; i < im->stacks.count; i++) {
        struct profile_sample sum = im->waiting[i].sum, wall = sum;
        wall.event = PERF_SUM_WALL; /* Time on a processor is wall-clock time too. */
        if ((sum.event == PERF_SUM_CPU &&
             !perf_sums_add(&im->sums, wall, im->waiting[i].time, err)) ||
            !perf_sums_add(&im->sums, sum, im->waiting[i].time, err))
            return false;
    }
    stack_batch_clear(&im->stacks);
    return true;
}

static bool take_sample(void *context, const struct script_sample *sample, whet_error *err)
{
    struct importer *im = context;
    struct profile_sample sum = {.event = PERF_SUM_FIRST_EVENT + sample->event,
                                 .weight = saturating_times(sample->period, sample->count),
                                 .count = sample->count};
    bool is_wall = !strcmp(im->sums.metadata.events.list.data[sample->event].name, "wall");
    uint64_t time = sample->time;
    im->sums.has_only_wall &= is_wall;
    perf_sums_see(&im->sums, time);
    if (!perf_sums_clip(&im->sums, &time, is_wall ? &sum.weight : NULL))
        return true;
    im->samples = saturating_add(im->samples, sample->count);
    if (sample->depth == 0 || sample->frames[sample->stack[0]].symbol.size == 0)
        im->unnamed_samples = saturating_add(im->unnamed_samples, sample->count);
    if (!collect_locations(im, sample, err) || !intern_labels(im, sample, &sum.labels, err) ||
        (is_wall && !label_wall(im, sample, &sum, err)))
        return false;
    im->waiting[im->stacks.count] =
        (struct waiting_sample){.sum = sum, .time = is_wall ? time : sample->time};
    return stack_batch_add_inverted(&im->stacks, im->locations.data, im->locations.count, err) &&
           (!stack_batch_is_full(&im->stacks) || add_waiting(im, err));
}

/* The text does not say whose samples were lost, so the first event has them all. */
static bool take_record(void *context, struct stream_record *record, whet_error *err)
{
    struct importer *im = context;
    if (record->kind == STREAM_LOST) {
        stream_losses_note(&im->losses, record);
        return perf_sums_add_loss(&im->sums, record, err);
    }
    return record->kind == STREAM_MAPPING || stream_tasks_apply(&im->tasks, record, err);
}

/* Gives a sum the profile's labels. A process has the name of its first thread, which may have been
 * sampled only later, or never. */
static bool move_labels(struct importer *im, uint32_t *labels, whet_error *err)
{
    const struct profile *apart = im->sums.apart;
    struct profile_label_set set = apart->label_sets.data[*labels];
    struct profile_task task = profile_task_of(apart, *labels);
    const struct stream_task *now = stream_tasks_find(&im->tasks, task.pid, task.tid, err);
    if (!now)
        return false;
    whet_bytes thread = profile_string(im->sums.apart, task.thread);
    whet_bytes process = profile_string(im->sums.apart, task.process);
    if (process.size == 0)
        process = stream_task_name(now->process);
    if (task.pid == STREAM_NOBODY)
        task.pid = task.tid = 0;
    struct strings *strings = &im->profile->strings;
    bool ok = strings_intern(strings, process.size ? process : thread, &task.process, err) &&
              strings_intern(strings, thread.size ? thread : process, &task.thread, err) &&
              profile_intern_task(im->profile, task, labels, err);
    for (uint32_t i = set.first; ok && i < set.first + set.count; i++) {
        struct profile_label label = apart->all_labels.data[i];
        ok = label.key <= PROFILE_KEY_TID ||
             add_label(im->profile, profile_string(apart, label.key),
                       profile_string(apart, label.text), labels, err);
    }
    return ok;
}

/* Adds the samples with the names that the text gives them; no binary is opened. */
static bool read_text(struct profile *profile, struct input *in, const struct load_options *options,
                      whet_error *err)
{
    struct importer im = {.profile = profile,
                          .inline_frames = options->inline_frames,
                          .tasks = {.memory = STREAM_FORGETS_NOTHING}};
    const struct script_sink sink = {.take_sample = take_sample,
                                     .take_record = take_record,
                                     .context = &im,
                                     .skip_branches = true};
    bool ok =
        perf_sums_open(&im.sums, profile, options, err) &&
        script_text_read(in, &im.sums.metadata, &sink, options->workers, options->warnings, err) &&
        add_waiting(&im, err);
    for (size_t i = 0; ok && i < im.sums.apart->samples.count; i++)
        ok = move_labels(&im, &im.sums.apart->samples.data[i].labels, err);
    ok = ok && perf_sums_finish(&im.sums, input_name(in), perf_script_format.name, err);
    im.losses.samples = im.samples;
    if (ok)
        stream_losses_warn(&im.losses, input_name(in), options->warnings);
    double unnamed = 100 * (double)im.unnamed_samples / (double)MAX(im.samples, 1);
    if (ok && unnamed >= 1)
        warning(options->warnings,
                "%s: %.0f%% of samples have no symbol in the text; read the perf.data itself to "
                "look them up",
                input_name(in), unnamed);
    perf_sums_free(&im.sums);
    stream_tasks_free(&im.tasks);
    vec_free(&im.lines);
    vec_free(&im.named);
    vec_free(&im.gathered);
    vec_free(&im.locations);
    vec_free(&im.line_locations);
    stack_batch_free(&im.stacks);
    return ok;
}

const struct format perf_script_format = {
    .name = "perf-script",
    .title = "perf script text",
    .traits = FORMAT_TRANSCRIBES | FORMAT_READS_TIME_RANGE,
    .evidence = FORMAT_BY_LINES,
    .detect = perf_is_script,
    .read = read_text,
    .write = perf_script_write,
};
