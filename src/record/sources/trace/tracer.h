/* SPDX-License-Identifier: MIT
 * The source that samples threads by stopping them through ptrace.
 *
 * The tracing is done by the tracer, which is a process of its own, so that stopping or killing the
 * recorder leaves no thread of the program stopped. But where Yama lets a process trace only its
 * descendants, the tracer of a command is a thread of the recorder. */
#pragma once

#include "record/sources/trace/channel.h"

/* Whether the options ask for that. Otherwise a tracer only watches waits (waits/watcher.h). */
static inline bool tracer_stops_threads(const struct record_options *options)
{
    return options->ptrace || options->branches == RECORD_BRANCHES_RUN_AHEAD;
}

/* Fails if the options name subjects or events that tracing cannot sample. */
bool tracer_accepts(const struct record_options *options, whet_error *err);

/* What the tracer says on its socket, a byte each. */
enum {
    TRACER_RUNS = 'r',  /* It has started. */
    TRACER_ENDS = 'e',  /* It has sent all records; or else it has filled the channel's error. */
    TRACER_STAYS = 's', /* It has sent all records, but goes on until a mended call returns. */
};

struct trace_plan {
    const struct record_options *options; /* Only until the tracer's first word. */
    struct channel *channel;
    int socket; /* The recording ends when the other end is shut down or closed. */
    pid_t recorder;
    bool is_thread, adopts_orphans;
};

/* Does the tracer's work. SIGCHLD must be set up as for stops_ask(). */
void trace_serve(const struct trace_plan *plan);
