/* SPDX-License-Identifier: MIT
 * Joins the sampler or the tracer, the pipeline's thread and the output file. */
#include "record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/setting.h"
#include "record/handoff.h"
#include "record/output_file.h"
#include "record/sources/events/sampler.h"
#include "record/sources/trace/tracer.h"

enum {
    /* The longest between rounds. A binary that is deleted sooner may escape us. */
    ROUND_MILLISECONDS = 20,
};

struct recorder {
    const struct record_options *options;
    enum {
        FROM_NOWHERE,
        FROM_SAMPLER,
        FROM_TRACER
    } source;
    struct sampler sampler;
    struct tracer tracer;
    struct pipeline *pipeline;
    struct handoff handoff;
    bool handing_off;
    struct record_file file;
};

/* Each event of each thread on each processor is a descriptor, and so is each binary. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool is_clock(const char *event)
{
    return strcmp(event, "cpu-clock") == 0 || strcmp(event, "cpu-clock:u") == 0;
}

/* `method` is the subject of a sentence, such as "running ahead". */
static bool open_tracer(struct recorder *recorder, const char *method,
                        const whet_warnings *warnings, whet_error *err)
{
    const struct record_options *options = recorder->options;
    if (options->pid_count == 0)
        return error_set(err, WHET_UNSUPPORTED, "%s needs a command or %s, not %s or %s", method,
                         setting("process ids"), setting("the whole system"), setting("a cgroup"));
    if (options->event_count > 1 || (options->event_count && !is_clock(options->events[0])))
        return error_set(err, WHET_UNSUPPORTED, "%s samples only cpu-clock; leave out %s", method,
                         setting("the list of events"));
    recorder->source = FROM_TRACER;
    return tracer_open(&recorder->tracer, options, warnings, err);
}

static bool open_source(struct recorder *recorder, const whet_warnings *warnings, whet_error *err)
{
    const struct record_options *options = recorder->options;
    if (options->ptrace || options->branches == RECORD_BRANCHES_RUN_AHEAD)
        return open_tracer(recorder, options->ptrace ? setting("ptrace sampling") : "running ahead",
                           warnings, err);
    enum branch_hardware hardware =
        options->branches ? record_probe_branch_hardware(options, err) : BRANCH_HARDWARE_READY;
    if (hardware == BRANCH_HARDWARE_READY) {
        recorder->source = FROM_SAMPLER;
        return sampler_open(&recorder->sampler, options, warnings, err);
    }
    bool may_run_ahead = options->branches != RECORD_BRANCHES_HARDWARE;
    if (hardware == BRANCH_HARDWARE_ABSENT && !may_run_ahead)
        return error_set(err, WHET_UNSUPPORTED,
                         "the kernel offers no branch hardware here; plain %s runs ahead instead",
                         setting("branch sampling"));
    if (hardware == BRANCH_HARDWARE_ABSENT)
        return open_tracer(recorder,
                           "the kernel offers no branch hardware for that here, and running ahead",
                           warnings, err);
    if (hardware == BRANCH_HARDWARE_UNKNOWN || !may_run_ahead || options->pid_count == 0 ||
        (options->event_count && !is_clock(options->events[0])))
        return false;
    const whet_error withheld = *err;
    if (!open_tracer(recorder, "running ahead", warnings, err))
        return false;
    warning(warnings, "running ahead instead of using the branch hardware: %s", withheld.message);
    return true;
}

static bool drain(void *context, byte_buffer *out, whet_error *err)
{
    struct recorder *recorder = context;
    return recorder->source == FROM_TRACER ? tracer_drain(&recorder->tracer, out, err)
                                           : sampler_drain(&recorder->sampler, out, err);
}

struct recorder *recorder_open(const struct record_options *options, const whet_warnings *warnings,
                               whet_error *err)
{
    struct recorder *recorder = heap_new(struct recorder, 1, err);
    if (!recorder)
        return NULL;
    recorder->options = options;
    allow_many_descriptors();
    if (open_source(recorder, warnings, err) &&
        record_file_open(&recorder->file, options->output, err) &&
        (recorder->pipeline =
             pipeline_open(options, recorder_events(recorder), recorder->file.fd, err)))
        recorder->handing_off = handoff_start(&recorder->handoff, recorder->pipeline, err);
    if (!recorder->handing_off) {
        recorder_close(recorder);
        return NULL;
    }
    if (!options->from_exec)
        sampler_enable(&recorder->sampler, true);
    return recorder;
}

bool recorder_begin(struct recorder *recorder, whet_error *err)
{
    return record_file_begin(&recorder->file, err);
}

bool recorder_run(struct recorder *recorder, int fd, uint64_t deadline, whet_error *err)
{
    bool is_traced = recorder->source == FROM_TRACER;
    struct pollfd watched[] = {
        {.fd = fd, .events = POLLIN},
        {.fd = is_traced ? recorder->tracer.ready : recorder->sampler.ready, .events = POLLIN}};
    for (uint64_t now = clock_now(); now < deadline && !watched[0].revents;) {
        uint64_t left = (deadline - now) / 1000000 + 1;
        if (poll(watched, COUNT_OF(watched), (int)MIN(left, (uint64_t)ROUND_MILLISECONDS)) < 0 &&
            errno != EINTR)
            return error_system(err, "poll");
        now = clock_now();
        if ((is_traced && watched[1].revents && !tracer_stop(&recorder->tracer, err)) ||
            !handoff_drain(&recorder->handoff, drain, recorder, now, false, err))
            return false;
    }
    return true;
}

bool recorder_finish(struct recorder *recorder, struct record_totals *totals,
                     const whet_warnings *warnings, whet_error *err)
{
    struct sampler *sampler = &recorder->sampler;
    sampler_enable(sampler, false);
    if (!tracer_stop(&recorder->tracer, err) ||
        !handoff_drain(&recorder->handoff, drain, recorder, clock_now(), true, err))
        return false;
    recorder->handing_off = false;
    if (!handoff_finish(&recorder->handoff, err))
        return false;
    AUTO_FREE uint64_t *lost = heap_new(uint64_t, recorder_events(recorder)->list.count, err);
    if (!lost)
        return false;
    for (uint32_t event = 0; event < sampler->plan.events.list.count; event++)
        lost[event] = sampler_count(sampler, event).lost;
    struct trace_totals trace = {0};
    if (recorder->source == FROM_TRACER)
        lost[0] = tracer_report(&recorder->tracer, &trace, warnings);
    if (!pipeline_finish(recorder->pipeline, lost, totals, warnings, err) ||
        !record_file_check(&recorder->file, warnings, err))
        return false;
    totals->was_traced = recorder->source == FROM_TRACER;
    totals->was_ring_full = sampler_has_filled_a_ring(sampler);
    totals->trace = trace;
    totals->counted = sampler_count(sampler, 0).events;
    return true;
}

const struct perf_events *recorder_events(const struct recorder *recorder)
{
    return recorder->source == FROM_TRACER ? &recorder->tracer.events
                                           : &recorder->sampler.plan.events;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    whet_error ignored;
    tracer_stop(&recorder->tracer, &ignored);
    if (recorder->handing_off)
        handoff_finish(&recorder->handoff, &ignored);
    pipeline_close(recorder->pipeline);
    if (recorder->source == FROM_SAMPLER)
        sampler_close(&recorder->sampler);
    if (recorder->source == FROM_TRACER)
        tracer_close(&recorder->tracer);
    record_file_close(&recorder->file);
    free(recorder);
}
