/* SPDX-License-Identifier: MIT
 * What a recording says about itself. A file has this metadata in its header and feature sections,
 * and a pipe has it in records. */
#pragma once

#include "perf/data/pmus.h"
#include "perf/data/trailer.h"
#include "stream/code_names.h"

/* Where the scheduler's tracepoints have their fields, as offsets in a sample's raw data. All of a
 * tracepoint's are 0 if the recording does not describe it. */
struct perf_sched_fields {
    uint16_t prev_pid, prev_state, state_size, next_pid; /* Of sched_switch. */
    uint16_t woken_pid;                                  /* Of sched_waking, or of sched_wakeup. */
};

/* A recording's events, PMUs, origin and build ids. Zeroed, it is empty. */
struct perf_metadata {
    struct perf_events events;
    struct perf_pmus pmus;
    bool same_host, same_release; /* The recorder's host name and kernel release are ours. */
    whet_bytes host, command;     /* The recorder's host and command line; empty if unknown. */
    uint64_t clock_epoch; /* When the samples' clock read 0, in nanoseconds since 1970; or 0. */
    struct perf_sched_fields sched;
    bool has_trailer;
    struct perf_trailer trailer;  /* Zeroed if there is none. */
    struct code_names code_names; /* Sorted. */
    struct strings paths;
    VEC(struct build_id) build_ids; /* The entry for a path is at its id in `paths` minus one. */
};

/* Reads a perf.data file's header, attributes and features, and tells where its records are. The
 * extent of an unfinished file has size 0. Damaged features cost only a warning. */
bool perf_metadata_read_file(struct perf_metadata *metadata, int fd, const char *name,
                             struct perf_extent *data, const whet_warnings *warnings,
                             whet_error *err);

/* Takes in a PERF_FILE_* record; types that do not describe the recording are ignored. The message
 * of a WHET_MALFORMED error has only the cause, and the caller adds the file and the offset. */
bool perf_metadata_add_record(struct perf_metadata *metadata, uint32_t type, whet_bytes record,
                              whet_error *err);

/* The id that the build-id table gives a path; of size 0 if none. A pipe has no table, and its
 * kernel is taken for the running kernel if the host and the release are ours. */
struct build_id perf_metadata_build_id(const struct perf_metadata *metadata, whet_bytes path);

/* Sets `*out` to a copy of `text` that lasts as long as the metadata. */
bool perf_metadata_keep(struct perf_metadata *metadata, whet_bytes text, whet_bytes *out,
                        whet_error *err);

void perf_metadata_free(struct perf_metadata *metadata);
