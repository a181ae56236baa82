/* SPDX-License-Identifier: MIT
 * How a recording stores the fingerprint of a mapping's binary.
 *
 * A mapping record has no room for a fingerprint, and some readers refuse a record that is longer
 * than the kernel's. So a note comes directly before the mapping: a mapping of data at the same
 * addresses, whose name spells the fingerprint. Other readers ignore the note, or replace it at
 * once. */
#pragma once

#include "stream/stream.h"

struct perf_note_name {
    char text[sizeof "[whet.fp1]" + 5 * sizeof "0123456789abcdef"];
};

/* The note for a mapping record that has a fingerprint. The note's path is in `name`. */
struct stream_record perf_fingerprint_note(const struct stream_record *record,
                                           struct perf_note_name *name);

/* The last note that a reader met. Zeroed, there is none. */
struct perf_last_note {
    uint32_t pid;
    uint64_t start;
    struct elf_fingerprint fingerprint;
};

/* Takes every mapping record in order. True if the record is a note, which the caller drops.
 * Otherwise the record gets the fingerprint of the note before it, if there was one. */
bool perf_fingerprint_note_take(struct perf_last_note *last, struct stream_record *record);
