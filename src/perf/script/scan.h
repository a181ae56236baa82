/* SPDX-License-Identifier: MIT
 * Does for a block of perf script text all that needs no knowledge of the blocks before it. */
#pragma once

#include "base/slices.h"
#include "perf/script/line.h"

/* What a line would be as a sample's first line, or as one with branches. */
struct script_fields {
    struct script_header header; /* Of the text before the branches, unless that is a frame. */
    uint32_t size;               /* Of that text. */
    uint32_t first_branch, branch_count;
    bool has_branches, has_damaged_branch;
};

struct script_line {
    uint32_t after;  /* Private: the place in `sequence` after its last use. */
    uint32_t fields; /* Plus one. 0 for an empty line, and for one that starts with a tab. */
};

struct script_block {
    struct slices texts;           /* The distinct lines, without their ends. */
    VEC(struct script_line) lines; /* For each of `texts`. */
    VEC(uint32_t) sequence;        /* The block's lines, as indexes into those. */
    VEC(uint32_t) starts;          /* Private: the offset of each of those, and of their end. */
    VEC(struct script_fields) fields;
    script_branches branches;
};

/* The line without what may surround it in a joined file: a byte order mark, and a further CR. */
static inline whet_bytes script_bare_line(whet_bytes line)
{
    scan_text(&line, "\xef\xbb\xbf");
    text_cut_suffix(&line, "\r");
    return line;
}

bool script_block_scan(struct script_block *block, whet_bytes text, bool skips_branches,
                       whet_error *err);

/* Gives a line its `fields`, which the scan leaves out for what is likely to be a frame. */
bool script_block_add_fields(struct script_block *block, uint32_t line, bool skips_branches,
                             whet_error *err);

/* `scanned` is a struct script_block. */
void script_block_free(void *scanned);
