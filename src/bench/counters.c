/* SPDX-License-Identifier: MIT
 * Chooses and opens counters. Each event is opened alone, not in a group, so that the kernel can
 * multiplex the events if the processor has too few counters. */
#include "bench/counters.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "record/sources/events/attributes.h"
#include "record/sources/events/event_spec.h"

static const char *const usual_events[] = {
    "cycles", "instructions", "cache-references", "cache-misses", "branch-misses", NULL,
};

int counter_open(const struct perf_event_attr *attr, pid_t pid, bool awaits_exec)
{
    struct perf_event_attr counting = *attr;
    counting.disabled = counting.enable_on_exec = awaits_exec;
    counting.inherit = 1;
    counting.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return record_open_event(&counting, pid, -1, 0);
}

struct counter_reading counter_read(int fd)
{
    struct counter_reading reading;
    bool ok = fd >= 0 && read(fd, &reading, sizeof reading) == sizeof reading;
    return ok ? reading : (struct counter_reading){0};
}

double counter_scale(struct counter_reading reading)
{
    if (!reading.running)
        return NAN;
    return round((double)reading.count * ((double)reading.enabled / (double)reading.running));
}

/* Returns 0 if the event can be counted, and otherwise an errno. */
static int try_event(const struct event_spec *spec)
{
    AUTO_CLOSE int fd = counter_open(&spec->attr, 0, true);
    return fd < 0 ? errno : 0;
}

static const char *explain(int cause)
{
    if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV)
        return "this machine has no such counter";
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return "not permitted; it takes root or a lower kernel.perf_event_paranoid, and a "
               "container must allow perf_event_open";
    return strerror(cause);
}

bool counters_choose(const char *const *names, struct counters *out, struct bench_results *results,
                     whet_error *err)
{
    out->count = 0;
    size_t limit = results->metric_count + BENCH_MAX_EVENTS;
    for (names = names ? names : usual_events; *names; names++) {
        if (results->metric_count == limit)
            return error_set(err, WHET_OVER_LIMIT, "at most %d events can be counted",
                             BENCH_MAX_EVENTS);
        struct event_spec spec;
        if (!event_spec_parse(*names, &spec, err))
            return false;
        int cause = try_event(&spec);
        if (cause == EACCES && !spec.has_levels) {
            event_spec_exclude_kernel(&spec);
            cause = try_event(&spec);
        }
        const char *name = arena_string(&results->arena, bytes_of(cause ? *names : spec.name), err);
        if (!name)
            return false;
        if (!cause) {
            out->attrs[out->count] = spec.attr;
            out->metrics[out->count++] = results->metric_count;
        }
        results->metrics[results->metric_count++] = (struct bench_metric){
            .name = name, .unit = BENCH_COUNT, .unavailable = cause ? explain(cause) : NULL};
    }
    return true;
}
