/* SPDX-License-Identifier: MIT
 * Rounds -> time order -> snapshots and build ids -> unwinding -> the writer. */
#include "record/pipeline.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "os/system.h"
#include "perf/data/chain.h"
#include "perf/data/writer.h"
#include "record/binaries.h"
#include "record/kernel_watch.h"
#include "record/snapshot.h"
#include "stream/order.h"
#include "stream/throttling.h"
#include "stream/unwinding.h"

enum {
    FLUSH_NANOSECONDS = 200000000,
};

struct pipeline {
    const struct record_options *options;
    struct perf_metadata metadata; /* Its events are borrowed. */
    struct elf_search search;
    struct perf_order order;
    struct record_binaries binaries;
    struct perf_unwinding *unwinding;
    struct perf_writer *writer;
    struct record_totals totals;
    struct perf_throttling throttling;
    struct kernel_watch kernel;
    bool samples_kernel, kernel_was_hit;
    uint64_t now, flushed;
    uint8_t
        described[SYSTEM_PID_LIMIT / 8]; /* A bit for each process whose mappings the stream has. */
};

static bool write_record(void *context, const struct perf_record *record, whet_error *err)
{
    struct pipeline *p = context;
    if (record->type == PERF_RECORD_LOST)
        p->totals.lost += record->lost;
    if (record->type == PERF_RECORD_SAMPLE) {
        struct perf_words chain = record->sample.chain;
        p->totals.samples++;
        p->totals.branches += record->sample.branches.count / 3;
        p->totals.sampled += record->event == 0 ? record->sample.period : 0;
        p->totals.truncated += chain.count && perf_word(chain, chain.count - 1) == 0;
        p->kernel_was_hit |= perf_record_mode(record) == PERF_RECORD_MISC_KERNEL;
    }
    return perf_throttling_note(&p->throttling, &p->metadata.events, record, err) &&
           perf_writer_add(p->writer, record, err);
}

static struct elf *open_binary(void *context, const struct perf_binary *binary, uint32_t pid,
                               const struct perf_map *map)
{
    return record_binaries_open(&((struct pipeline *)context)->binaries, binary, pid, map);
}

