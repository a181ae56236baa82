/* SPDX-License-Identifier: MIT
 * The filter that turns the watcher's notes into samples, once their stacks have been unwound. The
 * watcher sends a wait's stack when it sees the wait, and the time to charge to it later. */
#pragma once

#include "perf/data/events.h"
#include "record/sources/notes.h"

/* Set the first three members, and zero the rest. */
struct ledger {
    struct stream_sink sink;
    uint32_t first_event; /* That of STREAM_ROLE_BLOCKED. The other roles' follow. */
    /* The clock's periods are estimates, which the ledger corrects. Otherwise the time that they
     * miss, which is in the kernel, gets samples of its own. */
    bool has_rough_periods;

    /* Private. */
    VEC(struct ledger_thread) threads;
    VEC(uint32_t) unused; /* Places in `threads`. */
    uint32_t *places;     /* By thread id, plus one. Few pages are ever touched. */
};

/* A stream_sink's function. A sample of `first_event` has a `struct wait_note` as its raw data. */
bool ledger_take(void *ledger, struct stream_record *record, whet_error *err);

void ledger_free(struct ledger *ledger);
