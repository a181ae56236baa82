/* SPDX-License-Identifier: MIT
 * The debug sections of one file. Part of whet/dwarf.h. */
#ifndef WHET_DWARF_FILE_H
#define WHET_DWARF_FILE_H

#include "whet/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In an optimized build, the common steps of iterators are inlined into the caller. Define
 * WHET_NO_INLINE before the first include to have calls instead. The results are the same. */
#if defined __GNUC__ && defined __OPTIMIZE__ && !defined __OPTIMIZE_SIZE__ &&                      \
    !defined WHET_NO_INLINE && (defined __cplusplus || defined __STDC_VERSION__)
#define WHET_USES_INLINE
#endif

/* The library's part of a struct that callers allocate. Only its size is promised: copy it with the
 * struct, and never read or write it. */
#define WHET_PRIVATE(words)                                                                        \
    union {                                                                                        \
        uint64_t alignment;                                                                        \
        unsigned char bytes[8 * (words)];                                                          \
    } private_

typedef enum {
    WHET_DEBUG_INFO,
    WHET_DEBUG_TYPES,
    WHET_DEBUG_ABBREV,
    WHET_DEBUG_STR,
    WHET_DEBUG_STR_OFFSETS,
    WHET_DEBUG_ADDR,
    WHET_DEBUG_LINE,
    WHET_DEBUG_LINE_STR,
    WHET_DEBUG_RANGES,
    WHET_DEBUG_RNGLISTS,
    WHET_DEBUG_LOC,
    WHET_DEBUG_LOCLISTS,
    WHET_DEBUG_ARANGES,
    WHET_DEBUG_PUBNAMES,
    WHET_DEBUG_PUBTYPES,
    WHET_DEBUG_GNU_PUBNAMES,
    WHET_DEBUG_GNU_PUBTYPES,
    WHET_DEBUG_FRAME,
    WHET_EH_FRAME,
} whet_dwarf_section_id;

typedef struct {
    const char *name; /* Such as ".debug_info" or ".debug_info.dwo". */
    whet_bytes bytes;
    uint64_t address; /* Where it is loaded; only .eh_frame needs it. */
} whet_dwarf_section;

/* The properties of a unit that determine the sizes and the byte order of its values. */
typedef struct {
    uint16_t version;
    uint8_t address_size;
    uint8_t offset_size; /* 4, or 8 in the 64-bit format. */
    bool big_endian;
} whet_dwarf_encoding;

/* A file's debug sections. They do not change once open, so any number of threads may read them. */
typedef struct whet_dwarf whet_dwarf;

/* Maps an ELF file and inflates its debug sections. No other file is looked for. If the file has
 * .debug_info.dwo but no .debug_info, its .dwo sections are read. The file must not change while it
 * is open. */
WHET_API whet_dwarf *whet_dwarf_open(const char *path, whet_error *err);

/* Like whet_dwarf_open(), but reads the .dwo sections of a file that has both kinds, as
 * -gsplit-dwarf=single produces. */
WHET_API whet_dwarf *whet_dwarf_open_dwo(const char *path, whet_error *err);

/* Borrows the sections' bytes until close, and ignores sections with unknown names. `label`
 * replaces the path in messages. `address_size` applies to sections that do not state their own. */
WHET_API whet_dwarf *whet_dwarf_open_sections(const char *label, const whet_dwarf_section *sections,
                                              size_t count, unsigned address_size, bool big_endian,
                                              whet_error *err);

/* An absent section has its name and no bytes. */
WHET_API whet_dwarf_section whet_dwarf_get_section(const whet_dwarf *dwarf,
                                                   whet_dwarf_section_id id);

/* `dwarf` may be NULL. After this, its units may only be freed. */
WHET_API void whet_dwarf_close(whet_dwarf *dwarf);

#ifdef __cplusplus
}
#endif

#endif
