/* SPDX-License-Identifier: MIT
 * Reads perf.data into a profile, or prints its samples one by one. */
#pragma once

#include "formats/formats.h"
#include "stream/space.h"

extern const struct format perf_data_format;

/* A sample on its way into the profile. Its pointers last for the watcher's call. */
struct import_sample {
    const struct stream_record *record; /* Unwound, and with its scene. */
    const struct stream_event *event;   /* NULL for a span of wall-clock time. */
    struct profile_sample sample;       /* Its event is an index into the watcher's `events`. */
    uint64_t time;
};

/* Sees each sample, and those of the recording's own events in time order, for output that needs
 * more than the profile's sums. */
struct import_watcher {
    bool (*see)(void *context, const struct import_sample *sample, whet_error *err);
    void *context;
    VEC(uint32_t) events; /* Set at the end: the profile's event for each, or UINT32_MAX. */
};

/* Adds the recording's samples, with addresses for profile_symbolize() to name. Stack copies are
 * unwound. Every event of the recording is added, in order, even one without samples. `watcher` may
 * be NULL. */
bool profile_import_perf(struct profile *profile, struct input *in,
                         const struct load_options *options, struct import_watcher *watcher,
                         whet_error *err);

/* Prints perf.data as `perf script` does. Fails, with nothing written, if the event records
 * branches but no chosen sample has any. */
bool perf_script_write(const struct write_request *request, struct output *out, whet_error *err);
