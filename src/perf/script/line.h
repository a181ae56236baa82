/* SPDX-License-Identifier: MIT
 * The kinds of line in perf script text (perf-script(1)). Slices borrow from the line.
 *
 *     COMM PID/TID [CPU] MISC DATE CLOCK SECONDS: PERIOD EVENT: IP SYMBOL+0x1a (MODULE) BRANCHES
 *
 * Any of a sample's fields may be left out. With a call chain, the IP gives way to a line for each
 * frame, and the branches follow the frames. In full, the fields after the event are:
 *
 *     TRACE ADDR DATA_SRC WEIGHT LATENCIES CGROUP  IP SYMBOL (MODULE)  REGISTERS BRANCHES
 *     INSTRUCTION PHYS_ADDR PAGE_SIZES CGROUP IPC
 *
 * The cgroup's place depends on the version of perf. The fields after the IP are called the later
 * fields. If the sample has a source line or a call chain, they go on the sample's last line. */
#pragma once

#include "base/scan.h"
#include "stream/stream.h"

enum {
    SCRIPT_COLUMN_WIDTH = 16, /* perf pads addresses and weights to this width. */
};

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

/* Reads "SECONDS.FRACTION" as nanoseconds. Returns the count of decimals; 0 for other text. */
size_t script_parse_time(whet_bytes word, uint64_t *time);

struct script_header {
    whet_bytes comm, event;
    uint32_t pid, tid, cpu; /* STREAM_NOBODY if absent. A lone id is taken for the tid. */
    uint64_t time, period;
    bool has_time, has_period;
    whet_bytes frame; /* As script_find_ip() gives it. */
};

/* Never fails, since any text can be a thread's name. The caller cuts the branches off `line`. */
struct script_header script_parse_header(whet_bytes line);

/* Finds the IP, with its symbol and module, in the text after the event; empty if there is none.
 * If the sample has a call chain instead, the result may be a data address or a weight. */
whet_bytes script_find_ip(whet_bytes text);

/* Cuts the later fields off a source line, or off the line that ends a call chain. */
whet_bytes script_before_later_fields(whet_bytes line);

/* Whether the line is one that `-F +brstackinsn` or `-F +bpf-output` prints below a sample. */
bool script_is_dump(whet_bytes line);

/* One parsed frame. A field that the text does not give is empty, or 0. */
struct script_frame {
    uint64_t address;
    whet_bytes symbol; /* Without its offset. */
    whet_bytes module, file;
    uint32_t line;
    bool inlined;    /* Into the next frame, if the two have the same address. */
    bool has_module; /* Even if it is only "([unknown])" or "(inlined)". */
};

bool script_parse_frame(whet_bytes line, struct script_frame *out);

/* Adds the source position that `-F +srcline` prints below a frame; false for any other line. */
bool script_parse_source(whet_bytes line, struct script_frame *frame);

bool script_frame_is_kernel(const struct script_frame *frame);

/* The offset of the line's first branch, or the line's size. */
size_t script_find_branches(whet_bytes line);

typedef VEC(struct stream_branch) script_branches;

/* Appends the branches. `*damaged` tells that a branch could not be read; that branch and all
 * older branches are then left out. */
bool script_parse_branches(whet_bytes text, script_branches *out, bool *damaged, whet_error *err);

enum script_record_kind {
    SCRIPT_NO_RECORD,
    SCRIPT_RECORD,
    SCRIPT_OTHER_RECORD, /* Of a type that whet does not read from text. */
    SCRIPT_DAMAGED_RECORD,
};

/* Reads a line of `--show-mmap-events`, `--show-task-events` or `--show-lost-events`. */
enum script_record_kind script_parse_record(whet_bytes line, struct stream_record *out);
