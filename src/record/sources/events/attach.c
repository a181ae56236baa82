/* SPDX-License-Identifier: MIT
 * Opens each event on each processor, for each thread or for the whole processor. The kernel lets
 * an event be inherited by new threads only if it is bound to one processor. */
#include "record/sources/events/attach.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "perf/data/event_names.h"
#include "record/sources/events/attributes.h"

enum {
    SMALLEST_CHOSEN_RING = 512 << 10, /* What any user may lock for each processor. */
    LARGEST_CHOSEN_RING = 16 << 20,
    RING_FOR_ANY_RATE = 64 << 20,
    ALL_CHOSEN_RINGS = 256 << 20,
    CHOSEN_RING_MILLISECONDS = 200,
    SAMPLE_WITHOUT_STACK = 1 << 10,
    SMALLEST_STATE_RING = 32 << 10,
    SAMPLE_RING_TO_STATE_RING = 16,
    /* A few processes' worth: their binaries must be opened, and short lives noticed, promptly. */
    WAKE_AFTER_STATE_BYTES = 8 << 10,
    ATTACH_ATTEMPTS = 4,
};

#define ANY_RATE UINT64_MAX

/* Whom an event counts, as perf_event_open() takes it. */
struct subject {
    int id; /* A thread, a cgroup's descriptor, or -1 for everything. */
    unsigned long flags;
};

static bool is_thread(struct subject subject)
{
    return subject.id >= 0 && !subject.flags;
}

/* Samples a second on one processor. An event that is no clock may come at any rate. */
static uint64_t expected_rate(const struct perf_events *events)
{
    uint64_t rate = 0;
    for (size_t i = 0; i < events->list.count; i++) {
        const struct perf_event_attr *attr = &events->list.data[i].attr;
        if (!attr->freq && !perf_event_is_clock(attr))
            return ANY_RATE;
        rate += attr->freq ? attr->sample_freq : 1000000000 / attr->sample_period;
    }
    return rate;
}

static size_t choose_ring_size(const struct record_options *options, const struct record_plan *plan)
{
    size_t size = (size_t)getpagesize(), wanted = options->ring_size;
    size_t sample = options->stack_copy + SAMPLE_WITHOUT_STACK;
    if (wanted == 0) {
        size_t share = ALL_CHOSEN_RINGS / MAX(plan->cpus.count, (size_t)1);
        uint64_t rate = expected_rate(&plan->events);
        wanted = rate == ANY_RATE ? RING_FOR_ANY_RATE
                                  : MIN(sample * rate * CHOSEN_RING_MILLISECONDS / 1000,
                                        (size_t)LARGEST_CHOSEN_RING);
        wanted = MAX(MIN(wanted, share), (size_t)SMALLEST_CHOSEN_RING);
    }
    while (size < wanted || size < sample)
        size *= 2;
    return size;
}

static void close_events(struct attachment *a)
{
    for (size_t i = 0; a->processors && i < a->plan->cpus.count; i++) {
        ring_unmap(&a->processors[i].samples.ring);
        ring_unmap(&a->processors[i].state.ring);
    }
    for (size_t i = 0; i < a->handles.count; i++)
        close(a->handles.data[i].fd);
    a->handles.count = 0;
}

static size_t size_of_ring(const struct attachment *a, enum event_role role)
{
    if (role != ROLE_STATE)
        return a->ring_size;
    size_t least = MAX((size_t)SMALLEST_STATE_RING, (size_t)getpagesize());
    return MAX(a->ring_size / SAMPLE_RING_TO_STATE_RING, least);
}

/* The first event of its kind on a processor maps the ring. */
static bool join_ring(struct attachment *a, struct processor *on, struct open_event handle,
                      whet_error *err)
{
    struct owned_ring *owned = handle.role == ROLE_STATE ? &on->state : &on->samples;
    bool is_owner = !owned->ring.control;
    if (is_owner && !ring_map(&owned->ring, handle.fd, size_of_ring(a, handle.role))) {
        a->is_ring_too_large = errno == EPERM || errno == ENOMEM;
        return error_system(err, "cannot map a ring of %zu KiB for each processor",
                            a->ring_size >> 10);
    }
    /* Edge-triggered, because the event of a thread that has exited stays ready for ever. */
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    int failed = is_owner ? epoll_ctl(a->ready, EPOLL_CTL_ADD, handle.fd, &interest)
                          : ioctl(handle.fd, PERF_EVENT_IOC_SET_OUTPUT, owned->fd);
    if (failed || ioctl(handle.fd, PERF_EVENT_IOC_ID, &a->last_id) != 0)
        return error_system(err, "cannot connect %s to its ring",
                            a->plan->events.list.data[handle.event].name);
    if (is_owner) {
        owned->fd = handle.fd;
        owned->id = a->last_id;
        if (handle.role != ROLE_STATE)
            on->event = handle.event;
    }
    return perf_events_add_id(&a->plan->events, handle.event, a->last_id, err);
}

