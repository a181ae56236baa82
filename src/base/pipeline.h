/* SPDX-License-Identifier: MIT
 * Runs a sequence of items through three steps, of which only the middle one is parallel. The last
 * step sees the items in their order, so the result does not depend on the number of workers.
 *
 * Each item stays in one of pipeline_slots() slots, and the caller keeps the slots' contents. */
#pragma once

#include "base/pool.h"

struct pipeline {
    /* Claims the next item, or sets `*is_end`. One call runs at a time, on any thread. */
    bool (*fetch)(void *context, size_t slot, bool *is_end, whet_error *err);
    /* Optional. Runs on any thread, beside the other steps and beside itself. */
    bool (*prepare)(void *context, size_t slot, whet_error *err);
    /* Runs on the calling thread. */
    bool (*consume)(void *context, size_t slot, whet_error *err);
    void *context;
    /* Optional: fewer slots than pipeline_slots() gives, where an item takes much memory. */
    size_t slots;
};

size_t pipeline_slots(const struct pool *pool);

/* A step's failure is reported only after all earlier items have been consumed. */
bool pipeline_run(const struct pipeline *pipeline, struct pool *pool, whet_error *err);
