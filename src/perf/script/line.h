/* SPDX-License-Identifier: MIT
 * The kinds of line in perf script text (perf-script(1)). Slices borrow from the line.
 *
 *     COMM PID/TID [CPU] MISC DATE CLOCK SECONDS: PERIOD EVENT: IP SYMBOL+0x1a (MODULE) BRANCHES
 *
 * Any of a sample's fields may be left out. With a call chain, the frames stand in for the IP on
 * lines of their own, and the branches follow them. columns.h has the rarer fields. */
#pragma once

#include "base/memory.h"
#include "base/scan.h"
#include "stream/stream.h"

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

/* Reads "SECONDS.FRACTION" as nanoseconds. Returns the number of decimals, or 0 for another word.
 */
size_t script_parse_time(whet_bytes word, uint64_t *time);

struct script_header {
    whet_bytes comm, event;
    uint32_t pid, tid, cpu; /* STREAM_NOBODY if absent. A lone id is the tid, as by default. */
    uint64_t time, period;
    bool has_time, has_period;
    whet_bytes frame; /* As script_find_ip() gives it. */
};

/* Any text is a header, if only with a `comm`. `line` is without its branches. */
struct script_header script_parse_header(whet_bytes line);

/* A field that the text does not give is empty, or 0. */
struct script_frame {
    uint64_t address;
    whet_bytes symbol; /* Without its offset. */
    whet_bytes module, file;
    uint32_t line;
    bool inlined;    /* Into the next frame, if the two have the same address. */
    bool has_module; /* Even if it is only "([unknown])" or "(inlined)". */
};

bool script_parse_frame(whet_bytes line, struct script_frame *out);

/* Adds to a frame the line that `-F +srcline` prints below it; false if it is no such line. */
bool script_parse_source(whet_bytes line, struct script_frame *frame);

bool script_frame_is_kernel(const struct script_frame *frame);

/* The offset of the line's first branch, or the line's size. */
size_t script_find_branches(whet_bytes line);

typedef VEC(struct stream_branch) script_branches;

/* Appends the branches. `*damaged` tells that one could not be read, so that it and the older ones
 * were left out. */
bool script_parse_branches(whet_bytes text, script_branches *out, bool *damaged, whet_error *err);

enum script_record_kind {
    SCRIPT_NO_RECORD,
    SCRIPT_RECORD,
    SCRIPT_OTHER_RECORD, /* Of a type that whet does not read from text. */
    SCRIPT_DAMAGED_RECORD,
};

/* Reads a line of `--show-mmap-events`, `--show-task-events` or `--show-lost-events`. */
enum script_record_kind script_parse_record(whet_bytes line, struct stream_record *out);
