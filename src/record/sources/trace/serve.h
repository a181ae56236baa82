/* SPDX-License-Identifier: MIT
 * The life of the tracer's process: attach, sample, leave. */
#pragma once

#include "record/sources/options.h"
#include "record/sources/trace/channel.h"

/* Call it in a new process. It sends a byte on `socket` once it has attached, or else fills the
 * channel's error. It ends when the other end is shut or closed, however that comes about. */
_Noreturn void trace_serve(const struct record_options *options, struct channel *channel,
                           int socket);
