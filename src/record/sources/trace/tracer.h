/* SPDX-License-Identifier: MIT
 * The source that samples threads by stopping them through ptrace.
 *
 * The tracing is done by a separate process, the tracer. The program survives the death of either
 * process: the tracer detaches if the recorder is killed, and the recorder continues the program if
 * the tracer is killed. */
#pragma once

#include "record/sources/trace/channel.h"

bool tracer_has_event(const char *name);

/* Fails if the options name subjects or events that tracing cannot sample. */
bool tracer_accepts(const struct record_options *options, whet_error *err);

/* Makes a newly forked process the tracer. It sends a byte on `socket` once it has attached, or
 * else fills the channel's error. It exits when the socket's other end is shut down or closed, as
 * by the recorder's death. */
_Noreturn void trace_serve(const struct record_options *options, struct channel *channel,
                           int socket);
