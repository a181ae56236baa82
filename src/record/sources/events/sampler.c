/* SPDX-License-Identifier: MIT
 * Opens each event on each processor, for each thread or for the whole processor. The kernel lets
 * an event be inherited by new threads only if it is bound to one processor. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "perf/data/event_names.h"
#include "record/sources/events/attributes.h"
#include "record/sources/events/plan.h"
#include "record/sources/events/ring.h"
#include "record/sources/source.h"

enum {
    SMALLEST_CHOSEN_RING = 512 << 10, /* What any user may lock for each processor. */
    LARGEST_CHOSEN_RING = 16 << 20,
    ALL_CHOSEN_RINGS = 256 << 20,
    CHOSEN_RING_MILLISECONDS = 50,
    SAMPLE_WITHOUT_STACK = 1 << 10,
    /* Few samples, since a truncated stack is finished from the process's memory, which changes. */
    WAKE_AFTER_BYTES = 256 << 10,
    ATTACH_ATTEMPTS = 4,
};

struct open_event {
    int fd;
    uint32_t event; /* Its index in the plan. */
};

struct sampler {
    struct source source; /* Its `ready` is an epoll set, readable when a ring is filling up. */
    struct record_plan plan;
    size_t ring_size;
    struct ring *rings; /* One for each of the plan's processors. */
    VEC(struct open_event) handles;
    unsigned long open_flags; /* PERF_FLAG_PID_CGROUP, or 0. */
    bool is_ring_too_large;   /* Why attaching failed. */
};

/* Samples a second on one processor. Only a clock's period tells its rate. */
static uint64_t expected_rate(const struct record_options *options,
                              const struct perf_events *events)
{
    uint64_t rate = 0;
    for (size_t i = 0; i < events->list.count; i++)
        rate += options->period && perf_event_is_clock(&events->list.data[i].attr)
                    ? 1000000000 / options->period
                    : record_frequency(options);
    return rate;
}

static size_t choose_ring_size(const struct record_options *options, const struct sampler *sampler)
{
    size_t size = (size_t)getpagesize(), wanted = options->ring_size;
    size_t sample = options->stack_copy + SAMPLE_WITHOUT_STACK;
    if (wanted == 0) {
        uint64_t rate = expected_rate(options, &sampler->plan.events);
        size_t largest =
            MIN((size_t)LARGEST_CHOSEN_RING, ALL_CHOSEN_RINGS / sampler->plan.cpus.count);
        wanted = sample * rate * CHOSEN_RING_MILLISECONDS / 1000;
        wanted = MIN(wanted, largest);
        wanted = MAX(wanted, (size_t)SMALLEST_CHOSEN_RING);
    }
    while (size < wanted || size < sample)
        size *= 2;
    return size;
}

static void detach(struct sampler *sampler)
{
    for (size_t i = 0; sampler->rings && i < sampler->plan.cpus.count; i++)
        ring_unmap(&sampler->rings[i]);
    for (size_t i = 0; i < sampler->handles.count; i++)
        close(sampler->handles.data[i].fd);
    sampler->handles.count = 0;
}

/* `subject` is a thread, a cgroup's descriptor, or -1 for everything. The first event on a
 * processor maps its ring, and sets `*owner`; the others write there too. */
