/* SPDX-License-Identifier: MIT
 * The life of the tracer's process: attach, sample, leave. */
#pragma once

#include "record/sources/options.h"
#include "record/sources/trace/channel.h"

/* Makes a newly forked process the tracer. It sends a byte on `socket` once it has attached, or
 * else fills the channel's error. It exits when the socket's other end is shut down or closed, as
 * by the recorder's death. */
_Noreturn void trace_serve(const struct record_options *options, struct channel *channel,
                           int socket);
