/* SPDX-License-Identifier: MIT
 * Sums samples by the recording's events, and moves the sums into a profile. */
#include "formats/perf_sums.h"

#include "base/setting.h"

#define NO_EVENT UINT32_MAX

/* One event's lost samples, as the rings reported them and as the event's own count has them. */
struct losses {
    uint64_t in_rings, in_total;
};

bool perf_sums_open(struct perf_sums *sums, struct profile *profile,
                    const struct load_options *options, whet_error *err)
{
    *sums = (struct perf_sums){.profile = profile,
                               .apart = profile_open(err),
                               .options = options,
                               .has_range = options->since.is_given || options->until.is_given,
                               .times_before = profile->times.count,
                               .first_time = UINT64_MAX};
    return sums->apart != NULL;
}

/* A zeroed entry of `recent` is valid: a task of which nothing is known has label set 0. */
bool perf_sums_label(struct perf_sums *sums, struct profile *in, uint32_t pid, uint32_t tid,
                     whet_bytes process_name, whet_bytes thread_name, uint32_t *labels,
                     whet_error *err)
{
    struct thread_labels *recent = &sums->recent[tid % COUNT_OF(sums->recent)];
    struct profile_task *task = &recent->task;
    if (task->pid != pid || task->tid != tid ||
        !bytes_equal(process_name, profile_string(in, task->process)) ||
        !bytes_equal(thread_name, profile_string(in, task->thread))) {
        *task = (struct profile_task){.pid = pid, .tid = tid};
        if (!strings_intern(&in->strings, process_name, &task->process, err) ||
            !strings_intern(&in->strings, thread_name, &task->thread, err) ||
            !profile_intern_task(in, *task, &recent->labels, err))
            return false;
    }
    *labels = recent->labels;
    return true;
}

static uint64_t start_of(const struct perf_sums *sums)
{
    return sums->metadata.trailer.start ?: sums->first_time;
}

static uint64_t resolve(const struct perf_sums *sums, struct load_moment moment, uint64_t otherwise)
{
    uint64_t nanoseconds = (uint64_t)moment.nanoseconds, epoch = sums->metadata.clock_epoch;
    if (!moment.is_given)
        return otherwise;
    return moment.is_relative ? saturating_add(start_of(sums), nanoseconds)
                              : nanoseconds - MIN(nanoseconds, epoch);
}

void perf_sums_see(struct perf_sums *sums, uint64_t time)
{
    if (!perf_is_real_time(time))
        return;
    sums->first_time = MIN(sums->first_time, time);
    if (!sums->last_time) {
        sums->since = resolve(sums, sums->options->since, 0);
        sums->until = resolve(sums, sums->options->until, UINT64_MAX);
    }
    sums->last_time = MAX(sums->last_time, time);
}

bool perf_sums_clip(struct perf_sums *sums, uint64_t *time, uint64_t *length)
{
    if (!sums->has_range)
        return true;
    if (!perf_is_real_time(*time)) {
        sums->dropped_untimed = true;
        return false;
    }
    uint64_t start = MAX(*time, sums->since);
    uint64_t end = MIN(saturating_add(*time, length ? *length : 1), sums->until);
    sums->out_of_range += start >= end;
    if (start < end && length)
        *length = end - start;
    *time = start;
    return start < end;
}

/* Whether the user has asked for the time on a processor, by either of its names. */
static bool wants_cpu(const struct perf_sums *sums)
{
    const char *choice = sums->options->event;
    return choice &&
           (strcmp(choice, "cpu") == 0 || bytes_starts_with(bytes_of(choice), "cpu-clock"));
}

bool perf_sums_add(struct perf_sums *sums, struct profile_sample sample, uint64_t time,
                   whet_error *err)
{
    struct profile_time at = {
        .time = time, .weight = sample.weight, .has_length = sample.event < PERF_SUM_FIRST_EVENT};
    bool is_unwanted = sample.event == (wants_cpu(sums) ? PERF_SUM_WALL : PERF_SUM_CPU);
    return profile_add_to_sum(sums->apart, sample, &at.sum, err) &&
           (!sums->options->keeps_times || !perf_is_real_time(time) || is_unwanted ||
            vec_push(&sums->profile->times, err, at));
}

