/* SPDX-License-Identifier: MIT
 * The lines of /proc/PID/maps (proc_pid_maps(5)). */
#pragma once

#include "perf/data/record.h"

struct maps_line {
    uint64_t start, end, offset, inode;
    bool readable, writable, executable;
    const char *path; /* Empty for anonymous memory. */
};

/* Cuts the next line off `*rest`, in place. */
bool maps_next(char **rest, struct maps_line *out);

/* Makes `record` the one that the kernel sends for the mapping. */
void maps_describe(const struct maps_line *line, struct perf_record *record);
