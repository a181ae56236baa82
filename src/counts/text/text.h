/* SPDX-License-Identifier: MIT
 * Counts as text: what llvm-profgen calls an unsymbolized profile.
 *
 *     [CONTEXT]         only with contexts: "0x1a @ 0x2b" with pseudo probes, else "f:3.1 @ g"
 *     NUMBER OF RANGES
 *     FIRST-LAST:COUNT
 *     NUMBER OF BRANCHES
 *     FROM->TO:COUNT
 *
 * Addresses are hexadecimal. Plain samples are ranges of one instruction, with no branches.
 *
 * The first block ends its ranges with the binary's mark: a range that never ran, at an address
 * where no code can be. llvm-profgen passes over that, and would refuse a comment.
 *
 * The first block of an event's part has more such marks, which spell a note of six characters
 * each:
 *
 *     SAMPLES SUM UNIT BLOCKS EVENT
 *
 * The first three are the part's periods. It has BLOCKS blocks, whose counts are in multiples of
 * UNIT. */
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

/* A mark is these 16 bits, "wh", above the low 48 of code_hash(). */
#define COUNTS_MARK_TAG UINT64_C(0x7768)

/* One of a note is "wp", above characters in the order that they are read. Blanks fill the last. */
#define COUNTS_NOTE_TAG UINT64_C(0x7770)

enum {
    COUNTS_NOTE_PER_MARK = 6,
    COUNTS_MAX_NOTE = 60 * COUNTS_NOTE_PER_MARK,
};

static inline uint64_t counts_mark_of(struct code *code)
{
    return COUNTS_MARK_TAG << 48 | (code_hash(code) & ((UINT64_C(1) << 48) - 1));
}

/* What an input that starts with these bytes is. */
bool counts_is_text(whet_bytes start);
bool counts_has_contexts(whet_bytes start);

/* Adds to `by_event`. Ranges that the code does not allow are only tallied. */
bool counts_read(struct counts_by_event *by_event, struct input *in, struct code *code,
                 enum counts_origin origin, bool keeps_contexts, struct sample_tally *tally,
                 whet_error *err);

/* The contexts must be settled. It sorts the counts. */
bool counts_write(struct counts_by_event *by_event, struct code *code, enum counts_origin origin,
                  bool has_contexts, const struct profgen_rules *rules, struct output *out,
                  whet_error *err);

/* What is taken off each address in the text. */
uint64_t counts_base(const struct code *code, enum counts_origin origin);
