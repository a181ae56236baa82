/* SPDX-License-Identifier: MIT
 * The trailer: what whet's recorder knows of a recording, and perf.data has no place for.
 *
 * It follows the last feature section, where no other reader looks. A feature of its own would
 * need a number that perf does not know, and perf indexes a table by those numbers. The trailer is
 * PERF_TRAILER_MAGIC, the size of its entries (32 bits), and the entries. An entry is a tag and a
 * size (32 bits each), and that many bytes. Numbers are in the file's byte order. */
#pragma once

#include "base/cursor.h"

#define PERF_TRAILER_MAGIC "whet.tr1"

enum {
    PERF_TRAILER_MAX_SIZE = 64 << 10, /* Warnings that do not fit are left out. */
};

struct encoder;

struct perf_trailer {
    uint64_t start;      /* On the samples' clock; 0 if the recorder did not say. */
    uint64_t epoch;      /* When that clock read 0, in nanoseconds since 1970. */
    uint64_t duration;   /* In nanoseconds, for which the recorder wrote this file. */
    uint64_t cpu_time;   /* In nanoseconds, sampled or not; 0 if it was not counted. */
    bool is_unfinished;  /* The recorder was still running when it wrote this. */
    bool charges_kernel; /* As in `struct perf_events`. */
    whet_bytes warnings; /* As in a `struct warning_log`. */
};

void perf_trailer_encode(struct encoder *e, const struct perf_trailer *trailer);

/* `c` is at the magic. False if the trailer is damaged. `out` borrows from the cursor's bytes. */
bool perf_trailer_decode(struct cursor *c, struct perf_trailer *out);
