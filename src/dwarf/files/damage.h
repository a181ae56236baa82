/* SPDX-License-Identifier: MIT
 * A record of the damage that a piece of work went past, to be reported later and in order. */
#pragma once

#include "base/error.h"

/* Zeroed, it is empty. */
struct dwarf_damage {
    size_t count;
    whet_error first; /* With what was lost. */
};

/* Records the failure in `err` and is true, so that work goes on without what was `lost`. It is
 * false if the failure was for want of memory. */
COLD bool dwarf_damage_note(struct dwarf_damage *damage, const whet_error *err, const char *lost);
