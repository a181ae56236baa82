/* SPDX-License-Identifier: MIT
 * Counts what goes to the writer, and turns the counts into the file's trailer. */
#include "record/written_file.h"

#include "base/clock.h"
#include "perf/data/writer.h"

bool written_file_start(struct written_file *file, int fd, const char *name, uint64_t time,
                        whet_error *err)
{
    file->is_first = !file->writer;
    perf_writer_close(file->writer);
    throttling_free(&file->throttling);
    file->throttling = (struct throttling){0};
    file->totals = (struct record_totals){0};
    file->kernel_was_hit = false;
    file->kept.text.count = 0;
    file->name = name;
    file->started = time;
    struct timespec today;
    clock_gettime(CLOCK_REALTIME, &today);
    file->epoch = nanoseconds_of(today) - clock_now();
    file->writer = perf_writer_open(fd, name, file->events, file->options->command_line, err);
    return file->writer && written_file_flush(file, time, err);
}

/* The part of a loss that no earlier file has counted. The rest is taken off `*due`. */
static uint64_t new_loss(uint64_t count, uint64_t *due)
{
    uint64_t repeated = MIN(count, *due);
    *due -= repeated;
    return count - repeated;
}

bool written_file_take(void *context, struct stream_record *record, whet_error *err)
{
    struct written_file *file = context;
    struct record_totals *totals = &file->totals;
    if (record->kind == STREAM_LOST && !record->lost.is_total) {
        record->lost.count = new_loss(record->lost.count, &file->due_from_rings);
        totals->lost += record->lost.count;
    }
    if (!perf_writer_add(file->writer, record, err))
        return false;
    if (record->kind == STREAM_SAMPLE) {
        totals->samples++;
        totals->branches += record->sample.branch_count;
        totals->sampled += record->event == 0 ? record->sample.period : 0;
        totals->truncated += record->sample.is_truncated;
        file->kernel_was_hit |= record->mode == STREAM_MODE_KERNEL && record->sample.ip;
    }
    return throttling_note(&file->throttling, &file->events->header, record, err);
}

/* `result` is NULL while the source is running. Throttling is left to the file's records. */
static bool flush_with(struct written_file *file, struct perf_trailer trailer, uint64_t time,
                       const struct record_result *result, whet_error *err)
{
    CLEANUP(warning_log_free) struct warning_log log = {0};
    if (!buffer_append(&log.text, file->kept.text.data, file->kept.text.count, err))
        return false;
    if (result)
        record_result_warn(result, file->options, warning_log_sink(&log, NULL));
    else
        record_totals_warn(&file->totals, NULL, file->options, warning_log_sink(&log, NULL));
    if (log.lacked_memory || file->kept.lacked_memory)
        return error_no_memory(err);
    trailer.start = file->started;
    trailer.epoch = file->epoch;
    trailer.duration = time - MIN(time, file->started);
    trailer.charges_kernel = file->events->charges_kernel;
    trailer.warnings = warning_log_text(&log);
    return perf_writer_set_trailer(file->writer, &trailer,
                                   trailer.is_unfinished ? NULL : file->names, err) &&
           perf_writer_flush(file->writer, err);
}

bool written_file_flush(struct written_file *file, uint64_t time, whet_error *err)
{
    return flush_with(file, (struct perf_trailer){.is_unfinished = true}, time, NULL, err);
}

/* A ring reports a loss only with the next record that fits, and so never its last loss. */
static bool complete_totals(struct written_file *file, const uint64_t *lost, uint64_t time,
                            whet_error *err)
{
    uint64_t by_counters = 0, by_rings = file->totals.lost;
    for (uint32_t event = 0; event < file->events->list.count; event++) {
        if (file->events->header.events.data[event].role)
            continue; /* The source does not know of it. */
        uint64_t count = new_loss(lost[event], &file->due_from_counters);
        struct stream_record total = {.kind = STREAM_LOST,
                                      .event = event,
                                      .cpu = STREAM_NOBODY,
                                      .time = time,
                                      .lost = {.count = count, .is_total = true}};
        by_counters += count;
        if (count && !written_file_take(file, &total, err))
            return false;
    }
    file->totals.was_throttled = file->throttling.pauses != 0;
    file->totals.lost = MAX(by_rings, by_counters);
    file->due_from_rings += file->totals.lost - by_rings;
    file->due_from_counters += file->totals.lost - by_counters;
    return true;
}

bool written_file_end(struct written_file *file, const uint64_t *lost, uint64_t time,
                      struct record_totals *totals, whet_error *err)
{
    if (!complete_totals(file, lost, time, err) ||
        !flush_with(file, (struct perf_trailer){0}, time, NULL, err))
        return false;
    *totals = file->totals;
    totals->file_size = perf_writer_file_size(file->writer);
    return true;
}

bool written_file_end_last(struct written_file *file, const uint64_t *lost, uint64_t time,
                           struct record_result *result, const whet_warnings *warnings,
                           whet_error *err)
{
    if (!complete_totals(file, lost, time, err))
        return false;
    result->totals = file->totals;
    record_result_complete(result, file->options, file->events, file->is_first);
    if (!flush_with(file, (struct perf_trailer){.cpu_time = result->cpu_time}, time, result, err))
        return false;
    result->totals.file_size = perf_writer_file_size(file->writer);
    throttling_warn(&file->throttling, file->name, warnings);
    return true;
}

void written_file_close(struct written_file *file)
{
    perf_writer_close(file->writer);
    throttling_free(&file->throttling);
    warning_log_free(&file->kept);
}
