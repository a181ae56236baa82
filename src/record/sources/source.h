/* SPDX-License-Identifier: MIT
 * What the recorder needs of a source of samples.
 *
 * To add a source, make a folder that defines a `struct source_type`, and give it a row in
 * choose.c. The recorder calls open, start, then wake, drain and lost many times, then stop, drain,
 * lost and report, and last close. */
#pragma once

#include "perf/data/events.h"
#include "record/sources/options.h"
#include "runahead/runahead.h"
#include "runtimes/python/plan.h"

/* What a source that pauses threads has counted. Times are in nanoseconds. */
struct trace_totals {
    uint64_t stops;       /* Only those that were made for a sample. */
    uint64_t paused, ran; /* The threads' time in those stops, and between them. */
    uint64_t unavoidable; /* Of `paused`: stopping and waking, and reading registers and memory. */
    uint64_t bursts, branches;
    uint64_t ends[RUNAHEAD_END_COUNT]; /* Bursts, by why they ended. */
    uint64_t dropped; /* Stops in a system call or a restartable sequence, which gave no burst. */
    struct trace_instruction {
        uint64_t count;
        char name[24];
    } unsupported[32]; /* The first kinds that ended a burst. */
};

/* What a source counts over a whole recording. */
struct source_totals {
    uint64_t cpu_time;   /* In nanoseconds, sampled or not; 0 if that is unknown. */
    uint64_t thinned;    /* Samples skipped since the recorder was behind. The others weigh more. */
    bool has_period;     /* Its first event goes by a period, even if the options give none. */
    bool was_ring_full;  /* If not, a larger `ring_size` would have saved no sample. */
    bool pauses_threads; /* If so, `overhead` set the rate, and branches are from running ahead. */
    struct trace_totals trace;
};

/* What the recorder has learnt since it last advised the source. */
struct source_advice {
    unsigned thinning;    /* Above 1, the pipeline is behind, and wants one sample in this many. */
    size_t deepest_stack; /* In bytes, of the stacks that their own copies held whole. */
    bool stack_was_cut;
};

/* The first member of each source's own struct. */
struct source {
    const struct source_type *type;
    /* Set by open(). */
    const struct perf_events *events; /* At least one. They tell how records are laid out. */
    int ready;                        /* Readable when wake() is due; or -1. */
    /* A late drain loses records. Other threads may then wake, drain and advise. Only drain() and
     * advise() exclude each other. */
    bool overflows;
    bool captures; /* follow() has an effect on its samples. */
};

struct source_type {
    size_t size; /* Of the source's own struct, which open() gets zeroed. */

    /* `options` lasts only for the call. No other thread is running, so open() may fork. */
    bool (*open)(struct source *source, const struct record_options *options,
                 const whet_warnings *warnings, whet_error *err);

    /* Starts sampling. NULL if open() does that. It is not called with `options->from_exec`:
     * sampling must then start by itself at the exec. */
    void (*start)(struct source *source);

    /* Deals with whatever made `ready` readable. A drain follows, as it does on a timer anyway. */
    bool (*wake)(struct source *source, whet_error *err);

    /* Appends the waiting records, encoded as the kernel's are and timed by CLOCK_MONOTONIC. They
     * may be out of order, but none may be older than a record from two drains before. Notes
     * (notes.h) may lie among them. */
    bool (*drain)(struct source *source, byte_buffer *out, whet_error *err);

    /* Optional. It follows each pair of drains. */
    void (*advise)(struct source *source, const struct source_advice *advice);

    /* Optional. From now on the process's samples and waits are to come with captures, or without
     * if the plan has no `runtime`. Any thread may call it, at any time before close(). */
    void (*follow)(struct source *source, uint32_t pid, const struct python_plan *plan);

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

extern const struct source_type sampler_source, tracer_source, wall_source;

/* For a source that is made of others. NULL on failure. */
struct source *source_open_type(const struct source_type *type,
                                const struct record_options *options, const whet_warnings *warnings,
                                whet_error *err);

/* Opens the source that suits the options and this machine; NULL on failure. It may fork, so call
 * it before starting a thread. */
struct source *source_open(const struct record_options *options, const whet_warnings *warnings,
                           whet_error *err);

/* `source` may be NULL. */
void source_close(struct source *source);
