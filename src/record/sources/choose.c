/* SPDX-License-Identifier: MIT
 * The table of sources, and the fallbacks: from branch hardware to running ahead, and from perf
 * events to ptrace. */
#include <errno.h>

#include "base/file.h"
#include "base/setting.h"
#include "record/sources/events/attributes.h"
#include "record/sources/events/plan.h"
#include "record/sources/trace/tracer.h"

enum {
    /* In percent. It gives a plain profile about as many samples as perf events would. */
    OVERHEAD_IN_PLACE_OF_EVENTS = 5,
};

static bool asks_for_wall_time(const struct record_options *options)
{
    return options->wall;
}

/* The first row that the options ask for is taken, or else the last. */
static const struct source_row {
    const struct source_type *type;
    bool (*is_asked_for)(const struct record_options *options); /* NULL in the last row. */
} sources[] = {
    {.type = &tracer_source, .is_asked_for = tracer_stops_threads},
    {.type = &wall_source, .is_asked_for = asks_for_wall_time},
    {.type = &sampler_source},
};

static bool tracing_can_serve(const struct record_options *options)
{
    whet_error ignored;
    return tracer_accepts(options, &ignored);
}

/* Changes `options` to running ahead if the hardware cannot serve. Where the machine has the
 * hardware but withholds it, `withheld` says why. */
static bool choose_branches(struct record_options *options, whet_error *withheld, whet_error *err)
{
    enum branch_hardware hardware = record_probe_branch_hardware(options, err);
    if (hardware == BRANCH_HARDWARE_READY || hardware == BRANCH_HARDWARE_UNKNOWN)
        return hardware == BRANCH_HARDWARE_READY;
    if (options->branches == RECORD_BRANCHES_HARDWARE)
        return hardware == BRANCH_HARDWARE_ABSENT &&
               error_set(err, WHET_UNSUPPORTED,
                         "the kernel offers no branch hardware here; plain %s runs ahead instead",
                         setting("branch sampling"));
    options->branches = RECORD_BRANCHES_RUN_AHEAD;
    if (hardware == BRANCH_HARDWARE_ABSENT)
        return tracer_accepts(options, err) ||
               error_set(err, err->status,
                         "the kernel offers no branch hardware for that here, and %s",
                         err->message);
    *withheld = *err;
    return tracing_can_serve(options);
}

/* Tries the event that needs the least privilege. If the kernel denies it, errno says how. */
static bool are_events_denied(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    AUTO_CLOSE int fd = record_open_event(&attr, 0, -1, 0);
    return fd < 0 && (errno == EACCES || errno == EPERM || errno == ENOSYS);
}

struct source *source_open_type(const struct source_type *type,
                                const struct record_options *options, const whet_warnings *warnings,
                                whet_error *err)
{
    struct source *source = heap_allocate(1, type->size, err);
    if (!source)
        return NULL;
    *source = (struct source){.type = type, .ready = -1};
    if (type->open(source, options, warnings, err))
        return source;
    source_close(source);
    return NULL;
}

static struct source *open_row(const struct record_options *options, const whet_warnings *warnings,
                               whet_error *err)
{
    const struct source_row *row = sources, *last = &sources[COUNT_OF(sources) - 1];
    while (row != last && !row->is_asked_for(options))
        row++;
    return source_open_type(row->type, options, warnings, err);
}

static struct source *open_in_place_of_events(struct record_options options, int denial,
                                              const whet_warnings *warnings, whet_error *err)
{
    options.ptrace = true;
    if (!options.branches)
        options.overhead = OVERHEAD_IN_PLACE_OF_EVENTS;
    struct source *source = open_row(&options, warnings, err);
    if (source)
        warning(warnings, "perf events are denied here, so whet is sampling through ptrace");
    else
        error_format(
            err, err->status,
            "perf events are denied (%s), and ptrace failed: %s. Run as root, or allow one of "
            "them: for perf events, set kernel.perf_event_paranoid to at most 2; for ptrace, set "
            "kernel.yama.ptrace_scope to 0; in a container, allow the system call",
            strerror(denial), err->message);
    return source;
}

/* Only a stop shows an interpreter's state, where no BPF program can copy it. A user who names
 * events has asked for what only perf events give. */
static struct source *trace_interpreter(struct source *sampler,
                                        const struct record_options *options,
                                        const whet_warnings *warnings, whet_error *err)
{
    if (sampler->captures || !options->expects_interpreter ||
        options->event_count > options->wall || !tracing_can_serve(options))
        return sampler;
    struct record_options tracing = *options;
    tracing.ptrace = true;
    tracing.overhead = OVERHEAD_IN_PLACE_OF_EVENTS;
    source_close(sampler);
    struct source *tracer = open_row(&tracing, warnings, err);
    if (tracer)
        warning(warnings,
                "sampling through ptrace, since only that shows Python's frames to this user; %s "
                "uses perf events",
                setting("leaving out runtimes"));
    return tracer ?: open_row(options, NULL, err);
}

struct source *source_open(const struct record_options *options, const whet_warnings *warnings,
                           whet_error *err)
{
    if (tracer_stops_threads(options))
        return open_row(options, warnings, err);
    if (options->branches != RECORD_BRANCHES_HARDWARE && tracing_can_serve(options) &&
        are_events_denied())
        return open_in_place_of_events(*options, errno, warnings, err);
    whet_error withheld = {.status = WHET_OK};
    struct record_options settled = *options;
    if (options->branches && !choose_branches(&settled, &withheld, err))
        return NULL;
    struct source *source = open_row(&settled, warnings, err);
    if (source && withheld.status != WHET_OK)
        warning(warnings, "running ahead instead of using the branch hardware: %s",
                withheld.message);
    return source ? trace_interpreter(source, &settled, warnings, err) : NULL;
}

void source_close(struct source *source)
{
    if (source)
        source->type->close(source);
    free(source);
}
