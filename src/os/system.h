/* SPDX-License-Identifier: MIT
 * What /proc and /sys say about processors, threads, cgroups and the kernel's settings. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

enum {
    SYSTEM_PID_LIMIT = 1 << 22, /* The kernel's PID_MAX_LIMIT. */
};

typedef VEC(int) id_list;

bool system_online_cpus(id_list *out, whet_error *err);

/* Appends the threads of a process. If the process has gone or is hidden from us, the first fails
 * and the second appends nothing. */
bool system_threads(pid_t pid, id_list *out, whet_error *err);
bool system_threads_if_present(pid_t pid, id_list *out, whet_error *err);

/* Reads /proc/PID/task/TID/`name` into `text`, and returns it as a string. It is empty if the file
 * cannot be read, as when the thread is gone; NULL is for a lack of memory. */
char *system_thread_file(pid_t pid, pid_t tid, const char *name, byte_buffer *text,
                         whet_error *err);

/* The value of /proc/sys/kernel/`name`, or `otherwise`. */
long system_setting(const char *name, long otherwise);

/* Opens a cgroup's folder, or returns -1. `name` is the folder's path, or the cgroup's name as
 * /proc/PID/cgroup gives it. */
int system_open_cgroup(const char *name, whet_error *err);
