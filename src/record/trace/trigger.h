/* SPDX-License-Identifier: MIT
 * Stops a thread after some of its own running time, and only in user space, so that no system call
 * is interrupted. It is a clock event whose signal is SIGSTOP, which a thread cannot block. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns the event's descriptor, or -1 with errno. It fires every `period` nanoseconds. */
int trigger_open(pid_t tid, uint64_t period);

/* Starts the period afresh. */
void trigger_set(int trigger, uint64_t period);

/* Whether a signal that stopped a tracee came from its trigger. */
bool trigger_has_fired(pid_t tid, int signal);
