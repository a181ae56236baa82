/* SPDX-License-Identifier: MIT
 * The output folder. It may hold the user's files too, so whet lists what it wrote there, with a
 * hash of each file, and replaces or removes only those. */
#pragma once

#include "base/error.h"

/* Fails if writing `name`, a file or a folder, would harm something that whet did not write. */
bool results_check(const char *folder, const char *name, whet_error *err);

/* Replaces the folder's earlier results by the files in `from`: all of them, or none. */
bool results_publish(const char *folder, const char *from, whet_error *err);

/* Completes a results_publish() that was cut short, or undoes it if not all was staged yet. */
bool results_settle(const char *folder, whet_error *err);
