/* SPDX-License-Identifier: MIT
 * Settings of the whole process that keep a long job alive, and their restoring. While they hold:
 * - a closed pipe or a full disk fails a write, and raises no signal;
 * - the lost part of a mapped file that has shrunk reads as zeros;
 * - children can be waited for, even if the caller ignores SIGCHLD;
 * - as many descriptors may be open as the hard limit allows. */
#pragma once

/* Calls do not nest. */
void resilience_begin(void);
void resilience_end(void);