bool perf_sums_add_loss(struct perf_sums *sums, const struct stream_record *record, whet_error *err)
{
    if (!vec_extend(&sums->losses, (size_t)record->event + 1, err))
        return false;
    struct losses *losses = &sums->losses.data[record->event];
    uint64_t *count = record->lost.is_total ? &losses->in_total : &losses->in_rings;
    *count = saturating_add(*count, record->lost.count);
    return true;
}

static bool declare_wall(struct perf_sums *sums, whet_error *err)
{
    struct weight_unit unit = weight_unit_of(UNIT_NANOSECONDS);
    uint32_t *ids = sums->events.data;
    if (!profile_declare_event(sums->profile, bytes_of("wall"), PROFILE_EVENT_WALL, unit,
                               &ids[PERF_SUM_WALL], err) ||
        !profile_declare_event(sums->profile, bytes_of("cpu"), PROFILE_EVENT_CPU, unit,
                               &ids[PERF_SUM_CPU], err))
        return false;
    if (!sums->options->event)
        sums->profile->events.data[ids[PERF_SUM_WALL]].rank = 1;
    else if (sums->has_only_wall && wants_cpu(sums))
        sums->profile->events.data[ids[PERF_SUM_CPU]].rank = 1;
    return true;
}

static bool declare_events(struct perf_sums *sums, whet_error *err)
{
    const struct stream_header *header = &sums->metadata.events.header;
    if (!vec_extend(&sums->events, PERF_SUM_FIRST_EVENT + header->events.count, err))
        return false;
    uint32_t *own = sums->events.data + PERF_SUM_FIRST_EVENT;
    for (size_t i = 0; i < sums->events.count; i++)
        sums->events.data[i] = NO_EVENT;
    if (sums->has_wall && !declare_wall(sums, err))
        return false;
    for (size_t i = 0; !sums->has_only_wall && i < header->events.count; i++) {
        const struct stream_event *event = &header->events.data[i];
        enum unit_kind unit = event->is_clock ? UNIT_NANOSECONDS : UNIT_EVENTS;
        enum profile_event_kind kind = event->is_clock ? PROFILE_EVENT_CPU : PROFILE_EVENT_COUNT;
        if (strcmp(event->name, STREAM_NAMELESS_EVENT) == 0)
            kind = PROFILE_EVENT_UNKNOWN;
        if (!profile_declare_event(sums->profile, bytes_of(event->name), kind,
                                   weight_unit_of(event->lacks_periods ? UNIT_SAMPLES : unit),
                                   &own[i], err))
            return false;
    }
    return true;
}

/* Recorders since Linux 6.0 end with each event's total, which repeats the losses of the rings. */
static void move_losses(const struct perf_sums *sums)
{
    const struct losses *losses = sums->losses.data;
    struct losses all = {0};
    for (size_t i = 0; i < sums->losses.count; i++) {
        all.in_rings = saturating_add(all.in_rings, losses[i].in_rings);
        all.in_total = saturating_add(all.in_total, losses[i].in_total);
    }
    for (size_t i = 0; i < sums->losses.count; i++) {
        uint64_t count = saturating_add(losses[i].in_total,
                                        all.in_total >= all.in_rings ? 0 : losses[i].in_rings);
        const uint32_t events[] = {sums->events.data[PERF_SUM_FIRST_EVENT + i],
                                   sums->events.data[PERF_SUM_WALL],
                                   sums->events.data[PERF_SUM_CPU]};
        for (size_t k = 0; k < COUNT_OF(events); k++) {
            if (events[k] == NO_EVENT)
                continue;
            uint64_t *lost = &sums->profile->events.data[events[k]].lost;
            *lost = saturating_add(*lost, count);
        }
    }
}

