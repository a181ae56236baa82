/* SPDX-License-Identifier: MIT
 * Reads perf.data or perf script text whole, for tests to look through. */
#pragma once

#include "perf/data/format.h"
#include "stream/tasks.h"
#include "support/support.h"

struct recording {
    struct stream_record *records; /* In time order. Samples have their scenes. */
    size_t count;
    const char **event_names;
    struct perf_event_attr *attrs;
    size_t event_count;
};

/* A copy that lasts until the program ends. The spaces of its scene are held for ever. */
struct stream_record lasting_record(const struct stream_record *record);

/* False, with `err`, if the reader refuses it. Warnings go to take_warnings(). */
bool try_recording(const char *path, struct recording *out, whet_error *err);
struct recording read_recording(const char *path);

size_t count_records(const struct recording *recording, enum stream_kind kind);

/* A filter that leaves of perf script text its branches: without the sample's address, and without
 * the kind of branch that perf puts after the flags. */
#define BRANCH_LINES "sed -nE 's,/[^/ ]*( |$),/\\1,g; s/ +/ /g; s/^ *[0-9a-f]* 0x/0x/p'"
