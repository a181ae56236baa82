/* SPDX-License-Identifier: MIT
 * The unwinding filter on two threads, for a recording: one reads and walks the stacks, while the
 * other stitches them and runs the sink. The sink gets the same records as it would on one thread.
 */
#pragma once

#include "stream/unwinding.h"

/* Sends a whole stream to `sink`, and flushes the sink as stream.h requires. */
typedef bool stream_producer(void *context, struct stream_sink sink, whet_error *err);

/* Runs the stream through an unwinding filter, and finishes that. `options` must have none of the
 * optional functions. `pool` may be NULL. */
bool unwinding_run(const struct unwinding_options *options, stream_producer *produce, void *context,
                   struct pool *pool, whet_error *err);
