/* SPDX-License-Identifier: MIT
 * stat() of the paths that recorded processes map, as each process sees them.
 *
 * A build maps the same few libraries thousands of times a second. The recorder runs behind it, so
 * one look at a path, or at a process's root, serves every mapping that was made before that look.
 */
#pragma once

#include <sys/stat.h>

#include "base/bytes.h"

/* Zeroed, it is empty. Times are on CLOCK_MONOTONIC. */
struct path_cache {
    struct cached_root {
        uint64_t checked;
        uint32_t pid;
        bool is_ours;
    } roots[64]; /* By the low bits of the pid. */
    struct cached_path {
        uint64_t checked;
        struct stat status;
        char path[256];
    } paths[128];                  /* By the path's hash. */
    uint64_t own_mount, own_inode; /* Of our root, or 0. */
};

/* Gives the status that the file had at some moment after `time`. For a process that has gone, the
 * path is taken from our own root. False if there is no such file. */
bool path_cache_stat(struct path_cache *cache, uint32_t pid, whet_bytes path, uint64_t time,
                     struct stat *out);
