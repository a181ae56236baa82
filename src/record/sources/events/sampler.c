/* SPDX-License-Identifier: MIT
 * The source of samples from perf events. It chooses how the events follow the recorded threads:
 *
 * - Where BPF is allowed, a clock runs on each processor, and the copier (copier.h) keeps the
 *   samples of the recorded processes and copies their whole stacks.
 * - Elsewhere each thread inherits its events, and a fine clock (fine_clock.h) makes up for what
 *   those miss of short threads. */
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/sources/events/attributes.h"
#include "record/sources/events/collect.h"
#include "record/sources/events/turns.h"

enum {
    FRUGAL_TURN_NANOSECONDS = 1000000000, /* A change of turn interrupts every processor. */
};

struct sampler {
    struct source source; /* Its `ready` is an epoll set, readable when a ring is filling up. */
    struct record_plan plan;
    struct copier copier;
    struct attachment attachment;
    struct census census;
    struct fine_clock fine_clock;
    struct turns turns;
    struct collector collector;
    unsigned short random[3];
    pid_t command; /* The caller's child, if that is what is recorded; or 0. */
    bool is_stopped;
};

/* A clock on each processor would disturb those that the machine keeps free of interrupts. */
static void load_copier(struct sampler *sampler, const struct record_options *options)
{
    const struct record_plan *plan = &sampler->plan;
    bool may_share = false;
    for (size_t i = 0; i < plan->events.list.count; i++) {
        const struct perf_event_attr *attr = &plan->events.list.data[i].attr;
        /* A tracepoint would run the program for the events of other tools too. Without a count of
         * each event's losses, lost pieces could not be told from lost samples. */
        if (attr->type == PERF_TYPE_TRACEPOINT || !attr->read_format)
            return;
        may_share |= attach_may_share(attr);
    }
    bool keeps_only_members = options->pid_count && may_share && !system_isolates_cpus();
    bool copies_stacks = plan->events.list.data[0].attr.sample_stack_user == RECORD_MAX_COPY;
    if (keeps_only_members || copies_stacks)
        copier_load(&sampler->copier, keeps_only_members, copies_stacks);
}

