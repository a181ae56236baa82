/* SPDX-License-Identifier: MIT
 * The recorder's filters, in order: time order, decoding, the lookahead for snapshots of processes,
 * the kernel's code, the identities of binaries, the replay with unwinding, the ledger of waits,
 * the functions of runtimes, the paths of cgroups, and the writer. */
#include "record/pipeline.h"

#include <malloc.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/file.h"
#include "perf/data/decode.h"
#include "perf/data/waits.h"
#include "record/cgroup_paths.h"
#include "record/held_files.h"
#include "record/kernel_watch.h"
#include "record/last_exits.h"
#include "record/ledger.h"
#include "record/lookahead.h"
#include "record/noted.h"
#include "record/runtimes/followed.h"
#include "record/runtimes/moved_text.h"
#include "record/stack_reader.h"
#include "record/thread_cgroups.h"
#include "record/written_file.h"
#include "stream/order.h"
#include "stream/unwinding.h"

enum {
    FLUSH_NANOSECONDS = 200000000,
    FRUGAL_TIDY_NANOSECONDS = 1000000000,
    FRUGAL_FILE_BYTES = 20 << 20,
    FRUGAL_SLOWDOWN = 20, /* Of the chores that limit their own share of a processor. */
    /* A cut stack waits up to a second for later samples, and all that follows waits with it. In a
     * rotation it waits this much less, so that a killed recorder loses under a second. */
    ROTATION_HASTE_NANOSECONDS = 700000000,
};

/* A rotation closes its binaries this often, so that their tables and pages do not pile up. */
#define REOPENING_NANOSECONDS UINT64_C(300000000000)

struct pipeline {
    const struct record_options *options;
    const struct perf_events *events;
    struct perf_events with_waits; /* For wall-clock time: the source's events, and more. */
    struct stream_header header;   /* It borrows its list from the file's events. */
    struct ledger ledger;
    uint64_t wait_registers[REGISTER_COUNT];
    struct elf_search search;
    struct stream_order order;
    struct stream_tasks tasks;
    struct record_binaries binaries;
    struct held_files held;
    struct last_exits exits;
    struct unwinding *unwinding;
    struct code_file code;
    struct followed followed;
    struct moved_text moved_text;
    struct cgroup_paths cgroups;
    struct thread_cgroups thread_cgroups;
    bool waits_have_cgroups;
    struct written_file file;
    struct kernel_watch kernel;
    bool samples_kernel;
    uint64_t now, flushed, tidied, reopened;
    uint64_t replayed;            /* The replay has had every record from before this time. */
    uint64_t stitched_before;     /* In earlier files. */
    struct noted noted;           /* The record that is being delivered. */
    _Atomic size_t deepest_stack; /* These two are for pipeline_take_advice(). */
    _Atomic bool stack_was_cut;
    struct perf_decoder decoder;
    struct lookahead lookahead;
};

static struct elf *open_binary(void *context, uint32_t pid, const struct stream_map *map)
{
    return held_files_open(&((struct pipeline *)context)->held, pid, map);
}

static size_t read_code(void *context, uint32_t pid, uint64_t address, void *out, size_t size)
{
    return read_running_code(&((struct pipeline *)context)->code, pid, address, out, size);
}

static const struct unwind_runtime *enter_runtime(void *context, const struct stream_record *sample)
{
    return followed_enter(&((struct pipeline *)context)->followed, sample);
}

static bool name_frames(void *context, const struct stream_record *sample,
                        const struct walked_stack *stack, source_frame_list *out, whet_error *err)
{
    return followed_name_frames(&((struct pipeline *)context)->followed, sample, stack, out, err);
}

static bool wants_sample(void *context, size_t depth)
{
    struct pipeline *p = context;
    if (p->noted.wait.size)
        return true;
    if (depth == SIZE_MAX)
        p->stack_was_cut = true;
    else if (depth > p->deepest_stack)
        p->deepest_stack = depth;
    return noted_wants_depth(&p->noted, depth);
}

struct source_advice pipeline_take_advice(struct pipeline *p)
{
    return (struct source_advice){.deepest_stack = atomic_exchange(&p->deepest_stack, 0),
                                  .stack_was_cut = atomic_exchange(&p->stack_was_cut, false)};
}

