/* SPDX-License-Identifier: MIT
 * The recorder's filters, in order: time order, decoding, the kernel's code, snapshots of
 * processes, the identities of binaries, the replay with unwinding, and the writer. */
#include "record/pipeline.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/system.h"
#include "os/thread_status.h"
#include "perf/data/decode.h"
#include "record/binaries.h"
#include "record/kernel_watch.h"
#include "record/noted.h"
#include "record/written_file.h"
#include "stream/order.h"
#include "stream/unwinding.h"

enum {
    FLUSH_NANOSECONDS = 200000000,
    /* A new file also tells of tasks that exited this recently, for their last samples. */
    LATE_SAMPLE_NANOSECONDS = 1000000000,
};

struct pipeline {
    const struct record_options *options;
    const struct perf_events *events;
    struct stream_header header; /* It borrows its list from `events`. */
    struct elf_search search;
    struct stream_order order;
    struct stream_tasks tasks;
    struct record_binaries binaries;
    struct unwinding *unwinding;
    struct written_file file;
    struct kernel_watch kernel;
    bool samples_kernel;
    uint64_t now, flushed;
    uint64_t stitched_before; /* In earlier files. */
    struct noted noted;       /* The record that is being delivered. */
    struct perf_decoder decoder;
    uint8_t described[SYSTEM_PID_LIMIT / 8]; /* A bit for each process that the stream knows. */
};

static struct elf *open_binary(void *context, uint32_t pid, const struct stream_map *map)
{
    return record_binaries_open(&((struct pipeline *)context)->binaries, pid, map);
}

