/* SPDX-License-Identifier: MIT
 * What came of a recording: its totals, the reasons to distrust it, and how its command ended. */
#pragma once

#include "record/pipeline.h"
#include "record/sources/source.h"

/* Flaws of the recording as a whole, for the caller to put into words. Lost samples are not listed
 * here: see `totals.lost`. */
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
    char event[256]; /* The first event's name; on a hybrid processor, without the kind of core. */
    bool event_omits_kernel, has_other_events;
};

/* Fills in the members that follow from the totals and the events. */
void record_result_complete(struct record_result *result, const struct record_options *options,
                            const struct perf_events *events);
