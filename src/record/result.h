/* SPDX-License-Identifier: MIT
 * What came of a recording: its totals, the reasons to distrust it, and how its command ended. */
#pragma once

#include <limits.h>

#include "record/sources/source.h"

/* The counts for one output file. */
struct record_totals {
    uint64_t samples, stitched, truncated, lost, branches;
    uint64_t sampled; /* The sum of the first event's periods. */
    uint64_t gaps;    /* How often changes of state may have been lost. */
    uint64_t file_size;
    bool was_throttled;
};

/* Flaws of the recording as a whole, besides the losses that the totals count. */
struct record_concerns {
    bool no_samples;   /* None were taken, and none were lost. */
    bool low_coverage; /* The samples stand for much less than the CPU time that was counted. */
    bool no_branches;  /* The hardware gave samples, but no branches in them. */
    double cut_bursts; /* The percentage of bursts that ended early, if that is high; else 0. */
};

enum record_command_start {
    RECORD_COMMAND_NOT_TRIED, /* There was none, or recording failed first. */
    RECORD_COMMAND_STARTED,
    RECORD_COMMAND_NOT_FOUND,
    RECORD_COMMAND_NOT_RUNNABLE,
};

struct record_result {
    enum record_command_start start;
    int wait_status; /* Of a command that started, as waitpid() gives it. */
    int signal;      /* The last signal that the job caught while it ran, or 0. */

    /* The rest is set only if the recording succeeded. */
    struct record_totals totals;
    struct source_totals source;
    struct record_concerns concerns;
    char rotated_path[PATH_MAX]; /* With rotation, the name that the last file has got. */
    uint64_t cpu_time;           /* In nanoseconds, sampled or not; 0 if it was not counted. */
    char event[256]; /* The first event's name; on a hybrid processor, without the kind of core. */
    bool event_omits_kernel, has_other_events;
};

/* Fills in the members that follow from the totals and the events. The source's counts can be held
 * against the totals only if the recording `has_one_file`. */
void record_result_complete(struct record_result *result, const struct record_options *options,
                            const struct perf_events *events, bool has_one_file);

/* Warns of the losses that the totals count. `source` is NULL while it is running. */
void record_totals_warn(const struct record_totals *totals, const struct source_totals *source,
                        const struct record_options *options, const whet_warnings *warnings);

/* Warns of those losses, and of each concern but `no_samples`. The file repeats these warnings. */
void record_result_warn(const struct record_result *result, const struct record_options *options,
                        const whet_warnings *warnings);