/* Not process_vm_readv(), which waits for ever on memory that userfaultfd serves. */
static size_t read_memory(void *context, uint32_t pid, uint64_t address, void *out, size_t size)
{
    (void)context;
    AUTO_CLOSE int fd = status_open_file((pid_t)pid, "mem");
    ssize_t got = fd < 0 ? 0 : pread(fd, out, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

static bool wants_sample(void *context, size_t depth)
{
    return noted_wants_depth(&((struct pipeline *)context)->noted, depth);
}

static bool pass_on(void *context, struct stream_record *record, whet_error *err)
{
    struct pipeline *p = context;
    if (record->kind != STREAM_MAPPING || record->mode == STREAM_MODE_KERNEL)
        return unwinding_take(p->unwinding, record, err);
    AUTO_CLOSE int fd = record_binaries_identify(&p->binaries, record);
    if (!unwinding_take(p->unwinding, record, err))
        return false;
    const struct stream_map *map =
        stream_space_find(p->tasks.current->process->space, record->mapping.start);
    return fd < 0 || !map || !record->mapping.executable ||
           record_binaries_hold(&p->binaries, map->binary, record->pid, &fd, err);
}

/* Returns the bit as it was. Pid 0, which is the idle task or one outside our PID namespace, always
 * counts as described. */
static bool set_described(struct pipeline *p, uint32_t pid, bool described)
{
    if (pid == 0 || pid >= SYSTEM_PID_LIMIT)
        return true;
    uint8_t *byte = &p->described[pid / 8], bit = (uint8_t)(1 << pid % 8);
    bool was = *byte & bit;
    *byte = described ? *byte | bit : *byte & (uint8_t)~bit;
    return was;
}

static bool send_name(struct pipeline *p, struct stream_record record, byte_buffer *text,
                      whet_error *err)
{
    if (!system_thread_file((pid_t)record.pid, (pid_t)record.tid, "comm", text, err))
        return false;
    if (text->count == 0)
        return true;
    record.kind = STREAM_NAME;
    record.name.text = (whet_bytes){.data = text->data, .size = text->count - 1};
    return pass_on(p, &record, err);
}

static bool send_mappings(struct pipeline *p, struct stream_record record, uint32_t through,
                          byte_buffer *text, whet_error *err)
{
    char *rest = system_thread_file((pid_t)record.pid, (pid_t)through, "maps", text, err);
    if (!rest)
        return false;
    record.kind = STREAM_MAPPING;
    record.mode = STREAM_MODE_USER;
    for (struct maps_line line; maps_next(&rest, &line);) {
        record.mapping = stream_mapping_of_line(&line);
        if (line.executable && !pass_on(p, &record, err))
            return false;
    }
    return true;
}

/* Makes up the records that the kernel would have sent, for a process that it has not told of: the
 * names of the threads, and the executable mappings. A process that has gone, or whose mappings we
 * may not read, gives what it can. */
static bool send_snapshot(struct pipeline *p, uint32_t pid, uint64_t time, whet_error *err)
{
    AUTO_FREE id_list threads = {0};
    AUTO_FREE byte_buffer text = {0};
    bool ok = system_threads_if_present((pid_t)pid, &threads, err);
    struct stream_record record = {.pid = pid, .cpu = STREAM_NOBODY, .time = time};
    for (size_t i = 0; ok && i < threads.count; i++) {
        record.tid = (uint32_t)threads.data[i];
        ok = send_name(p, record, &text, err);
    }
    /* A main thread that has exited before the others shows no mappings. */
    record.tid = pid;
    text.count = 0;
    for (size_t i = 0; ok && i < threads.count && text.count == 0; i++)
        ok = send_mappings(p, record, (uint32_t)threads.data[i], &text, err);
    return ok;
}

static bool describe(struct pipeline *p, uint32_t pid, uint64_t time, whet_error *err)
{
    return set_described(p, pid, true) || send_snapshot(p, pid, time, err);
}

/* A process that was running before the recording, or that enters its cgroup, is described when a
 * record first names it. */
static bool describe_subject(struct pipeline *p, const struct stream_record *record,
                             whet_error *err)
{
    switch (record->kind) {
    case STREAM_FORK:
        if (record->pid != record->parent.pid)
            set_described(p, record->pid, true);
        return describe(p, record->parent.pid, record->time, err);
    case STREAM_EXIT:
        if (record->pid == record->tid) {
            set_described(p, record->pid, false);
            record_binaries_release(&p->binaries, record->pid);
        }
        return true;
    case STREAM_NAME:
        if (record->name.is_exec)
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
    struct stream_record record;
    struct cursor c = cursor_open(encoded, false);
    noted_read(&c, &p->noted);
    if (p->noted.is_gap)
        return true;
    if (!perf_record_decode(&p->decoder, p->events, p->noted.record, &record))
        return error_set(err, WHET_MALFORMED, "the kernel sent a malformed record of type %u",
                         p->decoder.type);
    if (record.kind == STREAM_SAMPLE && !noted_apply(&p->noted, &record.sample))
        return true;
    if ((record.kind == STREAM_LOAD || record.kind == STREAM_UNLOAD) && !p->samples_kernel)
        return true;
    return kernel_watch_see(&p->kernel, &record, err) && describe_subject(p, &record, err) &&
           pass_on(p, &record, err);
}

/* The events are on by now, so each mapping is either in this description or in a record. */
static bool describe_start(struct pipeline *p, whet_error *err)
{
    for (size_t i = 0; i < p->events->list.count; i++)
        p->samples_kernel |= !p->events->list.data[i].attr.exclude_kernel;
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
        struct noted *noted = &p->noted;
        if (!noted_read(&c, noted))
            return error_set(err, WHET_MALFORMED, "a ring holds a record of impossible size %u",
                             noted->header.size);
        uint32_t event, type = noted->header.type;
        uint64_t record_time = noted->since;
        whet_bytes body = bytes_from(noted->record, sizeof noted->header);
        bool matters =
            noted->is_gap || (perf_record_matters(type) &&
                              perf_events_identify(p->events, type, body, &event, &record_time));
        whet_bytes whole = {.data = start, .size = (size_t)(c.pos - start)};
        if (matters && !stream_order_add(&p->order, whole, record_time, 0, err))
            return false;
    }
    p->now = time;
    if (!stream_order_end_round(&p->order, deliver, p, err))
        return false;
    if (time - p->flushed < FLUSH_NANOSECONDS)
        return true;
    p->flushed = time;
    return kernel_watch_poll(&p->kernel, err) && unwinding_advance(p->unwinding, time, err) &&
           written_file_flush(&p->file, time, err);
}

/* Gives the file all that is held back for it. */
static bool empty_into_file(struct pipeline *p, whet_error *err)
{
    if (!unwinding_advance(p->unwinding, UINT64_MAX, err))
        return false;
    if (p->file.kernel_was_hit)
        record_binaries_save_kernel(&p->binaries);
    p->file.totals.stitched = unwinding_stitched(p->unwinding) - p->stitched_before;
    p->stitched_before += p->file.totals.stitched;
    return true;
}

struct pipeline *pipeline_open(const struct record_options *options,
                               const struct perf_events *events, int fd, whet_error *err)
{
    struct pipeline *p = heap_new(struct pipeline, 1, err);
    if (!p)
        return NULL;
    p->options = options;
    p->events = events;
    p->header = (struct stream_header){.events = events->header.events, .arch = arch_of_host()};
    p->file = (struct written_file){.options = options, .events = events};
    p->tasks.memory = STREAM_FORGETS_TASKS_AND_BINARIES;
    p->search.cache_dir = p->binaries.cache_dir = options->cache_dir;
    p->kernel = (struct kernel_watch){.sink = {.take = pass_on, .context = p},
                                      .tasks = &p->tasks,
                                      .cache_dir = options->cache_dir};
    struct unwinding_options unwinding = {.header = &p->header,
                                          .tasks = &p->tasks,
                                          .search = &p->search,
                                          .stitch = options->stitch,
                                          .sink = {.take = written_file_take, .context = &p->file},
                                          .open_binary = open_binary,
                                          .read_memory = read_memory,
                                          .wants_sample = wants_sample,
                                          .context = p};
    if ((p->unwinding = unwinding_open(&unwinding, err)) &&
        written_file_start(&p->file, fd, options->output, clock_now(), err))
        return p;
    pipeline_close(p);
    return NULL;
}

/* Records that are still being ordered go into the new file. */
bool pipeline_rotate(struct pipeline *p, int fd, const char *name, const uint64_t *lost,
                     struct record_totals *totals, whet_error *err)
{
    uint64_t since = p->now - MIN(p->now, (uint64_t)LATE_SAMPLE_NANOSECONDS);
    struct stream_sink writer = {.take = written_file_take, .context = &p->file};
    return empty_into_file(p, err) && written_file_end(&p->file, lost, p->now, totals, err) &&
           written_file_start(&p->file, fd, name, p->now, err) &&
           stream_tasks_restate(&p->tasks, since, writer, err) &&
           written_file_flush(&p->file, p->now, err);
}

const whet_warnings *pipeline_keep_warnings(struct pipeline *p, const whet_warnings *next)
{
    return warning_log_sink(&p->file.kept, next);
}

bool pipeline_finish(struct pipeline *p, const uint64_t *lost, struct record_result *result,
                     const whet_warnings *warnings, whet_error *err)
{
    if (!stream_order_end_round(&p->order, deliver, p, err) || !empty_into_file(p, err) ||
        !written_file_end_last(&p->file, lost, p->now, result, warnings, err))
        return false;
    record_binaries_warn(&p->binaries, warnings);
    kernel_watch_warn(&p->kernel, warnings);
    return true;
}

void pipeline_close(struct pipeline *p)
{
    if (!p)
        return;
    unwinding_close(p->unwinding);
    stream_tasks_free(&p->tasks);
    written_file_close(&p->file);
    record_binaries_free(&p->binaries);
    kernel_watch_free(&p->kernel);
    stream_order_free(&p->order);
    free(p);
}
