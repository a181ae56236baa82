/* SPDX-License-Identifier: MIT
 * Tells when stopping a thread could disturb the other threads of its process.
 *
 * A child's end sends SIGCHLD to the thread that forked it. Most programs leave that signal at its
 * default, and the kernel drops it, but not if the thread is traced. It then wakes another thread,
 * whose system call may fail with EINTR. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a child of the thread may end at any moment, with that effect. */
bool children_forbid_stop(pid_t pid, pid_t tid);
