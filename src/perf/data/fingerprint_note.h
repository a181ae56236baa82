/* SPDX-License-Identifier: MIT
 * How a recording stores the fingerprint of a mapping's binary.
 *
 * A mapping record has no room for one, and some readers refuse a record that is longer than the
 * kernel's. So a note comes directly before the mapping: a mapping of data at the same addresses,
 * whose name spells the fingerprint. Other readers ignore the note, or replace it at once. */
#pragma once

#include "perf/data/record.h"

struct perf_note_name {
    char text[sizeof "[whet.fp1]" + 5 * sizeof "0123456789abcdef"];
};

/* The note for a mapping record that has a fingerprint. The note's path is in `name`. */
struct perf_record perf_fingerprint_note(const struct perf_record *mapping,
                                         struct perf_note_name *name);

/* The last note that a reader met. Zeroed, there is none. */
struct perf_last_note {
    uint32_t pid;
    uint64_t start;
    struct elf_fingerprint fingerprint;
};

/* Call it for every mapping record in order. True if the record is a note, which the caller drops.
 * Otherwise the record gets the fingerprint of its note, if it has one. */
bool perf_fingerprint_note_take(struct perf_last_note *last, struct perf_record *mapping);
