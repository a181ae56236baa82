/* SPDX-License-Identifier: MIT
 * A line of a perf-PID.map (Linux, tools/perf/Documentation/jit-interface.txt). */
#pragma once

#include "base/fields.h"

/* For messages about generated code without names. */
#define JIT_REMEDY                                                                                 \
    "have its runtime write a perf map, as Node does if it is started with --perf-basic-prof "     \
    "--interpreted-frames-native-stack"

enum perf_map_line {
    PERF_MAP_ENTRY,
    PERF_MAP_BLANK,
    PERF_MAP_MALFORMED,
};

static inline enum perf_map_line perf_map_parse_line(whet_bytes line, uint64_t *start,
                                                     uint64_t *end, whet_bytes *name)
{
    uint64_t size;
    scan_text(&line, "\xef\xbb\xbf"); /* UTF-8's byte order mark */
    if (line.size == 0)
        return PERF_MAP_BLANK;
    if (!fields_take_hex(&line, start) || !fields_take_hex(&line, &size) || line.size == 0)
        return PERF_MAP_MALFORMED;
    *end = saturating_add(*start, size);
    *name = line;
    return PERF_MAP_ENTRY;
}
