/* SPDX-License-Identifier: MIT
 * The open events of a recording, with a ring for each processor. */
#pragma once

#include "record/sources/events/plan.h"
#include "record/sources/events/ring.h"

struct sampler_handle {
    int fd;
    uint32_t event;
};

struct sampler {
    struct record_plan plan;
    size_t ring_size;
    int ready; /* Readable when a ring is filling up. */

    /* Private. */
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

struct sampler_count {
    uint64_t events;
    uint64_t lost; /* Samples that the kernel skipped or had no room for, from Linux 6.0 on. */
};

struct sampler_count sampler_count(const struct sampler *sampler, uint32_t event);

/* If not, a larger ring would have saved no sample. */
bool sampler_has_filled_a_ring(const struct sampler *sampler);

void sampler_close(struct sampler *sampler);
