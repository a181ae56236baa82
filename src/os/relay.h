/* SPDX-License-Identifier: MIT
 * Lets the caller stand in for a command that is its child. The command gets each signal once, as
 * it would have in the caller's place, and the caller stops when job control stops the command. */
#pragma once

#include "os/watch.h"
#include "os/witness.h"

/* Its members are private. */
struct relay {
    struct watch *watch;
    pid_t command, parent;
    struct witness witnesses[WITNESS_ELSEWHERE + 1];
    VEC(struct held_signal) held; /* Oldest first. */
    VEC(struct kept_sighting) sightings;
    bool was_asked_to_stop; /* Job control has signalled the caller since it last continued. */
};

/* `watch` must have WATCH_ALL_SIGNALS, whose signals the relay then takes. This forks, so the
 * caller must have one thread. Call relay_close() after a failure too. */
bool relay_open(struct relay *relay, struct watch *watch, pid_t command, whet_error *err);

/* Call it when the watch has news, and when relay_timeout() has passed. Returns whether a signal
 * has asked the caller to end, other than one from the terminal. The command has had it by then. */
bool relay_run(struct relay *relay);

/* In milliseconds. */
int relay_timeout(const struct relay *relay);

/* Whether a signal is being held back, to see if the command gets it anyway. */
bool relay_is_holding(const struct relay *relay);

/* Does nothing to a relay that is zeroed. */
void relay_close(struct relay *relay);
