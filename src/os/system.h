/* SPDX-License-Identifier: MIT
 * What /proc and /sys say about processors, threads, cgroups, PMUs and the kernel's settings. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/strings.h"

enum {
    SYSTEM_PID_LIMIT = 1 << 22, /* The kernel's PID_MAX_LIMIT. */
};

typedef VEC(int) id_list;

bool system_online_cpus(id_list *out, whet_error *err);

/* Whether any processor is set aside for work that must not be interrupted. */
bool system_isolates_cpus(void);

/* Appends the threads of a process. Fails if the process has gone or is hidden from this user. */
bool system_threads(pid_t pid, id_list *out, whet_error *err);

/* As system_threads(), but appends nothing for such a process. */
bool system_threads_if_present(pid_t pid, id_list *out, whet_error *err);

struct thread_path {
    char text[96];
};

/* /proc/PID/task/TID/ and a name. `pid` may be the id of any thread of the process. */
PRINTF(3) struct thread_path system_thread_path(pid_t pid, pid_t tid, const char *format, ...);

/* Reads a file of that folder into `text`, and returns it as a string. The string is empty if the
 * file cannot be read, as when the thread is gone. NULL if memory ran out. */
char *system_thread_file(pid_t pid, pid_t tid, const char *name, byte_buffer *text,
                         whet_error *err);

/* The value of /proc/sys/kernel/`name`, or `otherwise`. */
long system_setting(const char *name, long otherwise);

/* Adds the name of each of the kernel's sources of perf events (PMUs), such as "cpu". */
bool system_pmu_names(struct strings *out, whet_error *err);

/* The first line of a PMU's file in /sys; empty if the file is missing. NULL if memory ran out. */
const char *system_pmu_line(const char *pmu, const char *file, struct arena *arena,
                            whet_error *err);

/* `name` has a colon, as in "sched:sched_switch". */
bool system_tracepoint_id(const char *name, long *id, whet_error *err);

/* Appends the threads of the cgroup with that folder, and of those below it. */
bool system_cgroup_threads(const char *folder, id_list *out, whet_error *err);

/* The absolute path of what a descriptor has open. On failure, errno tells why. */
bool system_path_of(int fd, char path[static PATH_MAX]);

/* Where the hierarchy of cgroups that perf events know is mounted; empty if it is not. */
void system_cgroup_mount(char mount[static PATH_MAX]);

/* The id of a thread's cgroup in the hierarchy at `mount`, or 0 if either has gone. */
bool system_cgroup_of_thread(const char *mount, uint32_t tid, uint64_t *id, whet_error *err);

/* Opens a cgroup's folder, or returns -1. `name` is the folder's path, or the cgroup's name as
 * /proc/PID/cgroup gives it. */
int system_open_cgroup(const char *name, whet_error *err);
