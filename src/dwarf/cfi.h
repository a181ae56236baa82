/* SPDX-License-Identifier: MIT
 * The entries of .debug_frame (DWARF 5, 6.4.1) and of .eh_frame, and .eh_frame_hdr (Linux Standard
 * Base Core 5.0, 10.6), for any architecture. Nothing is allocated: results borrow the section. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* A pointer encoding is a format, plus what the value is relative to. */
enum {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128 = 0x01,
    DW_EH_PE_udata2 = 0x02,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_udata8 = 0x04,
    DW_EH_PE_signed = 0x08,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2 = 0x0a,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_sdata8 = 0x0c,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_textrel = 0x20,
    DW_EH_PE_datarel = 0x30,
    DW_EH_PE_funcrel = 0x40,
    DW_EH_PE_aligned = 0x50,
    DW_EH_PE_indirect = 0x80,
    DW_EH_PE_omit = 0xff,
};

struct cfi_section {
    const char *file, *name; /* For messages. */
    whet_bytes bytes;
    uint64_t address;              /* Where `bytes` are loaded. */
    uint64_t text_base, data_base; /* For pointers that are relative to them, which are rare. */
    uint8_t address_size;          /* 4 or 8. A version 4 CIE states its own. */
    bool swap;
    bool is_eh; /* .eh_frame, not .debug_frame. */
};

/* A CIE or an FDE whose contents have not been read. */
struct cfi_entry {
    uint64_t offset;
    uint64_t cie_offset; /* Of an FDE's CIE. */
    whet_bytes body;     /* What follows the CIE id or pointer. */
    bool is_cie;
};

struct cfi_cie {
    uint64_t offset;
    whet_bytes augmentation, instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint64_t personality; /* With an indirect encoding, the address of a pointer to it. */
    uint8_t version, address_size, segment_size;
    uint8_t fde_encoding, lsda_encoding, personality_encoding;
    bool has_augmentation_data;
    bool signal_frame; /* The caller was interrupted: its pc is not a return address. */
};

struct cfi_fde {
    uint64_t start, size;
    uint64_t lsda; /* 0 if it has none. */
    whet_bytes instructions;
};

struct cfi_entries {
    const struct cfi_section *section;
    struct cursor cursor;
};

static inline struct cfi_entries cfi_entries_open(const struct cfi_section *section,
                                                  uint64_t offset)
{
    return (struct cfi_entries){section, cursor_open_at(section->bytes, offset, section->swap)};
}

/* False at the section's end, at .eh_frame's terminator, and on damage, which `check` reports. */
bool cfi_entries_next(struct cfi_entries *it, struct cfi_entry *out);
bool cfi_entries_check(const struct cfi_entries *it, whet_error *err);

bool cfi_read_cie(const struct cfi_section *section, uint64_t offset, struct cfi_cie *out,
                  whet_error *err);

/* `cie` is the one at the entry's `cie_offset`. Runs of FDEs share one, so keep the last. */
bool cfi_read_fde(const struct cfi_section *section, const struct cfi_entry *entry,
                  const struct cfi_cie *cie, struct cfi_fde *out, whet_error *err);

/* Reads the FDE at an offset, and its CIE. */
bool cfi_read_fde_at(const struct cfi_section *section, uint64_t offset, struct cfi_cie *cie,
                     struct cfi_fde *fde, whet_error *err);

/* `c` is within `section`, and fails on an unknown encoding. An indirect pointer is not followed.
 */
uint64_t cfi_read_pointer(struct cursor *c, const struct cfi_section *section, uint8_t encoding,
                          unsigned address_size, uint64_t function);

/* Reports a fault at a byte of the section. */
COLD void cfi_report(const struct cfi_section *section, const uint8_t *at, whet_status status,
                     const char *cause, whet_error *err);

#define cfi_fail(section, at, status, cause, err)                                                  \
    (cfi_report(section, at, status, cause, err), error_result())

/* The contents of .eh_frame_hdr. */
struct cfi_header {
    struct cfi_section section;
    uint64_t eh_frame_address;
    const uint8_t *table;
    size_t count; /* 0 if there is no table that can be searched. */
    uint8_t encoding, field_size;
};

bool cfi_header_open(const struct cfi_section *section, struct cfi_header *out, whet_error *err);

/* The offset in .eh_frame of the last FDE that starts at or before `address`, if there is one. */
bool cfi_header_find(const struct cfi_header *header, uint64_t address, uint64_t *offset);
