/* SPDX-License-Identifier: MIT
 * Reads DWARF 2 to 5 in place, from an ELF file or from raw sections. See docs/dwarf-api.md.
 *
 * Iterators live on the caller's stack, need no clearing or closing, and may be copied. Use one as
 * open, next until it is false, then check, which tells the end from damage. An iterator belongs to
 * one thread at a time, and borrows the file or unit that it was opened on. Bytes that it yields
 * are borrowed until the whet_dwarf is closed.
 *
 * No pointer may be NULL, and no result is to be read after a failure, unless its comment says so.
 * Enumerations may gain members. Tags, names, forms and opcodes are the standard's numbers, so the
 * DW_ constants of any <dwarf.h> fit. */
#ifndef WHET_DWARF_H
#define WHET_DWARF_H

#include "whet/dwarf/cfi.h"
#include "whet/dwarf/entries.h"
#include "whet/dwarf/expression.h"
#include "whet/dwarf/file.h"
#include "whet/dwarf/lines.h"
#include "whet/dwarf/lists.h"

#endif