static bool attach_event(struct sampler *sampler, uint32_t event, int subject, size_t cpu,
                         int *owner, whet_error *err)
{
    if (!core_kind_has_cpu(sampler->plan.kind_of.data[event], sampler->plan.cpus.data[cpu]))
        return true;
    const struct perf_event *about = &sampler->plan.events.list.data[event];
    struct perf_event_attr attr = about->attr;
    attr.wakeup_watermark = (uint32_t)MIN(sampler->ring_size / 4, (size_t)WAKE_AFTER_BYTES);
    if (!vec_reserve(&sampler->handles, 1, err))
        return false;
    int fd = record_open_event(&attr, subject, sampler->plan.cpus.data[cpu], sampler->open_flags);
    if (fd < 0 && errno == ESRCH) /* A thread may have exited since it was listed. */
        return true;
    if (fd < 0 && (sampler->open_flags || subject < 0))
        return record_open_failed(about->name, subject < 0 ? "the whole system" : "a cgroup",
                                  RECORD_PARANOIA_FOR_SYSTEM, err);
    if (fd < 0)
        return record_open_failed_in(about->name, subject, err);
    sampler->handles.data[sampler->handles.count++] = (struct open_event){.fd = fd, .event = event};
    if (*owner < 0 && !ring_map(&sampler->rings[cpu], fd, sampler->ring_size)) {
        sampler->is_ring_too_large = errno == EPERM || errno == ENOMEM;
        return error_system(err, "cannot map a ring of %zu KiB for each processor",
                            sampler->ring_size >> 10);
    }
    uint64_t id;
    /* Edge-triggered, because the event of a thread that has exited stays ready for ever. */
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    if ((*owner >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, *owner) != 0) ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
        epoll_ctl(sampler->source.ready, EPOLL_CTL_ADD, fd, &interest) != 0)
        return error_system(err, "cannot connect %s to its ring", about->name);
    if (*owner < 0)
        *owner = fd;
    return perf_events_add_id(&sampler->plan.events, event, id, err);
}

static bool attach_afresh(struct sampler *sampler, const id_list *subjects, whet_error *err)
{
    detach(sampler);
    sampler->is_ring_too_large = false;
    for (size_t cpu = 0; cpu < sampler->plan.cpus.count; cpu++) {
        int owner = -1;
        for (size_t i = 0; i < subjects->count; i++)
            for (uint32_t event = 0; event < sampler->plan.events.list.count; event++)
                if (!attach_event(sampler, event, subjects->data[i], cpu, &owner, err))
                    return false;
    }
    return true;
}

/* Halves the rings until they fit the memory that this user may lock. */
static bool attach(struct sampler *sampler, const struct record_options *options,
                   const id_list *subjects, whet_error *err)
{
    for (; !attach_afresh(sampler, subjects, err); sampler->ring_size /= 2) {
        if (!sampler->is_ring_too_large)
            return false;
        if (sampler->ring_size / 2 < 2 * ((size_t)options->stack_copy + SAMPLE_WITHOUT_STACK) ||
            sampler->ring_size == (size_t)getpagesize())
            return error_set(err, WHET_OVER_LIMIT,
                             "%s; raise `ulimit -l` or kernel.perf_event_mlock_kb, or end this "
                             "user's other recordings",
                             err->message);
    }
    return true;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

/* The list is sorted, and has each thread once even if its process was named twice. */
static bool list_threads(const struct record_options *options, id_list *out, whet_error *err)
{
    out->count = 0;
    for (size_t i = 0; i < options->pid_count; i++)
        if (!system_threads(options->pids[i], out, err))
            return false;
    vec_sort(out, by_value);
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++)
        if (kept == 0 || out->data[i] != out->data[kept - 1])
            out->data[kept++] = out->data[i];
    out->count = kept;
    return true;
}

static bool has_newcomer(const id_list *before, const id_list *after)
{
    for (size_t i = 0; i < after->count; i++)
        if (before->count == 0 ||
            !bsearch(&after->data[i], before->data, before->count, sizeof(int), by_value))
            return true;
    return false;
}

/* A thread that starts during the attaching may or may not inherit the events. Attaching to that
 * thread too could count it twice, so everything is detached and attached again. */
static bool attach_processes(struct sampler *sampler, const struct record_options *options,
                             whet_error *err)
{
    AUTO_FREE id_list before = {0}, after = {0};
    bool ok = true, again = true;
    for (int attempt = 0; ok && again && attempt < ATTACH_ATTEMPTS; attempt++) {
        ok = list_threads(options, &before, err) && attach(sampler, options, &before, err) &&
             list_threads(options, &after, err);
        again = has_newcomer(&before, &after);
    }
    return ok && (sampler->handles.count ||
                  error_set(err, WHET_NOT_FOUND, "process %d has exited", options->pids[0]));
}

