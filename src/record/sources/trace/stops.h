/* SPDX-License-Identifier: MIT
 * Answers each kind of stop of a tracee (ptrace(2)), so that it goes on as it would untraced. */
#pragma once

#include "record/sources/trace/capture.h"
#include "record/sources/trace/pace.h"
#include "record/sources/trace/tracees.h"

/* The state of the tracer's process. */
struct tracing {
    struct channel *channel;
    whet_warnings warnings;
    struct tracees *tracees;
    struct capture *capture;
    struct pace pace;
    bool has_triggers; /* Otherwise a timer of ours interrupts the threads that are running. */
    bool is_leaving;
    uint64_t next_deadline; /* No mended call or resting trigger has an earlier one. */
};

/* 0 is no deadline. */
static inline void stops_wake_at(struct tracing *tracing, uint64_t deadline)
{
    if (deadline)
        tracing->next_deadline = MIN(tracing->next_deadline, deadline);
}

/* False, with errno, if it needs a trigger and cannot have one. */
bool stops_start_sampling(struct tracing *tracing, struct tracee *t);

/* Rests its trigger for `period` if it has switched often in the `time` before its status was read.
 */
void stops_consider_rest(struct tracing *tracing, struct tracee *t, uint64_t switches_before,
                         uint64_t time, uint64_t period);

/* Answers one stop or exit. False if none is waiting. */
bool stops_answer_next(struct tracing *tracing);
