/* SPDX-License-Identifier: MIT
 * The lines of /proc/PID/maps (proc_pid_maps(5)). */
#pragma once

#include "base/bytes.h"

struct maps_line {
    uint64_t start, end, offset, inode;
    bool readable, writable, executable;
    const char *path; /* Empty for anonymous memory. */
};

/* Cuts the next line off `*rest`, in place. False when there are no more. */
bool maps_next(char **rest, struct maps_line *out);
