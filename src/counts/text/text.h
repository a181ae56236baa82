/* SPDX-License-Identifier: MIT
 * Counts as text: what llvm-profgen calls an unsymbolized profile. It is a series of blocks:
 *
 *     [CONTEXT]         only with contexts: "0x1a @ 0x2b" with pseudo probes, else "f:3.1 @ g"
 *     NUMBER OF RANGES
 *     FIRST-LAST:COUNT
 *     NUMBER OF BRANCHES
 *     FROM->TO:COUNT
 *
 * Addresses are hexadecimal. Plain samples are ranges of one instruction, with no branches.
 *
 * whet adds facts as marks: ranges with the count 0, at addresses where no code can be.
 * llvm-profgen skips those, whereas it would refuse a comment. The first block's ranges end with
 * the mark that identifies the binary.
 *
 * The first block of an event with weighted counts has further marks, which hold a note, six
 * characters to a mark:
 *
 *     SAMPLES SUM UNIT BLOCKS EVENT
 *
 * The first three are the event's struct stream_periods. The event has BLOCKS blocks, whose counts
 * are in multiples of UNIT. */
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "code/code.h"
#include "counts/by_event.h"
#include "counts/profgen_rules.h"
#include "counts/sample_tally.h"

/* What the addresses in the text are offsets from. */
enum counts_origin {
    COUNTS_FROM_CODE, /* The first executable segment. */
    COUNTS_FROM_FIRST_SEGMENT,
    COUNTS_FROM_ZERO,
};

/* The binary's mark is these 16 bits, "wh", above the low 48 bits of code_hash(). */
#define COUNTS_MARK_TAG UINT64_C(0x7768)

/* A note's mark is "wp" above six characters, the first one highest. Blanks pad the last mark. */
#define COUNTS_NOTE_TAG UINT64_C(0x7770)

enum {
    COUNTS_NOTE_PER_MARK = 6,
    COUNTS_MAX_NOTE = 60 * COUNTS_NOTE_PER_MARK,
};

static inline uint64_t counts_mark_of(struct code *code)
{
    return COUNTS_MARK_TAG << 48 | (code_hash(code) & ((UINT64_C(1) << 48) - 1));
}

/* Whether an input that starts with these bytes is counts, and whether its blocks have contexts. */
bool counts_is_text(whet_bytes start);
bool counts_has_contexts(whet_bytes start);

/* Adds the file's counts to `by_event`. Ranges that the code cannot run go only to `tally`. */
bool counts_read(struct counts_by_event *by_event, struct input *in, struct code *code,
                 enum counts_origin origin, bool keeps_contexts, struct sample_tally *tally,
                 whet_error *err);

/* Writes one event's counts, and sorts them. Their contexts must have been resolved. */
bool counts_write(struct event_counts *of_event, struct code *code, enum counts_origin origin,
                  bool has_contexts, const struct profgen_rules *rules, struct output *out,
                  whet_error *err);

/* The address that the offsets in the text count from. */
uint64_t counts_base(const struct code *code, enum counts_origin origin);
