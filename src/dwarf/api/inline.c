/* SPDX-License-Identifier: MIT
 * The library's copies of the functions that whet/dwarf.h defines inline, for callers that do not
 * inline them. */
#define WHET_EXPORT_INLINE

#include "whet/dwarf/inline/cfi_entries.h"
#include "whet/dwarf/inline/cfi_rows.h"
#include "whet/dwarf/inline/entries.h"
#include "whet/dwarf/inline/expression.h"
#include "whet/dwarf/inline/lines.h"
#include "whet/dwarf/inline/lists.h"
