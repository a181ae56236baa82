/* SPDX-License-Identifier: MIT
 * Sums samples by the recording's events, and moves the sums into a profile. */
#include "formats/perf_sums.h"

/* One event's lost samples, as the rings reported them and as the event's own count has them. */
struct losses {
    uint64_t in_rings, in_total;
};

bool perf_sums_open(struct perf_sums *sums, struct profile *profile,
                    const struct load_options *options, whet_error *err)
{
    *sums = (struct perf_sums){.profile = profile,
                               .apart = profile_open(err),
                               .keeps_times = options->keeps_times,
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

bool perf_sums_add(struct perf_sums *sums, struct profile_sample sample, uint64_t time,
                   whet_error *err)
{
    uint32_t sum;
    sums->first_time = time ? MIN(sums->first_time, time) : sums->first_time;
    sums->last_time = MAX(sums->last_time, time);
    return profile_add_to_sum(sums->apart, sample, &sum, err) &&
           (!sums->keeps_times || !time ||
            vec_push(&sums->profile->times, err,
                     (struct profile_time){.time = time, .weight = sample.weight, .sum = sum}));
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

static bool declare_events(struct perf_sums *sums, whet_error *err)
{
    const struct stream_header *header = &sums->metadata.events.header;
    if (!vec_extend(&sums->events, header->events.count, err))
        return false;
    for (size_t i = 0; i < header->events.count; i++) {
        const struct stream_event *event = &header->events.data[i];
        enum unit_kind unit = event->is_clock ? UNIT_NANOSECONDS : UNIT_EVENTS;
        enum profile_event_kind kind = event->is_clock ? PROFILE_EVENT_CPU : PROFILE_EVENT_COUNT;
        if (strcmp(event->name, STREAM_NAMELESS_EVENT) == 0)
            kind = PROFILE_EVENT_UNKNOWN;
        if (!profile_declare_event(sums->profile, bytes_of(event->name), kind,
                                   weight_unit_of(event->lacks_periods ? UNIT_SAMPLES : unit),
                                   &sums->events.data[i], err))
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
        uint64_t *lost = &sums->profile->events.data[sums->events.data[i]].lost;
        *lost = saturating_add(*lost, losses[i].in_total);
        *lost = saturating_add(*lost, all.in_total >= all.in_rings ? 0 : losses[i].in_rings);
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
        uint64_t *count = &profile->events.data[sample.event].samples;
        *count = saturating_add(*count, sample.count);
        if (!profile_add_to_sum(profile, sample, &moved_to[i], err))
            return false;
    }
    for (size_t i = sums->times_before; i < profile->times.count; i++)
        profile->times.data[i].sum = moved_to[profile->times.data[i].sum];
    return true;
}

static bool omits_kernel(const struct perf_events *events)
{
    for (size_t i = 0; i < events->list.count; i++)
        if (!events->list.data[i].attr.exclude_kernel)
            return false;
    return events->list.count > 0 && !events->charges_kernel;
}

/* Unless its trailer tells, the recording is taken to last from its first sample to its last. */
bool perf_sums_finish(struct perf_sums *sums, const char *format, whet_error *err)
{
    const struct perf_metadata *metadata = &sums->metadata;
    struct strings *strings = &sums->profile->strings;
    struct profile_recording recording = {.format = format,
                                          .counted_cpu = metadata->trailer.cpu_time,
                                          .is_unfinished = metadata->trailer.is_unfinished,
                                          .omits_kernel = omits_kernel(&metadata->events)};
    if (sums->last_time) {
        recording.clock_start = sums->first_time;
        recording.duration = sums->last_time - sums->first_time;
        recording.start = metadata->clock_epoch ? metadata->clock_epoch + sums->first_time : 0;
    }
    recording.duration = MAX(recording.duration, metadata->trailer.duration);
    if (!declare_events(sums, err) || !move_samples(sums, err))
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
