/* SPDX-License-Identifier: MIT
 * Tells which of some files were opened, by any process (inotify(7)). Running a program or loading
 * a library opens it. */
#pragma once

#include <stdbool.h>

/* Returns a descriptor to close, or -1 if files cannot be watched. */
int openings_start(void);

/* Returns a number for the file, which its hard links share; or -1 if it cannot be watched. */
int openings_watch(int openings, const char *path);

/* Calls `on_opened` with the number of each file that has been opened since it was added. */
void openings_read(int openings, void (*on_opened)(void *context, int number), void *context);
