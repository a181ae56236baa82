/* SPDX-License-Identifier: MIT
 * Decides when a fine clock is needed and how fast, and opens it on each live thread. */
#include "record/sources/events/fine_clock.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/sources/events/attributes.h"

enum {
    /* With fewer periods than this for each thread, over 2% of the time is in no sample. */
    PERIODS_FOR_AN_EXIT = 25,
    EXITS_TO_BEGIN = 3,
    EXITS_TO_REMEMBER = 5,
    /* Times are in nanoseconds. In a virtual machine, a sample may cost the program 15 µs. */
    SHORTEST_MEAN_PERIOD = 100000,
    FEWEST_TICKS = 3,
    FIRST_SPAN = 10000000,
    SHORTEST_SPAN = 30000000,
    SPAN_TO_CHANGE = 200, /* A span lasts this many times as long as the change before it. */
    REST_AFTER_TROUBLE = 1000000000,
    LONGEST_CHANGE = 20000000, /* The rings are not emptied meanwhile. */
    MOST_DESCRIPTORS = 2048,
    CYCLES_IN_A_NANOSECOND = 3, /* Only the rate depends on this guess, and no weight. */
};

#define SPREAD 0.4 /* A period differs from the mean by up to this share. */

static void close_all(id_list *descriptors)
{
    for (size_t i = 0; i < descriptors->count; i++)
        close(descriptors->data[i]);
    vec_free(descriptors);
}

/* The CPU time for each exit is only an average, which shorter threads may be far below. */
static double choose_period(struct fine_clock *clock)
{
    double coarse = (double)clock->coarse_nanoseconds;
    double for_an_exit = coarse * (double)clock->coarse_samples / (double)MAX(clock->exits, 1U);
    uint64_t most_rate = record_safe_frequency(1000000000 / SHORTEST_MEAN_PERIOD);
    double enough = fmin(for_an_exit / (double)PERIODS_FOR_AN_EXIT, coarse / (double)FEWEST_TICKS);
    double mean = fmax(enough, 1e9 / (double)most_rate);
    /* Steps of the golden ratio cover the range evenly after only a few of them. */
    clock->variation = fmod(clock->variation + (sqrt(5) - 1) / 2, 1);
    return mean * (1 + SPREAD * (2 * clock->variation - 1));
}

/* Returns the descriptor, or -1 with errno. */
static int open_on(struct fine_clock *clock, const struct attachment *attachment,
                   const struct processor *on, int thread, double period, bool from_exec)
{
    struct perf_event_attr attr = attach_sampling_attributes(attachment, on->event);
    attr.sample_period = (uint64_t)period;
    if (attr.type != PERF_TYPE_SOFTWARE)
        attr.sample_period *= CYCLES_IN_A_NANOSECOND;
    attr.sample_stack_user = MIN(attr.sample_stack_user, (uint32_t)FINE_CLOCK_COPY);
    attr.freq = 0;
    attr.disabled = attr.enable_on_exec = from_exec;
    attr.read_format = 0;
    if (clock->has_counts)
        attr.sample_type |= PERF_SAMPLE_READ;
    return record_open_event(&attr, thread, on->number, 0);
}

/* False if any thread that is still alive would lack the clock. */
static bool open_span(struct fine_clock *clock, const struct attachment *attachment,
                      const id_list *threads, bool from_exec, struct fine_span *span,
                      id_list *descriptors)
{
    size_t processors = attachment->plan->cpus.count;
    double period = choose_period(clock);
    uint64_t deadline = clock_now() + LONGEST_CHANGE;
    whet_error ignored;
    *span = (struct fine_span){.ticks = (double)clock->coarse_nanoseconds / period};
    if (span->ticks < 1 || threads->count * processors > MOST_DESCRIPTORS ||
        !vec_reserve(descriptors, threads->count * processors, &ignored))
        return false;
    for (size_t i = 0; i < threads->count * processors; i++) {
        const struct processor *on = &attachment->processors[i % processors];
        int thread = threads->data[i / processors];
        int fd = open_on(clock, attachment, on, thread, period, from_exec);
        if (fd < 0 && errno == ESRCH)
            continue;
        if (fd < 0)
            return false;
        descriptors->data[descriptors->count++] = fd;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, on->samples.fd) != 0 ||
            ioctl(fd, PERF_EVENT_IOC_ID, &span->last_id) != 0 ||
            (!from_exec && clock_now() > deadline))
            return false;
        span->first_id = span->first_id ? span->first_id : span->last_id;
    }
    return true;
}

