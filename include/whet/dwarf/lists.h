/* SPDX-License-Identifier: MIT
 * Range and location lists, and the tables by address and by name (DWARF 5, 2.6.2, 2.17 and 6.1).
 * Part of whet/dwarf.h. */
#ifndef WHET_DWARF_LISTS_H
#define WHET_DWARF_LISTS_H

#include "whet/dwarf/entries.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t start, end; /* `end` is exclusive. */
} whet_dwarf_range;

typedef struct {
    WHET_PRIVATE(20);
} whet_dwarf_ranges;

/* `open` takes an attribute that names a list, such as DW_AT_ranges. `open_entry` takes the offset
 * of an entry (0 for the root), and yields the entry's ranges, from a list or from a low and a high
 * pc. Addresses have their base added. Empty ranges, and ranges whose base the linker marked as
 * discarded, are skipped. */
WHET_API void whet_dwarf_ranges_open(whet_dwarf_ranges *it, const whet_dwarf_unit *unit,
                                     const whet_dwarf_attribute *attribute);
WHET_API void whet_dwarf_ranges_open_entry(whet_dwarf_ranges *it, const whet_dwarf_unit *unit,
                                           uint64_t offset);
WHET_API bool whet_dwarf_ranges_next(whet_dwarf_ranges *it, whet_dwarf_range *range);
WHET_API bool whet_dwarf_ranges_check(const whet_dwarf_ranges *it, whet_error *err);

typedef struct {
    whet_dwarf_range range; /* 0 to UINT64_MAX for a default location. */
    whet_bytes expression;
} whet_dwarf_location;

typedef struct {
    WHET_PRIVATE(20);
} whet_dwarf_locations;

/* Iterates the locations of an attribute such as DW_AT_location, with ranges treated as in
 * whet_dwarf_ranges_open(). An attribute that is a single expression yields one default
 * location. */
WHET_API void whet_dwarf_locations_open(whet_dwarf_locations *it, const whet_dwarf_unit *unit,
                                        const whet_dwarf_attribute *attribute);
WHET_API bool whet_dwarf_locations_next(whet_dwarf_locations *it, whet_dwarf_location *location);
WHET_API bool whet_dwarf_locations_check(const whet_dwarf_locations *it, whet_error *err);

/* One unit's set in .debug_aranges. */
typedef struct {
    uint64_t unit_offset;
    uint64_t end_offset; /* The next set's offset. Even after a failure, above this one's. */
    WHET_PRIVATE(8);
} whet_dwarf_aranges;

/* `open` validates the whole set, so `next` cannot fail. Pairs of zeros are skipped. */
WHET_API bool whet_dwarf_aranges_open(whet_dwarf_aranges *it, const whet_dwarf *dwarf,
                                      uint64_t offset, whet_error *err);
WHET_API bool whet_dwarf_aranges_next(whet_dwarf_aranges *it, whet_dwarf_range *range);

typedef struct {
    whet_bytes name;
    uint64_t offset;   /* Of its entry, from the start of the unit. */
    uint8_t gnu_flags; /* In the GNU sections, the kind of symbol as gdb's index has it. */
} whet_dwarf_pubname;

/* One unit's set in .debug_pubnames, .debug_pubtypes or their GNU variants. */
typedef struct {
    uint64_t unit_offset, unit_size;
    uint64_t end_offset; /* As in whet_dwarf_aranges. */
    WHET_PRIVATE(8);
} whet_dwarf_pubnames;

WHET_API bool whet_dwarf_pubnames_open(whet_dwarf_pubnames *it, const whet_dwarf *dwarf,
                                       whet_dwarf_section_id section, uint64_t offset,
                                       whet_error *err);
WHET_API bool whet_dwarf_pubnames_next(whet_dwarf_pubnames *it, whet_dwarf_pubname *name);
WHET_API bool whet_dwarf_pubnames_check(const whet_dwarf_pubnames *it, whet_error *err);

#ifdef __cplusplus
}
#endif

#ifdef WHET_USES_INLINE
#include "whet/dwarf/inline/lists.h"
#endif

#endif
