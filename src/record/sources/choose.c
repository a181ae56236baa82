/* SPDX-License-Identifier: MIT
 * The table of sources, and the fallback from branch hardware to running ahead. */
#include "base/setting.h"
#include "record/sources/events/plan.h"
#include "record/sources/trace/tracer.h"

extern const struct source_type sampler_source, tracer_source;

static bool asks_for_tracing(const struct record_options *options)
{
    return options->ptrace || options->branches == RECORD_BRANCHES_RUN_AHEAD;
}

/* The first row that the options ask for is taken, or else the last. */
static const struct source_row {
    const struct source_type *type;
    bool (*is_asked_for)(const struct record_options *options); /* NULL in the last row. */
} sources[] = {
    {.type = &tracer_source, .is_asked_for = asks_for_tracing},
    {.type = &sampler_source},
};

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
    return options->pid_count && (!options->event_count || tracer_has_event(options->events[0]));
}

struct source *source_open(const struct record_options *options, const whet_warnings *warnings,
                           whet_error *err)
{
    struct record_options settled = *options;
    whet_error withheld = {.status = WHET_OK};
    if (options->branches && !asks_for_tracing(options) &&
        !choose_branches(&settled, &withheld, err))
        return NULL;
    const struct source_row *row = sources, *last = &sources[COUNT_OF(sources) - 1];
    while (row != last && !row->is_asked_for(&settled))
        row++;
    struct source *source = heap_allocate(1, row->type->size, err);
    if (!source)
        return NULL;
    *source = (struct source){.type = row->type, .ready = -1};
    if (!source->type->open(source, &settled, warnings, err)) {
        source_close(source);
        return NULL;
    }
    if (withheld.status != WHET_OK)
        warning(warnings, "running ahead instead of using the branch hardware: %s",
                withheld.message);
    return source;
}

void source_close(struct source *source)
{
    if (source)
        source->type->close(source);
    free(source);
}