/* The old clock runs until every thread has the new one. NULL `threads` ask for no new clock. */
static void change(struct fine_clock *clock, const struct attachment *attachment,
                   const id_list *threads, bool from_exec)
{
    uint64_t start = clock_now();
    struct fine_span span = {0};
    id_list descriptors = {0};
    bool failed = threads && !open_span(clock, attachment, threads, from_exec, &span, &descriptors);
    if (failed) {
        close_all(&descriptors);
        span = (struct fine_span){0};
    }
    span.since = clock_now();
    clock->former = clock->present;
    clock->present = span;
    close_all(&clock->descriptors);
    clock->descriptors = descriptors;

    uint64_t now = clock_now(), length = threads ? SHORTEST_SPAN : 0;
    if (failed || clock->saw_loss)
        length = REST_AFTER_TROUBLE;
    else if (threads)
        length = MAX(length, MIN((now - start) * SPAN_TO_CHANGE, (uint64_t)REST_AFTER_TROUBLE));
    clock->next_change = now + (from_exec ? FIRST_SPAN : length);
    clock->exits = clock->coarse_samples = 0;
    clock->saw_loss = false;
}

void fine_clock_start(struct fine_clock *clock, const struct attachment *attachment,
                      const struct record_options *options, double chance)
{
    const struct record_plan *plan = attachment->plan;
    const struct perf_event_attr *attr = &plan->events.list.data[0].attr;
    if (!options->pid_count || attachment->copier->object || !attr->freq ||
        !record_plan_measures_time(plan) || !attachment->processors[0].samples.ring.control)
        return;
    *clock = (struct fine_clock){.is_possible = true,
                                 .has_counts = true,
                                 .coarse_nanoseconds = 1000000000 / attr->sample_freq,
                                 .variation = chance};
    /* An inherited event may have counts in its samples from Linux 6.12 on. */
    int trial = open_on(clock, attachment, &attachment->processors[0], 0, 1e9, true);
    clock->has_counts = trial >= 0;
    if (trial >= 0)
        close(trial);
    if (options->from_exec)
        change(clock, attachment, &attachment->threads, true);
}

void fine_clock_note_exit(struct fine_clock *clock)
{
    clock->exits++;
    clock->need =
        MIN(clock->need + PERIODS_FOR_AN_EXIT, (uint64_t)EXITS_TO_REMEMBER * PERIODS_FOR_AN_EXIT);
}

void fine_clock_note_coarse_sample(struct fine_clock *clock)
{
    clock->coarse_samples++;
    clock->need -= clock->need > 0;
}

uint64_t fine_clock_note_loss(struct fine_clock *clock, uint64_t count)
{
    double ticks = fmax(clock->present.ticks, clock->former.ticks);
    clock->saw_loss |= clock->present.last_id != 0;
    return clock->present.last_id ? (uint64_t)ceil((double)count / (1 + ticks)) : count;
}

/* A clock that floods the ring does more harm than good. */
void fine_clock_steer(struct fine_clock *clock, const struct attachment *attachment,
                      const id_list *live_threads)
{
    if (!clock->is_possible || (clock_now() < clock->next_change && !clock->saw_loss))
        return;
    bool is_on = clock->present.last_id != 0;
    uint64_t enough = is_on ? 1 : (EXITS_TO_BEGIN - 1) * PERIODS_FOR_AN_EXIT + 1;
    bool is_needed = clock->need >= enough && !clock->saw_loss;
    if (is_needed && clock->exits)
        change(clock, attachment, live_threads, false);
    else if (!is_needed && is_on)
        change(clock, attachment, NULL, false);
    else if (!is_on && clock->need == 0)
        clock->exits = clock->coarse_samples = 0;
}

void fine_clock_stop(struct fine_clock *clock)
{
    if (clock->present.last_id)
        change(clock, NULL, NULL, false);
    close_all(&clock->descriptors);
    clock->is_possible = false;
}
