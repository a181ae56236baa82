/* SPDX-License-Identifier: MIT
 * Answers each kind of ptrace(2) stop, so that the tracee goes on as it would untraced. */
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
    bool has_triggers; /* Otherwise the tracer's timer interrupts the running threads. */
    bool is_leaving;
    uint64_t next_deadline; /* The earliest time at which a call or trigger may need attention. */
};

/* Makes the main loop wake by `deadline`, unless that is 0. */
static inline void stops_wake_at(struct tracing *tracing, uint64_t deadline)
{
    if (deadline)
        tracing->next_deadline = MIN(tracing->next_deadline, deadline);
}

/* False, with errno, if the thread needs a trigger and the kernel refuses one. */
bool stops_start_sampling(struct tracing *tracing, struct tracee *t);

/* Makes the trigger rest (see trigger.h) in the coming `period` if the thread switches context
 * often. Its count of switches was `switches_before`, `time` before `t->status` was read. */
void stops_consider_rest(struct tracing *tracing, struct tracee *t, uint64_t switches_before,
                         uint64_t time, uint64_t period);

/* Answers one stop or exit. False if none is waiting. */
bool stops_answer_next(struct tracing *tracing);

/* Whether to trace the program that a process runs; if not, a warning says why. A program that
 * `has_just_started` under the tracer has lost any setuid privilege, which gets a warning too. */
bool program_suits_tracing(pid_t pid, bool has_just_started, const whet_warnings *warnings);