static bool connect_copier(struct attachment *a, struct processor *on, struct open_event handle,
                           whet_error *err)
{
    if (!a->copier->object || handle.role == ROLE_STATE)
        return true;
    if (handle.role == ROLE_PIECES) {
        on->pieces_id = a->last_id;
        on->pieces_fd = handle.fd;
    }
    bool ok = handle.role == ROLE_PIECES ? copier_write_to(a->copier, on->number, handle.fd)
                                         : copier_run_on(a->copier, handle.fd);
    return ok || error_system(err, "cannot attach a BPF program to %s",
                              a->plan->events.list.data[handle.event].name);
}

/* `handle` has its event and its role. */
static bool open_handle(struct attachment *a, struct processor *on, struct subject subject,
                        struct perf_event_attr attr, struct open_event handle, whet_error *err)
{
    const char *name = a->plan->events.list.data[handle.event].name;
    attr.wakeup_watermark =
        handle.role == ROLE_STATE ? WAKE_AFTER_STATE_BYTES : (uint32_t)(a->ring_size / 4);
    handle.starts_at_exec = attr.enable_on_exec && is_thread(subject);
    if (!is_thread(subject))
        attr.inherit = attr.enable_on_exec = 0;
    if (!vec_reserve(&a->handles, 1, err))
        return false;
    handle.fd = record_open_event(&attr, subject.id, on->number, subject.flags);
    if (handle.fd < 0 && errno == ESRCH) /* A thread may have exited since it was listed. */
        return true;
    if (handle.fd < 0 && is_thread(subject))
        return record_open_failed_in(name, subject.id, err);
    if (handle.fd < 0)
        return record_open_failed(name, subject.flags ? "a cgroup" : "the whole system",
                                  RECORD_PARANOIA_FOR_SYSTEM, err);
    a->handles.data[a->handles.count++] = handle;
    return join_ring(a, on, handle, err) && connect_copier(a, on, handle, err);
}

struct perf_event_attr attach_sampling_attributes(const struct attachment *a, uint32_t event)
{
    struct perf_event_attr attr = a->plan->events.list.data[event].attr;
    attr.mmap = attr.mmap2 = attr.build_id = attr.comm = attr.comm_exec = attr.task = 0;
    attr.ksymbol = attr.cgroup = 0;
    if (a->copier->settings.copies_stacks)
        attr.sample_stack_user = 0;
    return attr;
}

/* A software event that takes no samples, but whose records end as the first event's do. */
static struct perf_event_attr helper_attributes(struct perf_event_attr attr, uint64_t config)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = config;
    attr.sample_type &= RECORD_SAMPLE_HEAD;
    attr.sample_period = attr.branch_sample_type = attr.sample_regs_user = 0;
    attr.sample_stack_user = 0;
    attr.freq = 0;
    attr.precise_ip = 0;
    return attr;
}

static bool open_state(struct attachment *a, struct processor *on, struct subject subject,
                       whet_error *err)
{
    struct perf_event_attr attr =
        helper_attributes(a->plan->events.list.data[0].attr,
                          is_thread(subject) ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY);
    return open_handle(a, on, subject, attr, (struct open_event){.role = ROLE_STATE}, err);
}

static bool open_sampled(struct attachment *a, struct processor *on, struct subject subject,
                         uint32_t event, whet_error *err)
{
    struct perf_event_attr attr = attach_sampling_attributes(a, event);
    struct open_event handle = {.event = event, .role = ROLE_SAMPLES};
    if (!core_kind_has_cpu(a->plan->kind_of.data[event], on->number))
        return true;
    if (!attr.freq || !perf_event_is_clock(&attr))
        return open_handle(a, on, subject, attr, handle, err);
    double frequency = (double)attr.sample_freq;
    attr.freq = 0;
    attr.sample_period = (uint64_t)(1e9 / (frequency * (1 + a->swing)));
    handle.role = ROLE_FIRST_TURN;
    size_t first = a->handles.count;
    if (!open_handle(a, on, subject, attr, handle, err))
        return false;
    attr.sample_period = (uint64_t)(1e9 / (frequency * (1 - a->swing)));
    attr.enable_on_exec = 0;
    handle.role = ROLE_SECOND_TURN;
    if (a->handles.count > first && !open_handle(a, on, subject, attr, handle, err))
        return false;
    if (a->handles.count == first + 1) /* The thread has exited in between. */
        a->handles.data[first].role = ROLE_SAMPLES;
    return true;
}

static bool open_pieces(struct attachment *a, struct processor *on, whet_error *err)
{
    struct perf_event_attr attr =
        helper_attributes(attach_sampling_attributes(a, 0), PERF_COUNT_SW_BPF_OUTPUT);
    attr.sample_type |= PERF_SAMPLE_RAW;
    attr.sample_period = 1;
    attr.disabled = 0;
    return open_handle(a, on, (struct subject){.id = -1}, attr,
                       (struct open_event){.role = ROLE_PIECES}, err);
}

bool attach_may_share(const struct perf_event_attr *attr)
{
    return perf_event_is_clock(attr) ||
           (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
            !attr->branch_sample_type);
}

/* With a copier that keeps only the recorded processes' samples, one event on each processor serves
 * all their threads. That event has no start in each thread, so it is fair to the shortest. */
