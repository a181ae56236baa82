/* SPDX-License-Identifier: MIT
 * What the tests of recording through ptrace share. They need root. */
#pragma once

#include "support/stacks.h"

#define RUN_AHEAD "--branches=run-ahead"

/* Runs a statement with `flags` as RUN_AHEAD, and then as "--ptrace". */
#define FOR_EACH_METHOD(flags)                                                                     \
    for (const char *const *method = tracing_methods, *(flags); ((flags) = *method); method++)
extern const char *const tracing_methods[];

/* A command that hangs fails its test. */
#define IN_TIME "timeout --foreground -s KILL 60 "

/* Runs a command as an ordinary user, in ./user. */
#define IN_USER_FOLDER "cd user && HOME=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups "

/* Runs a command that is told that Yama lets a process trace only its descendants. */
#define AS_UNDER_YAMA                                                                              \
    "unshare -m sh -c 'mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama && "    \
    "echo 1 >/proc/sys/kernel/yama/ptrace_scope && exec \"$@\"' - "

/* Builds the fixtures ./traced, ./workload and ./refusing once, and copies them and whet to ./user.
 */
void prepare_tracing(void);

/* Records into perf.data at a high rate. The command must succeed. */
struct outcome record_traced(const char *flags, const char *command);
