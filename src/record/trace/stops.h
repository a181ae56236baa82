/* SPDX-License-Identifier: MIT
 * Answers each kind of stop of a tracee (ptrace(2)), so that it goes on as it would untraced. */
#pragma once

#include "record/trace/capture.h"
#include "record/trace/pace.h"
#include "record/trace/tracees.h"

/* The state of the tracer's process. */
struct tracing {
    struct channel *channel;
    whet_warnings warnings;
    struct tracees *tracees;
    struct capture *capture;
    struct pace pace;
    bool has_triggers; /* Otherwise a timer of ours interrupts the threads that are running. */
    bool is_leaving;
    uint64_t next_deadline; /* No mended call has an earlier one. */
};

/* False, with errno, if it needs a trigger and cannot have one. */
bool stops_start_sampling(struct tracing *tracing, struct tracee *t);

/* Answers one stop or exit. False if none is waiting. */
bool stops_answer_next(struct tracing *tracing);
