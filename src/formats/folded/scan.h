/* SPDX-License-Identifier: MIT
 * Takes a block of folded stacks apart, which needs no knowledge of the blocks before it. */
#pragma once

#include "base/slices.h"
#include "formats/folded/folded.h"

enum __attribute__((packed)) folded_line_kind {
    FOLDED_LINE_BLANK, /* Or a comment. */
    FOLDED_LINE_ONE_COLUMN,
    FOLDED_LINE_CR_ENDS, /* Several lines, which end in CR alone. */
    FOLDED_LINE_WITHOUT_WEIGHT,
    FOLDED_LINE_STACK,
};

struct folded_line {
    whet_bytes text, word; /* The stack, and its weight as it is written. */
    /* The frames, of which the first `shared` are those of the block's previous stack. */
    uint32_t depth, shared;
    enum folded_line_kind kind;
    bool is_indented, is_padded; /* There are blanks before the stack; several before the weight. */
};

struct folded_block {
    VEC(struct folded_line) lines;
    struct slices names;
    VEC(uint32_t) frames; /* In `names`: each frame that is not shared, outermost first. */
    VEC(uint32_t) ends;   /* Private: where the previous stack's frames end in its text. */
};

/* For a struct line_reader. `scanned` is a struct folded_block. */
bool folded_scan(const void *unused, whet_bytes text, void *scanned, whet_error *err);
void folded_block_free(void *scanned);
