/* SPDX-License-Identifier: MIT
 * Abbreviations, units, entries and attributes (DWARF 5, 7.5). Part of whet/dwarf.h. */
#ifndef WHET_DWARF_ENTRIES_H
#define WHET_DWARF_ENTRIES_H

#include "whet/dwarf/file.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t code;
    uint16_t tag;
    bool has_children;
} whet_dwarf_abbrev;

typedef struct {
    int64_t implicit_const; /* 0 unless the form is DW_FORM_implicit_const. */
    uint32_t name, form;
} whet_dwarf_spec;

typedef struct {
    WHET_PRIVATE(8);
} whet_dwarf_abbrevs;

/* Iterates the table at an offset in .debug_abbrev. `next_spec` yields the attributes of the
 * current abbreviation; `next` skips any that were not read. */
WHET_API void whet_dwarf_abbrevs_open(whet_dwarf_abbrevs *it, const whet_dwarf *dwarf,
                                      uint64_t offset);
WHET_API bool whet_dwarf_abbrevs_next(whet_dwarf_abbrevs *it, whet_dwarf_abbrev *abbrev);
WHET_API bool whet_dwarf_abbrevs_next_spec(whet_dwarf_abbrevs *it, whet_dwarf_spec *spec);
WHET_API bool whet_dwarf_abbrevs_check(const whet_dwarf_abbrevs *it, whet_error *err);

/* The iterator's offset in .debug_abbrev. After the last abbreviation, the next table starts
 * there. */
WHET_API uint64_t whet_dwarf_abbrevs_offset(const whet_dwarf_abbrevs *it);

typedef struct {
    uint64_t offset, root_offset, end_offset; /* In the section. */
    uint64_t abbrev_offset;
    uint64_t id;          /* A type's signature, or the id of a version 5 split or skeleton unit. */
    uint64_t type_offset; /* Of a type unit's type, from `offset`. */
    whet_dwarf_encoding encoding;
    uint8_t type; /* DW_UT_compile or DW_UT_type before version 5. */
} whet_dwarf_unit_header;

/* Holds one unit at a time, with its abbreviations compiled. Reading another unit reuses the
 * memory, and invalidates the previous unit's iterators. Between reads, any number of threads may
 * use it. */
typedef struct whet_dwarf_unit whet_dwarf_unit;

/* The new unit borrows `dwarf`, and has no entries until a read succeeds. */
WHET_API whet_dwarf_unit *whet_dwarf_unit_new(const whet_dwarf *dwarf, whet_error *err);

/* Reads the unit at an offset in WHET_DEBUG_INFO or WHET_DEBUG_TYPES. Even after a failure,
 * `header->end_offset` is above `offset`: the next unit's offset, or UINT64_MAX if unknown. */
WHET_API bool whet_dwarf_unit_read(whet_dwarf_unit *unit, whet_dwarf_section_id section,
                                   uint64_t offset, whet_dwarf_unit_header *header,
                                   whet_error *err);

/* Reads the split unit of `skeleton` into `unit`, which was made for the .dwo file. The unit
 * borrows addresses and ranges from the skeleton's whet_dwarf, which must stay open; `skeleton`
 * itself may be reused or freed. whet_dwarf_unit_read() reads the same unit without those addresses
 * and ranges. */
WHET_API bool whet_dwarf_unit_read_split(whet_dwarf_unit *unit, const whet_dwarf_unit *skeleton,
                                         whet_dwarf_unit_header *header, whet_error *err);

/* False if the unit has no abbreviation with that code. */
WHET_API bool whet_dwarf_unit_abbrev(const whet_dwarf_unit *unit, uint64_t code,
                                     whet_dwarf_abbrev *abbrev);

/* `unit` may be NULL. */
WHET_API void whet_dwarf_unit_free(whet_dwarf_unit *unit);

