/* SPDX-License-Identifier: MIT
 * Reads DWARF 2 to 5 in place, from an ELF file or from raw sections. See docs/dwarf-api.md.
 *
 * Iterators live on the caller's stack, need no clearing or closing, and may be copied. Call
 * `open`, then `next` until it returns false, then `check`, which returns false if damage ended the
 * iteration. An iterator belongs to one thread at a time, and borrows the file or unit that it was
 * opened on. The bytes that it yields are valid until the whet_dwarf is closed.
 *
 * An optimized build inlines the common steps of iterators, from the headers in dwarf/inline/.
 * Those headers' names are not API.
 *
 * Unless a comment says otherwise, no pointer may be NULL, and no result may be read after a
 * failure. Enumerations may gain members. Tags, names, forms and opcodes are the standard's
 * numbers, so the DW_ constants of any <dwarf.h> fit. */
#ifndef WHET_DWARF_H
#define WHET_DWARF_H

#include "whet/dwarf/cfi.h"
#include "whet/dwarf/entries.h"
#include "whet/dwarf/expression.h"
#include "whet/dwarf/file.h"
#include "whet/dwarf/lines.h"
#include "whet/dwarf/lists.h"

#endif