static bool move_samples(struct perf_sums *sums, whet_error *err)
{
    struct profile *profile = sums->profile;
    AUTO_FREE uint32_t *moved_to = heap_new(uint32_t, sums->apart->samples.count, err);
    if (!moved_to)
        return false;
    for (size_t i = 0; i < sums->apart->samples.count; i++) {
        struct profile_sample sample = sums->apart->samples.data[i];
        sample.event = sums->events.data[sample.event];
        moved_to[i] = NO_EVENT;
        if (sample.event == NO_EVENT)
            continue;
        uint64_t *count = &profile->events.data[sample.event].samples;
        *count = saturating_add(*count, sample.count);
        if (!profile_add_to_sum(profile, sample, &moved_to[i], err))
            return false;
    }
    size_t kept = sums->times_before;
    for (size_t i = kept; i < profile->times.count; i++) {
        struct profile_time at = profile->times.data[i];
        if ((at.sum = moved_to[at.sum]) != NO_EVENT)
            profile->times.data[kept++] = at;
    }
    profile->times.count = kept;
    return true;
}

static bool omits_kernel(const struct perf_events *events)
{
    for (size_t i = 0; i < events->list.count; i++)
        if (!events->list.data[i].attr.exclude_kernel)
            return false;
    return events->list.count > 0 && !events->charges_kernel;
}

static bool check_range(const struct perf_sums *sums, const char *name, whet_error *err)
{
    const struct load_options *o = sums->options;
    bool has_date = (o->since.is_given && !o->since.is_relative) ||
                    (o->until.is_given && !o->until.is_relative);
    if (sums->dropped_untimed && !(sums->last_time && wants_cpu(sums)))
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: it does not say when %s, so %s and %s do not apply", name,
                         sums->has_wall ? "its waits were" : "each sample was taken",
                         setting("a start time"), setting("an end time"));
    if (has_date && !sums->metadata.clock_epoch)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: it does not say on which date it was recorded; give seconds from its "
                         "start, or give perf record -k mono",
                         name);
    if (sums->out_of_range && !sums->apart->samples.count)
        warning(o->warnings, "%s: no sample is within %s and %s; it lasts %.1f s", name,
                setting("a start time"), setting("an end time"),
                (double)(sums->last_time - MIN(sums->last_time, start_of(sums))) / 1e9);
    return true;
}

/* Unless its trailer tells, the recording is taken to last from its first sample to its last. */
bool perf_sums_finish(struct perf_sums *sums, const char *name, const char *format, whet_error *err)
{
    const struct perf_metadata *metadata = &sums->metadata;
    struct strings *strings = &sums->profile->strings;
    struct profile_recording recording = {.format = format,
                                          .counted_cpu = metadata->trailer.cpu_time,
                                          .is_unfinished = metadata->trailer.is_unfinished,
                                          .omits_kernel = omits_kernel(&metadata->events)};
    for (size_t i = 0; i < metadata->events.header.events.count; i++) {
        const struct stream_event *event = &metadata->events.header.events.data[i];
        recording.has_branches |=
            event->has_branches && event->branch_filter == STREAM_BRANCHES_ALL;
    }
    if (sums->last_time) {
        recording.clock_start = start_of(sums);
        recording.duration = sums->last_time - sums->first_time;
        recording.start = metadata->clock_epoch ? metadata->clock_epoch + start_of(sums) : 0;
    }
    recording.duration = MAX(recording.duration, metadata->trailer.duration);
    if (!check_range(sums, name, err) || !declare_events(sums, err) || !move_samples(sums, err))
        return false;
    move_losses(sums);
    return strings_intern(strings, metadata->host, &recording.host, err) &&
           strings_intern(strings, metadata->command, &recording.command, err) &&
           profile_add_recording(sums->profile, recording, err);
}

void perf_sums_free(struct perf_sums *sums)
{
    profile_close(sums->apart);
    perf_metadata_free(&sums->metadata);
    vec_free(&sums->events);
    vec_free(&sums->losses);
}
