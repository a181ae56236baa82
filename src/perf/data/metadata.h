/* SPDX-License-Identifier: MIT
 * What a recording says about itself. A file has it in its header and feature sections; a pipe has
 * it in records. */
#pragma once

#include "base/strings.h"
#include "elf/build_id.h"
#include "perf/data/events.h"
#include "perf/data/pmus.h"

/* Zeroed, it is empty. */
struct perf_metadata {
    struct perf_events events;
    struct perf_pmus pmus;
    bool is_aarch64, foreign;     /* The second is for a processor that is not x86-64 either. */
    bool same_host, same_release; /* As this machine and its kernel. */
    struct strings paths;
    VEC(struct build_id) build_ids; /* Of path id 1, 2, … */
};

/* Reads a perf.data file's header, attributes and features, and tells where its records are. The
 * extent of an unfinished file has size 0. Damaged features cost only a warning. */
bool perf_metadata_read_file(struct perf_metadata *metadata, int fd, const char *name,
                             struct perf_extent *data, const whet_warnings *warnings,
                             whet_error *err);

/* Takes in a record of perf's own; types that do not describe the recording are ignored. A
 * WHET_MALFORMED error has only the cause, for the caller to place. */
bool perf_metadata_add_record(struct perf_metadata *metadata, uint32_t type, whet_bytes record,
                              whet_error *err);

/* The id that the build-id table gives a path; of size 0 if none. A pipe has no table, and its
 * kernel is taken for the running one if the host and the release are ours. */
struct build_id perf_metadata_build_id(const struct perf_metadata *metadata, whet_bytes path);

void perf_metadata_free(struct perf_metadata *metadata);