/* The meaning of an attribute's `number`, as far as its form tells. */
typedef enum {
    WHET_DWARF_ADDRESS = 1,
    WHET_DWARF_ADDRESS_INDEX,
    WHET_DWARF_CONSTANT, /* In two's complement if signed. Before version 4, also an offset. */
    WHET_DWARF_FLAG,
    WHET_DWARF_BLOCK, /* The size of `data`: a block, an expression or DW_FORM_data16. */
    WHET_DWARF_SECTION_OFFSET,
    WHET_DWARF_RNGLIST_INDEX,
    WHET_DWARF_LOCLIST_INDEX,
    WHET_DWARF_UNIT_REFERENCE,
    WHET_DWARF_INFO_REFERENCE,
    WHET_DWARF_SUP_REFERENCE,
    WHET_DWARF_TYPE_SIGNATURE,
    WHET_DWARF_INLINE_STRING, /* The size of `data`. */
    WHET_DWARF_STR_OFFSET,
    WHET_DWARF_LINE_STR_OFFSET,
    WHET_DWARF_SUP_STR_OFFSET,
    WHET_DWARF_STR_INDEX,
    /* An address index in the upper 32 bits, and what to add to that address in the lower. */
    WHET_DWARF_ADDRESS_INDEX_OFFSET,
} whet_dwarf_kind;

typedef struct {
    uint64_t number;
    const uint8_t *data; /* NULL unless the kind says otherwise. */
    uint32_t name;
    uint16_t form; /* For DW_FORM_indirect, the form that it names instead. */
    uint8_t kind;  /* A whet_dwarf_kind. */
} whet_dwarf_attribute;

typedef struct {
    uint64_t offset; /* In the section. */
    uint64_t code;   /* Of its abbreviation; 0 for the null entry that ends a list of children. */
    int64_t depth;   /* 0 for the entry that the iterator was opened at. */
    uint16_t tag;
    bool has_children;
} whet_dwarf_entry;

typedef struct {
    WHET_PRIVATE(20);
} whet_dwarf_entries;

/* Starts at the entry whose section offset is `offset`, or at the unit's root if `offset` is 0. */
WHET_API void whet_dwarf_entries_open(whet_dwarf_entries *it, const whet_dwarf_unit *unit,
                                      uint64_t offset);

/* Three ways to move, which may be mixed. Each skips the attributes that were not read.
 *   next        the following entry, depth first, to the end of the unit
 *   next_raw    like `next`, but also yields null entries
 *   next_child  the next child of `parent`, which is the current entry or one of its ancestors */
WHET_API bool whet_dwarf_entries_next(whet_dwarf_entries *it, whet_dwarf_entry *entry);
WHET_API bool whet_dwarf_entries_next_raw(whet_dwarf_entries *it, whet_dwarf_entry *entry);
WHET_API bool whet_dwarf_entries_next_child(whet_dwarf_entries *it, const whet_dwarf_entry *parent,
                                            whet_dwarf_entry *child);

/* The next attribute of the current entry. */
WHET_API bool whet_dwarf_entries_next_attribute(whet_dwarf_entries *it,
                                                whet_dwarf_attribute *attribute);
WHET_API bool whet_dwarf_entries_check(const whet_dwarf_entries *it, whet_error *err);

typedef struct {
    whet_dwarf_section_id section;
    uint64_t unit_offset, offset; /* For whet_dwarf_unit_read() and whet_dwarf_entries_open(). */
} whet_dwarf_reference;

/* Each function resolves an attribute of the unit, in any form of its class, and fails with
 * WHET_NOT_FOUND if the target is in another file. A NUL follows the string. */
WHET_API bool whet_dwarf_unit_string(const whet_dwarf_unit *unit,
                                     const whet_dwarf_attribute *attribute, whet_bytes *string,
                                     whet_error *err);
WHET_API bool whet_dwarf_unit_address(const whet_dwarf_unit *unit,
                                      const whet_dwarf_attribute *attribute, uint64_t *address,
                                      whet_error *err);
WHET_API bool whet_dwarf_unit_reference(const whet_dwarf_unit *unit,
                                        const whet_dwarf_attribute *attribute,
                                        whet_dwarf_reference *reference, whet_error *err);

#ifdef __cplusplus
}
#endif

#ifdef WHET_USES_INLINE
#include "whet/dwarf/inline/entries.h"
#endif

#endif