static void sampler_start(struct source *source)
{
    const struct attachment *attachment = &((struct sampler *)source)->attachment;
    for (enum event_role role = ROLE_STATE; role <= ROLE_FIRST_TURN; role++)
        for (size_t i = 0; i < attachment->handles.count; i++)
            if (attachment->handles.data[i].role == role &&
                !attachment->handles.data[i].starts_at_exec)
                ioctl(attachment->handles.data[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

static bool sampler_open(struct source *source, const struct record_options *options,
                         const whet_warnings *warnings, whet_error *err)
{
    struct sampler *sampler = (struct sampler *)source;
    source->events = &sampler->plan.events;
    source->overflows = true;
    sampler->command = options->from_exec ? options->pids[0] : 0;
    sampler->turns.shortest = record_is_frugal(options) ? FRUGAL_TURN_NANOSECONDS : 0;
    arc4random_buf(sampler->random, sizeof sampler->random);
    if ((source->ready = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return error_system(err, "epoll_create1");
    if (!record_plan_make(&sampler->plan, options, warnings, err))
        return false;
    load_copier(sampler, options);
    source->captures = sampler->copier.settings.copies_stacks;
    struct attachment *attachment = &sampler->attachment;
    *attachment = (struct attachment){.plan = &sampler->plan,
                                      .copier = &sampler->copier,
                                      .ready = source->ready,
                                      .swing = turns_swing(erand48(sampler->random))};
    if (!attach(attachment, options, warnings, err))
        return false;
    bool inherits = options->pid_count && !sampler->copier.settings.keeps_only_members;
    sampler->collector = (struct collector){.attachment = attachment,
                                            .fine_clock = &sampler->fine_clock,
                                            .census = inherits ? &sampler->census : NULL,
                                            .random = sampler->random,
                                            .thinning = 1};
    for (size_t i = 0; inherits && i < attachment->threads.count; i++)
        if (!census_note(&sampler->census, (uint32_t)attachment->threads.data[i], true, err))
            return false;
    fine_clock_start(&sampler->fine_clock, attachment, options, erand48(sampler->random));
    if (options->from_exec) /* The copier drops what a shared event samples before the exec. */
        sampler_start(source);
    return true;
}

static void disable(const struct attachment *attachment, enum event_role role)
{
    for (size_t i = 0; i < attachment->handles.count; i++)
        if (attachment->handles.data[i].role == role)
            ioctl(attachment->handles.data[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

static bool sampler_stop(struct source *source, whet_error *err)
{
    (void)err;
    struct sampler *sampler = (struct sampler *)source;
    if (sampler->is_stopped)
        return true;
    sampler->is_stopped = true;
    for (enum event_role role = ROLE_SAMPLES; role <= ROLE_SECOND_TURN; role++)
        disable(&sampler->attachment, role);
    fine_clock_stop(&sampler->fine_clock);
    disable(&sampler->attachment, ROLE_STATE);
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

static void sampler_advise(struct source *source, const struct source_advice *advice)
{
    struct sampler *sampler = (struct sampler *)source;
    sampler->collector.thinning = advice->thinning;
    copier_adapt(&sampler->copier, advice, clock_now());
    /* Enabling an event by hand would not wait for the command's exec. */
    if (sampler->is_stopped || (sampler->command && !sampler->collector.has_begun))
        return;
    census_tidy(&sampler->census);
    turns_take(&sampler->turns, &sampler->attachment, sampler->census.threads.count,
               erand48(sampler->random));
    /* After a gap, the census may name a thread id that has gone to another program. */
    if (sampler->collector.saw_gap)
        fine_clock_stop(&sampler->fine_clock);
    fine_clock_steer(&sampler->fine_clock, &sampler->attachment, &sampler->census.threads);
}

static void sampler_follow(struct source *source, uint32_t pid, const struct python_plan *plan)
{
    if (source->captures)
        copier_follow(&((struct sampler *)source)->copier, (pid_t)pid, plan);
}

/* Adds up the plan's `event`, or with `of_state` the events that report changes of state. */
static struct reading read_event(const struct sampler *sampler, uint32_t event, bool of_state)
{
    struct reading sum = {0};
    for (size_t i = 0; i < sampler->attachment.handles.count; i++) {
        struct open_event handle = sampler->attachment.handles.data[i];
        if (handle.event != event || handle.role == ROLE_PIECES ||
            (handle.role == ROLE_STATE) != of_state)
            continue;
        struct reading one = record_read_event(handle.fd);
        sum.count += one.count;
        sum.lost += one.lost;
    }
    return sum;
}

static bool was_ring_full(const struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->plan.cpus.count; i++)
        if (sampler->attachment.processors[i].samples.ring.was_full)
            return true;
    return false;
}

static uint64_t sampler_lost(const struct source *source, uint32_t event)
{
    return read_event((const struct sampler *)source, event, false).lost;
}

static bool sampler_drain(struct source *source, byte_buffer *out, whet_error *err)
{
    struct sampler *sampler = (struct sampler *)source;
    for (size_t i = 0; i < sampler->plan.cpus.count; i++) {
        struct processor *from = &sampler->attachment.processors[i];
        if ((from->state.ring.control && !collect_changes(&sampler->collector, from, out, err)) ||
            (from->samples.ring.control && !collect_samples(&sampler->collector, from, out, err)))
            return false;
    }
    return true;
}

/* The CPU time of a child that has ended, with the children that it waited for; or else 0. Unlike
 * an event's count, it includes their exits. Only the system call has the last argument. */
static uint64_t time_of_ended(pid_t child)
{
    siginfo_t news = {0};
    struct rusage used;
    if (!child ||
        syscall(SYS_waitid, P_PID, child, &news, WEXITED | WNOHANG | WNOWAIT, &used) != 0 ||
        !news.si_pid)
        return 0;
    struct timeval sum;
    timeradd(&used.ru_utime, &used.ru_stime, &sum);
    return (uint64_t)sum.tv_sec * 1000000000 + (uint64_t)sum.tv_usec * 1000;
}

static void sampler_report(const struct source *source, struct source_totals *totals,
                           const whet_warnings *warnings)
{
    const struct sampler *sampler = (const struct sampler *)source;
    for (size_t i = 0; i < sampler->attachment.left_out.count; i++)
        warning(warnings, "process %d is left out: it is not this user's to sample",
                sampler->attachment.left_out.data[i]);
    totals->cpu_time = MAX(read_event(sampler, 0, true).count, time_of_ended(sampler->command));
    totals->has_period = !sampler->plan.events.list.data[0].attr.freq;
    totals->thinned = sampler->collector.thinned;
    totals->was_ring_full = was_ring_full(sampler);
}

static void sampler_close(struct source *source)
{
    struct sampler *sampler = (struct sampler *)source;
    fine_clock_stop(&sampler->fine_clock);
    detach(&sampler->attachment);
    copier_close(&sampler->copier);
    census_free(&sampler->census);
    file_close(&source->ready);
    record_plan_free(&sampler->plan);
}

const struct source_type sampler_source = {
    .size = sizeof(struct sampler),
    .open = sampler_open,
    .start = sampler_start,
    .wake = sampler_wake,
    .drain = sampler_drain,
    .advise = sampler_advise,
    .follow = sampler_follow,
    .stop = sampler_stop,
    .lost = sampler_lost,
    .report = sampler_report,
    .close = sampler_close,
};
