/* SPDX-License-Identifier: MIT
 * Counts the damage that a reader has skipped, so that it can be reported later and in order. */
#pragma once

#include "base/error.h"

/* Zeroed, it is empty. */
struct dwarf_damage {
    size_t count;
    whet_error first; /* The first fault. Its message also says what was skipped. */
};

/* Records the failure in `err` and returns true, so that the caller goes on without the part that
 * `lost` names. Returns false if memory ran out. */
COLD bool dwarf_damage_note(struct dwarf_damage *damage, const whet_error *err, const char *lost);