static bool pass_mapping_on(struct pipeline *p, struct stream_record *record, whet_error *err)
{
    whet_bytes path = record->mapping.path;
    bool is_recognized = record_binaries_recognize(&p->binaries, record);
    AUTO_CLOSE int fd = is_recognized ? -1 : record_binaries_identify(&p->binaries, record);
    struct stream_record copy = *record;
    if (!unwinding_take(p->unwinding, record, err))
        return false;
    const struct stream_map *map =
        stream_space_find(p->tasks.current->process->space, copy.mapping.start);
    if (!map || !copy.mapping.executable)
        return true;
    bool is_binary = map->binary->build_id.size && !bytes_ends_with(path, MAPS_DELETED);
    if (!is_binary && p->options->stitch && !moved_text_suspect(&p->moved_text, &copy, err))
        return false;
    if (held_files_note_use(map->binary)) {
        fd = is_recognized ? record_binaries_identify(&p->binaries, &copy) : fd;
        if (fd >= 0 && !followed_examine(map->binary, fd, err))
            return false;
        int held = fd;
        fd = -1; /* NOLINT(clang-analyzer-deadcode.DeadStores): AUTO_CLOSE reads it. */
        if (held >= 0 && !held_files_add(&p->held, map->binary, held, err))
            return false;
    }
    return followed_see(&p->followed, &copy, err);
}

static bool pass_exit_on(struct pipeline *p, struct stream_record *record, whet_error *err)
{
    struct stream_record copy = *record;
    if (!unwinding_take(p->unwinding, record, err))
        return false;
    const struct stream_task *thread = p->tasks.current;
    return followed_see(&p->followed, &copy, err) &&
           last_exits_note(&p->exits, &copy, thread, err) &&
           (!stream_process_has_ended(thread) ||
            lookahead_note_end(&p->lookahead, copy.pid, copy.time, err));
}

static bool pass_on(void *context, struct stream_record *record, whet_error *err)
{
    struct pipeline *p = context;
    held_files_limit_opened(&p->held);
    if (record->kind == STREAM_MAPPING && record->mode != STREAM_MODE_KERNEL)
        return pass_mapping_on(p, record, err);
    if (record->kind == STREAM_EXIT)
        return pass_exit_on(p, record, err);
    struct stream_sink filter = {.take = unwinding_take, .context = p->unwinding};
    if (record->kind != STREAM_SAMPLE) {
        struct stream_record copy = *record;
        return stream_send(filter, record, err) && followed_see(&p->followed, &copy, err);
    }
    return moved_text_look(&p->moved_text, record,
                           (struct stream_sink){.take = pass_on, .context = p}, err) &&
           (record->tid != STREAM_NOBODY ||
            last_exits_name(&p->exits, record, &p->tasks, filter, err)) &&
           stream_send(filter, record, err);
}

static bool decode(struct pipeline *p, struct stream_record *record, whet_error *err)
{
    if (p->noted.wait.size)
        noted_decode_wait(&p->noted, p->ledger.first_event, p->wait_registers, record);
    return p->noted.wait.size ||
           perf_record_decode(&p->decoder, p->events, p->noted.record, record) ||
           error_set(err, WHET_MALFORMED, "the kernel sent a malformed record of type %u",
                     p->decoder.type);
}

static bool take_decoded(struct pipeline *p, struct stream_record *record, whet_error *err)
{
    p->replayed = MAX(p->replayed, record->time);
    if (record->kind == STREAM_SAMPLE && !noted_apply(&p->noted, &record->sample))
        return true;
    if ((record->kind == STREAM_LOAD || record->kind == STREAM_UNLOAD) && !p->samples_kernel)
        return true;
    return (!p->waits_have_cgroups || thread_cgroups_see(&p->thread_cgroups, record, err)) &&
           kernel_watch_see(&p->kernel, record, err) && pass_on(p, record, err);
}

static void read_notes(struct pipeline *p, whet_bytes encoded)
{
    struct cursor c = cursor_open(encoded, false);
    noted_read(&c, &p->noted);
}

/* Takes a record that the lookahead held back. */
static bool resume(void *context, whet_bytes encoded, uint64_t origin, whet_error *err)
{
    (void)origin;
    struct pipeline *p = context;
    struct stream_record record;
    read_notes(p, encoded);
    return decode(p, &record, err) && take_decoded(p, &record, err);
}

/* Takes the next record in time order. */
static bool deliver(void *context, whet_bytes encoded, uint64_t origin, whet_error *err)
{
    (void)origin;
    struct pipeline *p = context;
    read_notes(p, encoded);
    if (p->noted.is_gap) {
        p->file.totals.gaps++;
        lookahead_see_gap(&p->lookahead, p->noted.since, p->noted.until);
        return true;
    }
    struct stream_record record;
    bool is_ready;
    if (!decode(p, &record, err) || !cgroup_paths_see(&p->cgroups, &record, err))
        return false;
    return record.kind == STREAM_CGROUP ||
           (lookahead_see(&p->lookahead, &record, encoded, &is_ready, err) &&
            (!is_ready || take_decoded(p, &record, err)));
}

