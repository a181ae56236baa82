/* SPDX-License-Identifier: MIT
 * The open events of a recording, with a ring for each processor. */
#pragma once

#include "perf/events.h"
#include "record/options.h"
#include "record/ring.h"
#include "record/system.h"

struct sampler_handle {
    int fd;
    uint32_t event;
};

struct sampler {
    struct perf_events events;
    size_t ring_size;
    int ready; /* Readable when a ring is filling up. */

    /* Private. */
    id_list cpus;
    struct ring *rings;
    VEC(struct sampler_handle) handles;
};

/* Opens the events disabled. With `from_exec`, the exec enables them. Close it after a failure too.
 */
bool sampler_open(struct sampler *sampler, const struct record_options *options,
                  const whet_warnings *warnings, whet_error *err);

void sampler_enable(struct sampler *sampler, bool enabled);

/* Appends one round: the waiting records of every ring. */
bool sampler_drain(struct sampler *sampler, byte_buffer *out, whet_error *err);

/* The records that the kernel had no room for; 0 before Linux 6.0, which does not tell. */
uint64_t sampler_lost(const struct sampler *sampler, uint32_t event);

void sampler_close(struct sampler *sampler);
