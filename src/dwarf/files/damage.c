/* SPDX-License-Identifier: MIT
 * Keeps the first fault and counts the rest. */
#include "dwarf/files/damage.h"

bool dwarf_damage_note(struct dwarf_damage *damage, const whet_error *err, const char *lost)
{
    if (!error_is_survivable(err))
        return false;
    if (damage->count++ == 0)
        error_format(&damage->first, err->status, "%s; skipped %s", err->message, lost);
    return true;
}
