/* SPDX-License-Identifier: MIT
 * The stacks that tracers count in the kernel and print a frame to a line, innermost first, each
 * with its value: bpftrace's maps, the output of bcc's tools, and DTrace's aggregations. */
#pragma once

#include "base/input.h"
#include "formats/load.h"

/* Whether an input that starts with these bytes is such text. */
bool bpftrace_is_output(whet_bytes start);
bool stack_blocks_are_output(whet_bytes start);

/* Each map that has stacks among its keys is an event, such as "@" or "@usecs". */
bool bpftrace_read(struct profile *profile, struct input *in, const struct load_options *options,
                   whet_error *err);

/* For bcc and DTrace, which print blocks of indented lines. `start` is as above. */
bool stack_blocks_read(struct profile *profile, struct input *in, whet_bytes start,
                       const struct load_options *options, whet_error *err);
