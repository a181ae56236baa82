/* SPDX-License-Identifier: MIT
 * What inline definitions know of a whet_dwarf_unit. Not API: see common.h. */
#ifndef WHET_DWARF_INLINE_UNIT_H
#define WHET_DWARF_INLINE_UNIT_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/inline/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Consecutive attributes of up to 8 bytes each, whose sizes are fixed. A run may be empty. */
struct whet_inline_run {
    uint16_t count, size;
};

/* How a value is stored. A layout up to WHET_LAYOUT_WORD is simply the value's size in bytes. */
enum {
    WHET_LAYOUT_WORD = 8,
    WHET_LAYOUT_ULEB = 17,
    WHET_LAYOUT_BLOCK, /* A ULEB128 size, and then the bytes. */
    WHET_LAYOUT_BLOCK1,
};

/* An attribute of an abbreviation. */
struct whet_inline_spec {
    union {
        uint64_t implicit;          /* In a run: the value if the layout is 0, and otherwise 0. */
        struct whet_inline_run run; /* Between runs: the run that follows. */
    };
    uint32_t name;
    uint16_t form;
    uint8_t kind, layout;
};

struct whet_inline_abbrev {
    uint64_t code;
    uint32_t first_attribute;
    struct whet_inline_run run; /* The run that the attributes start with. */
    uint16_t attribute_count;
    uint16_t tag;
    bool has_children;
    bool has_code;        /* It has DW_AT_low_pc or DW_AT_ranges. */
    bool has_sibling;     /* It has DW_AT_sibling. */
    uint8_t sibling_size; /* The size of DW_AT_sibling if it is fixed and last (as in GCC), or 0. */
};

/* A unit's abbreviations. Item i has the code i + 1, for each i below `dense_count`. */
struct whet_inline_table {
    const struct whet_inline_abbrev *abbrevs;
    const struct whet_inline_spec *specs;
    size_t dense_count;
};

/* A whet_dwarf_unit starts with this. A count or size of 0 turns its fast paths off. */
struct whet_inline_unit {
    struct whet_inline_table table;
    whet_bytes ranges, locations; /* The sections of lists. */
    whet_bytes addresses;         /* The unit's part of .debug_addr. */
    uint64_t base_address;
    uint8_t list_format; /* A WHET_LIST constant. */
    uint8_t list_kind;   /* The whet_dwarf_kind of the offset of a list. */
};

/* The formats of lists that have fast paths. Their addresses take 8 bytes. */
enum {
    WHET_LIST_GENERAL,
    WHET_LIST_PAIRS, /* Versions 2 to 4. */
    WHET_LIST_CODED, /* Version 5. */
};

#ifdef __cplusplus
}
#endif

#endif
