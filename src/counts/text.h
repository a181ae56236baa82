/* SPDX-License-Identifier: MIT
 * Counts as text: what llvm-profgen calls an unsymbolized profile.
 *
 *     [CONTEXT]         only with contexts: "0x1a @ 0x2b" with pseudo probes, else "f:3.1 @ g"
 *     NUMBER OF RANGES
 *     FIRST-LAST:COUNT
 *     NUMBER OF BRANCHES
 *     FROM->TO:COUNT
 *
 * Addresses are hexadecimal. Plain samples are ranges of one instruction, with no branches. */
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "counts/code.h"
#include "counts/counts.h"
#include "counts/tally.h"

/* Zeroed, addresses count from the first executable segment. */
struct counts_spelling {
    bool is_absolute;
    bool from_first_segment;
};

/* What an input that starts with these bytes is. */
bool counts_is_text(whet_bytes start);
bool counts_has_contexts(whet_bytes start);

/* Adds to `counts`. Ranges that the code does not allow are only tallied. */
bool counts_read(struct counts *counts, struct input *in, struct code *code,
                 struct counts_spelling spelling, bool keeps_contexts, struct counts_tally *tally,
                 whet_error *err);

/* The contexts must be settled. It sorts the counts. */
bool counts_write(struct counts *counts, struct code *code, struct counts_spelling spelling,
                  bool has_contexts, struct output *out, whet_error *err);

/* What is taken off each address in the text. */
uint64_t counts_base(const struct code *code, struct counts_spelling spelling);
