/* SPDX-License-Identifier: MIT
 * Puts a recording's result into sentences, on standard error. */
#include "cli/record/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/listing.h"
#include "cli/console.h"

void record_warn_of_concerns(const struct record_job *job, const struct record_result *result)
{
    record_result_warn(result, &job->options, &console_warnings);
    if (result->concerns.no_samples)
        warning(&console_warnings,
                "no samples were taken: the %s ran too little; raise %s, or record for longer",
                record_job_samples_command(job) ? "command" : "processes",
                result->source.pauses_threads && (job->options.ptrace || job->options.branches)
                    ? "--overhead"
                    : "-F");
}

void record_summarize(const struct record_options *options, const struct record_result *result)
{
    const struct record_totals *totals = &result->totals;
    char stitched[48] = "", truncated[48] = "", branches[80] = "";
    if (totals->stitched)
        snprintf(stitched, sizeof stitched, ", %.1f%% with stitched stacks",
                 percent_of(totals->stitched, totals->samples));
    if (totals->truncated)
        snprintf(truncated, sizeof truncated, ", %.1f%% with truncated stacks",
                 percent_of(totals->truncated, totals->samples));
    if (options->branches)
        snprintf(branches, sizeof branches, "; %" PRIu64 " branches, %s", totals->branches,
                 result->source.pauses_threads ? "found by running ahead" : "from the hardware");
    console_say("wrote %s (%.0f KiB): %" PRIu64 " samples of %s%s%s%s%s",
                *result->rotated_path ? result->rotated_path : options->output,
                (double)totals->file_size / 1024, totals->samples,
                options->wall ? "wall-clock time" : result->event,
                result->has_other_events ? " and other events" : "", stitched, truncated, branches);
}

void record_summarize_file(const char *path, const struct record_totals *totals)
{
    console_say("wrote %s (%.0f KiB): %" PRIu64 " samples", path, (double)totals->file_size / 1024,
                totals->samples);
}

static int by_falling_count(const void *left, const void *right)
{
    const struct trace_instruction *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

void record_explain_bursts(const struct trace_totals *totals)
{
    static const char *const reasons[RUNAHEAD_END_COUNT] = {
        [RUNAHEAD_FULL] = "at full length",
        [RUNAHEAD_SYSTEM_CALL] = "at a system call",
        [RUNAHEAD_UNSUPPORTED] = "at an instruction that cannot be run ahead",
        [RUNAHEAD_UNDEFINED] = "at the use of an undefined flag",
        [RUNAHEAD_MEMORY] =
            "at memory that is protected, unmapped, a device's or the kernel's clock",
        [RUNAHEAD_FAULT] = "at an instruction that faults",
        [RUNAHEAD_SPINNING] = "in a loop that waits for another thread",
        [RUNAHEAD_LIMIT] = "at the limit of memory or code for one burst",
    };
    struct trace_totals trace = *totals; /* A copy, to sort. */
    if (trace.stops == 0)
        return;
    console_say("%" PRIu64 " pauses of %.0f µs on average, %.2f%% of the time that threads ran",
                trace.stops, (double)trace.paused / 1e3 / (double)trace.stops,
                percent_of(trace.paused, trace.ran));
    console_say("%.0f µs of each went to stopping the thread, and reading its registers and memory",
                (double)trace.unavoidable / 1e3 / (double)trace.stops);
    if (trace.dropped)
        console_say("%" PRIu64
                    " of them were in a system call or a restartable sequence, and gave no burst",
                    trace.dropped);
    if (trace.branches == 0)
        return;
    console_say("%" PRIu64
                " bursts of %.0f branches on average, %.3f µs of pause for each; they ended",
                trace.bursts, (double)trace.branches / (double)trace.bursts,
                (double)trace.paused / 1e3 / (double)trace.branches);
    qsort(trace.unsupported, COUNT_OF(trace.unsupported), sizeof *trace.unsupported,
          by_falling_count);
    struct listing names = {0};
    for (size_t i = 0; i < COUNT_OF(trace.unsupported) && trace.unsupported[i].count; i++)
        listing_add(&names, "%s (%" PRIu64 ")", trace.unsupported[i].name,
                    trace.unsupported[i].count);
    for (size_t end = 0; end < RUNAHEAD_END_COUNT; end++)
        if (trace.ends[end])
            console_say("%7.2f%% %s%s%s", percent_of(trace.ends[end], trace.bursts), reasons[end],
                        end == RUNAHEAD_UNSUPPORTED ? ": " : "",
                        end == RUNAHEAD_UNSUPPORTED ? names.text : "");
}
