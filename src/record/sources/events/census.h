/* SPDX-License-Identifier: MIT
 * The recorded threads that are alive, as told by the records of their starts and ends. */
#pragma once

#include "os/system.h"

/* Zeroed, it knows of no thread. */
struct census {
    id_list threads; /* Until census_tidy(), it may also have threads that have ended. */

    /* Private. */
    struct census_entry *entries; /* By thread id. Few pages are ever touched. */
    bool has_ended_threads;
};

/* A thread's end may be told before its start, since the two may be in different rings. */
bool census_note(struct census *census, uint32_t tid, bool has_started, whet_error *err);

void census_tidy(struct census *census);

void census_free(struct census *census);
