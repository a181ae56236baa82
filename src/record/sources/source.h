/* SPDX-License-Identifier: MIT
 * What the recorder needs of a source of samples.
 *
 * To add a source, make a folder that defines a `struct source_type`, and give it a row in
 * choose.c. The recorder calls open, start, then wake, drain and lost many times, then stop, drain,
 * lost and report, and last close, all from one thread. */
#pragma once

#include "perf/data/events.h"
#include "record/sources/options.h"
#include "record/sources/totals.h"

/* The first member of each source's own struct. */
struct source {
    const struct source_type *type;
    /* Set by open(). */
    const struct perf_events *events; /* At least one. They tell how records are laid out. */
    int ready;                        /* Readable when wake() is due; or -1. */
};

struct source_type {
    size_t size; /* Of the source's own struct, which open() gets zeroed. */

    /* `options` lasts only for the call. No other thread is running, so open() may fork. */
    bool (*open)(struct source *source, const struct record_options *options,
                 const whet_warnings *warnings, whet_error *err);

    /* Starts sampling. NULL if open() does that. It is not called with `options->from_exec`:
     * sampling must then start by itself at the exec. */
    void (*start)(struct source *source);

    /* Deals with whatever made `ready` readable. A drain follows, as it does every 20 ms anyway. */
    bool (*wake)(struct source *source, whet_error *err);

    /* Appends the waiting records, encoded as the kernel's are and timed by CLOCK_MONOTONIC. They
     * may be out of order, but none may be older than a record from two drains before. */
    bool (*drain)(struct source *source, byte_buffer *out, whet_error *err);

    /* Ends sampling, and leaves the last records to be drained. It may be called again. */
    bool (*stop)(struct source *source, whet_error *err);

    /* How many samples of an event have been lost since the start. */
    uint64_t (*lost)(const struct source *source, uint32_t event);

    /* Fills the zeroed `totals`, and passes on any warnings that were kept back. */
    void (*report)(const struct source *source, struct source_totals *totals,
                   const whet_warnings *warnings);

    /* Releases what open() acquired, even if open() failed. */
    void (*close)(struct source *source);
};