/* Every record of the round before is delivered, so the stream is whole up to that round's time. */
static bool end_round(struct pipeline *p, uint64_t whole_until, whet_error *err)
{
    if (!stream_order_end_round(&p->order, deliver, p, err) ||
        !lookahead_advance(&p->lookahead, whole_until, err))
        return false;
    if (!lookahead_is_holding(&p->lookahead))
        p->replayed = MAX(p->replayed, whole_until);
    return true;
}

/* The events are on by now, so each mapping is either in this description or in a record. */
static bool describe_start(struct pipeline *p, whet_error *err)
{
    for (size_t i = 0; i < p->events->list.count; i++)
        p->samples_kernel |= !p->events->list.data[i].attr.exclude_kernel;
    if (p->samples_kernel && !kernel_watch_start(&p->kernel, err))
        return false;
    for (size_t i = 0; i < p->options->pid_count && !p->options->from_exec; i++)
        if (!lookahead_describe(&p->lookahead, (uint32_t)p->options->pids[i], 0, err))
            return false;
    return true;
}

static bool tidy(struct pipeline *p, whet_error *err)
{
    bool is_frugal = record_is_frugal(p->options);
    if (is_frugal && p->now - p->tidied < FRUGAL_TIDY_NANOSECONDS)
        return true;
    p->tidied = p->now;
    lookahead_tidy(&p->lookahead, p->replayed);
    return held_files_sweep(&p->held, p->replayed, err) && kernel_watch_poll(&p->kernel, err) &&
           (!is_frugal || held_files_limit_pages(&p->held, FRUGAL_FILE_BYTES, err));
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
        uint64_t record_time = noted->wait.size ? noted_wait(noted).time : noted->since;
        whet_bytes body = bytes_from(noted->record, sizeof noted->header);
        bool matters = noted->is_gap || noted->wait.size ||
                       (perf_record_matters(type) &&
                        perf_events_identify(p->events, type, body, &event, &record_time));
        whet_bytes whole = {.data = start, .size = (size_t)(c.pos - start)};
        if (matters && !stream_order_add(&p->order, whole, record_time, 0, err))
            return false;
    }
    if (!end_round(p, p->now, err))
        return false;
    p->now = time;
    if (time - p->flushed < FLUSH_NANOSECONDS)
        return true;
    p->flushed = time;
    uint64_t haste = p->options->rotate_seconds > 0 ? ROTATION_HASTE_NANOSECONDS : 0;
    return tidy(p, err) && unwinding_advance(p->unwinding, time + haste, err) &&
           followed_tidy(&p->followed, p->replayed, err) && written_file_flush(&p->file, time, err);
}

/* Gives the file all that is held back for it. */
static bool empty_into_file(struct pipeline *p, bool is_last, whet_error *err)
{
    if (!unwinding_advance(p->unwinding, UINT64_MAX, err) ||
        !followed_end_file(&p->followed, is_last, err))
        return false;
    if (p->file.kernel_was_hit)
        record_binaries_save_kernel(&p->binaries);
    p->file.totals.stitched = unwinding_stitched(p->unwinding) - p->stitched_before;
    p->stitched_before += p->file.totals.stitched;
    return true;
}

/* The ledger goes before the file, which gets the ledger's events too. */
static bool add_ledger(struct pipeline *p, struct stream_sink *sink, whet_error *err)
{
    const struct perf_event *clock = &p->events->list.data[0];
    p->ledger = (struct ledger){
        .sink = *sink, .first_event = 1, .has_rough_periods = p->events->charges_kernel};
    *sink = (struct stream_sink){.take = ledger_take, .context = &p->ledger};
    p->with_waits.charges_kernel = p->events->charges_kernel;
    p->waits_have_cgroups = clock->attr.sample_type & PERF_SAMPLE_CGROUP;
    p->file.events = &p->with_waits;
    return perf_events_add(&p->with_waits, &clock->attr, err) &&
           perf_events_rename(&p->with_waits, 0, bytes_of(clock->name), err) &&
           perf_waits_add_events(&p->with_waits, err);
}