/* Not process_vm_readv(), which waits for ever on memory that userfaultfd serves. */
static size_t read_memory(void *context, uint32_t pid, uint64_t address, void *out, size_t size)
{
    (void)context;
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/mem", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : pread(fd, out, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

static bool pass_on(void *context, const struct perf_record *record, whet_error *err)
{
    struct pipeline *p = context;
    if (record->type != PERF_RECORD_MMAP2 || perf_record_mode(record) == PERF_RECORD_MISC_KERNEL)
        return perf_unwinding_take(p->unwinding, record, err);
    struct perf_record mapping = *record;
    return record_binaries_note(&p->binaries, &mapping, err) &&
           perf_unwinding_take(p->unwinding, &mapping, err);
}

/* Returns what it was. The idle task and tasks outside our PID namespace are 0. */
static bool set_described(struct pipeline *p, uint32_t pid, bool described)
{
    if (pid == 0 || pid >= SYSTEM_PID_LIMIT)
        return true;
    uint8_t *byte = &p->described[pid / 8], bit = (uint8_t)(1 << pid % 8);
    bool was = *byte & bit;
    *byte = described ? *byte | bit : *byte & (uint8_t)~bit;
    return was;
}

static bool describe(struct pipeline *p, uint32_t pid, uint64_t time, whet_error *err)
{
    return set_described(p, pid, true) ||
           snapshot_process(pid, time, (struct perf_sink){pass_on, p}, err);
}

/* A process that was there before us, or that enters the cgroup, is described when it first shows.
 */
static bool describe_subject(struct pipeline *p, const struct perf_record *record, whet_error *err)
{
    switch (record->type) {
    case PERF_RECORD_FORK:
        if (record->pid != record->parent.pid)
            set_described(p, record->pid, true);
        return describe(p, record->parent.pid, record->time, err);
    case PERF_RECORD_EXIT:
        if (record->pid == record->tid) {
            set_described(p, record->pid, false);
            record_binaries_release(&p->binaries, record->pid);
        }
        return true;
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            set_described(p, record->pid, true);
        return describe(p, record->pid, record->time, err);
    default:
        return describe(p, record->pid, record->time, err);
    }
}

static bool deliver(void *context, whet_bytes encoded, uint64_t origin, whet_error *err)
{
    (void)origin;
    struct pipeline *p = context;
    struct perf_record record;
    if (!perf_record_decode(&p->metadata.events, encoded, &record))
        return error_set(err, WHET_MALFORMED, "the kernel sent a malformed record of type %u",
                         record.type);
    if (record.type == PERF_RECORD_KSYMBOL && !p->samples_kernel)
        return true;
    return kernel_watch_see(&p->kernel, &record, err) && describe_subject(p, &record, err) &&
           pass_on(p, &record, err);
}

/* The events are on by now, so nothing can be mapped unseen between this and their records. */
static bool describe_start(struct pipeline *p, whet_error *err)
{
    const struct perf_events *events = &p->metadata.events;
    for (size_t i = 0; i < events->list.count; i++)
        p->samples_kernel |= !events->list.data[i].attr.exclude_kernel;
    if (p->samples_kernel && !kernel_watch_start(&p->kernel, err))
        return false;
    for (size_t i = 0; i < p->options->pid_count && !p->options->from_exec; i++)
        if (!describe(p, (uint32_t)p->options->pids[i], 0, err))
            return false;
    return true;
}

bool pipeline_add_round(struct pipeline *p, whet_bytes records, uint64_t time, whet_error *err)
{
    if (p->now == 0 && !describe_start(p, err))
        return false;
    for (struct cursor c = cursor_open(records, false); cursor_left(&c);) {
        const uint8_t *start = c.pos;
        struct perf_event_header header = {0};
        cursor_copy(&c, &header, sizeof header);
        whet_bytes body = cursor_take(&c, header.size - sizeof header); /* Too small wraps. */
        if (c.failed)
            return error_set(err, WHET_MALFORMED, "a ring holds a record of impossible size %u",
                             header.size);
        uint32_t event;
        uint64_t record_time;
        if (perf_record_matters(header.type) &&
            perf_events_identify(&p->metadata.events, header.type, body, &event, &record_time) &&
            !perf_order_add(&p->order, (whet_bytes){start, header.size}, record_time, 0, err))
            return false;
    }
    p->now = time;
    if (!perf_order_end_round(&p->order, deliver, p, err))
        return false;
    if (time - p->flushed < FLUSH_NANOSECONDS)
        return true;
    p->flushed = time;
    return kernel_watch_poll(&p->kernel, err) && perf_unwinding_advance(p->unwinding, time, err) &&
           perf_writer_flush(p->writer, err);
}

struct pipeline *pipeline_open(const struct record_options *options,
                               const struct perf_events *events, int fd, whet_error *err)
{
    struct pipeline *p = heap_new(struct pipeline, 1, err);
    if (!p)
        return NULL;
    p->options = options;
    p->metadata.events = *events;
    p->search.cache_dir = p->binaries.cache_dir = options->cache_dir;
    p->kernel = (struct kernel_watch){.sink = {.take = pass_on, .context = p},
                                      .cache_dir = options->cache_dir};
    struct perf_unwinding_options unwinding = {.metadata = &p->metadata,
                                               .search = &p->search,
                                               .stitch = options->stitch,
                                               .sink = {write_record, p},
                                               .open_binary = open_binary,
                                               .read_memory = read_memory,
                                               .context = p};
    if ((p->writer = perf_writer_open(fd, options->output, events, options->command_line, err)) &&
        (p->unwinding = perf_unwinding_open(&unwinding, err)))
        return p;
    pipeline_close(p);
    return NULL;
}

bool pipeline_finish(struct pipeline *p, const uint64_t *lost, struct record_totals *totals,
                     const whet_warnings *warnings, whet_error *err)
{
    if (!perf_order_end_round(&p->order, deliver, p, err) ||
        !perf_unwinding_advance(p->unwinding, UINT64_MAX, err))
        return false;
    /* A ring reports a loss only with the next record that fits, and so never its last one. */
    uint64_t all_lost = 0;
    for (uint32_t event = 0; event < p->metadata.events.list.count; event++) {
        struct perf_record total = {.type = PERF_RECORD_LOST_SAMPLES,
                                    .event = event,
                                    .cpu = PERF_NOBODY,
                                    .time = p->now,
                                    .lost = lost[event]};
        all_lost += total.lost;
        if (total.lost && !perf_writer_add(p->writer, &total, err))
            return false;
    }
    if (!perf_writer_flush(p->writer, err))
        return false;
    record_binaries_finish(&p->binaries, p->kernel_was_hit, warnings);
    kernel_watch_warn(&p->kernel, warnings);
    perf_throttling_warn(&p->throttling, p->options->output, warnings);
    *totals = p->totals;
    totals->was_throttled = p->throttling.pauses != 0;
    totals->stitched = perf_unwinding_stitched(p->unwinding);
    totals->lost = MAX(totals->lost, all_lost);
    totals->file_size = perf_writer_file_size(p->writer);
    return true;
}

void pipeline_close(struct pipeline *p)
{
    if (!p)
        return;
    perf_unwinding_close(p->unwinding);
    perf_writer_close(p->writer);
    record_binaries_free(&p->binaries);
    kernel_watch_free(&p->kernel);
    perf_throttling_free(&p->throttling);
    perf_order_free(&p->order);
    free(p);
}
