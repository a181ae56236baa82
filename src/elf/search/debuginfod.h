/* SPDX-License-Identifier: MIT
 * Downloads by build id through elfutils' libdebuginfod, which is loaded on first use. It keeps the
 * files in its own cache, and takes its settings from the environment. */
#pragma once

#include "elf/elf.h"

enum debuginfod_kind {
    DEBUGINFOD_DEBUG_FILE,
    DEBUGINFOD_BINARY
};

/* Whether DEBUGINFOD_URLS is set and not empty. */
bool debuginfod_has_servers(void);

/* Waits for the servers, and opens the file that they sent without checking its id. A failure's
 * message has only the cause, not a path. It may run on several threads at once. */
struct elf *debuginfod_download(enum debuginfod_kind kind, whet_bytes build_id, whet_error *err);
