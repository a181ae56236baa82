/* SPDX-License-Identifier: MIT
 * The kinds of line in perf script text (perf-script(1)). Slices borrow from the line.
 *
 *     COMM PID/TID [CPU] MISC DATE CLOCK SECONDS: PERIOD EVENT: IP SYMBOL+0x1a (MODULE) BRANCHES
 *
 * Any of a sample's fields may be left out. With a call chain, the frames stand in for the IP on
 * lines of their own, and the branches follow them. script_columns.h has the rarer fields. */
#pragma once

#include "base/memory.h"
#include "base/scan.h"
#include "perf/data/record.h"

/* A pid or tid, which is -1 for a task that is gone. */
static inline bool script_scan_id(whet_bytes *text, uint32_t *id)
{
    whet_bytes rest = *text;
    uint64_t value = UINT32_MAX;
    if (!(scan_text(&rest, "-1") || scan_decimal(&rest, &value)) || value > UINT32_MAX)
        return false;
    *text = rest;
    *id = (uint32_t)value;
    return true;
}

struct script_header {
    whet_bytes comm, event;
    uint32_t pid, tid, cpu; /* PERF_NOBODY if absent. A lone id is the tid, as by default. */
    uint64_t time, period;
    bool has_time, has_period;
    whet_bytes frame; /* As script_find_ip() gives it. */
};

/* Any text is a header, if only with a `comm`. `line` is without its branches. */
struct script_header script_parse_header(whet_bytes line);

/* What is unknown is empty, or 0. */
struct script_frame {
    uint64_t address;
    whet_bytes symbol; /* Without its offset. */
    whet_bytes module, file;
    uint32_t line;
    bool inlined;    /* Into the next frame, if that has the same address. */
    bool has_module; /* If only as "([unknown])" or "(inlined)". */
};

bool script_parse_frame(whet_bytes line, struct script_frame *out);

/* Adds to a frame the line that `-F +srcline` prints below it; false if it is no such line. */
bool script_parse_source(whet_bytes line, struct script_frame *frame);

bool script_frame_is_kernel(const struct script_frame *frame);

/* The offset of the line's first branch, or the line's size. */
size_t script_find_branches(whet_bytes line);

typedef VEC(uint64_t) script_words;

/* Appends three words for each branch, as a sample has them. `*damaged` tells that a branch could
 * not be read, and so those after it were left out. */
bool script_parse_branches(whet_bytes text, script_words *out, bool *damaged, whet_error *err);

enum script_record_kind {
    SCRIPT_NO_RECORD,
    SCRIPT_RECORD,
    SCRIPT_OTHER_RECORD, /* Of a type that does not matter. */
    SCRIPT_DAMAGED_RECORD,
};

/* Reads a line of `--show-mmap-events`, `--show-task-events` or `--show-lost-events`. */
enum script_record_kind script_parse_record(whet_bytes line, struct perf_record *out);
