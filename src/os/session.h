/* SPDX-License-Identifier: MIT
 * Runs a function in a session of its own, which no thread can have by itself. */
#pragma once

/* Calls the function in a new process that shares this one's memory and descriptors, and waits for
 * it to return. That process ends with the caller, and the caller with that process if it is
 * killed. Where no such process can be made, the calling thread runs the function. */
void session_run(void *(*function)(void *), void *argument);
