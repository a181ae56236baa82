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
 * The part of an event comes after a comment with its periods. The counts in the blocks that the
 * comment covers are in multiples of `unit`:
 *
 *     # periods: samples=400 sum=220000000 unit=100000 blocks=1 event=branches */
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "counts/code.h"
#include "counts/parts.h"
#include "counts/tally.h"

#define COUNTS_PERIODS_MARK "# periods:"

/* Zeroed, addresses count from the first executable segment. */
struct counts_spelling {
    bool is_absolute;
    bool from_first_segment;
    bool omits_mark;
};

/* A mark is these 16 bits, "wh", above the low 48 of code_hash(). */
#define COUNTS_MARK_TAG UINT64_C(0x7768)

static inline uint64_t counts_mark_of(struct code *code)
{
    return COUNTS_MARK_TAG << 48 | (code_hash(code) & ((UINT64_C(1) << 48) - 1));
}

/* What an input that starts with these bytes is. */
bool counts_is_text(whet_bytes start);
bool counts_has_contexts(whet_bytes start);

/* Adds to `parts`. Ranges that the code does not allow are only tallied. */
bool counts_read(struct counts_parts *parts, struct input *in, struct code *code,
                 struct counts_spelling spelling, bool keeps_contexts, struct counts_tally *tally,
                 whet_error *err);

/* The contexts must be settled. It sorts the counts. */
bool counts_write(struct counts_parts *parts, struct code *code, struct counts_spelling spelling,
                  bool has_contexts, struct output *out, whet_error *err);

/* What is taken off each address in the text. */
uint64_t counts_base(const struct code *code, struct counts_spelling spelling);