struct pipeline *pipeline_open(const struct record_options *options,
                               const struct perf_events *events, struct source *source, int fd,
                               whet_error *err)
{
    struct pipeline *p = heap_new(struct pipeline, 1, err);
    if (!p)
        return NULL;
    p->options = options;
    p->events = events;
    p->code = CODE_FILE_CLOSED;
    p->file =
        (struct written_file){.options = options, .events = events, .names = &p->followed.names};
    p->followed = (struct followed){.options = options,
                                    .source = source,
                                    .tasks = &p->tasks,
                                    .host = {.read = options->stitch ? read_code : NULL,
                                             .context = p,
                                             .captures = source && source->captures},
                                    .sink = {.take = cgroup_paths_take, .context = &p->cgroups}};
    p->cgroups = (struct cgroup_paths){.recorded = options->cgroup,
                                       .sink = {.take = written_file_take, .context = &p->file}};
    p->reopened = clock_now();
    unsigned slowdown = record_is_frugal(options) ? FRUGAL_SLOWDOWN : 1;
    p->moved_text.tasks = &p->tasks;
    p->tasks.memory = STREAM_FORGETS_TASKS_AND_BINARIES;
    p->search.cache_dir = p->binaries.cache_dir = options->cache_dir;
    p->held =
        (struct held_files){.tasks = &p->tasks, .binaries = &p->binaries, .slowdown = slowdown};
    p->lookahead.tasks = &p->tasks;
    p->lookahead.sink = (struct stream_sink){.take = pass_on, .context = p};
    p->lookahead.resume = resume;
    p->lookahead.context = p;
    p->kernel = (struct kernel_watch){.sink = {.take = pass_on, .context = p},
                                      .tasks = &p->tasks,
                                      .cache_dir = options->cache_dir,
                                      .slowdown = slowdown};
    struct unwinding_options unwinding = {.header = &p->header,
                                          .tasks = &p->tasks,
                                          .search = &p->search,
                                          .stitch = options->stitch,
                                          .sink = {.take = followed_take, .context = &p->followed},
                                          .open_binary = open_binary,
                                          .read_stack = read_resident_stack,
                                          .read_code = options->stitch ? read_code : NULL,
                                          .wants_sample = wants_sample,
                                          .enter_runtime = enter_runtime,
                                          .name_frames = name_frames,
                                          .context = p};
    bool ok = !options->wall || add_ledger(p, &unwinding.sink, err);
    p->header =
        (struct stream_header){.events = p->file.events->header.events, .arch = arch_of_host()};
    if (ok && (p->unwinding = unwinding_open(&unwinding, err)) &&
        written_file_start(&p->file, fd, options->output, clock_now(), err))
        return p;
    pipeline_close(p);
    return NULL;
}

/* A binary that is opened again is also saved again, if it has been pruned from the cache. */
static void shed_memory(struct pipeline *p)
{
    lookahead_suspect_exits(&p->lookahead);
    if (p->now < p->reopened + REOPENING_NANOSECONDS)
        return;
    p->reopened = p->now;
    held_files_close_opened(&p->held);
    malloc_trim(0);
}

/* Records that are still being ordered go into the new file. */
bool pipeline_rotate(struct pipeline *p, int fd, const char *name, const uint64_t *lost,
                     struct record_totals *totals, const whet_warnings *warnings, whet_error *err)
{
    uint64_t since = p->now - MIN(p->now, (uint64_t)STREAM_LATE_NANOSECONDS);
    struct stream_sink writer = {.take = written_file_take, .context = &p->file};
    if (!empty_into_file(p, false, err))
        return false;
    followed_warn(&p->followed, pipeline_keep_warnings(p, warnings));
    if (!written_file_end(&p->file, lost, p->now, totals, err))
        return false;
    record_totals_warn(totals, NULL, p->options, warnings);
    record_binaries_warn(&p->binaries, warnings);
    p->binaries.unsaved.status = WHET_OK;
    shed_memory(p);
    followed_start_file(&p->followed);
    cgroup_paths_start_file(&p->cgroups);
    return written_file_start(&p->file, fd, name, p->now, err) &&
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
    if (!end_round(p, UINT64_MAX, err) || !empty_into_file(p, true, err))
        return false;
    followed_warn(&p->followed, pipeline_keep_warnings(p, warnings));
    if (!written_file_end_last(&p->file, lost, p->now, result, warnings, err))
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
    followed_free(&p->followed);
    cgroup_paths_free(&p->cgroups);
    thread_cgroups_free(&p->thread_cgroups);
    moved_text_free(&p->moved_text);
    file_close(&p->code.fd);
    stream_tasks_free(&p->tasks);
    written_file_close(&p->file);
    ledger_free(&p->ledger);
    perf_events_free(&p->with_waits);
    record_binaries_free(&p->binaries);
    kernel_watch_free(&p->kernel);
    lookahead_free(&p->lookahead);
    last_exits_free(&p->exits);
    stream_order_free(&p->order);
    free(p);
}