static bool open_processor(struct attachment *a, struct processor *on, const id_list *subjects,
                           unsigned long flags, whet_error *err)
{
    const struct perf_events *events = &a->plan->events;
    for (size_t i = 0; i < subjects->count; i++) {
        struct subject subject = {.id = subjects->data[i], .flags = flags};
        if (!open_state(a, on, subject, err))
            return false;
        for (uint32_t event = 0; event < events->list.count; event++) {
            bool is_shared = a->copier->settings.keeps_only_members &&
                             attach_may_share(&events->list.data[event].attr);
            if ((!is_shared || i == 0) &&
                !open_sampled(a, on, is_shared ? (struct subject){.id = -1} : subject, event, err))
                return false;
        }
    }
    return !a->copier->settings.copies_stacks || !on->samples.ring.control ||
           open_pieces(a, on, err);
}

/* Halves the rings until they fit the memory that this user may lock. */
static bool open_all(struct attachment *a, const struct record_options *options,
                     const id_list *subjects, unsigned long flags, whet_error *err)
{
    for (;; a->ring_size /= 2) {
        close_events(a);
        a->is_ring_too_large = false;
        bool ok = true;
        for (size_t i = 0; ok && i < a->plan->cpus.count; i++)
            ok = open_processor(a, &a->processors[i], subjects, flags, err);
        if (ok || !a->is_ring_too_large)
            return ok;
        if (a->ring_size / 2 < 2 * ((size_t)options->stack_copy + SAMPLE_WITHOUT_STACK) ||
            a->ring_size == (size_t)getpagesize())
            return error_set(err, WHET_OVER_LIMIT,
                             "%s; raise `ulimit -l` or kernel.perf_event_mlock_kb, or end this "
                             "user's other recordings",
                             err->message);
    }
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static bool is_forbidden(const struct attachment *a, pid_t pid)
{
    struct perf_event_attr attr =
        helper_attributes(attach_sampling_attributes(a, 0), PERF_COUNT_SW_DUMMY);
    AUTO_CLOSE int trial = record_open_event(&attr, pid, a->processors[0].number, 0);
    return trial < 0 && (errno == EACCES || errno == EPERM);
}

/* The list is sorted, and has each thread once even if its process was named twice. */
static bool list_threads(struct attachment *a, const struct record_options *options, id_list *out,
                         whet_error *err)
{
    out->count = a->left_out.count = 0;
    for (size_t i = 0; i < options->pid_count; i++) {
        pid_t pid = options->pids[i];
        bool ok;
        if (options->from_exec || i < options->named_pid_count)
            ok = system_threads(pid, out, err);
        else if (is_forbidden(a, pid))
            ok = vec_push(&a->left_out, err, pid);
        else
            ok = system_threads_if_present(pid, out, err);
        if (!ok)
            return false;
    }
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
static bool attach_processes(struct attachment *a, const struct record_options *options,
                             whet_error *err)
{
    AUTO_FREE id_list after = {0};
    bool ok = true, again = true;
    for (int attempt = 0; ok && again && attempt < ATTACH_ATTEMPTS; attempt++) {
        ok = list_threads(a, options, &a->threads, err) &&
             open_all(a, options, &a->threads, 0, err) && list_threads(a, options, &after, err);
        again = has_newcomer(&a->threads, &after);
    }
    if (ok && a->copier->settings.keeps_only_members)
        copier_add_members(a->copier, options->pids, options->pid_count, options->from_exec);
    return ok && (a->processors[0].state.ring.control ||
                  error_set(err, WHET_NOT_FOUND, "process %d has exited", options->pids[0]));
}

static bool attach_subjects(struct attachment *a, const struct record_options *options,
                            whet_error *err)
{
    if (options->pid_count)
        return attach_processes(a, options, err);
    AUTO_CLOSE int cgroup = options->cgroup ? system_open_cgroup(options->cgroup, err) : -1;
    if (options->cgroup && cgroup < 0)
        return false;
    return open_all(a, options, &(id_list){.data = &cgroup, .count = 1},
                    options->cgroup ? PERF_FLAG_PID_CGROUP : 0, err);
}

bool attach(struct attachment *a, const struct record_options *options,
            const whet_warnings *warnings, whet_error *err)
{
    if (!(a->processors = heap_new(struct processor, a->plan->cpus.count, err)))
        return false;
    for (size_t i = 0; i < a->plan->cpus.count; i++)
        a->processors[i].number = a->plan->cpus.data[i];
    size_t wanted = a->ring_size = choose_ring_size(options, a->plan);
    if (!attach_subjects(a, options, err))
        return false;
    if (options->ring_size && a->ring_size < wanted)
        warning(warnings,
                "rings are %zu KiB instead of %zu KiB, to fit `ulimit -l` and "
                "kernel.perf_event_mlock_kb",
                a->ring_size >> 10, wanted >> 10);
    return true;
}

void detach(struct attachment *a)
{
    close_events(a);
    vec_free(&a->handles);
    vec_free(&a->threads);
    vec_free(&a->left_out);
    free(a->processors);
    a->processors = NULL;
}