static bool attach_subjects(struct sampler *sampler, const struct record_options *options,
                            whet_error *err)
{
    if (options->pid_count)
        return attach_processes(sampler, options, err);
    AUTO_CLOSE int cgroup = options->cgroup ? system_open_cgroup(options->cgroup, err) : -1;
    if (options->cgroup && cgroup < 0)
        return false;
    sampler->open_flags = options->cgroup ? PERF_FLAG_PID_CGROUP : 0;
    return attach(sampler, options, &(id_list){.data = &cgroup, .count = 1}, err);
}

/* Opens the events disabled. With `from_exec`, the exec enables them. */
static bool sampler_open(struct source *source, const struct record_options *options,
                         const whet_warnings *warnings, whet_error *err)
{
    struct sampler *sampler = (struct sampler *)source;
    source->events = &sampler->plan.events;
    if ((source->ready = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return error_system(err, "epoll_create1");
    if (!record_plan_make(&sampler->plan, options, warnings, err) ||
        !(sampler->rings = heap_new(struct ring, sampler->plan.cpus.count, err)))
        return false;
    size_t wanted = sampler->ring_size = choose_ring_size(options, sampler);
    if (!attach_subjects(sampler, options, err))
        return false;
    if (options->ring_size && sampler->ring_size < wanted)
        warning(warnings,
                "rings are %zu KiB instead of %zu KiB, to fit `ulimit -l` and "
                "kernel.perf_event_mlock_kb",
                sampler->ring_size >> 10, wanted >> 10);
    return true;
}

static void control_all(const struct sampler *sampler, unsigned long request)
{
    for (size_t i = 0; i < sampler->handles.count; i++)
        ioctl(sampler->handles.data[i].fd, request, 0);
}

static void sampler_start(struct source *source)
{
    control_all((struct sampler *)source, PERF_EVENT_IOC_ENABLE);
}

static bool sampler_stop(struct source *source, whet_error *err)
{
    (void)err;
    control_all((struct sampler *)source, PERF_EVENT_IOC_DISABLE);
    return true;
}

static bool sampler_wake(struct source *source, whet_error *err)
{
    (void)err;
    struct epoll_event woken[64];
    while (epoll_wait(source->ready, woken, COUNT_OF(woken), 0) == COUNT_OF(woken))
        continue;
    return true;
}

static bool sampler_drain(struct source *source, byte_buffer *out, whet_error *err)
{
    struct sampler *sampler = (struct sampler *)source;
    for (size_t i = 0; i < sampler->plan.cpus.count; i++)
        if (sampler->rings[i].control && !ring_drain(&sampler->rings[i], out, err))
            return false;
    return true;
}

/* What read() gives for an event. */
struct reading {
    uint64_t count;
    uint64_t lost; /* Samples that the kernel skipped or had no room for, from Linux 6.0 on. */
};

static struct reading read_event(const struct sampler *sampler, uint32_t event)
{
    struct reading sum = {0};
    for (size_t i = 0; i < sampler->handles.count; i++) {
        struct reading one = {0};
        if (sampler->handles.data[i].event == event &&
            read(sampler->handles.data[i].fd, &one, sizeof one) > 0) {
            sum.count += one.count;
            sum.lost += one.lost;
        }
    }
    return sum;
}

static uint64_t sampler_lost(const struct source *source, uint32_t event)
{
    return read_event((const struct sampler *)source, event).lost;
}

static void sampler_report(const struct source *source, struct source_totals *totals,
                           const whet_warnings *warnings)
{
    (void)warnings;
    const struct sampler *sampler = (const struct sampler *)source;
    totals->counted = read_event(sampler, 0).count;
    for (size_t i = 0; i < sampler->plan.cpus.count; i++)
        totals->was_ring_full |= sampler->rings[i].was_full;
}

static void sampler_close(struct source *source)
{
    struct sampler *sampler = (struct sampler *)source;
    detach(sampler);
    file_close(&source->ready);
    record_plan_free(&sampler->plan);
    vec_free(&sampler->handles);
    free(sampler->rings);
}

const struct source_type sampler_source = {
    .size = sizeof(struct sampler),
    .open = sampler_open,
    .start = sampler_start,
    .wake = sampler_wake,
    .drain = sampler_drain,
    .stop = sampler_stop,
    .lost = sampler_lost,
    .report = sampler_report,
    .close = sampler_close,
};
