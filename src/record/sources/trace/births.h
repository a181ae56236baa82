/* SPDX-License-Identifier: MIT
 * Finds new threads and processes without being attached to their parents. The kernel hands out ids
 * in order and tells the latest, so only the ids since the last search need a look. */
#pragma once

#include <limits.h>

#include "record/sources/trace/tracees.h"

struct births {
    int latest_id; /* The file that tells it. */
    pid_t recorder, tracer;
    bool adopts_orphans;   /* The recorder's new children are the command's descendants. */
    bool takes_all;        /* Every thread of every program, or else of those in `cgroup`. */
    char cgroup[PATH_MAX]; /* Its folder, or empty. */
    uint64_t next_census;
    /* An id is handed out before its thread is in /proc, so each is looked at again later. */
    struct id_sweep {
        pid_t after, until;
        uint64_t due;
    } sweeps[4];
};

/* Call it before adding the threads that exist already. */
bool births_open(struct births *births, pid_t recorder, bool adopts_orphans, whet_error *err);

/* Adds every thread of the machine, or of a cgroup and those below it, and will add those that come
 * later. `cgroup` is as for system_open_cgroup(), or NULL. */
bool births_take_all(struct births *births, struct tracees *all, const char *cgroup,
                     whet_error *err);

/* Adds the new threads of known processes, and the new children of those. */
void births_find(struct births *births, struct tracees *all, uint64_t now);

void births_close(struct births *births);
